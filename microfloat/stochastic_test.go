package microfloat_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	mf "github.com/half/half/microfloat"
)

// stochasticFormats has users' formats that reach both ends of float32's range.
func stochasticFormats() []*mf.Format {
	return append(mf.Formats(),
		fixture.Must(mf.New(mf.Spec{ExponentBits: 4, MantissaBits: 3, BiasOffset: 125})),
		fixture.Must(mf.New(mf.Spec{ExponentBits: 3, MantissaBits: 2, BiasOffset: -123})),
		fixture.Must(mf.New(mf.Spec{ExponentBits: 1, MantissaBits: 6, Specials: mf.FiniteOnly})),
		fixture.Must(mf.New(mf.Spec{ExponentBits: 3, MantissaBits: 1, NoZero: true, Unsigned: true})),
		fixture.Must(mf.New(mf.Spec{ExponentBits: 3, MantissaBits: 0, Specials: mf.FiniteOnly})))
}

// drawsOf reads the stream off ConvertStochastic: a BF16 goes up once its low half and the draw carry.
func drawsOf(s half.Stochastic, n int) []uint32 {
	below, probes, rounded := make([]uint32, n), make([]float32, n), make([]half.BF16, n)
	for bit := uint32(1 << 15); bit > 0; bit /= 2 {
		for i := range probes {
			probes[i] = math.Float32frombits(0x3f800000 | below[i] | bit)
		}
		half.ConvertStochastic(rounded, probes, new(s))
		for i := range below {
			if rounded[i].Float32() == 1 {
				below[i] |= bit
			}
		}
	}
	for i := range below {
		below[i] = 0xffff - below[i]
	}
	return below
}

// byNeighbours finds them with the two directed roundings.
func byNeighbours(f *mf.Format, x float32, draw uint32) uint8 {
	inner, _ := f.Encode(float64(x), half.Rounding{Mode: half.ToZero, Saturate: true})
	outer, _ := f.Encode(float64(x), half.Rounding{Mode: half.AwayFromZero, Saturate: true})
	low, high := float64(f.Decode(inner)), float64(f.Decode(outer))
	if math.Floor((float64(x)-low)/(high-low)*0x1p16)+float64(draw) >= 0x1p16 {
		return outer
	}
	return inner
}

func TestNarrowStochasticPicksANeighbourByItsDraw(t *testing.T) {
	const n = 2500
	start := half.Stochastic{Seed: 7, Offset: 1<<32 - 99} // The keys change on the way.
	draws := drawsOf(start, n)
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, f := range stochasticFormats() {
			src, want := make([]float32, n), make([]uint8, n)
			for i := range src {
				near := f.Decode(uint8(rng.IntN(1 << f.Width())))
				if near-near != 0 || i%9 == 0 {
					near = float32(f.Limits().SmallestNonzero) * (1 - 2*rng.Float32())
				}
				src[i] = near * [...]float32{1, 0.5 + rng.Float32(), 0.5 + rng.Float32()}[i%3]
			}
			src[3], src[4], src[n-50] = float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN())
			src[37], src[1000] = math.Float32frombits(0xffc00001), math.Float32frombits(0x7f800001)
			for i, x := range src {
				want[i] = byNeighbours(f, x, draws[i])
			}
			v, s, got := f.Make(n), start, make([]uint8, n)
			err := mf.NarrowStochastic(v, src, &s)
			mf.Unpack(got, v)
			kerneltest.RequireSame(t, want, got, f.Spec())
			require.Equal(t, fmt.Sprint(mf.Narrow(v, src, half.Rounding{Saturate: true})), fmt.Sprint(err))
			require.Equal(t, start.Offset+n, s.Offset)
		}
	})
}

func TestNarrowStochasticIsUnbiased(t *testing.T) {
	const n = 1 << 14
	back := make([]float32, n)
	for _, x := range []float32{0.01, -0.7, 4.5} {
		v := mf.E2M1FN.Make(n)
		require.NoError(t, mf.NarrowStochastic(v, slices.Repeat([]float32{x}, n), &half.Stochastic{Seed: 1}))
		mf.Widen(back, v)
		var sum float64
		for _, value := range back {
			sum += float64(value)
		}
		assert.InEpsilon(t, x, sum/n, 0.002/math.Abs(float64(x))+0.005)
	}
}

func TestNarrowStochasticInPiecesAgainstGuardPages(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		in, out, values := kerneltest.NewArena(t, 512), kerneltest.NewArena(t, 128), fixture.Normal[float32](100, 1)
		for _, f := range []*mf.Format{mf.E4M3FN, mf.E3M2FN, mf.E2M1FN} {
			whole := f.Make(len(values))
			require.NoError(t, mf.NarrowStochastic(whole, values, new(half.Stochastic)))
			for n := range len(values) {
				from := len(values) - n
				piece := mf.Vector{Format: f, Len: n, Data: kerneltest.Blank[byte](out, -1, (n*f.Width()+7)/8)}
				src := kerneltest.Place(in, -1, values[from:])
				require.NoError(t, mf.NarrowStochastic(piece, src, &half.Stochastic{Offset: uint64(from)}))
				for i := range n {
					require.Equal(t, whole.At(from+i), piece.At(i))
				}
				require.True(t, out.Intact())
			}
		}
	})
	kerneltest.RequireReaches(t, "roundCodes", isa.Skylake, 64, func(src []float32) {
		_ = mf.NarrowStochastic(mf.E4M3FN.Make(64), src, new(half.Stochastic))
	})
}
