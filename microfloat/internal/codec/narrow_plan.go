package codec

import (
	"math"

	"github.com/half/half/internal/softfloat"
)

// A narrowPlan holds the constants with which the kernels round into one format.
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
	// Lanes of 32 bits.
	magnitude      vector // clears the sign, unless the format is unsigned
	smallestNormal vector
	lift           vector // 2^(23-M)
	weights        vector // two 16-bit factors that add r's count to its exponent, in 128ths of a binade

	// Lanes of 16 bits.
	origin vector // that sum for code 0
	shift  vector // 7-M, from 128ths of a binade to codes; only the first lane is set

	// Lanes of 8 bits. A pair is for positive, then negative, values.
	limit, roundsUp                [2]vector
	signBit                        vector
	infCode, nanCode, negativeCode vector
	lacksNaN                       vector // all ones if NaN is outside the domain

	// For stageWide: magnitudes up to pivot are multiplied by lowScale. Larger
	// ones are multiplied by highScale, and highCodes is added to their codes.
	pivot, lowScale, highScale, highCodes vector

	stages stage
	_      [28]byte // a size that is a multiple of 32 makes the allocator align the vectors
}

func newNarrowPlan(r *softfloat.Rounder) *narrowPlan {
	f, m := r.Format, r.Format.MantissaBits
	p := &narrowPlan{
		magnitude: splat[uint32](math.MaxInt32),
		lift:      powerOfTwo(23 - m),
		weights:   splat(uint32(1<<16 | 1<<(7-m))),
		shift:     vector{byte(7 - m)},
		signBit:   splat(uint8(f.SignBit)),
		infCode:   splat(uint8(r.Inf)),
		nanCode:   splat(uint8(f.NaNCode)),
	}
	minExp := p.fitRange(f)
	p.smallestNormal = powerOfTwo(minExp)
	lowest := 127 + minExp + 23 - m
	if f.NoZero {
		lowest++ // the count starts at 2^M
	}
	p.origin = splat(uint16(lowest << 7))

	for i, side := range r.Sides {
		p.limit[i] = splat(uint8(side.Limit))
		if r.Mode.ForMagnitude(i == 1) == softfloat.AwayFromZero {
			p.roundsUp[i] = splat[uint8](1)
		}
	}
	if r.Mode == softfloat.ToNearestAway {
		p.stages |= stageTiesAway
	} else if r.Mode != softfloat.ToNearestEven {
		p.stages |= stageDirected
	}
	if f.Specials == softfloat.NaNNegativeZero {
		p.stages |= stageNoNegativeZero
	}
	if f.Specials == softfloat.FiniteOnly {
		p.lacksNaN = splat[uint8](0xff)
	}
	if f.Unsigned {
		code, _ := r.Round(-1)
		p.stages |= stageUnsigned
		p.magnitude, p.negativeCode = splat[uint32](math.MaxUint32), splat(uint8(code))
	}
	return p
}

// fitRange sets up stageWide if the format needs it, and returns the format's
// lowest exponent after that stage. The sum r needs a float32 with a normal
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
	p.stages |= stageWide
	p.highScale = powerOfTwo(down)
	if f.MinExp > pivot+down {
		// The whole format moves down. Magnitudes up to 1 stay, so as not to
		// underflow; they are far below its smallest value even so.
		p.pivot, p.lowScale = powerOfTwo(0), powerOfTwo(0)
		return f.MinExp + down
	}
	low := 0
	if f.MinExp < lowest {
		low = up
	}
	p.pivot, p.lowScale = powerOfTwo(pivot), powerOfTwo(low)
	p.highCodes = splat(uint8(min((low-down)<<f.MantissaBits, math.MaxUint8)))
	return f.MinExp + low
}

func powerOfTwo(exponent int) vector { return splat(uint32(127+exponent) << 23) }
