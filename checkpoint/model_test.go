package checkpoint_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
	st "github.com/half/half/safetensors"
)

func noise(n int, least, most byte) []byte {
	rng, data := rand.New(rand.NewPCG(uint64(n), 1)), make([]byte, n)
	for i := range data {
		data[i] = least + byte(rng.IntN(int(most-least)+1))
	}
	return data
}

func each(n int, f func(i int) float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func marker(format string) st.Tensor {
	text := `{"format":"` + format + `"}`
	return raw("l.comfy_quant", st.U8, dims(len(text)), []byte(text)...)
}

// The matrix is two pieces long, and its rows and tiles straddle the cut.
func TestConventions(t *testing.T) {
	const rows, cols = 330, 224
	const n = rows * cols
	bytes8, bytes4, powers, e4m3s := noise(n, 0, 0x7e), noise(n/2, 0, 0xff), noise(n/32, 100, 140), noise(n/16, 1, 0x7e)
	numbers := fixture.As[float32](fixture.Normal[half.BF16](n/16, 1))
	fp8 := func(i int) float32 { return microfloat.E4M3FN.Decode(bytes8[i]) }
	fp4 := func(i int) float32 { return microfloat.E2M1FN.Decode(bytes4[i/2] >> (i % 2 * 4)) }
	power := func(k int) float32 { return microfloat.E8M0FNU.Decode(powers[k]) }
	e4m3 := func(i int) float32 { return microfloat.E4M3FN.Decode(e4m3s[i/16]) }
	tileOf := func(i, h, w int) int { return i/cols/h*((cols+w-1)/w) + i%cols/w }
	tiled := func(h, w int) func(int) float32 {
		return func(i int) float32 { return fp8(i) * numbers[tileOf(i, h, w)] }
	}
	mxfp8 := func(i int) float32 { return fp8(i) * power(i/32) }
	mxfp4 := func(i int) float32 { return fp4(i) * power(i/32) }
	swizzled := func(name string, dtype st.DType, scales []byte) st.Tensor {
		k := len(scales) / rows
		padded := raw(name, dtype, dims(384, (k+3)/4*4), 0xff)
		for i, s := range scales {
			r, c := i/k, i%k
			padded.Data[(r/128*((k+3)/4)+c/4)*512+r%32*16+r%128/32*4+c%4] = s
		}
		return padded
	}
	whole := func(name string, dtype st.DType, data []byte, shape ...int) st.Tensor {
		return st.Tensor{Info: st.Info{Name: name, DType: dtype, Shape: shape}, Data: data}
	}
	weight8, weight4 := whole("l.weight", st.F8E4M3, bytes8, rows, cols), whole("l.weight", st.U8, bytes4, rows, cols/2)
	scale32 := func(name string) st.Tensor { return whole(name, st.U8, powers, rows, cols/32) }
	scale16, second := whole("l.weight_scale", st.F8E4M3, e4m3s, rows, cols/16), floats[float32]("l.weight_scale_2", nil, 0.3)
	quantization := func(text string) string {
		return `{"limit": Infinity, "text_config": {"quantization_config": {` + text + `}}}`
	}

	for name, c := range map[string]struct {
		config  string
		tensors []st.Tensor
		value   func(i int) float32
	}{
		"DeepSeek": {"", []st.Tensor{weight8, floats[float32]("l.weight_scale_inv", dims(3, 2), numbers...)},
			tiled(128, 128)},
		"small tiles": {quantization(`"weight_block_size": [120, 150]`),
			[]st.Tensor{weight8, floats[half.BF16]("l.weight_scale_inv", dims(3, 2), numbers...)}, tiled(120, 150)},
		"ModelOpt": {"", []st.Tensor{weight8, floats[float32]("l.weight_scale", dims(3, 1, 2, 1), numbers...)},
			tiled(128, 128)},
		"rows": {"", []st.Tensor{weight8, floats[half.BF16]("l.weight_scale", dims(rows, 1), numbers...),
			raw("l.weight_zero_point", st.F8E4M3, dims(rows, 1), 0, 0x80)}, tiled(1, cols)},
		"flat rows": {"", []st.Tensor{weight8, floats[float32]("l.weight_scale", dims(rows), numbers...),
			floats[float32]("l.input_scale", nil, 9)}, tiled(1, cols)},
		"old ComfyUI": {"", []st.Tensor{weight8, floats[float32]("l.scale_weight", nil, numbers...),
			raw("scaled_fp8", st.F8E4M3, dims(2), 0)}, tiled(rows, cols)},
		"no scale": {"", []st.Tensor{weight8}, fp8},
		"never packed": {quantization(""), []st.Tensor{floats[float32]("l.weight", dims(rows, cols), each(n, fp8)...),
			floats[float32]("l.weight_scale", nil, 9)}, fp8},
		"groups": {
			quantization(`"config_groups": {"a": {"targets": ["Linear"], "weights": {"block_structure": [128, 128]}}, "b": {"targets": ["re:l$"], "weights": {"block_structure": "120x150"}}}`),
			[]st.Tensor{weight8, floats[float32]("l.weight_scale", dims(3, 2), numbers...),
				floats[float32]("l.k_scale", nil, 9)}, tiled(120, 150),
		},
		"V4": {"", []st.Tensor{weight8, raw("l.scale", st.F8E8M0, dims(3, 2), powers[:6]...)},
			func(i int) float32 { return fp8(i) * power(tileOf(i, 128, 128)) }},
		"V4 experts": {"", []st.Tensor{whole("l.weight", st.I8, bytes4, rows, cols/2), scale32("l.scale")}, mxfp4},
		"MXFP8":      {"", []st.Tensor{weight8, scale32("l.weight_scale_inv")}, mxfp8},
		"MXFP4":      {"", []st.Tensor{whole("l.weight_packed", st.U8, bytes4, rows, cols/2), scale32("l.weight_scale")}, mxfp4},
		"NVFP4":      {"", []st.Tensor{weight4, scale16, second}, func(i int) float32 { return fp4(i) * float32(e4m3(i)*0.3) }},
		"NVFP4 that divides": {
			"", []st.Tensor{whole("l.weight_packed", st.U8, bytes4, rows, cols/2), scale16,
				floats[float32]("l.weight_global_scale", dims(1), 0.3)},
			func(i int) float32 { return fp4(i) * float32(e4m3(i)/0.3) },
		},
		"ComfyUI NVFP4": {"", []st.Tensor{weight4, swizzled("l.weight_scale", st.U8, e4m3s), second, marker("nvfp4")},
			func(i int) float32 { return fp4(i^1) * float32(e4m3(i)*0.3) }},
		"ComfyUI MXFP8": {"", []st.Tensor{weight8, swizzled("l.weight_scale", st.F8E8M0, powers), marker("mxfp8")}, mxfp8},
		"MLX mxfp4":     {"", []st.Tensor{whole("l.weight", st.U32, bytes4, rows, cols/8), scale32("l.scales")}, mxfp4},
		"MLX mxfp8":     {"", []st.Tensor{whole("l.weight", st.U32, bytes8, rows, cols/4), scale32("l.scales")}, mxfp8},
		"MLX nvfp4": {"", []st.Tensor{whole("l.weight", st.U32, bytes4, rows, cols/8),
			whole("l.scales", st.U8, e4m3s, rows, cols/16)}, func(i int) float32 { return fp4(i) * e4m3(i) }},
	} {
		t.Run(name, func(t *testing.T) {
			dir, want := sharded(t, c.tensors...), each(n, c.value)
			if c.config != "" {
				write(t, dir+"/config.json", c.config)
			}
			m, out := open(t, dir, st.Options{Mmap: len(name)%2 == 0}), t.TempDir()
			require.Len(t, m.Weights(), 1)
			requireValues(t, m, "l.weight", dims(rows, cols), want)
			fixture.Must(checkpoint.Dequantize(t.Context(), dir, out, st.BF16, checkpoint.Options{}))
			assert.True(t, reflect.DeepEqual(map[string]st.Tensor{"l.weight": floats[half.BF16]("l.weight",
				dims(rows, cols), want...)}, stored(t, out)))
		})
	}

	t.Run("stacked", func(t *testing.T) {
		const each3 = rows / 3
		dir := model(t, quantization(`"weight_block_size": [100, 128]`),
			whole("a", st.F8E4M3, bytes8, 3, each3, cols), floats[float32]("a_scale_inv", dims(3, 2, 2), numbers...),
			whole("b_blocks", st.U8, bytes4, 3, each3, cols/32, 16), whole("b_scales", st.U8, powers, 3, each3, cols/32),
			whole("c", st.U8, bytes4, 3, each3, cols/2), whole("c_scale", st.F8E4M3, e4m3s, 3, each3, cols/16),
			floats[float32]("c_scale_2", dims(3), 1, 2, 4))
		m, out := open(t, dir, st.Options{Mmap: true}), t.TempDir()
		requireValues(t, m, "a", dims(3, each3, cols), each(n, func(i int) float32 {
			return fp8(i) * numbers[i/(n/3)*4+tileOf(i%(n/3), 100, 128)]
		}))
		requireValues(t, m, "b", dims(3, each3, cols), each(n, mxfp4))
		requireValues(t, m, "c", dims(3, each3, cols), each(n, func(i int) float32 {
			return fp4(i) * e4m3(i) * float32(int(1)<<(i/(n/3)))
		}))
		fixture.Must(checkpoint.Dequantize(t.Context(), dir, out, st.F32, checkpoint.Options{}))
		requireValues(t, open(t, out, native), "b", dims(3, cols, each3), each(n, func(i int) float32 {
			return mxfp4(i/(n/3)*(n/3) + i%each3*cols + i%(n/3)/each3)
		}))
		requireEqualModels(t, out, dir)
	})
}

func TestTallExpertsAreTransposedInSlabs(t *testing.T) {
	const rows, cols = 70_001, 96
	codes, scales := noise(rows*cols/2, 0, 0xff), noise(rows*cols/32, 240, 254)
	dir, out := model(t, "",
		st.Tensor{Info: st.Info{Name: "w_blocks", DType: st.U8, Shape: dims(1, rows, cols/32, 16)}, Data: codes},
		st.Tensor{Info: st.Info{Name: "w_scales", DType: st.U8, Shape: dims(1, rows, cols/32)}, Data: scales}), t.TempDir()
	fixture.Must(checkpoint.Dequantize(t.Context(), dir, out, st.F32, checkpoint.Options{}))
	want, got := fixture.Must(open(t, dir, native).Float32s("w")), fixture.Must(open(t, out, native).Float32s("w"))
	for i := 0; i < len(want); i += 101 {
		if want[i] != got[i%cols*rows+i/cols] {
			t.Fatal(i)
		}
	}
}

func TestNoScaleIsMissingOrGuessed(t *testing.T) {
	fp8, packed := raw("l.weight", st.F8E4M3, dims(256, 64), 0x38), raw("l.weight", st.U8, dims(256, 32), 0x22)
	scale := func(name string, shape ...int) st.Tensor { return floats[float32]("l."+name, shape, 2) }
	for cause, c := range map[string]struct {
		isUnsupported bool
		config        string
		tensors       []st.Tensor
	}{
		`"l.weight_scale_inv" (F32 [4 1]) does not fit the shape of "l.weight"`: {false,
			"", []st.Tensor{fp8, scale("weight_scale_inv", 4, 1)}},
		`"l.scale" (F32 [2 1]) does not fit`: {false,
			`{"quantization_config":{"weight_block_size":[64,64]}}`, []st.Tensor{fp8, scale("scale", 2, 1)}},
		"config.json cannot be read": {false,
			"{", []st.Tensor{fp8, scale("weight_scale_inv", 2, 1)}},
		"(U8 [256 3]) does not fit": {false, "",
			[]st.Tensor{packed, raw("l.weight_scale", st.U8, dims(256, 3), 1)}},
		"the second scale": {false, "",
			[]st.Tensor{packed, raw("l.weight_scale", st.F8E4M3, dims(256, 4), 1)}},
		`the scale of "l.weight_packed"`: {false, "",
			[]st.Tensor{raw("l.weight_packed", st.U8, dims(4, 16), 1)}},
		"cannot be divided": {false, "",
			[]st.Tensor{packed, raw("l.weight_scale", st.F8E4M3, dims(256, 4), 1),
				floats[float32]("l.weight_global_scale", nil, 0)}},
		"zero point": {true, "",
			[]st.Tensor{fp8, scale("weight_scale"), raw("l.weight_zero_point", st.I8, dims(2), 0, 1)}},
		"weight_g_idx": {true, "",
			[]st.Tensor{fp8, scale("weight_scale"), raw("l.weight_g_idx", st.I32, dims(64), 0)}},
		"pre_quant_scale": {true, "",
			[]st.Tensor{fp8, scale("weight_scale"), scale("pre_quant_scale", 64)}},
		"transform_config": {true,
			`{"quantization_config":{"transform_config":{"a":1}}}`, []st.Tensor{fp8, scale("weight_scale")}},
		"middle axis": {true,
			"", []st.Tensor{fp8, scale("weight_weight_scale")}},
		`integers, or in a way that is not known: "l.weight" (I8`: {true, "",
			[]st.Tensor{raw("l.weight", st.I8, dims(4, 4), 1), scale("weight_scale", 4, 1)}},
		`"l.qweight" (I32`: {true, "", []st.Tensor{raw("l.qweight", st.I32, dims(4, 4), 1),
			raw("l.qzeros", st.I32, dims(1), 1), raw("l.g_idx", st.I32, dims(1), 1), scale("scales", 1, 4)}},
		`"l.weight.absmax"`: {true, "", []st.Tensor{scale("weight", 8, 1),
			scale("weight.absmax", 1), scale("weight.quant_map", 16)}},
		`"l.my_scale"`:    {true, "", []st.Tensor{fp8, scale("my_scale")}},
		"int8_tensorwise": {true, "", []st.Tensor{packed, scale("weight_scale"), marker("int8_tensorwise")}},
	} {
		dir, out := model(t, c.config, c.tensors...), t.TempDir()
		m := open(t, dir, native)
		require.Len(t, m.Weights(), 1, cause)
		_, valuesErr := m.Float32s("l.weight")
		_, operatorErr := m.Operator("l.weight")
		_, writeErr := checkpoint.Dequantize(t.Context(), dir, out, st.BF16, checkpoint.Options{})
		_, compareErr := checkpoint.Compare(t.Context(), m, m, nil)
		for _, err := range []error{valuesErr, operatorErr, writeErr, compareErr} {
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, c.isUnsupported, errors.Is(err, errors.ErrUnsupported), cause)
		}
		assert.Empty(t, filesIn(out))
	}

	dir := sharded(t, fp8, scale("weight_scale"))
	_, err := open(t, dir+"/l.weight.safetensors", native).Float32s("l.weight")
	require.ErrorContains(t, err, `"l.weight_scale" belongs to it`)
	require.NoError(t, os.Remove(dir+"/l.weight_scale.safetensors"))
	_, err = checkpoint.Open(dir, native)
	require.ErrorContains(t, err, `"l.weight_scale" is lost, and it is the scale of "l.weight"`)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestCommonNamesAreNotAlwaysScales(t *testing.T) {
	tensors := []st.Tensor{
		raw("a.weight", st.F8E4M3, dims(4, 4), 0x38), floats[float32]("a.scale", dims(3), 2),
		floats[float32]("b.weight", dims(4, 4), 1), floats[float32]("b.scale", nil, 2),
		floats[float32]("c.input_scale", nil, 2), raw("d.n_blocks", st.U8, dims(1), 2),
		raw("gate.table", st.I32, dims(8, 2), 1), floats[float32]("gate.weight", dims(2, 2), 1),
	}
	m := open(t, model(t, "", tensors...), native)
	assert.Len(t, m.Weights(), len(tensors))
	requireValues(t, m, "a.weight", dims(4, 4), slices.Repeat([]float32{1}, 16))
}

func TestOperatorsShareTheMapping(t *testing.T) {
	dir := model(t, "", raw("l.weight", st.F8E4M3, dims(1024, 1024), 0x38), floats[float32]("l.weight_scale", nil, 2),
		floats[half.BF16]("e", dims(2, 2, 2), 1))
	m := open(t, dir, st.Options{Mmap: true})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fixture.Must(m.Operator("l.weight"))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<18))

	for _, index := range [][]int{nil, {2}, {-1}, {0, 0}} {
		_, err := m.Operator("e", index...)
		assert.ErrorContains(t, err, "index")
	}
	_, err := m.Float32s("l.weight_scale")
	require.ErrorIs(t, err, st.ErrNotFound)
	require.NoError(t, m.Close())
	_, err = m.Operator("l.weight")
	assert.ErrorIs(t, err, fs.ErrClosed)
}
