package math16

import (
	"math"

	"github.com/half/half"
)

// Cbrt returns the cube root of x. For the square root, see [half.Sqrt].
func Cbrt[T half.Any16](x T, r half.Rounding) T {
	return round[T](math.Cbrt(value(x)), exactly, r)
}

// RSqrt returns 1 / √x. It is -Inf of -0, and NaN below zero.
func RSqrt[T half.Any16](x T, r half.Rounding) T {
	return round[T](1/math.Sqrt(value(x)), exactly, r)
}

// Hypot returns √(x² + y²). It is +Inf if either is infinite, even if the other is a NaN.
func Hypot[T half.Any16](x, y T, r half.Rounding) T {
	u, v := value(x), value(y)
	if math.IsInf(u, 0) || math.IsInf(v, 0) {
		return round[T](math.Inf(1), exactly, r)
	}
	// The squares have at most 22 bits. So their sum is exact too, unless one
	// is over 2^30 times the other. Then the result is just past the larger argument.
	const unseen = 0x1p-30
	uu, vv, s := u*u, v*v, exactly
	if uu != 0 && vv != 0 && (uu < vv*unseen || vv < uu*unseen) {
		s = outside
	}
	return round[T](math.Sqrt(uu+vv), s, r)
}

// Pow returns xʸ, with the special cases of [math.Pow].
func Pow[T half.Any16](x, y T, r half.Rounding) T {
	base, exponent := value(x), value(y)
	size := math.Abs(base)

	// A power can be a boundary exactly only if the root that it takes is exact. The highest such
	// root is the 128th, of 2^-128. Any other power is near a boundary only as 1 + y ln x + … is.
	s := exactly
	if whole := 128 * exponent; whole != math.Trunc(whole) && size != 1 {
		s = signOf((size - 1) * exponent)
	}

	// math.Pow squares repeatedly. With a large exponent, its error would grow too large, and it could leave float64's range.
	const small = 4
	if math.Abs(exponent) <= small || !isOrdinary(base) || !isOrdinary(exponent) {
		return round[T](math.Pow(base, exponent), s, r)
	}
	estimate := math.Exp(tame(exponent * math.Log(size)))
	if base < 0 {
		estimate *= math.Pow(-1, exponent) // ±1, or NaN
	}
	return round[T](estimate, s, r)
}
