package half

import (
	"math"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/measure"
	"github.com/half/half/internal/mistake"
)

// MaxAbs returns the largest magnitude in src, over the elements that are
// finite as float32. It is 0 if there are none.
func MaxAbs[S Float](src []S) float32 {
	// Without its sign, a larger float has a larger bit pattern.
	var largest uint32
	s := spanOf(src)
	if s.Kind == element.Float64 {
		var stage [stageLen]float32
		for i, n := range isa.Pieces(len(src), stageLen) {
			Convert(stage[:n], src[i:i+n])
			largest = max(largest, measure.MaxAbsBits(spanOf(stage[:]), n))
		}
		return math.Float32frombits(largest)
	}
	for i, n := range isa.Chunks(len(src)) {
		largest = max(largest, measure.MaxAbsBits(s.From(i), n))
	}
	switch s.Kind {
	case element.Half:
		return FromBits(uint16(largest)).Float32()
	case element.BF16:
		return BF16FromBits(uint16(largest)).Float32()
	}
	return math.Float32frombits(largest)
}

// Loss says what a conversion cost.
type Loss struct {
	// Overflowed counts the finite originals that nearest-even rounding sends
	// past the destination's largest value, whether or not they were saturated.
	// Underflowed counts the nonzero originals that became zero, and NaNs the
	// originals that are NaN.
	Overflowed, Underflowed, NaNs int
	// The errors are taken over the pairs that are both finite, and are 0 without any.
	MaxAbsError, RMSError float64
}

// MeasureLoss compares converted values with their originals. It panics if the
// lengths differ.
func MeasureLoss[D, S Float](converted []D, original []S) Loss {
	mistake.CheckLengths("half", len(converted), len(original))
	// Max is odd, so the tie half a step above it already overflows.
	limits := LimitsOf[D]()
	start := measure.Tally{Overflow: limits.Max + math.Ldexp(limits.Epsilon/2, limits.MaxExp), Scale: 1}
	t := start
	if kindOf[D]() != element.Float64 && kindOf[S]() != element.Float64 {
		tally[float32](&t, spanOf(converted), spanOf(original), len(original))
	} else {
		tally[float64](&t, spanOf(converted), spanOf(original), len(original))
		// Errors beyond 2^±400 have squares, or sums of them, that float64 may not hold.
		if _, exponent := math.Frexp(t.MaxError()); max(exponent, -exponent) > 400 {
			t = start
			t.Scale = math.Ldexp(1, min(-exponent, 1000))
			tally[float64](&t, spanOf(converted), spanOf(original), len(original))
		}
	}
	return Loss{t.Overflowed, t.Underflowed, t.NaNs, t.MaxError(), t.RMSError()}
}

// tally compares the two as values of F, which holds both exactly.
func tally[F float32 | float64](t *measure.Tally, converted, original element.Span, total int) {
	var convertedStage, originalStage [stageLen]F
	for i, n := range isa.Pieces(total, stageLen) {
		measure.Add(t, widened(convertedStage[:n], converted.From(i)), widened(originalStage[:n], original.From(i)))
	}
}

// widened returns len(stage) elements of src as F, using stage unless they are already.
func widened[F float32 | float64](stage []F, src element.Span) []F {
	if src.Kind == kindOf[F]() {
		return element.Slice[F](src, len(stage))
	}
	convertNearest(spanOf(stage), src, len(stage))
	return stage
}
