package linalg

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

func checkSummaries[T Element](t *testing.T) {
	rng, arena := seeded(), kerneltest.NewArena(t, 4*(isa.ChunkLen+99))
	for turn := range 200 {
		n := turn
		if turn == 199 {
			n = isa.ChunkLen + 99
		}
		// Integers make the sums exact. By turns they are all positive, all negative, or mixed.
		values := generate(n, func() float64 { return float64(rng.IntN(7) + [...]int{1, -8, -3}[turn%3]) })
		if n > 0 {
			values[rng.IntN(n)] *= 3
		}
		var sum, squares float64
		least, greatest := inf, -inf
		for _, x := range values {
			sum, squares = sum+x, squares+x*x
			least, greatest = min(least, x), max(greatest, x)
		}
		x := kerneltest.Place(arena, kerneltest.Ends[turn%2], fixture.As[T](values))
		require.EqualValues(t, sum, Sum(x), n)
		require.Equal(t, float32(math.Sqrt(squares)), Norm(x), n)
		require.Equal(t, fmt.Sprint(least, greatest), fmt.Sprint(MinMax(x)), n)
	}

	negativeZero := math.Copysign(0, -1)
	for _, c := range []struct {
		most, one float64
		want      string
	}{
		{0, negativeZero, "-0 0"}, {negativeZero, 0, "-0 0"}, {1, -inf, "-Inf 1"}, {-1, inf, "-1 +Inf"},
		{1, nan, "NaN NaN"}, {-1, nan, "NaN NaN"}, {1, -nan, "NaN NaN"}, {-inf, -nan, "NaN NaN"},
	} {
		for at := range 70 {
			values := slices.Repeat([]float64{c.most}, 70)
			values[at] = c.one
			require.Equal(t, c.want, fmt.Sprint(MinMax(fixture.As[T](values))), "%v at %d", c, at)
		}
	}
}

func TestSumNormAndMinMax(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		checkSummaries[f16](t)
		checkSummaries[bf16](t)
		checkSummaries[float32](t)
	})
	kerneltest.RequireReaches(t, "totalHalf", isa.Skylake, 64, func(x []f16) { Sum(x) })
	kerneltest.RequireReaches(t, "extremesSIMD", isa.Skylake, 64, func(x []f16) { MinMax(x) })
}

func TestNormNeitherOverflowsNorVanishes(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, size := range []float32{0, 0x1p-149, 0x1p-70, 0x1p70, 0x1p123, float32(inf)} {
			require.Equal(t, 16*size, Norm(slices.Repeat([]float32{-size}, 256)))
		}
		require.True(t, math.IsNaN(float64(Norm([]float32{0, float32(nan)}))))
	})
}
