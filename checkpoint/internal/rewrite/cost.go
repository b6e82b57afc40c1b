package rewrite

import (
	"math"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/linalg"
)

// A Cost is what rounding did to one tensor, or how two differ. Only Clamped is always counted.
type Cost struct {
	Clamped, Underflowed, NaNs int64
	Unequal                    int64 // pairs that differ by no finite amount
	LargestError               float64

	elements, nonzero int64
	rootSumOfSquares  float64

	hadNonzero, keptNonzero bool // These are set in quantising.
}

func (c *Cost) add(more Cost) {
	c.Clamped += more.Clamped
	c.Underflowed += more.Underflowed
	c.NaNs += more.NaNs
	c.Unequal += more.Unequal
	c.LargestError = max(c.LargestError, more.LargestError)
	c.elements += more.elements
	c.nonzero += more.nonzero
	c.rootSumOfSquares = math.Hypot(c.rootSumOfSquares, more.rootSumOfSquares)
	c.hadNonzero = c.hadNonzero || more.hadNonzero
	c.keptNonzero = c.keptNonzero || more.keptNonzero
}

// RMSError returns the root of the mean squared error, over the elements that were not NaN.
func (c *Cost) RMSError() float64 {
	// The root of a sum may overflow, where no error does.
	return min(c.LargestError, c.rootSumOfSquares/math.Sqrt(float64(max(1, c.elements-c.NaNs))))
}

// measure adds to c what rounding did to some values. It counts an infinity
// as an element of average error, since a Loss does not say how many there were.
func measure[D, S half.Float](c *Cost, rounded []D, values []S) {
	loss := half.MeasureLoss(rounded, values)
	more := Cost{
		Underflowed:      int64(loss.Underflowed),
		NaNs:             int64(loss.NaNs),
		LargestError:     loss.MaxAbsError,
		elements:         int64(len(values)),
		rootSumOfSquares: loss.RMSError * math.Sqrt(float64(len(values)-loss.NaNs)),
	}
	for at, n := range isa.Pieces(len(values), len(zeros)) {
		more.nonzero += int64(half.MeasureLoss(zeros[:n], values[at:at+n]).Underflowed)
	}
	c.add(more)
}

var zeros [pieces.Len]float32

// areFinite reports whether no value is a NaN or an infinity. Their dot product
// with zeros tells in one vector pass, since 0 × Inf is NaN.
func areFinite(values []float32) bool {
	for at, n := range isa.Pieces(len(values), len(zeros)) {
		if linalg.Dot(values[at:at+n], zeros[:n]) != 0 {
			return false
		}
	}
	return true
}
