// Package softfloat describes binary floating-point formats of up to 32 bits
// as data, and holds the one routine that rounds a value into any of them.
package softfloat

import "math"

// Specials says which codes of a format are not numbers.
type Specials uint8

// The values match microfloat.Specials.
const (
	IEEE Specials = iota
	NaNAllOnes
	NaNNegativeZero
	FiniteOnly
)

// Layout is what defines a format.
type Layout struct {
	ExponentBits, MantissaBits, Bias int
	Specials                         Specials
	Unsigned, NoZero                 bool
}

// Width returns the number of bits in a code.
func (l Layout) Width() int {
	if l.Unsigned {
		return l.ExponentBits + l.MantissaBits
	}
	return 1 + l.ExponentBits + l.MantissaBits
}

// Format is a Layout and what follows from it. It is immutable.
type Format struct {
	Layout
	SignBit   uint32 // 0 if unsigned
	Magnitude uint32 // the mask of the exponent and mantissa fields
	MaxCode   uint32 // of the largest finite value; Inf, if any, is the next
	NaNCode   uint32 // what a positive NaN is written as: MaxCode without NaNs
	MinExp    int    // of the smallest normal value

	rounders [modes][2]Rounder
}

// The formats of the root package.
var (
	Half    = New(Layout{ExponentBits: 5, MantissaBits: 10, Bias: 15})
	BF16    = New(Layout{ExponentBits: 8, MantissaBits: 7, Bias: 127})
	Float32 = New(Layout{ExponentBits: 8, MantissaBits: 23, Bias: 127})
)

// New derives a Format from a valid layout.
func New(l Layout) *Format {
	f := &Format{Layout: l, Magnitude: 1<<(l.ExponentBits+l.MantissaBits) - 1, MinExp: 1 - l.Bias}
	if !l.Unsigned {
		f.SignBit = f.Magnitude + 1
	}
	if l.NoZero {
		f.MinExp--
	}
	switch l.Specials {
	case IEEE:
		f.MaxCode = f.Magnitude - 1<<l.MantissaBits
		f.NaNCode = f.MaxCode + 1 + 1<<l.MantissaBits>>1
	case NaNAllOnes:
		f.MaxCode, f.NaNCode = f.Magnitude-1, f.Magnitude
	case NaNNegativeZero:
		f.MaxCode, f.NaNCode = f.Magnitude, f.SignBit
	case FiniteOnly:
		f.MaxCode, f.NaNCode = f.Magnitude, f.Magnitude
	}
	for mode := range modes {
		f.rounders[mode] = [2]Rounder{newRounder(f, mode, false), newRounder(f, mode, true)}
	}
	return f
}

// Value returns the number that code stands for, ignoring bits above the
// width. A NaN comes back quiet, without payload, and signed if NaN has a sign.
func (f *Format) Value(code uint32) float64 {
	magnitude, sign := code&f.Magnitude, 1.0
	if code&f.SignBit != 0 {
		sign = -1
	}
	nan := math.Float64frombits(inf64 | quiet64)
	switch {
	case f.Specials == NaNNegativeZero && magnitude == 0 && sign < 0:
		return nan
	case f.Specials == IEEE && magnitude == f.MaxCode+1:
		return math.Inf(int(sign))
	case magnitude > f.MaxCode:
		return math.Copysign(nan, sign)
	}
	hidden := uint32(1) << f.MantissaBits
	exponent, significand := int(magnitude>>f.MantissaBits), magnitude&(hidden-1)
	if exponent == 0 && !f.NoZero {
		exponent = 1
	} else {
		significand |= hidden
	}
	return sign * math.Ldexp(float64(significand), exponent-f.Bias-f.MantissaBits)
}

// Limits describes a format's range. It converts to half.Limits.
type Limits struct {
	Max, SmallestNormal, SmallestNonzero, Epsilon float64
	Precision                                     int
	MinExp, MaxExp                                int
}

// Limits returns the format's range.
func (f *Format) Limits() Limits {
	smallest := f.Value(1)
	if f.NoZero {
		smallest = f.Value(0)
	}
	return Limits{
		Max:             f.Value(f.MaxCode),
		SmallestNormal:  math.Ldexp(1, f.MinExp),
		SmallestNonzero: smallest,
		Epsilon:         math.Ldexp(1, -f.MantissaBits),
		Precision:       f.MantissaBits + 1,
		MinExp:          f.MinExp,
		MaxExp:          int(f.MaxCode>>f.MantissaBits) - f.Bias,
	}
}
