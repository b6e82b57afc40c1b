package microfloat

import (
	"errors"
	"fmt"
	"math"

	"github.com/half/half/internal/softfloat"
)

// Specials says which codes of a format are not numbers.
type Specials uint8

// The ways of encoding Inf and NaN.
const (
	IEEE            Specials = iota // the top exponent holds Inf and the NaNs
	NaNAllOnes                      // no Inf; exponent and mantissa all ones is NaN
	NaNNegativeZero                 // no Inf and no -0; the code of -0 is NaN
	FiniteOnly                      // every code is a number
)

// Spec describes a format: a sign bit, then the exponent, then the mantissa.
type Spec struct {
	Name                       string // for String; without one, a name is made from the layout
	ExponentBits, MantissaBits int
	BiasOffset                 int // added to IEEE's bias, 2^(ExponentBits-1) - 1
	Specials                   Specials
	Unsigned                   bool // there is no sign bit
	NoZero                     bool // exponent 0 is normal, so there is no zero and no subnormal
}

// New returns the format that s describes. It runs on the same kernels as the
// built-in ones.
//
// The error says why there is no such format: it has more than 8 bits, no
// exponent bit, no normal value, or a value that float32 cannot hold exactly; or
// it is IEEE without a mantissa bit, NaNNegativeZero without a sign, or NoZero
// with one.
func New(s Spec) (*Format, error) {
	if err := s.check(); err != nil {
		return nil, fmt.Errorf("microfloat: invalid format %s: %w", s.name(), err)
	}
	return build(s), nil
}

func (s Spec) name() string {
	if s.Name != "" {
		return s.Name
	}
	return fmt.Sprintf("E%dM%d", s.ExponentBits, s.MantissaBits)
}

func ieeeBias(exponentBits int) int { return 1<<(exponentBits-1) - 1 }

func (s Spec) layout() softfloat.Layout {
	return softfloat.Layout{
		ExponentBits: s.ExponentBits, MantissaBits: s.MantissaBits, Bias: ieeeBias(s.ExponentBits) + s.BiasOffset,
		Specials: softfloat.Specials(s.Specials), Unsigned: s.Unsigned, NoZero: s.NoZero,
	}
}

func (s Spec) check() error {
	switch {
	case s.ExponentBits < 1:
		return errors.New("it has no exponent bit")
	case s.MantissaBits < 0:
		return errors.New("it has a negative number of mantissa bits")
	case s.ExponentBits > 8 || s.MantissaBits > 8 || s.layout().Width() > 8:
		return errors.New("it has more than 8 bits")
	case s.Specials > FiniteOnly:
		return fmt.Errorf("there is no Specials(%d)", s.Specials)
	case s.Specials == IEEE && s.MantissaBits == 0:
		return errors.New("IEEE needs a mantissa bit to tell NaN from Inf")
	case s.Specials == NaNNegativeZero && s.Unsigned:
		return errors.New("NaNNegativeZero needs a sign bit")
	case s.NoZero && !s.Unsigned:
		return errors.New("NoZero needs Unsigned")
	}
	// Beyond this offset nothing is in range, and the bias might overflow.
	const farOut = 512
	s.BiasOffset = min(max(s.BiasOffset, -farOut), farOut)
	switch limits := softfloat.New(s.layout()).Limits(); {
	case limits.Max < limits.SmallestNormal:
		return errors.New("it has no normal value")
	case limits.Max > math.MaxFloat32:
		return errors.New("its largest value is too large for float32")
	case limits.SmallestNormal*limits.Epsilon < math.SmallestNonzeroFloat32:
		return errors.New("its smallest values are too small for float32 to hold exactly")
	}
	return nil
}
