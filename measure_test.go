package half_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
)

func TestMaxAbs(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		both(t, testMaxAbs[half.Half], testMaxAbs[half.BF16])
		t.Run("float32", testMaxAbs[float32])
		t.Run("float64", testMaxAbs[float64])
	})
}

func testMaxAbs[S half.Float](t *testing.T) {
	arena := kerneltest.NewArena(t, 8*200)
	for n := range 140 {
		values := fixture.Mixed[S](n, 5)
		var want float32
		for _, x := range values {
			if size := float32(math.Abs(exactly(x))); size <= math.MaxFloat32 {
				want = max(want, size)
			}
		}
		for _, offset := range kerneltest.Offsets(4) {
			require.Equal(t, want, half.MaxAbs(kerneltest.Place(arena, offset, values)), "length %d", n)
		}
	}

	// The largest finite value is found in any lane of any chunk, among specials.
	const n = isa.ChunkLen + 80
	src, largest := make([]S, n), min(half.LimitsOf[S]().Max, math.MaxFloat32)
	half.Convert(src, slices.Repeat([]float64{math.NaN(), math.Inf(-1)}, n/2))
	require.Zero(t, half.MaxAbs(src))
	for i := n - 120; i < n; i++ {
		half.Convert(src[i-1:i+1], []float64{0, -largest})
		require.Equal(t, float32(largest), half.MaxAbs(src), "at %d", i)
	}
}

func TestMeasureLoss(t *testing.T) {
	both(t, testMeasureLoss[half.Half, float32], testMeasureLoss[half.BF16, float32])
	t.Run("BF16 to Half", testMeasureLoss[half.Half, half.BF16])
	t.Run("Half to float32", testMeasureLoss[float32, half.Half])
	t.Run("float64 to Half", testMeasureLoss[half.Half, float64])
	t.Run("float64 to float32", testMeasureLoss[float32, float64])
	t.Run("float32 to float64", testMeasureLoss[float64, float32])
}

func testMeasureLoss[D, S half.Float](t *testing.T) {
	originals, results := kerneltest.NewArena(t, 1<<14), kerneltest.NewArena(t, 1<<14)
	for _, n := range []int{0, 1, 7, 8, 9, 31, 64, 1500} {
		for _, r := range oracle.Roundings() {
			src, dst := kerneltest.Place(originals, -1, fixture.Mixed[S](n, 5)), kerneltest.Blank[D](results, -1, n)
			half.ConvertWith(dst, src, fixture.Rounding(r))
			got, want := half.MeasureLoss(dst, src), plainLoss(dst, src)
			kerneltest.Portable(func() { require.Equal(t, half.MeasureLoss(dst, src), got) })
			require.InDelta(t, want.RMSError, got.RMSError, 1e-12*want.RMSError)
			got.RMSError = want.RMSError
			require.Equal(t, want, got, "length %d, %v", n, r)
		}
	}
}

func plainLoss[D, S half.Float](dst []D, src []S) (loss half.Loss) {
	finite := func(x float64) bool { return !math.IsNaN(x - x) }
	f, pairs := reference[D](), 0.0
	for i := range src {
		o, c := exactly(src[i]), exactly(dst[i])
		switch {
		case math.IsNaN(o):
			loss.NaNs++
		case o != 0 && c == 0:
			loss.Underflowed++
		case finite(o) && f != binary64 && !finite(f.Value(f.Round(o, oracle.Rounding{}))):
			loss.Overflowed++
		}
		if finite(o) && finite(c) {
			pairs++
			loss.MaxAbsError, loss.RMSError = max(loss.MaxAbsError, math.Abs(o-c)), math.Hypot(loss.RMSError, o-c)
		}
	}
	loss.RMSError /= math.Sqrt(max(pairs, 1))
	return loss
}

func TestMeasureLossAtTheExtremes(t *testing.T) {
	for _, e := range []float64{1e300, 1e-300, math.SmallestNonzeroFloat64} {
		loss := half.MeasureLoss(make([]half.Half, 2), []float64{e, -e})
		assert.InEpsilon(t, e, loss.RMSError, 1e-15)
	}
	kerneltest.EachPath(t, func(t *testing.T) {
		src, dst := slices.Repeat([]float32{65519.996, -65520}, 8), make([]half.Half, 16)
		half.ConvertWith(dst, src, half.Rounding{Saturate: true})
		assert.Equal(t, 8, half.MeasureLoss(dst, src).Overflowed)
		zeros := slices.Repeat([]float32{float32(math.Copysign(0, -1))}, 16)
		assert.Zero(t, math.Float64bits(half.MeasureLoss(make([]half.Half, 16), zeros).MaxAbsError))
	})
}
