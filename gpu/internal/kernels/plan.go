package kernels

import (
	"github.com/half/half"
	"github.com/half/half/microfloat"
)

// Plan is a format and a rounding, as numbers.
type Plan struct {
	Mantissa int32 // bits
	MinExp   int32 // the float32 exponent field of the lowest normal binade
	Lowest   int32 // the subnormal codes that a format without zero leaves out
	Width    uint32

	Sign, ZeroSign  uint32 // the sign bit, if there is one; and if zero has it too
	Largest, HasInf uint32 // the largest finite code; 1 if the next is Inf

	Route              route
	Tie                uint32 // 1 if ties go to even
	BiasPos, BiasNeg   uint32 // added before truncating, in 2^-32 of the last place
	LimitPos, LimitNeg uint32 // the most that a finite value becomes
	Overflow           uint32 // what Inf becomes

	NaN, NaNSign, NaNPayload uint32 // its code, and the bits that it takes from the source
	Negative                 uint32 // the code of a negative value, without a Sign

	// These are for byAdding, as the bits of float32s.
	Ceiling uint32 // the value that Overflow would have, if it were a number
	Lift    uint32 // what makes the addend of a binade
}

type route uint32

const (
	keep        route = iota // float32
	topHalf                  // a copy of 16 bits, which were read as BF16
	nearestBF16              // the default rounding
	byAdding                 // nearest even, by one float32 addition
	plain                    // at half the cost of general, where a format allows
	general
)

// bad marks a code whose value was outside the domain.
const bad = 1 << 31

// Copy16 writes back what was read as BF16, even a signalling NaN.
var Copy16 = Plan{Width: 16, Route: topHalf}

// Plan returns the plan for rounding to k.
func (k Kind) Plan(r half.Rounding) Plan {
	switch {
	case k == Float32:
		return Plan{Width: 32, Route: keep}
	case k == Half:
		return NewPlan(microfloat.Spec{ExponentBits: 5, MantissaBits: 10}, r)
	case r == half.Rounding{}:
		return Plan{Width: 16, Route: nearestBF16}
	}
	return NewPlan(microfloat.Spec{ExponentBits: 8, MantissaBits: 7}, r)
}

// HasFaults reports whether any value is outside the format's domain.
func (p Plan) HasFaults() bool { return p.Width <= 8 && (p.Sign == 0 || p.NaN&bad != 0) }

// NewPlan takes a valid microfloat's Spec, or one that describes Half or BF16.
func NewPlan(s microfloat.Spec, r half.Rounding) Plan {
	p := layoutOf(s)
	p.Overflow = p.Largest
	if s.Specials != microfloat.FiniteOnly && !r.Saturate {
		p.Overflow++ // Inf or NaN
	}
	p.LimitPos, p.LimitNeg = p.Overflow, p.Overflow
	const oneHalf, almostOne = 1 << 31, 1<<32 - 1
	switch r.Mode {
	case half.ToNearestEven:
		p.BiasPos, p.BiasNeg, p.Tie = oneHalf-1, oneHalf-1, 1
		p.tryAdding()
	case half.ToNearestAway:
		p.BiasPos, p.BiasNeg = oneHalf, oneHalf
	case half.ToZero:
		p.LimitPos, p.LimitNeg = p.Largest, p.Largest
	case half.AwayFromZero:
		p.BiasPos, p.BiasNeg = almostOne, almostOne
	case half.ToNegativeInf:
		p.BiasNeg, p.LimitPos = almostOne, p.Largest
	case half.ToPositiveInf:
		p.BiasPos, p.LimitNeg = almostOne, p.Largest
	}
	return p
}

// tryAdding takes the route byAdding, if the format has a signed zero, and the addend cannot overflow.
func (p *Plan) tryAdding() {
	const infExponent = 255
	dropped := uint32(23 - p.Mantissa)
	// A code is a float32's bits without the dropped ones, and with the lowest normal binade as number 1.
	rebias := uint32(p.MinExp-1) << p.Mantissa
	topExponent := (p.Overflow + rebias) >> p.Mantissa
	hasNormals := p.Overflow>>p.Mantissa > 0
	if p.Route != plain || p.ZeroSign == 0 || !hasNormals || topExponent+dropped >= infExponent {
		return
	}
	p.Route = byAdding
	p.Ceiling = (p.Overflow + rebias) << dropped
	p.Lift = dropped<<23 - uint32(p.MinExp)<<p.Mantissa
}

func layoutOf(s microfloat.Spec) Plan {
	width := uint32(s.ExponentBits + s.MantissaBits)
	ones, binade := uint32(1)<<width-1, uint32(1)<<s.MantissaBits
	bias := 1<<(s.ExponentBits-1) - 1 + s.BiasOffset
	p := Plan{Mantissa: int32(s.MantissaBits), MinExp: int32(1 + 127 - bias), Width: width, Largest: ones, Route: plain}
	if !s.Unsigned {
		p.Width, p.Sign, p.ZeroSign, p.NaNSign = width+1, ones+1, ones+1, ones+1
	}
	if s.NoZero {
		p.MinExp, p.Lowest = p.MinExp-1, int32(binade)
	}
	// Plain takes no float32 subnormal for normal, and a tie's parity from the mantissa.
	if p.MinExp < 1 || s.MantissaBits == 0 || s.NoZero {
		p.Route = general
	}
	switch s.Specials {
	case microfloat.IEEE:
		p.Largest, p.HasInf, p.NaN = ones-binade, 1, ones-binade/2+1
	case microfloat.NaNAllOnes:
		p.Largest, p.NaN = ones-1, ones
	case microfloat.NaNNegativeZero:
		p.NaN, p.ZeroSign = p.Sign, 0
	case microfloat.FiniteOnly:
		p.NaN, p.NaNSign = ones|bad, 0
	}
	if s.Specials != microfloat.FiniteOnly {
		p.Negative = p.NaN
	}
	if p.Width > 8 {
		p.NaNPayload = binade - 1
	}
	return p
}
