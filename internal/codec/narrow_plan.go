package codec

import (
	"math"

	"github.com/half/half/internal/softfloat"
)

// A narrowPlan holds the numbers with which the kernels round into one format.
//
// With a = |x| and M mantissa bits, they compute
//
//	r = max(2^exponent(a), smallestNormal) × 2^(23-M) + a
//
// in one fused step. The first term's last place is the format's spacing at a,
// so the sum rounds a to nearest even, normal or not, and the low bits of r
// count spacings. That count, plus 2^M for each binade above the lowest, is the
// code. Other modes then move it by at most one.
type narrowPlan struct {
	options      option
	mantissaBits int
	magnitude    uint32 // clears a float32's sign, unless the format is unsigned
	minExp       int    // of smallestNormal
	origin       int    // r's exponent field for code 0

	limit, roundsUp                         [2]uint8 // for positive, then negative, values
	signBit, infCode, nanCode, negativeCode uint8
	lacksNaN                                uint8 // all ones if NaN is outside the domain

	// For optionWide: magnitudes up to 2^pivot are multiplied by 2^lowScale. Larger
	// ones are multiplied by 2^highScale, and highCodes is added to their codes.
	pivot, lowScale, highScale int
	highCodes                  uint8

	registers *narrowRegisters
}

func newNarrowPlan(r *softfloat.Rounder) *narrowPlan {
	f := r.Format
	p := &narrowPlan{
		mantissaBits: f.MantissaBits, magnitude: math.MaxInt32,
		signBit: uint8(f.SignBit), infCode: uint8(r.Inf), nanCode: uint8(f.NaNCode),
	}
	p.minExp = p.fitRange(f)
	p.origin = 127 + p.minExp + 23 - f.MantissaBits
	if f.NoZero {
		p.origin++ // the count starts at 2^M
	}
	for i, side := range r.Sides {
		p.limit[i] = uint8(side.Limit)
		if r.Mode.ForMagnitude(i == 1) == softfloat.AwayFromZero {
			p.roundsUp[i] = 1
			p.options |= [2]option{optionPositiveAway, optionNegativeAway}[i]
		}
	}
	if r.Mode == softfloat.ToNearestAway {
		p.options |= optionTiesAway
	} else if r.Mode != softfloat.ToNearestEven {
		p.options |= optionDirected
	}
	if f.Specials == softfloat.NaNNegativeZero {
		p.options |= optionNoNegativeZero
	}
	if f.Specials == softfloat.FiniteOnly {
		p.lacksNaN = 0xff
		p.options |= optionLacksNaN
	}
	if f.Unsigned {
		code, _ := r.Round(-1)
		p.options |= optionUnsigned
		p.magnitude, p.negativeCode = math.MaxUint32, uint8(code)
	}
	p.registers = p.spread(r)
	return p
}

// fitRange sets up optionWide if the format needs it, and returns the format's
// lowest exponent after that step. The sum r needs a float32 with a normal
// exponent field, and 23 binades of room above the format, with a few to spare.
func (p *narrowPlan) fitRange(f *softfloat.Format) (minExp int) {
	const (
		lowest, highest = -126, 100
		up, down        = 23, -32 // enough to make every float32 normal, and to bring each below highest
		pivot           = 80      // below highest even when moved up
	)
	if f.MinExp >= lowest && f.Limits().MaxExp <= highest {
		return f.MinExp
	}
	p.options |= optionWide
	p.highScale = down
	if f.MinExp > pivot+down {
		// The whole format moves down. Magnitudes up to 1 stay, so as not to
		// underflow; they are far below its smallest value even so.
		return f.MinExp + down
	}
	low := 0
	if f.MinExp < lowest {
		low = up
	}
	p.pivot, p.lowScale = pivot, low
	p.highCodes = uint8(min((low-down)<<f.MantissaBits, math.MaxUint8))
	return f.MinExp + low
}
