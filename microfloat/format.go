package microfloat

import (
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/softfloat"
)

// Format is a floating-point format of up to 8 bits. It is immutable. Use a
// built-in one, or make one with [New].
type Format codec.Handle

func build(s Spec) *Format { return (*Format)(codec.NewHandle(s.layout(), s.Name)) }

func (f *Format) codec() *codec.Format { return (*codec.Handle)(f).Format() }

// self is what a DomainError stores.
func (f *Format) self() *Format { return (*Format)((*codec.Handle)(f).Self()) }

// String returns the format's name.
func (f *Format) String() string { return f.Spec().name() }

// Spec returns the format's description.
func (f *Format) Spec() Spec {
	c := f.codec()
	if c == nil {
		return Spec{}
	}
	return Spec{
		Name:         (*codec.Handle)(f).Name(),
		ExponentBits: c.ExponentBits,
		MantissaBits: c.MantissaBits,
		BiasOffset:   c.Bias - ieeeBias(c.ExponentBits),
		Specials:     Specials(c.Specials),
		Unsigned:     c.Unsigned,
		NoZero:       c.NoZero,
	}
}

// Width returns the number of bits in a code.
func (f *Format) Width() int { return f.codec().Width() }

// Limits returns the format's range and precision.
func (f *Format) Limits() half.Limits { return half.Limits(f.codec().Limits()) }

// Decode returns the value of a code, exactly. It ignores bits above the width.
func (f *Format) Decode(code uint8) float32 { return f.codec().Values()[code] }

// Encode rounds x to a code, once. If x is outside the format's domain it
// returns a [*DomainError] beside the code.
func (f *Format) Encode(x float64, r half.Rounding) (uint8, error) {
	code, inDomain := f.codec().Rounder(softfloat.Mode(r.Mode), r.Saturate).Round(x)
	if !inDomain {
		return uint8(code), &DomainError{Format: f.self(), Value: x}
	}
	return uint8(code), nil
}

// Scale returns the scale for [NarrowScaled] that maps amax, the largest
// magnitude in a tensor, to the format's largest value:
//
//	scale := f.Scale(half.MaxAbs(src))
//
// The result is a normal, finite float32. It is 1 if amax is 0 or NaN.
func (f *Format) Scale(amax float32) float32 {
	if amax == 0 || amax != amax {
		return 1
	}
	return min(max(amax/f.Decode(uint8(f.codec().MaxCode)), 0x1p-126), math.MaxFloat32)
}

// DomainError reports a value that a format has no meaningful code for. The call
// that returns it has still converted everything, and has written:
//
//   - for a NaN, in a format without one, the largest value;
//   - for a value below zero, in an unsigned format, NaN, or else code 0;
//   - for an infinity, in [NarrowScaled], the largest value of its sign.
type DomainError struct {
	Format *Format // the destination
	Index  int     // of the first such value
	Value  float64
}

func (e *DomainError) Error() string {
	return fmt.Sprintf("microfloat: %v cannot represent %v, at index %d", e.Format, e.Value, e.Index)
}
