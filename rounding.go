package half

import (
	"math"
	"strconv"

	"github.com/half/half/internal/mistake"
	"github.com/half/half/internal/softfloat"
	"github.com/half/half/internal/stochastic"
)

// RoundingMode says which neighbour an inexact result becomes. The names and
// values are those of math/big.
type RoundingMode byte

// The rounding modes.
const (
	ToNearestEven RoundingMode = iota // ties to the even neighbour: IEEE 754's default
	ToNearestAway                     // ties away from zero
	ToZero                            // truncation
	AwayFromZero                      // up in magnitude
	ToNegativeInf                     // floor
	ToPositiveInf                     // ceiling
)

// String returns the name of the constant.
func (m RoundingMode) String() string {
	if m > ToPositiveInf {
		return "RoundingMode(" + strconv.Itoa(int(m)) + ")"
	}
	return [...]string{"ToNearestEven", "ToNearestAway", "ToZero", "AwayFromZero", "ToNegativeInf", "ToPositiveInf"}[m]
}

// Rounding is a mode and an overflow policy. The zero value is IEEE 754's
// default. A function that is given an invalid Mode panics.
type Rounding struct {
	Mode RoundingMode
	// Saturate turns every result past the largest finite value, an infinity
	// included, into that value. NaNs stay NaNs.
	Saturate bool
}

func (r Rounding) into(f *softfloat.Format) *softfloat.Rounder {
	return f.Rounder(softfloat.Mode(r.Mode), r.Saturate)
}

// From rounds x to T, once. Every float32 is exactly a float64, so
// From[T](float64(f), r) serves for those.
func From[T Any16](x float64, r Rounding) T {
	code, _ := r.into(formatOf[T]()).Round(x)
	return fromBits[T](uint16(code))
}

// Exact returns the T nearest to x, and whether that is x with nothing lost.
// For a NaN that means the same bits.
func Exact[T Any16](x float64) (T, bool) {
	t := From[T](x, Rounding{})
	return t, math.Float64bits(t.Float64()) == math.Float64bits(x)
}

// Stochastic is a position in a stream of random draws. The draw for an element
// depends only on Seed and on Offset plus the element's index, so splitting a
// slice over several calls or goroutines gives the same result. The stream is
// the same on every CPU and in every release.
type Stochastic struct{ Seed, Offset uint64 }

// ConvertStochastic rounds each element to one of its two neighbours in D, with
// a probability proportional to closeness, in steps of 2^-16. Errors then
// cancel on average, so updates smaller than half a step are not lost. Exact
// values, NaNs and magnitudes past D's largest convert as in [Convert].
//
// It advances s.Offset by len(src), and panics if the lengths differ.
func ConvertStochastic[D Any16](dst []D, src []float32, s *Stochastic) {
	mistake.CheckLengths("half", len(dst), len(src))
	stochastic.Round(spanOf(dst), src, s.Seed, s.Offset)
	s.Offset += uint64(len(src))
}

// shorten returns a float32 that rounds to nearest, in either 16-bit type, as x does.
func shorten(x float64) float32 { return softfloat.Narrow(sticky(x)) }

// sticky keeps 12 mantissa bits, two more than Half has, and sets the last if
// any was dropped. That is exact in float32 down to 2^-137, and whatever lies
// below rounds to zero.
func sticky(x float64) float64 {
	const dropped = 1<<(52-12) - 1
	b := math.Float64bits(x)
	return math.Float64frombits((b | (b&dropped + dropped)) &^ dropped)
}
