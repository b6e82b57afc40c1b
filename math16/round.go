package math16

import (
	"math"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/softfloat"
)

// How every function is rounded
//
// A boundary is a number at which some mode's result changes: a value of the type, or the midpoint of two.
// Package math estimates a function in float64, with an error of a few units in the last place. Which units
// depends on the CPU. If no boundary lies that near, the estimate rounds as the exact result does, in any mode.
//
// A type has so few inputs that none comes that near by chance, which the tests confirm. One comes near only for a reason:
//
//   - The result is exactly the boundary. Log2(8) is 3, and Exp2(-25) is a tie between Halfs.
//   - The boundary is the first term of a series, and float64 cannot see the next. The sine of a tiny x is just short of x.
//   - The boundary is a limit that the function never reaches. Tanh(30) is just short of 1.
//
// The reason also says on which side the exact result lies. So each function passes that side with
// its estimate, and an estimate near a boundary is moved onto the boundary, or one step to that side.
//
// Only Pow has so many different results that one may be near by chance. It works that side out, in more precision.

// A side says where the magnitude of an exact result lies, if it is very near a boundary. It is a step in a float64's bits.
type side int64

const (
	inside  side = -1 // nearer to zero
	exactly side = 0
	outside side = 1
)

// signOf returns outside for a positive number, and inside for a negative one.
func signOf(x float64) side { return 1 - 2*side(math.Float64bits(x)>>63) }

// window is how many units in its last place an estimate may be from a boundary, and count as near it.
// The largest error is Pow's, which multiplies that of a logarithm by up to 100. The result is off by about 2^7 units.
const window = 1 << 9

// round returns the exact result that an estimate stands for, rounded once.
func round[T half.Any16](estimate float64, s side, r half.Rounding) T {
	format := element.KindOf[half.BF16, T]().Format()
	if boundary, isNear := boundaryNear(estimate, format); isNear {
		estimate = math.Float64frombits(boundary + uint64(s))
	}
	if estimate != estimate {
		estimate = math.Float64frombits(quietNaN)
	}
	code, _ := format.Rounder(softfloat.Mode(r.Mode), r.Saturate).Round(estimate)
	return fromBits[T](uint16(code))
}

// boundaryNear returns the bits of the boundary that an estimate is near, if there is one.
func boundaryNear(estimate float64, f *softfloat.Format) (boundary uint64, isNear bool) {
	// A float64 has 52 bits after its first. A boundary has one more than a value.
	spacing := uint64(1) << ((52 - 1 - f.MantissaBits) & 63)
	raised := math.Float64bits(estimate) + window
	return raised &^ (spacing - 1), raised&(spacing-1) < 2*window && isOrdinary(estimate)
}

// isOrdinary reports whether x is finite, and not zero. Testing x-x would not do: where x is a product,
// the compiler may fuse the subtraction with it, and get what its rounding lost.
func isOrdinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

const quietNaN = 0x7ff8 << 48

// sideAt returns s, except that a function is exact at zero and at the infinities.
func sideAt(x float64, s side) side {
	if isOrdinary(x) {
		return s
	}
	return exactly
}

// tame limits a finite exponent, so that its power is not 0 or Inf in float64. Those would be
// exact, and a directed mode must see a number that is only too small or too large. 2^±200 is both, for BF16.
func tame(x float64) float64 {
	const limit = 200
	if (x > limit || x < -limit) && isOrdinary(x) {
		return math.Copysign(limit, x)
	}
	return x
}

// value is x.Float64(), without the indirect call that a method of a type parameter takes.
func value[T half.Any16](x T) float64 {
	bits := bitsOf(x)
	if element.KindOf[half.BF16, T]() == element.Half {
		return float64(half.FromBits(bits).Float32())
	}
	return float64(half.BF16FromBits(bits).Float32())
}

func bitsOf[T half.Any16](x T) uint16 { return *(*uint16)(unsafe.Pointer(&x)) }

func fromBits[T half.Any16](bits uint16) T { return *(*T)(unsafe.Pointer(&bits)) }
