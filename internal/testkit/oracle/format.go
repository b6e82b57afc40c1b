// Package oracle is the slow reference that tests compare the library with. It
// computes in math/big, finds codes by search, and imports nothing of this module.
package oracle

import "math"

// Specials says which codes of a format are not numbers.
type Specials int

// In the order of microfloat.Specials.
const (
	IEEE Specials = iota
	NaNAllOnes
	NaNNegativeZero
	FiniteOnly
)

// Format is a binary floating-point format.
type Format struct {
	Name                             string
	ExponentBits, MantissaBits, Bias int
	Specials                         Specials
	Unsigned, NoZero                 bool
}

// The IEEE-style formats.
var (
	Half    = &Format{"Half", 5, 10, 15, IEEE, false, false}
	BF16    = &Format{"BF16", 8, 7, 127, IEEE, false, false}
	Float32 = &Format{"float32", 8, 23, 127, IEEE, false, false}
)

// Microfloats lists the built-in formats of 8 bits and fewer.
var Microfloats = []*Format{
	{"E5M2", 5, 2, 15, IEEE, false, false},
	{"E4M3FN", 4, 3, 7, NaNAllOnes, false, false},
	{"E4M3IEEE", 4, 3, 7, IEEE, false, false},
	{"E3M4", 3, 4, 3, IEEE, false, false},
	{"E4M3FNUZ", 4, 3, 8, NaNNegativeZero, false, false},
	{"E5M2FNUZ", 5, 2, 16, NaNNegativeZero, false, false},
	{"E4M3B11FNUZ", 4, 3, 11, NaNNegativeZero, false, false},
	{"E8M0FNU", 8, 0, 127, NaNAllOnes, true, true},
	{"E5M3FNU", 5, 3, 15, NaNAllOnes, true, false},
	{"E3M2FN", 3, 2, 3, FiniteOnly, false, false},
	{"E2M3FN", 2, 3, 1, FiniteOnly, false, false},
	{"E2M1FN", 2, 1, 1, FiniteOnly, false, false},
	{"E2M5FN", 2, 5, 1, NaNAllOnes, false, false},
}

// Width returns the number of bits in a code.
func (f *Format) Width() int {
	if f.Unsigned {
		return f.ExponentBits + f.MantissaBits
	}
	return f.ExponentBits + f.MantissaBits + 1
}

// magnitudes is the number of codes of one sign, and so the sign bit.
func (f *Format) magnitudes() uint32 { return 1 << (f.ExponentBits + f.MantissaBits) }

func (f *Format) binade() uint32 { return 1 << f.MantissaBits }

// Finite returns the number of finite codes of one sign. They start at 0.
func (f *Format) Finite() uint32 {
	switch f.Specials {
	case IEEE:
		return f.magnitudes() - f.binade()
	case NaNAllOnes:
		return f.magnitudes() - 1
	}
	return f.magnitudes()
}

// Max returns the largest finite value.
func (f *Format) Max() float64 { return f.Unbounded(f.Finite() - 1) }

// Unbounded returns the value that a code without sign would have if the
// format had no special codes and no top exponent.
func (f *Format) Unbounded(code uint32) float64 {
	exponent, significand := int(code>>f.MantissaBits), code&(f.binade()-1)
	if exponent == 0 && !f.NoZero {
		return float64(significand) * powerOfTwo(1-f.Bias-f.MantissaBits)
	}
	return float64(f.binade()+significand) * powerOfTwo(exponent-f.Bias-f.MantissaBits)
}

func powerOfTwo(n int) float64 { return math.Float64frombits(uint64(1023+n) << 52) }

// Value returns what code stands for. A NaN is quiet and keeps its sign where
// NaN has one; in formats wider than 8 bits it also keeps its payload.
func (f *Format) Value(code uint32) float64 {
	magnitude, negative := code%f.magnitudes(), !f.Unsigned && code/f.magnitudes()%2 == 1
	const quietNaN = 0x7ff8 << 48
	var x float64
	switch {
	case f.Specials == NaNNegativeZero && negative && magnitude == 0:
		return math.Float64frombits(quietNaN)
	case magnitude < f.Finite():
		x = f.Unbounded(magnitude)
	case f.Specials == IEEE && magnitude == f.Finite():
		x = math.Inf(1)
	case f.Width() > 8:
		x = math.Float64frombits(quietNaN | uint64(magnitude%f.binade())<<(52-f.MantissaBits))
	default:
		x = math.Float64frombits(quietNaN)
	}
	if negative {
		return math.Copysign(x, -1)
	}
	return x
}
