package measure

import (
	"math"
	"slices"
)

// Element i goes to lane i%tallyLanes on every code path, so the sums agree to the bit.
const tallyLanes = 8

// A Tally sums up how converted values differ from their originals.
type Tally struct {
	squares, largest [tallyLanes]float64
	pairs            int // that are both finite

	Overflow float64 // the least magnitude that overflows
	Scale    float64 // a power of two, applied to errors before squaring; 1 for float32s

	Overflowed, Underflowed, NaNs int // as in half.Loss
}

// Add takes at most a chunk of pairs. All calls but the last take whole lanes.
func Add[F float32 | float64](t *Tally, converted, original []F) {
	done := 0
	if floats, is := any(original).([]float32); is {
		done = t.addVectors(any(converted).([]float32), floats)
	}
	addGeneric(t, converted[done:], original[done:])
}

func addGeneric[F float32 | float64](t *Tally, converted, original []F) {
	for i, x := range original {
		o, c := float64(x), float64(converted[i])
		size := math.Abs(o)
		if size > 0 && c == 0 {
			t.Underflowed++
		}
		if !(size < t.Overflow) {
			if size != size {
				t.NaNs++
			}
			if !(size <= math.MaxFloat64) {
				continue
			}
			t.Overflowed++
		}
		if math.Abs(c) <= math.MaxFloat64 {
			lane, e := uint(i)%tallyLanes, math.Abs(o-c)
			if e > t.largest[lane] {
				t.largest[lane] = e
			}
			e *= t.Scale
			t.squares[lane] += float64(e * e) // the conversion forbids fusing
			t.pairs++
		}
	}
}

// MaxError returns the largest error so far.
func (t *Tally) MaxError() float64 { return slices.Max(t.largest[:]) }

// RMSError returns the root of the errors' mean square, or 0 without any.
func (t *Tally) RMSError() float64 {
	var sum float64
	for _, s := range t.squares {
		sum += s
	}
	return math.Sqrt(sum/float64(max(t.pairs, 1))) / t.Scale
}
