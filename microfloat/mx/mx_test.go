package mx_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/testfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

func unpacked(b *mx.Blocks) quantized {
	q := quantized{make([]uint8, b.Elements.Len), append([]uint8{}, b.Scales.Data...), b.TensorScale}
	microfloat.Unpack(q.elements, b.Elements)
	return q
}

func (q quantized) check(t *testing.T, b *mx.Blocks, what ...any) {
	t.Helper()
	got := unpacked(b)
	require.Equal(t, q.tensorScale, got.tensorScale)
	kerneltest.RequireSame(t, q.scales, got.scales, b.Scheme, "scales", what)
	kerneltest.RequireSame(t, q.elements, got.elements, b.Scheme, "elements", what)
}

func TestTorchaoVectors(t *testing.T) {
	unhex := func(field string) []byte {
		raw, err := hex.DecodeString(field)
		require.NoError(t, err)
		return raw
	}
	rows := testfile.Rows(t, "../../testdata/mx.tsv.gz")
	input := make([]float32, len(rows[0][1])/8)
	half.Decode[float32](input, unhex(rows[0][1]), binary.LittleEndian)
	require.Len(t, rows[1:], 5*len(rules)+1)
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, row := range rows[1:] {
			s := schemes[slices.IndexFunc(schemes, func(s mx.Scheme) bool { return s.String() == row[0] })]
			rule := rules[slices.IndexFunc(rules, func(r mx.ScaleRule) bool { return r.String() == row[1] })]
			want, b := quantized{unhex(row[2]), unhex(row[3]), 1}, s.Make(len(input))
			if s == mx.NVFP4 {
				want.tensorScale = math.Float32frombits(uint32(testfile.Hex(t, row[4])))
			}
			mx.Quantize(b, input, mx.Options{Rule: rule})
			want.check(t, b, rule)
		}
	})
}

// wild returns blocks whose exponents lie up to spread below top. Their
// mantissas are often short or nearly full, to land on the rules' edges.
func wild(seed uint64, n, top, spread int) []float32 {
	rng, values := rand.New(rand.NewPCG(seed, 5)), make([]float32, n)
	for block := range slices.Chunk(values, 32) {
		field, kind := top-rng.IntN(spread), rng.IntN(24)
		for i := range block {
			mantissa := rng.Uint32() >> 9
			if kind%2 == 0 {
				mantissa = (mantissa&^(1<<(18+kind%5)-1) + rng.Uint32N(3) - 1) & (1<<23 - 1)
			}
			block[i] = math.Float32frombits(rng.Uint32()<<31 | uint32(max(field-rng.IntN(1+kind), 0))<<23 | mantissa)
		}
		switch at := rng.IntN(len(block)); kind {
		case 20:
			clear(block)
			block[at] = float32(math.Copysign(0, -1))
		case 21:
			block[at] = float32([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[rng.IntN(3)])
		}
	}
	return values
}

func checkDequantize[D half.Float](t *testing.T, b *mx.Blocks) {
	t.Helper()
	got := make([]D, b.Elements.Len)
	mx.Dequantize(got, b)
	kerneltest.RequireSame(t, fixture.As[D](unpacked(b).dequantize(b.Scheme, half.LimitsOf[D]().Max)),
		got, b.Scheme, isa.Current())
}

func checkRoundTrip[T half.Float](t *testing.T, s mx.Scheme, src []T, rule mx.ScaleRule) {
	t.Helper()
	want := quantize(s, fixture.As[float32](src), rule)
	for range kerneltest.Paths() {
		b := s.Make(len(src))
		mx.Quantize(b, src, mx.Options{Rule: rule})
		want.check(t, b, rule, isa.Current())
		checkDequantize[T](t, b)
	}
}

func TestAgainstTheReference(t *testing.T) {
	n := 4500
	if testing.Short() {
		n = 600
	}
	for _, s := range schemes {
		for _, rule := range rules {
			seed := uint64(s)<<8 | uint64(rule)
			for _, span := range [][2]int{{254, 255}, {254, 3}, {140, 25}, {22, 23}, {9, 10}} {
				checkRoundTrip(t, s, wild(seed, n+int(s), span[0], span[1]), rule)
			}
			src := wild(seed, n, 143, 45)
			checkRoundTrip(t, s, fixture.As[half.Half](src), rule)
			checkRoundTrip(t, s, fixture.As[half.BF16](src), rule)
			checkRoundTrip(t, s, fixture.As[float64](src), rule)
		}
	}
}

func TestDequantizeAnyBytes(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, s := range schemes {
			for i, tensorScale := range []float32{1, -0.37, 1e-44, 3e38, 0, float32(math.Inf(1)), float32(math.NaN())} {
				b, random := s.Make(3001), rand.NewChaCha8([32]byte{byte(i)})
				_, _ = random.Read(b.Elements.Data)
				_, _ = random.Read(b.Scales.Data)
				for k := range b.Scales.Data[:len(b.Scales.Data)*(i%2)] {
					b.Scales.Data[k] |= uint8(int8(b.Scales.Data[k]) >> 7) // small or NaN: nothing saturates
				}
				if s == mx.NVFP4 {
					b.TensorScale = tensorScale
				}
				checkDequantize[float32](t, b)
				checkDequantize[half.Half](t, b)
				checkDequantize[half.BF16](t, b)
			}
		}
	})
}

// A kernel may change course at the first scale that can saturate a product.
func TestDequantizeEveryScaleAmongOrdinaryOnes(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, s := range schemes {
			src := make([]float32, 3*32)
			for i := range src {
				src[i] = float32(math.Sin(float64(i)))
			}
			b := s.Make(len(src))
			mx.Quantize(b, src, mx.Options{})
			for code := range 256 {
				b.Scales.Data[1] = uint8(code)
				checkDequantize[float32](t, b)
				checkDequantize[half.Half](t, b)
				checkDequantize[half.BF16](t, b)
			}
		}
	})
}

func TestDequantizePastTheCaches(t *testing.T) {
	if testing.Short() {
		t.Skip("large")
	}
	src := wild(1, isa.StreamLen+37, 130, 9)
	for _, s := range schemes[1:] {
		b, want, got := s.Make(len(src)), make([]float32, len(src)), make([]float32, len(src))
		mx.Quantize(b, src, mx.Options{})
		// Scales so close to saturating FP8, and FP6, that a kernel changes course.
		b.Scales.Data[1], b.Scales.Data[b.Scales.Len/2+1] = 127+112, 127+120
		mx.Dequantize(got, b)
		kerneltest.Portable(func() { mx.Dequantize(want, b) })
		kerneltest.RequireSame(t, want, got, s)
	}
}

func TestScaleComesFromTheBits(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		b := mx.MXFP4.Make(256)
		mx.Quantize(b, slices.Repeat([]float32{math.Nextafter32(256, 0)}, 256), mx.Options{})
		require.Equal(t, slices.Repeat([]byte{127 + 7 - 2}, 8), b.Scales.Data)
	})
}

func TestNVFP4InParts(t *testing.T) {
	src := wild(2, 5000, 130, 12)
	whole, parts := mx.NVFP4.Make(len(src)), mx.NVFP4.Make(len(src))
	mx.Quantize(whole, src, mx.Options{})
	for i, n := range isa.Pieces(len(src), 48*16) {
		part := parts.Slice(i, i+n)
		mx.Quantize(part, src[i:i+n], mx.Options{MaxAbs: half.MaxAbs(src)})
	}
	parts.TensorScale = mx.TensorScale(half.MaxAbs(src))
	require.Equal(t, whole, parts)
}

func TestEveryLengthStaysInsideItsSlices(t *testing.T) {
	floats, elements, scales := kerneltest.NewArena(t, 1<<14), kerneltest.NewArena(t, 1<<12), kerneltest.NewArena(t, 1<<8)
	for _, s := range schemes {
		for n := 0; n < 2400; n += 1 + n/40*7 {
			src := wild(uint64(n), n, 130, 9)
			want, sizes := quantize(s, src, mx.Floor), s.Make(n)
			for _, offset := range kerneltest.Ends {
				b, err := s.FromBytes(n, kerneltest.Place(elements, offset,
					slices.Repeat([]byte{0xff}, len(sizes.Elements.Data))),
					kerneltest.Blank[byte](scales, offset, sizes.Scales.Len))
				require.NoError(t, err)
				mx.Quantize(b, kerneltest.Place(floats, offset, src), mx.Options{})
				want.check(t, b)
				if used := n * b.Elements.Format.Width() % 8; used != 0 {
					require.Equal(t, byte(0xff)>>used, b.Elements.Data[len(b.Elements.Data)-1]>>used)
				}
				got := kerneltest.Blank[float32](floats, offset, n)
				mx.Dequantize(got, b)
				kerneltest.RequireSame(t, want.dequantize(s, math.MaxFloat32), got, s)
				require.True(t, floats.Intact() && elements.Intact() && scales.Intact())
			}
		}
	}
}

func TestFromBytesNamesBothSizes(t *testing.T) {
	_, err := mx.MXFP4.FromBytes(65, make([]byte, 32), make([]byte, 2))
	require.EqualError(t, err, "mx: 65 MXFP4 values take 33 bytes of elements and 3 of scales, not 32 and 2")
	_, err = mx.MXFP4.FromBytes(-1, nil, nil)
	require.EqualError(t, err, "mx: negative length -1")
}

func TestMistakesPanicBeforeWriting(t *testing.T) {
	b, src := mx.MXFP4.Make(64), slices.Repeat([]float32{1}, 64)
	mixed := *b
	mixed.Scheme = mx.MXFP8E4M3
	for want, call := range map[string]func(){
		"mx: lengths differ: 64 and 63":                               func() { mx.Quantize(b, src[:63], mx.Options{}) },
		"mx: lengths differ: 64 and 1":                                func() { mx.Dequantize(src[:1], b) },
		"mx: invalid options {Rule:ScaleRule(5) MaxAbs:0}":            func() { mx.Quantize(b, src, mx.Options{Rule: 5}) },
		"mx: invalid options {Rule:Floor MaxAbs:-1}":                  func() { mx.Quantize(b, src, mx.Options{MaxAbs: -1}) },
		"mx: invalid MaxAbs -1":                                       func() { mx.TensorScale(-1) },
		"mx: invalid Scheme(0)":                                       func() { mx.Quantize(&mx.Blocks{}, src, mx.Options{}) },
		"mx: invalid Scheme(7)":                                       func() { mx.Scheme(7).Make(1) },
		"mx: element 16 does not start a block of 32":                 func() { b.Slice(16, 64) },
		"mx: MXFP8E4M3 needs E4M3FN elements and 2 scales in E8M0FNU": func() { mx.Quantize(&mixed, src, mx.Options{}) },
	} {
		require.PanicsWithValue(t, want, call)
	}
	require.Equal(t, mx.MXFP4.Make(64), b)
}

func useStackBuffer[T half.Float](b *mx.Blocks) {
	var values [300]T
	mx.Quantize(b.Slice(32, 332), values[:], mx.Options{})
	mx.Dequantize(values[:], b.Slice(0, 300))

	var elements [300]byte
	var scales [19]byte
	onStack := *b.Slice(0, 0)
	onStack.Elements.Len, onStack.Elements.Data = 300, elements[:300*b.Elements.Format.Width()/8]
	onStack.Scales.Len = 299/b.Scheme.BlockLen() + 1
	onStack.Scales.Data = scales[:onStack.Scales.Len]
	mx.Quantize(&onStack, values[:], mx.Options{Rule: mx.LeastError})
	mx.Dequantize(values[:], &onStack)
}

func TestNoAllocation(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, s := range schemes {
			b := s.Make(400)
			for i, use := range []func(*mx.Blocks){useStackBuffer[float32], useStackBuffer[float64], useStackBuffer[half.BF16]} {
				require.Zero(t, testing.AllocsPerRun(5, func() { use(b) }), fmt.Sprint(s, i))
			}
		}
	})
}

// Below 2^-120, the reciprocal of the tensor scale times that of a block's would overflow.
func TestNVFP4TensorScaleHasAFloor(t *testing.T) {
	for amax, want := range map[float32]float32{2688 * 0x1p-120: 0x1p-120, 2687 * 0x1p-120: 1, 2688 * 0x1p-126: 1} {
		src := append(make([]float32, 31), amax)
		checkRoundTrip(t, mx.NVFP4, src, mx.Floor)
		b := mx.NVFP4.Make(len(src))
		mx.Quantize(b, src, mx.Options{})
		require.Equal(t, []float32{want, want}, []float32{b.TensorScale, mx.TensorScale(amax)})
	}
}

func TestKernelsAreReached(t *testing.T) {
	b := mx.MXFP4.Make(512)
	kerneltest.RequireReaches(t, "scalesSIMD", isa.Skylake, 512, func(src []float32) { mx.Quantize(b, src, mx.Options{}) })
}
