package codec

import (
	"math"

	"github.com/half/half/internal/softfloat"
)

// A HalfPlan moves a code's fields to their places in a Half, which the CPU
// widens, subnormals included. That leaves the value short by a power of two.
// With F16C it takes two thirds of the instructions of a widenPlan, but it
// knows no Inf or NaN, so a widenPlan takes over at the first.
type HalfPlan struct {
	Unit      float32 // that power of two
	SpareBits uint32  // how many of Half's exponent bits the format lacks
	Lift      uint16  // the power of two that moves a code's mantissa into place
	Fields    uint16  // the bits of a Half that the code fills
	Headroom  uint8   // added to a magnitude that is not a finite Half, sets the top bit
}

// newHalfPlan returns nil unless f is laid out as Half is, in 8 bits or in 6.
func newHalfPlan(f *softfloat.Format) *HalfPlan {
	h := softfloat.Half
	hasBothZeros := !f.Unsigned && !f.NoZero && f.Specials != softfloat.NaNNegativeZero
	// With a bias of at most Half's the unit is at least 1, so no scale underflows by it.
	exponentFits := f.ExponentBits <= h.ExponentBits && f.Bias >= 0 && f.Bias <= h.Bias
	if !hasBothZeros || !exponentFits {
		return nil
	}
	shift := h.MantissaBits - f.MantissaBits
	last := min(f.MaxCode, h.MaxCode>>shift)
	// The reader of six-bit codes does not look for ones to stop at.
	if f.Width() != 8 && (f.Width() != 6 || last != f.Magnitude) {
		return nil
	}
	return &HalfPlan{
		Unit:      float32(math.Ldexp(1, h.Bias-f.Bias)),
		SpareBits: uint32(h.ExponentBits - f.ExponentBits),
		Lift:      1 << shift,
		Fields:    uint16(h.SignBit | f.Magnitude<<shift),
		Headroom:  uint8(math.MaxInt8 - last),
	}
}
