package math16

import (
	"math"

	"github.com/half/half"
)

// Beside each side is the series or the limit that gives it. round.go has the argument.

// Exp returns eˣ.
func Exp[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Exp(tame(v)), sideAt(v, signOf(v)), r) // 1 + x + …
}

// Exp2 returns 2ˣ.
func Exp2[T half.Any16](x T, r half.Rounding) T {
	v := tame(value(x))
	if v == math.Trunc(v) {
		return round[T](math.Exp2(v), exactly, r)
	}
	return round[T](math.Exp2(v), signOf(v), r) // 1 + x ln 2 + …
}

// Expm1 returns eˣ − 1, which for a small x is more accurate than Exp is.
func Expm1[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Expm1(tame(v)), sideAt(v, signOf(v)), r) // x + x²/2 + …, and above -1
}

// Sigmoid returns 1 / (1 + e⁻ˣ).
func Sigmoid[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	s := signOf(v) // 1/2 + x/4 − …
	if v > 1 {
		s = inside // below 1
	}
	return round[T](1/(1+math.Exp(-tame(v))), sideAt(v, s), r)
}

// Log returns the natural logarithm of x. It is -Inf of zero, and NaN below zero.
func Log[T half.Any16](x T, r half.Rounding) T {
	return round[T](math.Log(value(x)), exactly, r)
}

// Log2 returns the binary logarithm of x, with the special cases of [Log].
func Log2[T half.Any16](x T, r half.Rounding) T {
	// math.Log2 adds the exponent to the logarithm of the fraction, and just above 1 those cancel.
	return round[T](math.Log(value(x))*math.Log2E, exactly, r)
}

// Log10 returns the decimal logarithm of x, with the special cases of [Log].
func Log10[T half.Any16](x T, r half.Rounding) T {
	return round[T](math.Log(value(x))*math.Log10E, exactly, r)
}

// Log1p returns the natural logarithm of 1 + x, which for a small x is more accurate than Log is.
func Log1p[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Log1p(v), sideAt(v, -signOf(v)), r) // x − x²/2 + …
}

// Sinh returns the hyperbolic sine of x.
func Sinh[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Sinh(tame(v)), sideAt(v, outside), r) // x + x³/6 + …
}

// Cosh returns the hyperbolic cosine of x.
func Cosh[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Cosh(tame(v)), sideAt(v, outside), r) // 1 + x²/2 + …
}

// Tanh returns the hyperbolic tangent of x.
func Tanh[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Tanh(v), sideAt(v, inside), r) // x − x³/3 + …, and within ±1
}

// Erf returns the error function of x.
func Erf[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Erf(v), sideAt(v, inside), r) // within ±1
}
