package half_test

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
)

func stochastic[T half.Any16](src []float32, s half.Stochastic) []T {
	dst := make([]T, len(src))
	half.ConvertStochastic(dst, src, &s)
	return dst
}

func TestStochasticPicksANeighbour(t *testing.T) {
	both(t, testStochasticPicksANeighbour[half.Half], testStochasticPicksANeighbour[half.BF16])
}

func testStochasticPicksANeighbour[T half.Any16](t *testing.T) {
	f := reference[T]()
	src := append(oracle.Around32(f.Edges(kerneltest.Thinning[uint32](1, 33))), fixture.Mixed[float32](5000, 5)...)
	got := stochastic[T](src, half.Stochastic{Seed: 3})
	kerneltest.Portable(func() {
		require.Equal(t, -1, kerneltest.Mismatch(got, stochastic[T](src, half.Stochastic{Seed: 3})))
	})
	for i, x := range src {
		low, high := expected[T](x, inMode(int(half.ToZero))), expected[T](x, inMode(int(half.AwayFromZero)))
		if !(math.Abs(float64(x)) <= f.Max()) {
			low = expected[T](x, oracle.Rounding{})
			high = low
		}
		if b := bitsOf(got[i]); b != low && b != high {
			t.Fatalf("%08x gives %04x, want %04x or %04x", bitsOf(x), b, low, high)
		}
	}
}

func TestStochasticIgnoresChunking(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		both(t, testStochasticIgnoresChunking[half.Half], testStochasticIgnoresChunking[half.BF16])
	})
}

func testStochasticIgnoresChunking[T half.Any16](t *testing.T) {
	src := fixture.Mixed[float32](70_000, 5)
	dstArena, srcArena := kerneltest.NewArena(t, 4096), kerneltest.NewArena(t, 4096)
	for _, offset := range []uint64{0, 1<<32 - 1001, math.MaxUint64 - 500} {
		s := half.Stochastic{Seed: 9, Offset: offset}
		want := stochastic[T](src, s)
		for i, n := 0, 0; i+n <= len(src); i, n = i+n, (n+1)%100 {
			end := kerneltest.Ends[i%2]
			dst := kerneltest.Blank[T](dstArena, end, n)
			half.ConvertStochastic(dst, kerneltest.Place(srcArena, end, src[i:i+n]), &s)
			require.True(t, slices.Equal(want[i:i+n], dst) && dstArena.Intact(), "%d elements at %d", n, i)
			require.Equal(t, offset+uint64(i+n), s.Offset)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var dst [64]T
		half.ConvertStochastic(dst[:], make([]float32, 64), &half.Stochastic{})
	}))
}

// The statistical tests are seeded, and allow five standard deviations.
const trials = 1 << 16

func TestStochasticIsUnbiased(t *testing.T) {
	both(t, testStochasticIsUnbiased[half.Half], testStochasticIsUnbiased[half.BF16])
}

func testStochasticIsUnbiased[T half.Any16](t *testing.T) {
	f := reference[T]()
	for _, lower := range []uint32{0, 3, 1<<f.MantissaBits - 1, 0x3c00, 0xbfff, f.Finite() - 2} {
		for seed, p := range []float64{1.0 / 1024, 0.125, 0.5, 0.8125} {
			x := float32(f.Value(lower) + p*(f.Value(lower+1)-f.Value(lower)))
			ups := 0.0
			for _, y := range stochastic[T](slices.Repeat([]float32{x}, trials),
				half.Stochastic{Seed: uint64(seed), Offset: uint64(lower) << 16}) {
				ups += float64(uint32(y.Bits()) - lower)
			}
			assert.InDelta(t, p, ups/trials, 5*math.Sqrt(p*(1-p)/trials), "above %04x", lower)
		}
	}
}

func TestStochasticDrawsAreUncorrelated(t *testing.T) {
	ties := slices.Repeat([]float32{1 + half.EpsilonBF16/2}, trials)
	check := func(a, b half.Stochastic) {
		x, y, same := stochastic[half.BF16](ties, a), stochastic[half.BF16](ties, b), 0.0
		for i := range x {
			if x[i] == y[i] {
				same++
			}
		}
		assert.InDelta(t, 0.5, same/trials, 5*0.5/math.Sqrt(trials), "%+v and %+v", a, b)
	}
	for i := range uint64(64) {
		check(half.Stochastic{}, half.Stochastic{Offset: i + 1})
		check(half.Stochastic{}, half.Stochastic{Offset: 1 << i})
		check(half.Stochastic{}, half.Stochastic{Seed: 1 << i})
		check(half.Stochastic{Seed: i}, half.Stochastic{Seed: i + 1})
		check(half.Stochastic{Seed: i, Offset: 1 << 32}, half.Stochastic{Seed: i + 1})
	}
}

// Users rely on these bits to reproduce their runs. The sums must never change.
func TestStochasticStreamIsPinned(t *testing.T) {
	src := make([]float32, 4096)
	for i := range src {
		src[i] = math.Float32frombits(uint32(i) * 0x00100fff)
	}
	s := half.Stochastic{Seed: 2026, Offset: 1<<32 - 2000}
	sum := func(codes []uint16) uint32 {
		raw, err := binary.Append(nil, binary.LittleEndian, codes)
		require.NoError(t, err)
		return crc32.ChecksumIEEE(raw)
	}
	kerneltest.EachPath(t, func(t *testing.T) {
		assert.Equal(t, uint32(0x6560e72b), sum(half.ViewBits(stochastic[half.Half](src, s))))
		assert.Equal(t, uint32(0xeb4b1c31), sum(half.ViewBits(stochastic[half.BF16](src, s))))
	})
}
