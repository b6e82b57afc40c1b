package math16

import (
	"math"

	"github.com/half/half"
)

// exact returns a result that T holds as it is.
func exact[T half.Any16](x float64) T { return round[T](x, exactly, half.Rounding{}) }

// Floor returns the greatest integer that is not above x.
func Floor[T half.Any16](x T) T { return exact[T](math.Floor(value(x))) }

// Ceil returns the least integer that is not below x.
func Ceil[T half.Any16](x T) T { return exact[T](math.Ceil(value(x))) }

// Trunc returns x without its fraction.
func Trunc[T half.Any16](x T) T { return exact[T](math.Trunc(value(x))) }

// Round returns the nearest integer, and of two the one further from zero.
func Round[T half.Any16](x T) T { return exact[T](math.Round(value(x))) }

// RoundToEven returns the nearest integer, and of two the even one.
func RoundToEven[T half.Any16](x T) T { return exact[T](math.RoundToEven(value(x))) }

// Remainder returns x − n×y, where n is the integer nearest to x/y, and of two the even one.
// It is NaN if x is infinite or y is zero. For the remainder with x's sign, see the Mod methods.
func Remainder[T half.Any16](x, y T) T { return exact[T](math.Remainder(value(x), value(y))) }

// Frexp splits x into fraction × 2^exponent, with a fraction whose magnitude is from 1/2 up to 1.
// A zero, an infinity or a NaN is its own fraction, with an exponent of 0.
func Frexp[T half.Any16](x T) (fraction T, exponent int) {
	wide, exponent := math.Frexp(value(x))
	return exact[T](wide), exponent
}

// Ldexp returns x × 2ⁿ, for any n. It rounds only if that is too large or subnormal.
func Ldexp[T half.Any16](x T, n int, r half.Rounding) T {
	const limit = 400 // BF16 spans 2^261, so this takes any value out of its range, and none out of float64's.
	return round[T](math.Ldexp(value(x), min(max(n, -limit), limit)), exactly, r)
}
