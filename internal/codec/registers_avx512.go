package codec

import (
	"math"

	"github.com/half/half/internal/softfloat"
)

// AVX-512 looks up 128 bytes in one instruction, so its registers are tables.

// narrowTables has a narrowPlan's numbers as narrow_avx512_amd64.s wants them.
type narrowTables struct {
	// The code at which each binade starts, by the top seven bits of its exponent
	// field: for an even field, and for an odd one.
	bases [2][128]byte

	smallestNormal, drop float32 // drop is 2^(M-23)
	hidden, highCodes    uint8   // see narrow_avx512_amd64.s
	fits                 bool    // a count of spacings fits a byte
	isDeep               bool    // the format has normal values among float32's subnormals
	hasNibbles           bool    // nibbleTables is set

	nibbleTables
}

// deepLift is the power of two that makes any float32 below 2^-63 normal.
const deepLift = 24

func (p *narrowPlan) tables(r *softfloat.Rounder) (t narrowTables) {
	f, m := r.Format, p.mantissaBits
	minExp := f.MinExp
	t.isDeep = minExp < -126
	if t.isDeep {
		minExp += deepLift
		t.highCodes = uint8(min(deepLift<<m, math.MaxUint8))
	}
	t.smallestNormal, t.drop, t.fits = float32(math.Ldexp(1, minExp)), float32(math.Ldexp(1, m-23)), m < 7
	if f.NoZero {
		t.hidden = 1 << m
	}
	for field := range 255 {
		t.bases[field&1][field/2] = byte(min(max(field-127-minExp, 0)<<m, math.MaxUint8))
	}
	t.bases[1][127] = math.MaxUint8
	t.hasNibbles = p.options&optionDirected == 0 && t.fill(r)
	return t
}

// With at most one mantissa bit, a code follows from seven bits of a float32: the
// class of its top byte, the next three bits, and whether any below them is set.
type nibbleTables struct {
	classes [128]byte // times 16
	codes   [128]byte // times 16, with a top bit that lets the sign through: not for a NaN
}

// fill reports whether the format is a 4-bit one that the classes can span.
func (t *nibbleTables) fill(r *softfloat.Rounder) bool {
	// A class is two binades. The first also takes all below it, and the last but one all
	// above. The last is for the top byte that Inf and NaN have.
	const saturated, special = 6, 7
	f := r.Format
	first := (127 + f.MinExp - f.MantissaBits - 3) >> 1 // ends at half the smallest value, or below
	if f.Width() != 4 || f.Unsigned || f.Specials != softfloat.FiniteOnly || f.MantissaBits > 1 ||
		first < 0 || first+saturated >= 127 || 2*(first+saturated)-127 <= f.Limits().MaxExp {
		return false
	}
	for i := range 128 {
		t.classes[i] = byte(min(max(i-first, 0), saturated) * 16)
		top := uint32(first + i/16)
		if i/16 == special {
			top = 127
		}
		x := math.Float32frombits(top<<24 | uint32(i)&0xe<<20 | uint32(i)&1)
		code, isNumber := r.Round(softfloat.Widen(x))
		t.codes[i] = byte(code << 4)
		if isNumber {
			t.codes[i] |= 0x80
		}
	}
	t.classes[127] = special * 16
	return true
}

// widenTables has the two bytes of each code's value, as a BF16 in units of a widenPlan's.
type widenTables struct{ lowBytes, highBytes [256]byte }

func (p *widenPlan) tables(values *[256]float32) (t widenTables) {
	for code, x := range values {
		w := p.wordFor(x)
		t.lowBytes[code], t.highBytes[code] = w[0], w[1]
	}
	return t
}
