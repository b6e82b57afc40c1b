package math16

import (
	"math"

	"github.com/half/half"
)

// Beside each side is the series or the limit that gives it. round.go has the argument.

// Sin returns the sine of x radians. It is NaN of an infinity.
func Sin[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Sin(v), sideAt(v, inside), r) // x − x³/6 + …
}

// Cos returns the cosine of x radians. It is NaN of an infinity.
func Cos[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Cos(v), sideAt(v, inside), r) // 1 − x²/2 + …
}

// Tan returns the tangent of x radians. It is NaN of an infinity.
func Tan[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Tan(v), sideAt(v, outside), r) // x + x³/3 + …
}

// Asin returns the arcsine of x, in radians. It is NaN outside [-1, 1].
func Asin[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Asin(v), sideAt(v, outside), r) // x + x³/6 + …
}

// Acos returns the arccosine of x, in radians. It is NaN outside [-1, 1].
func Acos[T half.Any16](x T, r half.Rounding) T {
	return round[T](math.Acos(value(x)), exactly, r)
}

// Atan returns the arctangent of x, in radians.
func Atan[T half.Any16](x T, r half.Rounding) T {
	v := value(x)
	return round[T](math.Atan(v), sideAt(v, inside), r) // x − x³/3 + …
}

// Atan2 returns the angle of the point (x, y), from -π to π, with the special cases of [math.Atan2].
func Atan2[T half.Any16](y, x T, r half.Rounding) T {
	return round[T](math.Atan2(value(y), value(x)), inside, r) // y/x − (y/x)³/3 + …
}
