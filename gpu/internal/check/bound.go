package check

import (
	"errors"
	"fmt"
	"math"
)

// ErrOutsideBound is wrapped by the errors of the cases whose sums are not exact.
var ErrOutsideBound = errors.New("outside the error bound")

// A bound holds a sum of n terms within n·2^-24 / (1 - n·2^-24) of the sum of their magnitudes, and
// n·2^-149 for underflow. Tensor cores truncate, which doubles each error, and count as 32 more terms.
type bound struct {
	terms           int
	underflow       float64 // what a scale may multiply an underflow by
	isOnTensorCores bool
}

func (b bound) of(magnitude float64) float64 {
	n := float64(b.terms)
	if b.isOnTensorCores {
		return (n + 32) * (0x1p-23*magnitude + 0x1p-149*b.underflow)
	}
	return n/(0x1p24-n)*magnitude + n*0x1p-149*b.underflow
}

// check wants the very Inf or NaN that a factor gives. It takes anything where finite terms may overflow.
func (b bound) check(result float32, x, y []float32) {
	var want, magnitude float64
	for i := range x {
		term := float64(x[i]) * float64(y[i])
		want += term
		if term-term == 0 {
			magnitude += math.Abs(term)
		}
	}
	got := float64(result)
	isRight := got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= b.of(magnitude)
	mayOverflow := magnitude+b.of(magnitude) > math.MaxFloat32 && !math.IsNaN(want) && got-got != 0
	if !isRight && !mayOverflow {
		must(fmt.Errorf("%w: %g is not within %g of %g", ErrOutsideBound, got, b.of(magnitude), want))
	}
}
