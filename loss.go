package half

import (
	"math"
	"slices"

	"github.com/half/half/internal/isa"
)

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
	checkLengths(len(converted), len(original))
	// Max is odd, so the tie half a step above it already overflows.
	limits := LimitsOf[D]()
	start := tally{overflow: limits.Max + math.Ldexp(limits.Epsilon/2, limits.MaxExp), scale: 1}
	t := start
	if kindOf[D]() != kindFloat64 && kindOf[S]() != kindFloat64 {
		t.add32(spanOf(converted), spanOf(original), len(original))
		return t.result()
	}
	t.add64(spanOf(converted), spanOf(original), len(original))
	// Errors beyond 2^±400 have squares, or sums of them, that float64 may not hold.
	if _, exponent := math.Frexp(slices.Max(t.largest[:])); max(exponent, -exponent) > 400 {
		t = start
		t.scale = math.Ldexp(1, min(-exponent, 1000))
		t.add64(spanOf(converted), spanOf(original), len(original))
	}
	return t.result()
}

// Element i goes to lane i%tallyLanes on every code path, so the sums agree to the bit.
const tallyLanes = 8

type tally struct {
	squares, largest [tallyLanes]float64
	overflow         float64 // the least magnitude that overflows
	scale            float64 // a power of two, applied to errors before squaring
	pairs            int     // that are both finite
	loss             Loss    // the counts so far
}

func (t *tally) add32(converted, original span, total int) {
	var convertedStage, originalStage [stageLen]float32
	for i, n := range isa.Pieces(total, stageLen) {
		c, o := widened(convertedStage[:n], converted.from(i)), widened(originalStage[:n], original.from(i))
		done := t.addVectors(c, o)
		addGeneric(t, c[done:], o[done:])
	}
}

func (t *tally) add64(converted, original span, total int) {
	var convertedStage, originalStage [stageLen]float64
	for i, n := range isa.Pieces(total, stageLen) {
		addGeneric(t, widened(convertedStage[:n], converted.from(i)), widened(originalStage[:n], original.from(i)))
	}
}

// widened returns len(stage) elements of src as F, using stage unless they are already.
func widened[F float32 | float64](stage []F, src span) []F {
	if src.kind == kindOf[F]() {
		return slice[F](src.start, len(stage))
	}
	convertNearest(spanOf(stage), src, len(stage))
	return stage
}

func addGeneric[F float32 | float64](t *tally, converted, original []F) {
	for i, x := range original {
		o, c := float64(x), float64(converted[i])
		size := math.Abs(o)
		if size > 0 && c == 0 {
			t.loss.Underflowed++
		}
		if !(size < t.overflow) {
			if size != size {
				t.loss.NaNs++
			}
			if !(size <= math.MaxFloat64) {
				continue
			}
			t.loss.Overflowed++
		}
		if math.Abs(c) <= math.MaxFloat64 {
			lane, e := uint(i)%tallyLanes, math.Abs(o-c)
			if e > t.largest[lane] {
				t.largest[lane] = e
			}
			e *= t.scale
			t.squares[lane] += float64(e * e) // the conversion forbids fusing
			t.pairs++
		}
	}
}

func (t *tally) result() Loss {
	loss := t.loss
	if t.pairs > 0 {
		var sum float64
		for _, s := range t.squares {
			sum += s
		}
		loss.MaxAbsError, loss.RMSError = slices.Max(t.largest[:]), math.Sqrt(sum/float64(t.pairs))/t.scale
	}
	return loss
}
