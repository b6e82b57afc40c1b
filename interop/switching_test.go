package interop

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	arrowfloat "github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/milvus-io/milvus/client/v2/entity"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/half/half"
	"github.com/half/half/math16"
)

// These are the recipes of docs/migrating.md.

// weights returns ordinary values, all of which are normal as Halfs.
func weights() []float32 {
	rng, floats := rand.New(rand.NewPCG(1, 2)), make([]float32, 10_000)
	for i := range floats {
		floats[i] = float32(math.Copysign(0.001+rng.ExpFloat64(), rng.NormFloat64()))
	}
	return floats
}

// shareThatDiffers compares two runs of 16-bit values.
func shareThatDiffers(a, b []byte) (share float64) {
	for i := 0; i < len(a); i += 2 {
		if a[i] != b[i] || a[i+1] != b[i+1] {
			share += 2 / float64(len(a))
		}
	}
	return share
}

// d4l3k/go-bfloat16 keeps the top half of each float32, little-endian, which is all that this does.
func shifted(floats []float32) (raw []byte) {
	for _, f := range floats {
		raw = binary.LittleEndian.AppendUint16(raw, uint16(math.Float32bits(f)>>16))
	}
	return raw
}

func TestShiftBySixteen(t *testing.T) {
	floats := weights()
	old := shifted(floats)

	raw := make([]byte, 2*len(floats))
	half.Encode[half.BF16](raw, floats, binary.LittleEndian)
	assert.InDelta(t, 0.5, shareThatDiffers(old, raw), 0.02)

	half.EncodeWith[half.BF16](raw, floats, binary.LittleEndian, half.Rounding{Mode: half.ToZero})
	assert.Equal(t, old, raw)

	half.Decode[half.BF16](floats, raw, binary.LittleEndian)
	assert.Equal(t, old, shifted(floats))

	lowNaN := math.Float32frombits(0x7f800001)
	assert.True(t, half.BF16FromBits(binary.LittleEndian.Uint16(shifted([]float32{lowNaN}))).IsInf(1))
	assert.True(t, half.From[half.BF16](float64(lowNaN), half.Rounding{Mode: half.ToZero}).IsNaN())
}

func TestArrowFloat16(t *testing.T) {
	floats := weights()
	nums := make([]arrowfloat.Num, len(floats))
	for i, f := range floats {
		nums[i] = arrowfloat.New(f)
	}

	values := make([]half.Half, len(floats))
	half.Convert(values, floats)
	old := make([]half.Half, len(nums))
	for i, num := range nums {
		old[i] = half.FromBits(num.Uint16())
	}
	assert.InDelta(t, 0.5, shareThatDiffers(half.ViewBytes(old), half.ViewBytes(values)), 0.02)

	half.ConvertWith(values, floats, half.Rounding{Mode: half.ToZero})
	assert.Equal(t, old, values)

	assert.Zero(t, arrowfloat.New(1e-5).Uint16())
	assert.True(t, arrowfloat.New(65536).IsInf())
	assert.InDelta(t, 2e-39, arrowfloat.FromBits(half.FromFloat32(1e-5).Bits()).Float32(), 1e-40)
}

func TestMilvus(t *testing.T) {
	floats := append(weights(), 1e-5, 1e5)
	oldHalf := entity.FloatVector(floats).ToFloat16Vector()
	oldBF16 := entity.FloatVector(floats).ToBFloat16Vector()

	newHalf := make(entity.Float16Vector, 2*len(floats))
	half.Encode[half.Half](newHalf, floats, binary.LittleEndian)
	newBF16 := make(entity.BFloat16Vector, 2*len(floats))
	half.Encode[half.BF16](newBF16, floats, binary.LittleEndian)
	assert.Equal(t, oldHalf, newHalf)
	assert.InDelta(t, 0.5, shareThatDiffers(oldBF16, newBF16), 0.02)

	half.EncodeWith[half.BF16](newBF16, floats, binary.LittleEndian, half.Rounding{Mode: half.ToZero})
	assert.Equal(t, oldBF16, newBF16)
}

// onnxruntime_go needs cgo. These bytes went into and came out of version
// 1.27, on ONNX Runtime 1.24, through a model that triples.
func TestONNXRuntimeBytes(t *testing.T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the bytes are from a little-endian machine")
	}
	floats := []float32{0, 1, 2, 3, 4, 5, 6, 7.25}
	output, err := hex.DecodeString("00004040c0401041404170419041ae41")
	require.NoError(t, err)

	input := make([]byte, 2*len(floats))
	half.Encode[half.Half](input, floats, binary.NativeEndian)
	assert.Equal(t, "0000003c004000420044004500464047", hex.EncodeToString(input))

	results := make([]float32, len(output)/2)
	half.Decode[half.BF16](results, output, binary.NativeEndian)
	assert.Equal(t, []float32{0, 3, 6, 9, 12, 15, 18, 21.75}, results)
}

// OpenEXR's own library wrote this line of two pixels, without compression. It starts with the line's number and size.
func TestOpenEXRScanline(t *testing.T) {
	chunk, err := hex.DecodeString("000000000c000000000000c1c331d163003ca800")
	require.NoError(t, err)
	line, width := chunk[8:], 2

	planes := make([]float32, 3*width)
	half.Decode[half.Half](planes, line, binary.LittleEndian)
	blue, green, red := planes[:width], planes[width:2*width], planes[2*width:]
	assert.Equal(t, []float32{0, -2.5}, blue)
	assert.InEpsilonSlice(t, []float32{0.18, 1000.3}, green, 1e-3)
	assert.InEpsilonSlice(t, []float32{1, 1e-5}, red, 1e-2)

	want := hex.EncodeToString(line)
	planes = []float32{0, -2.5, 0.18, 1000.3, 1, 1e-5}
	half.EncodeWith[half.Half](line, planes, binary.LittleEndian, half.Rounding{Saturate: true})
	assert.Equal(t, want, hex.EncodeToString(line))
}

func TestRGBA64(t *testing.T) {
	img, pixels := image.NewRGBA64(image.Rect(0, 0, 2, 1)), make([]half.Half, 8)
	half.Convert(pixels, []float32{0, 0.5, 0.25, 1, 1.001, -0.01, float32(math.NaN()), 1})

	samples := make([]uint16, len(pixels))
	half.ToInts(samples, pixels, 65535)
	_, err := binary.Encode(img.Pix, binary.BigEndian, samples)
	require.NoError(t, err)
	assert.Equal(t, color.RGBA64{0, 32768, 16384, 65535}, img.RGBA64At(0, 0))
	assert.Equal(t, color.RGBA64{65535, 0, 0, 65535}, img.RGBA64At(1, 0))

	truncated := math16.Tabulate(func(h half.Half) uint16 { return uint16(h.Float32() * 65535) })
	truncated.Map(samples, pixels)
	assert.Equal(t, []uint16{0, 32767, 16383, 65535}, samples[:4])

	_, err = binary.Decode(img.Pix, binary.BigEndian, samples)
	require.NoError(t, err)
	half.FromInts(pixels, samples, 1.0/65535)
	assert.Equal(t, float32(0.5), pixels[1].Float32())
}

func TestX448(t *testing.T) {
	var theirs []float16.Float16
	floats := append(weights(), 1e-5, 1e5)
	for _, f := range floats {
		theirs = append(theirs, float16.Fromfloat32(f))
	}
	ours := half.View[half.Half](theirs) // theirs is a []float16.Float16
	for i, f := range floats {
		require.Equal(t, half.FromFloat32(f), ours[i])
	}

	old, marshalErr := json.Marshal(theirs)
	require.NoError(t, marshalErr)
	var bits []uint16
	err := json.Unmarshal(old, &bits)
	values := half.View[half.Half](bits)
	require.NoError(t, err)
	assert.Equal(t, ours, values)
}
