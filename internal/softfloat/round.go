package softfloat

import (
	"math"
	"strconv"
	"unsafe"
)

// Mode is a rounding direction. The values match half.RoundingMode.
type Mode uint8

// The rounding directions.
const (
	ToNearestEven Mode = iota
	ToNearestAway
	ToZero
	AwayFromZero
	ToNegativeInf
	ToPositiveInf
	modes
)

// Check panics unless m is one of the six modes.
func (m Mode) Check() {
	if m >= modes {
		panic(modeError(m))
	}
}

type modeError Mode

func (e modeError) Error() string { return "half: invalid rounding mode " + strconv.Itoa(int(e)) }

// ForMagnitude returns what m does to the magnitude of a value of the given
// sign: one of the first four modes.
func (m Mode) ForMagnitude(negative bool) Mode {
	switch {
	case m < ToNegativeInf:
		return m
	case negative == (m == ToNegativeInf):
		return AwayFromZero
	}
	return ToZero
}

// Side is how a Rounder treats the values of one sign.
type Side struct {
	// A magnitude goes up when the discarded bits, as a fraction of 2^64 with
	// Rounder.Tie ORed in for an odd significand, exceed Threshold.
	Threshold uint64
	Limit     uint32 // the magnitude that finite values are clamped to
	sign      uint32
}

// Rounder rounds into one format, in one mode, under one overflow policy.
type Rounder struct {
	Format *Format
	Mode   Mode
	Sides  [2]Side // positive, negative
	Tie    uint64  // 1 if ties go to even
	Inf    uint32  // the magnitude that an infinite input gets

	ordinary     uint64 // bits&ordinary < inf64 for finite values of a sign the format has
	minExp       int64  // Format.MinExp, biased as in a float64
	dropped      int64  // the mantissa bits that a normal value loses
	binade       int64  // codes in one binade
	lowest       int64  // the count at code 0: binade if NoZero, else 0
	negativeZero uint32 // nonzero if the format has one
}

// Rounder returns the Rounder for a mode and policy. It panics on a bad mode.
func (f *Format) Rounder(mode Mode, saturate bool) *Rounder {
	mode.Check()
	if saturate {
		return &f.rounders[mode][1]
	}
	return &f.rounders[mode][0]
}

func newRounder(f *Format, mode Mode, saturate bool) Rounder {
	r := Rounder{
		Format: f, Mode: mode, Inf: f.MaxCode,
		ordinary: math.MaxUint64,
		minExp:   int64(f.MinExp + bias64),
		dropped:  int64(mantissaBits64 - f.MantissaBits),
		binade:   1 << f.MantissaBits,
	}
	// The code after Max is Inf, or else NaN, in every format that has either.
	if !saturate && f.Specials != FiniteOnly {
		r.Inf++
	}
	if !f.Unsigned {
		r.ordinary &^= sign64
	}
	if f.NoZero {
		r.lowest = r.binade
	}
	if f.Specials != NaNNegativeZero {
		r.negativeZero = 1
	}
	if mode == ToNearestEven {
		r.Tie = 1
	}
	const oneHalf = 1 << 63
	thresholds := [...]uint64{ToNearestEven: oneHalf, ToNearestAway: oneHalf - 1, ToZero: math.MaxUint64, AwayFromZero: 0}
	for i := range r.Sides {
		m := mode.ForMagnitude(i == 1)
		r.Sides[i] = Side{Threshold: thresholds[m], Limit: r.Inf, sign: f.SignBit * uint32(i)}
		if m == ToZero {
			r.Sides[i].Limit = f.MaxCode
		}
	}
	return r
}

// Round returns the code for x, and whether x is in the format's domain.
func (r *Rounder) Round(x float64) (code uint32, inDomain bool) {
	b := math.Float64bits(x)
	if b&r.ordinary >= inf64 {
		return r.special(b)
	}
	side := &r.Sides[b>>63]
	significand, shift, base := r.align(b)
	return r.pack(base+r.count(significand, shift, side), side), true
}

// RoundSlice is Round for each element. It returns the index of the first one
// outside the domain, or -1.
func RoundSlice[C uint8 | uint16 | uint32, F float32 | float64](r *Rounder, dst []C, src []F) int {
	first := -1
	dst = dst[:len(src)]
	for i, x := range src {
		b := math.Float64bits(float64(x))
		if b&r.ordinary >= inf64 {
			if unsafe.Sizeof(x) == 4 {
				b = math.Float64bits(Widen(float32(x)))
			}
			code, inDomain := r.special(b)
			dst[i] = C(code)
			if !inDomain && first < 0 {
				first = i
			}
			continue
		}
		side := &r.Sides[b>>63]
		significand, shift, base := r.align(b)
		dst[i] = C(r.pack(base+r.count(significand, shift, side), side))
	}
	return first
}

// Rounding is three steps so that each is small enough to inline. None branches.

// align splits a finite float64 so that its magnitude, measured in codes, is
// base + significand/2^shift.
func (r *Rounder) align(b uint64) (significand uint64, shift, base int64) {
	exponent := int64(b << 1 >> (mantissaBits64 + 1))
	significand = b & (hidden64 - 1)
	if exponent != 0 {
		significand |= hidden64
	}
	normal := max(exponent, r.minExp)
	// From a shift of 54 on, all that is left is a nonzero fraction below one half.
	return significand, min(r.dropped+normal-exponent, 63), (normal-r.minExp)*r.binade - r.lowest
}

// count rounds significand/2^shift to an integer.
func (r *Rounder) count(significand uint64, shift int64, side *Side) int64 {
	whole, fraction := significand>>(shift&63), significand<<(-shift&63)
	var up uint64
	if fraction|whole&r.Tie > side.Threshold {
		up = 1
	}
	return int64(whole + up)
}

// pack clamps a magnitude to the format's codes and adds the sign.
func (r *Rounder) pack(magnitude int64, side *Side) uint32 {
	code, sign := uint32(min(max(magnitude, 0), int64(side.Limit))), side.sign
	if code|r.negativeZero == 0 {
		sign = 0
	}
	return code | sign
}

// special rounds infinities, NaNs, and negative values into unsigned formats.
func (r *Rounder) special(b uint64) (code uint32, inDomain bool) {
	f, sign, magnitude := r.Format, r.Sides[b>>63].sign, b&^sign64
	hasNaN := f.Specials != FiniteOnly
	switch {
	case magnitude > inf64 && !hasNaN:
		return f.MaxCode, false
	case magnitude > inf64 && f.Width() > 8:
		return sign | f.NaNCode | uint32(b&(hidden64-1)>>r.dropped), true
	case magnitude > inf64:
		return sign | f.NaNCode, true
	case !f.Unsigned || b == inf64:
		return sign | r.Inf, true
	case magnitude == 0:
		return 0, true
	case hasNaN:
		return f.NaNCode, false
	}
	return 0, false
}
