package mx_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat/mx"
)

func searched(s mx.Scheme, src []float32) *mx.Blocks {
	b := s.Make(len(src))
	mx.Quantize(b, src, mx.Options{Rule: mx.LeastError})
	return b
}

// squaredError is in float64, where nothing overflows or vanishes.
func squaredError(s mx.Scheme, block []float32, code uint8, tensorScale float32) (sum float64) {
	element, scale := formats(s)
	for i, q := range encodeBlock(s, block, code, tensorScale) {
		miss := float64(block[i]) - element.Value(uint32(q))*scale.Value(uint32(code))*float64(tensorScale)
		sum += miss * miss
	}
	return sum
}

func TestLeastErrorPicksTheBestCandidate(t *testing.T) {
	n := kerneltest.Thinning(1100, 300)
	arena := kerneltest.NewArena(t, 4*n)
	for _, s := range schemes {
		offsets, lowest, highest := []int{0, 1}, 0, 0xfe
		if s == mx.NVFP4 {
			offsets, lowest, highest = []int{0, -2, -1, 1, 2, 3, 4, 5, 6}, 0x08, 0x7e
		}
		for _, src := range [][]float32{fixture.Normal[float32](n-n%256, 1), wild(1, n, 254, 3),
			wild(2, n, 140, 25), wild(3, n, 22, 23), wild(4, n, 30, 4)} {
			src = kerneltest.Place(arena, -1, src)
			usual, got := quantize(s, src, mx.Floor), unpacked(searched(s, src))
			for range kerneltest.Paths() {
				got.check(t, searched(s, src), isa.Current())
			}
			for at, size := range isa.Pieces(len(src), s.BlockLen()) {
				block, i := src[at:at+size], at/s.BlockLen()
				if int(usual.scales[i]) > highest {
					require.Equal(t, usual.scales[i], got.scales[i])
					require.Equal(t, make([]uint8, size), got.elements[at:at+size])
					continue
				}
				var candidates []uint8
				least, mass := math.Inf(1), 0.0
				for _, offset := range offsets {
					code := uint8(min(max(int(usual.scales[i])+offset, lowest), highest))
					candidates, least = append(candidates, code), min(least, squaredError(s, block, code, usual.tensorScale))
				}
				for _, x := range block {
					mass += float64(x) * float64(x)
				}
				require.Contains(t, candidates, got.scales[i])
				require.Equal(t, encodeBlock(s, block, got.scales[i], usual.tensorScale), got.elements[at:at+size])
				// The search is in float32, which blurs a sum, and each element's miss.
				require.LessOrEqual(t, squaredError(s, block, got.scales[i], usual.tensorScale),
					least*(1+1e-5)+1e-6*math.Sqrt(least*mass), "%v block %d", s, i)
			}
		}
	}
}

func TestLeastErrorKeepsTheFirstOnATie(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, s := range schemes {
			// Several scales hold each of these blocks exactly.
			src := slices.Concat(slices.Repeat([]float32{12, 6, -3, 0}, 64), make([]float32, 256), []float32{2688})
			blocks := 512 / s.BlockLen()
			require.Equal(t, quantize(s, src, mx.Floor).scales[:blocks], searched(s, src).Scales.Data[:blocks], s)
		}
	})
}

func TestLeastErrorIgnoresAPowerOfTwo(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, s := range schemes {
			src := fixture.Normal[float32](1024, 2)
			want := searched(s, src).Elements.Data
			for _, power := range []float32{0x1p125, 0x1p-100} {
				moved := make([]float32, len(src))
				for i, x := range src {
					moved[i] = x * power
				}
				require.Equal(t, want, searched(s, moved).Elements.Data, "%v times %v", s, power)
			}
		}
	})
}

func TestLeastErrorTakesATenthOffNVFP4(t *testing.T) {
	src, back := fixture.Normal[float32](1<<14, 3), make([]float32, 1<<14)
	mx.Dequantize(back, searched(mx.NVFP4, src))
	require.Less(t, half.MeasureLoss(back, src).RMSError, 0.083)
}

// Under the scale 1, a 7.5 costs 1.5² and a 0.5 nothing. Under 2, each costs 0.5². So with
// eight halves the two tie, whatever else rounds to zero, and only the roundings of the sums decide.
func TestLeastErrorSumsInOneOrderOnEveryPath(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var src []float32
	for range 256 {
		block := []float32{7.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5}
		for len(block) < mx.MXFP4.BlockLen() {
			block = append(block, rng.Float32()/4)
		}
		rng.Shuffle(len(block), func(i, j int) { block[i], block[j] = block[j], block[i] })
		src = append(src, block...)
	}
	var want quantized
	kerneltest.Portable(func() { want = unpacked(searched(mx.MXFP4, src)) })
	for range kerneltest.Paths() {
		want.check(t, searched(mx.MXFP4, src), isa.Current())
	}
}
