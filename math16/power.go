package math16

import (
	"math"

	"github.com/half/half"
	"github.com/half/half/internal/element"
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
	estimate, s := estimatePower(base, exponent), exactly
	if boundary, isNear := boundaryNear(estimate, element.KindOf[half.BF16, T]().Format()); isNear {
		s = sideOfPower(math.Abs(base), exponent, math.Abs(math.Float64frombits(boundary)))
	}
	return round[T](estimate, s, r)
}

func estimatePower(x, y float64) float64 {
	// math.Pow squares repeatedly. With a large y, its error would grow too large, and it could leave float64's range.
	const small = 4
	if math.Abs(y) <= small || !isOrdinary(x) || !isOrdinary(y) {
		return math.Pow(x, y)
	}
	estimate := math.Exp(tame(y * math.Log(math.Abs(x))))
	if x < 0 {
		estimate *= math.Pow(-1, y) // ±1, or NaN
	}
	return estimate
}

// sideOfPower returns the side of a boundary on which xʸ lies, for an x that is not negative.
func sideOfPower(x, y, boundary float64) side {
	// A power can be a boundary only if the root that it takes is exact. The highest such root is the 128th, of 2^-128.
	if whole := 128 * y; whole == math.Trunc(whole) || x == 1 {
		return exactly
	}
	if boundary == 1 {
		return signOf((x - 1) * y) // 1 + y ln x + …
	}

	// It is near by chance, so compare y ln x with the boundary's logarithm. Their large parts
	// cancel, and each FMA keeps what a rounding would lose. That leaves an error of about 2^-54.
	const ln2Rest = 0x1.abc9e3b39803fp-56 // ln 2, less its nearest float64
	ofX, ofBoundary := logarithmOf(x), logarithmOf(boundary)
	twos, product := y*ofX.twos-ofBoundary.twos, float64(y*ofX.large)
	large := math.FMA(twos, math.Ln2, product) - ofBoundary.large
	small := math.FMA(y, ofX.large, -product) + twos*ln2Rest + y*ofX.small - ofBoundary.small
	return signOf(large + small)
}

// A logarithm is twos × ln 2 + large + small, to about 58 bits.
type logarithm struct{ twos, large, small float64 }

// logarithmOf takes a positive x of few bits. With f as x's fraction near 1,
// and z as (f−1)/(f+1), ln f is 2 (z + z³/3 + z⁵/5 + …).
func logarithmOf(x float64) logarithm {
	f, twos := math.Frexp(x)
	if f < math.Sqrt2/2 {
		f, twos = 2*f, twos-1
	}
	z := (f - 1) / (f + 1)
	lost := math.FMA(-z, f+1, f-1) / (f + 1)
	var rest float64
	for n := 25.0; n >= 3; n -= 2 { // z² is at most 0.03, so the next term is below 2^-65 of the first.
		rest = (rest + 1/n) * z * z
	}
	return logarithm{float64(twos), 2 * z, 2 * (lost + z*rest)}
}
