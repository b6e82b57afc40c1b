package half

import (
	"math"

	"github.com/half/half/internal/element"
)

// The methods compute in float32, whose 24 bits are at least twice either
// type's precision plus two. That makes rounding twice harmless for + - × / and
// the square root. The functions here compute in float64, where products are
// exact, and an inexact quotient or root is never close enough to a rounding
// boundary to land on it. Only sums need care.

// Add returns x+y, rounded once under r. In this and the other arithmetic
// functions, a result that is not a number is always [NaN].
func Add[T Any16](x, y T, r Rounding) T { return result[T](sum(value(x), value(y), r.Mode), r) }

// Sub returns x-y, rounded once under r.
func Sub[T Any16](x, y T, r Rounding) T { return result[T](sum(value(x), -value(y), r.Mode), r) }

// Mul returns x×y, rounded once under r.
func Mul[T Any16](x, y T, r Rounding) T { return result[T](value(x)*value(y), r) }

// Div returns x/y, rounded once under r.
func Div[T Any16](x, y T, r Rounding) T { return result[T](value(x)/value(y), r) }

// Sqrt returns the square root of x, rounded once under r.
func Sqrt[T Any16](x T, r Rounding) T { return result[T](math.Sqrt(value(x)), r) }

// FMA returns x×y+z, rounded once under r.
func FMA[T Any16](x, y, z T, r Rounding) T {
	return result[T](sum(value(x)*value(y), value(z), r.Mode), r)
}

// value is x.Float64() without an indirect call, for code that ignores NaN payloads.
func value[T Any16](x T) float64 {
	if kindOf[T]() == element.Half {
		return float64(FromBits(bitsOf(x)).Float32())
	}
	return float64(BF16FromBits(bitsOf(x)).Float32())
}

func result[T Any16](x float64, r Rounding) T {
	if x != x {
		x = math.Float64frombits(0x7ff8 << 48) // positive, quiet, no payload
	}
	return From[T](x, r)
}

// sum returns a float64 that rounds to 16 bits as the exact x+y does.
func sum(x, y float64, mode RoundingMode) float64 {
	if mode == ToNegativeInf {
		return -oddSum(-x, -y) // the same, except that an exact zero is -0
	}
	return oddSum(x, y)
}

// oddSum returns x+y rounded to odd: if inexact, the neighbour whose last bit is set.
func oddSum(x, y float64) float64 {
	// Knuth's two-sum. lost is exact, or NaN if s is not finite.
	s := x + y
	yPart := s - x
	lost := (x - (s - yPart)) + (y - yPart)
	if lost < 0 || lost > 0 {
		b := math.Float64bits(s)
		return math.Float64frombits(b - (b^math.Float64bits(lost))>>63 | 1)
	}
	return s
}

func mod32(x, y float32) float32 { return float32(math.Mod(float64(x), float64(y))) }

func sqrt32(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// next steps toward the infinity whose sign bit is toward.
func next(bits, toward, inf, quiet uint16) uint16 {
	switch magnitude := bits &^ sign16; {
	case magnitude > inf:
		return inf | quiet
	case magnitude == 0:
		return toward | 1
	case bits&sign16 != toward:
		return bits - 1
	case magnitude == inf:
		return bits
	}
	return bits + 1
}
