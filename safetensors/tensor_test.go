package safetensors_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	st "github.com/half/half/safetensors"
)

// dtypes is in the format's order. one is the stored bytes of elements equal to
// 1, for the real floating dtypes.
var dtypes = []struct {
	dtype    st.DType
	spelling string
	bits     int
	one      []byte
}{
	{st.Bool, "BOOL", 8, nil},
	{st.F4, "F4", 4, []byte{0x22}},
	{st.F6E2M3, "F6_E2M3", 6, []byte{0x08, 0x82, 0x20}},
	{st.F6E3M2, "F6_E3M2", 6, []byte{0x0c, 0xc3, 0x30}},
	{st.U8, "U8", 8, nil},
	{st.I8, "I8", 8, nil},
	{st.F8E5M2, "F8_E5M2", 8, []byte{0x3c}},
	{st.F8E4M3, "F8_E4M3", 8, []byte{0x38}},
	{st.F8E8M0, "F8_E8M0", 8, []byte{0x7f}},
	{st.F8E4M3FNUZ, "F8_E4M3FNUZ", 8, []byte{0x40}},
	{st.F8E5M2FNUZ, "F8_E5M2FNUZ", 8, []byte{0x40}},
	{st.I16, "I16", 16, nil},
	{st.U16, "U16", 16, nil},
	{st.F16, "F16", 16, []byte{0, 0x3c}},
	{st.BF16, "BF16", 16, []byte{0x80, 0x3f}},
	{st.I32, "I32", 32, nil},
	{st.U32, "U32", 32, nil},
	{st.F32, "F32", 32, []byte{0, 0, 0x80, 0x3f}},
	{st.C64, "C64", 64, nil},
	{st.F64, "F64", 64, []byte{0, 0, 0, 0, 0, 0, 0xf0, 0x3f}},
	{st.I64, "I64", 64, nil},
	{st.U64, "U64", 64, nil},
}

// everyDType returns a 3×4 tensor of each, named for it.
func everyDType() (tensors []st.Tensor) {
	for _, d := range dtypes {
		data := make([]byte, 12*d.bits/8)
		if d.one != nil {
			data = slices.Repeat(d.one, len(data)/len(d.one))
		}
		tensors = append(tensors, st.Tensor{Info: st.Info{Name: d.spelling, DType: d.dtype, Shape: []int{3, 4}}, Data: data})
	}
	return tensors
}

// checkSameValues compares one tensor, loaded under the two policies.
func checkSameValues(t *testing.T, kept, widened st.Tensor) {
	if kept.DType == st.F16 || kept.DType == st.BF16 {
		require.Equal(t, st.Info{Name: kept.Name, DType: st.F32, Shape: kept.Shape}, widened.Info)
	} else {
		require.Equal(t, kept, widened)
	}
	values, err := kept.Float32s()
	if err != nil {
		return
	}
	require.Equal(t, -1, kerneltest.Mismatch(values, fixture.Must(widened.Float32s())))
	for i := 0; i < len(values); i += 1 + i/50 {
		require.Equal(t, -1, kerneltest.Mismatch([]float32{kept.At(i), widened.At(i)}, []float32{values[i], values[i]}))
	}
}

func TestEveryDType(t *testing.T) {
	path := onDisk(t, written(everyDType(), nil))
	for _, o := range everyOptions {
		f := open(t, path, o)
		for _, d := range dtypes {
			assert.Equal(t, d.spelling, string(d.dtype))
			assert.Equal(t, d.bits, d.dtype.Bits())
			loaded := fixture.Must(f.Load(d.spelling))
			assert.Equal(t, [2]int64{12, int64(len(loaded.Data))}, [2]int64{loaded.Len(), loaded.Size()})

			values, err := loaded.Float32s()
			if d.one == nil {
				assert.ErrorContains(t, err, "not a real floating one")
				assert.Panics(t, func() { loaded.At(0) })
				continue
			}
			assert.Equal(t, slices.Repeat([]float32{1}, 12), values, d.spelling)
			assert.Equal(t, float32(1), loaded.At(11))
			assert.Panics(t, func() { loaded.At(12) })
			assert.Panics(t, func() { loaded.At(-1) })
			_, err = loaded.Vector()
			assert.Equal(t, d.bits <= 8, err == nil)
			_, err = loaded.Operator()
			assert.Equal(t, d.bits == 16 || d.bits == 32, err == nil)
		}
	}
}

func checkScalar[T st.Scalar](t *testing.T, dtype st.DType, value T, stored ...byte) {
	made := tensor("x", nil, value)
	assert.Equal(t, st.Tensor{Info: st.Info{Name: "x", DType: dtype, Shape: []int{}}, Data: stored}, made)
	assert.Equal(t, []T{value}, fixture.Must(st.Values[T](made)))
	made.Data = append(make([]byte, 1, 16), stored...)[1:]
	assert.Equal(t, []T{value}, fixture.Must(st.Values[T](made)), "misaligned")
	made.Data = made.Data[1:]
	_, err := st.Values[T](made)
	assert.ErrorContains(t, err, "bytes, not")
}

func TestScalarsAreLittleEndian(t *testing.T) {
	checkScalar(t, st.Bool, true, 1)
	checkScalar[uint8](t, st.U8, 200, 200)
	checkScalar[int8](t, st.I8, -2, 0xfe)
	checkScalar[int16](t, st.I16, -2, 0xfe, 0xff)
	checkScalar[uint16](t, st.U16, 0x102, 2, 1)
	checkScalar(t, st.F16, half.FromFloat32(1), 0, 0x3c)
	checkScalar(t, st.BF16, half.BF16FromFloat32(1), 0x80, 0x3f)
	checkScalar[int32](t, st.I32, -2, 0xfe, 0xff, 0xff, 0xff)
	checkScalar[uint32](t, st.U32, 0x1020304, 4, 3, 2, 1)
	checkScalar[float32](t, st.F32, 1, 0, 0, 0x80, 0x3f)
	checkScalar[complex64](t, st.C64, 1+2i, 0, 0, 0x80, 0x3f, 0, 0, 0, 0x40)
	checkScalar(t, st.F64, 2.0, 0, 0, 0, 0, 0, 0, 0, 0x40)
	checkScalar[int64](t, st.I64, 0x102, 2, 1, 0, 0, 0, 0, 0, 0)
	checkScalar[uint64](t, st.U64, 1<<63|1, 1, 0, 0, 0, 0, 0, 0, 0x80)
}

func TestTensorErrors(t *testing.T) {
	_, err := st.NewTensor("x", []int{2, 2}, []float32{1})
	assert.EqualError(t, err, `safetensors: tensor "x": F32 of shape [2 2] takes 16 bytes, not 4`)
	_, err = st.NewTensor("x", []int{-1, -1}, []float32{1})
	assert.ErrorContains(t, err, "negative")
	_, err = st.Values[half.BF16](tensor("x", nil, half.Half{}))
	assert.ErrorContains(t, err, `its dtype is "F16", not BF16`)
	_, err = st.Values[bool](st.Tensor{Info: st.Info{DType: st.Bool, Shape: []int{3}}, Data: []byte{0, 1, 2}})
	assert.ErrorContains(t, err, "element 2 is 2")
	_, err = tensor[float32]("x", []int{1}, 1).Operator()
	assert.ErrorContains(t, err, "two dimensions")

	unknown := fixture.Must(fixture.Must(parse(accepted["unknown dtype"].file, st.Options{})).Load("a"))
	assert.Equal(t, []byte{1, 2, 3}, unknown.Data)
	_, err = unknown.Float32s()
	assert.ErrorContains(t, err, `"Q3"`)
}

func TestPackedElementOrder(t *testing.T) {
	fp4 := st.Tensor{Info: st.Info{DType: st.F4, Shape: []int{10}}, Data: []byte{0x21, 0x43, 0x65, 0x97, 0xfa}}
	want := []float32{0.5, 1, 1.5, 2, 3, 4, 6, -0.5, -1, -6}
	assert.Equal(t, want, fixture.Must(fp4.Float32s()))
	assert.Equal(t, microfloat.Vector{Format: microfloat.E2M1FN, Len: 10, Data: fp4.Data}, fixture.Must(fp4.Vector()))
	for i, x := range want {
		assert.Equal(t, x, fp4.At(i))
	}
}

// Every code of both types, NaNs included, in more than one piece of a widening load.
func TestPoliciesAgree(t *testing.T) {
	codes := make([]uint16, 1<<16+77)
	for i := range codes {
		codes[i] = uint16(i)
	}
	shape := []int{len(codes)}
	path := onDisk(t, written([]st.Tensor{
		tensor("h", shape, half.View[half.Half](codes)...), tensor("b", shape, half.View[half.BF16](codes)...),
		tensor[float32]("f", []int{2}, math.Pi, 1e-40),
	}, nil))
	for _, mmap := range []bool{false, true} {
		kept := loadAll(open(t, path, st.Options{Policy: st.KeepNative, Mmap: mmap}))
		for i, widened := range loadAll(open(t, path, st.Options{Mmap: mmap})) {
			checkSameValues(t, kept[i], widened)
		}
		assert.Equal(t, codes, half.ViewBits(fixture.Must(st.Values[half.BF16](kept[0]))))
	}
}

func TestOperatorUnderBothPolicies(t *testing.T) {
	weights, x := make([]half.BF16, 5*70), make([]float32, 70)
	for i := range weights {
		weights[i], x[i%70] = half.BF16FromFloat64(math.Sin(float64(i))), float32(math.Cos(float64(i)))
	}
	want := make([]float32, 5)
	linalg.NewMatrix(5, 70, weights).MulVec(want, x)
	path := onDisk(t, written([]st.Tensor{tensor("w", []int{5, 70}, weights...)}, nil))
	for _, o := range everyOptions {
		w, got := fixture.Must(fixture.Must(open(t, path, o).Load("w")).Operator()), make([]float32, 5)
		w.MulVec(got, x)
		assert.Equal(t, want, got)
		_, is16 := w.(linalg.Matrix[half.BF16])
		assert.Equal(t, o.Policy == st.KeepNative, is16)
	}
}
