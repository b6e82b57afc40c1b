package codec

import (
	"math"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// narrowPortable is the twin of narrowFloats.
func narrowPortable[S half.Float](j *narrowing, dst []byte, src []S, at int) {
	var floats [floatStageLen / 2]float32
	var codes [len(floats)]byte
	f := j.format
	table := cached(&f.binades[j.rounder.Mode][j.policy()], func() *binades { return newBinades(j.rounder) })
	for i, n := range isa.Pieces(len(src), len(floats)) {
		half.Convert(floats[:n], src[i:i+n])
		infinite := j.scale(floats[:n], at+i)
		outside := table.round(codes[:n], floats[:n], j.rounder)
		j.report(at+i, int(min(uint(infinite), uint(outside))))
		f.Pack(dst[f.Size(i):], codes[:n])
	}
}

// scale applies the scaling in place. It returns the index of the first
// infinity that is to be reported, or -1.
func (j *narrowing) scale(floats []float32, at int) (infinite int) {
	infinite = -1
	switch j.scaling {
	case optionMultiply, optionMultiply | optionBlank:
		for i := range floats {
			factor := j.factors[(at+i)>>j.blockShift]
			floats[i] *= factor
			if factor == 0 {
				floats[i] = 0
			}
		}
	case optionDivide:
		for i, x := range floats {
			if infinite < 0 && math.IsInf(float64(x), 0) {
				infinite = i
			}
			if quotient := x / j.divisor; quotient == quotient {
				floats[i] = quotient
			} else if x == x {
				floats[i] = quietNaN
			}
		}
	}
	return infinite
}

var quietNaN = math.Float32frombits(0x7fc00000)

// binades rounds float32s without vectors. Within one sign and exponent the code
// is linear in the bits: bits × slope + offset, with 32 fraction bits and with
// the mode's threshold added, so that truncating it rounds.
type binades struct {
	lines [512]line
	codes [2 * reach]byte // clamped and signed: for positive, then negative, results
}

type line struct {
	offset uint64
	slope  uint32 // 0 leaves the binade to the scalar core
	tie    uint32 // 1 where a tie goes up only from an odd code
}

// A line starts at code 256 at most, and covers at most 256 more.
const highestStart, reach = 256, 1024

func newBinades(r *softfloat.Rounder) *binades {
	t, f := new(binades), r.Format
	for i := range t.codes {
		t.codes[i] = byte(min(uint32(i%reach), r.Sides[i/reach].Limit) | uint32(i/reach)*f.SignBit)
	}
	negativeZero, _ := r.Round(math.Copysign(0, -1))
	t.codes[reach] = byte(negativeZero)

	for i := range t.lines {
		sign, field := i/256, i%256
		exponent, isNormal := max(field, 1)-127, field-127 >= f.MinExp
		if field == 255 || sign == 1 && f.Unsigned || field == 0 && f.MinExp < exponent {
			continue
		}
		// Far below the format all that counts is not being zero, and a slope of 1 keeps that.
		normal := max(exponent, f.MinExp)
		l := line{slope: 1 << max(32-(23-f.MantissaBits)-(normal-exponent), 0), tie: uint32(r.Tie)}
		start, carry := min((normal-f.MinExp)<<f.MantissaBits, highestStart), ^r.Sides[sign].Threshold>>32
		if f.MantissaBits == 0 && isNormal {
			carry, l.tie = carry+r.Tie, 0 // the hidden 1 is the odd digit
		}
		if f.NoZero && isNormal {
			start -= 1 << f.MantissaBits
		} else if f.NoZero {
			l.slope, carry = 1, 0
		}
		aboveSignificand := uint64(i-min(field, 1)) << 23
		l.offset = uint64(sign*reach+start)<<32 + carry - aboveSignificand*uint64(l.slope)
		t.lines[i] = l
	}
	return t
}

// round returns the index of the first element outside the domain, or -1.
func (t *binades) round(codes []byte, src []float32, r *softfloat.Rounder) (first int) {
	first = -1
	for i := t.roundOrdinary(codes, src, 0); i < len(src); i = t.roundOrdinary(codes, src, i+1) {
		code, inDomain := r.Round(softfloat.Widen(src[i]))
		codes[i] = byte(code)
		if !inDomain && first < 0 {
			first = i
		}
		// An unsigned format has one code for everything below zero.
		for !inDomain && src[i] < 0 && i+1 < len(src) && src[i+1] < 0 {
			i++
			codes[i] = byte(code)
		}
	}
	return first
}

// roundOrdinary goes from i to the first element that needs the scalar core.
// Without a call in it, the loop keeps everything in registers.
func (t *binades) roundOrdinary(codes []byte, src []float32, i int) int {
	bits := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(src))), len(src))
	for codes = codes[:len(bits)]; uint(i) < uint(len(bits)); i++ {
		l := t.lines[bits[i]>>23]
		if l.slope == 0 {
			break
		}
		x := uint64(bits[i])*uint64(l.slope) + l.offset
		codes[i] = t.codes[(x+x>>32&uint64(l.tie))>>32%(2*reach)]
	}
	return i
}
