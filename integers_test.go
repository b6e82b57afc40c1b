package half_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

var intScales = []float32{1.0 / 255, -127.5, 0x1p-140, 3e38, 0, float32(math.Inf(1))}

// intLengths has every tail, and more than one stage.
func intLengths() []int {
	lengths := []int{1500}
	for n := range 70 {
		lengths = append(lengths, n)
	}
	return lengths
}

func checkFromInts[D half.Float, S half.Integer](t *testing.T) {
	rng, in, out := rand.New(rand.NewPCG(1, 2)), kerneltest.NewArena(t, 4<<10), kerneltest.NewArena(t, 12<<10)
	for i, n := range append(intLengths(), 1500, 1500, 1500, 1500, 1500, 1500) {
		src, products, scale := make([]S, n), make([]float32, n), intScales[i%len(intScales)]
		for j := range src {
			src[j] = S(rng.Uint32() >> (j % 40))
			products[j] = float32(src[j]) * scale
			if products[j] != products[j] {
				products[j] = math.Float32frombits(0x7fc00000)
			}
		}
		got := kerneltest.Blank[D](out, -1, n)
		half.FromInts(got, kerneltest.Place(in, -1, src), scale)
		kerneltest.RequireSame(t, fixture.As[D](products), got, scale)
		require.True(t, out.Intact())
	}
}

func TestFromInts(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		checkFromInts[half.Half, uint8](t)
		checkFromInts[half.BF16, int16](t)
		checkFromInts[float32, int8](t)
		checkFromInts[float64, uint16](t)
	})
}

func checkToInts[D half.Integer, S half.Float](t *testing.T, least, greatest float64) {
	rng, in, out := rand.New(rand.NewPCG(1, 2)), kerneltest.NewArena(t, 12<<10), kerneltest.NewArena(t, 4<<10)
	specials := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 3e9, -3e9, 0.5, -1.5, 2.5, least - 0.5, greatest + 0.5}
	for i, n := range intLengths() {
		values, want := make([]float64, n), make([]D, n)
		for j := range values {
			values[j] = math.Round(rng.NormFloat64()*greatest*4) / 4
			if rng.IntN(4) == 0 {
				values[j] = specials[rng.IntN(len(specials))]
			}
		}
		src, scale := fixture.As[S](values), [...]float32{1, 1, -0.3, 0}[i%4]
		for j, x := range fixture.As[float32](src) {
			if product := float64(x * scale); !math.IsNaN(product) {
				want[j] = D(min(max(math.RoundToEven(product), least), greatest))
			}
		}
		got := kerneltest.Blank[D](out, -1, n)
		half.ToInts(got, kerneltest.Place(in, -1, src), scale)
		kerneltest.RequireSame(t, want, got, scale)
		require.True(t, out.Intact())
	}
}

func TestToInts(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		checkToInts[uint8, half.Half](t, 0, 255)
		checkToInts[int8, half.BF16](t, -128, 127)
		checkToInts[int16, float32](t, -32768, 32767)
		checkToInts[uint16, float64](t, 0, 65535)
	})
}

func TestIntsReachTheirKernelsAndAllocateNothing(t *testing.T) {
	halves, pixels := make([]half.Half, 64), make([]uint8, 64)
	if isa.SIMD() {
		kerneltest.RequireReaches(t, "widenSIMD", isa.Skylake, 64, func(src []uint8) { half.FromInts(halves, src, 1) })
		kerneltest.RequireReaches(t, "narrowSIMD", isa.Skylake, 64, func(src []float32) { half.ToInts(pixels, src, 1) })
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		half.FromInts(halves, pixels, 1)
		half.ToInts(pixels, halves, 1)
	}))
	assert.Panics(t, func() { half.FromInts(halves, pixels[1:], 1) })
	assert.Panics(t, func() { half.ToInts(pixels, halves[1:], 1) })
}

// A float64 would make a tie, or an exact value, of each of these that is one away from it.
func TestFromIntRoundsOnce(t *testing.T) {
	cases := []int64{0, math.MaxInt64, math.MinInt64}
	for shift := range 55 {
		for _, near := range []int64{0x100 << shift, 0x101 << shift, 0x103 << shift} {
			cases = append(cases, near-1, near, near+1, 1-near, -near, -1-near)
		}
	}
	for mode := half.ToNearestEven; mode <= half.ToPositiveInf; mode++ {
		for _, i := range cases {
			want, _ := new(big.Float).SetPrec(8).SetMode(big.RoundingMode(mode)).SetInt64(i).Float64()
			require.Equal(t, want, half.FromInt[half.BF16](i, half.Rounding{Mode: mode}).Float64(), "%d %v", i, mode)
		}
	}
	assert.Equal(t, "2048", half.FromInt[half.Half](2049, half.Rounding{}).String())
	assert.EqualValues(t, half.MaxHalf, half.FromInt[half.Half](1<<60, half.Rounding{Saturate: true}).Float64())
}

func TestIntegersPastTheFirstChunk(t *testing.T) {
	const n = 1<<16 + 300
	samples, floats := make([]int16, n), make([]float32, n)
	for i := range samples {
		samples[i] = int16(i % 1021)
		floats[i] = float32(samples[i])
	}
	gotSamples, gotFloats := make([]int16, n), make([]float32, n)
	half.FromInts(gotFloats, samples, 1)
	require.True(t, slices.Equal(floats, gotFloats))
	half.ToInts(gotSamples, floats, 1)
	require.True(t, slices.Equal(samples, gotSamples))

	halves := make([]half.Half, n)
	half.FromInts(halves, samples, 1)
	clear(gotSamples)
	half.ToInts(gotSamples, halves, 1)
	require.True(t, slices.Equal(samples, gotSamples))
}
