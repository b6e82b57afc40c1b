package stochastic

import (
	"math"
	"math/bits"
	"slices"

	"github.com/half/half/internal/softfloat"
)

// drawBits is how many bits a draw has. A magnitude is measured in 2^-drawBits of a code.
const drawBits = 16

const quietNaN32 = 0x7fc00000

// A Coder rounds into a format of 8 bits or fewer.
type Coder struct {
	format  *softfloat.Format
	rounder *softfloat.Rounder // for what has no two neighbours

	// Between these magnitudes, as the bits of float32s, a value has two.
	leastBits, maxBits uint32

	// The kernel takes a format that has a sign and a zero, and whose subnormals it can scale.
	suitsKernel      bool
	normalBits       uint32  // of the smallest normal value
	subnormalScale   float32 // from a subnormal value to its measure
	dropped          uint32  // how far a normal value's bits are above its measure
	signBit          uint32
	zeroSign         uint32 // the sign bit, if zero has it too
	nanCode, nanSign uint32 // what a positive NaN becomes, and what a negative one has besides
	holdsNaN         bool
}

// NewCoder returns the Coder of a format. It is quick enough to call for every slice.
func NewCoder(f *softfloat.Format) Coder {
	c := Coder{
		format:    f,
		rounder:   f.Rounder(softfloat.ToNearestEven, true),
		leastBits: math.Float32bits(float32(f.Value(0))),
		maxBits:   math.Float32bits(float32(f.Value(f.MaxCode))),
		dropped:   uint32(23 - f.MantissaBits - drawBits),
		signBit:   f.SignBit,
		zeroSign:  f.SignBit,
	}
	if f.Specials == softfloat.NaNNegativeZero {
		c.zeroSign = 0
	}
	c.nanCode, c.holdsNaN = c.rounder.Round(softfloat.Widen(math.Float32frombits(quietNaN32)))
	negative, _ := c.rounder.Round(softfloat.Widen(math.Float32frombits(sign32 | quietNaN32)))
	c.nanSign = negative ^ c.nanCode
	const bias32 = 127
	scaleExp := drawBits + f.MantissaBits - f.MinExp
	c.suitsKernel = !f.Unsigned && !f.NoZero && scaleExp <= bias32 && f.MinExp <= bias32
	c.normalBits = uint32(bias32+f.MinExp) << 23
	c.subnormalScale = math.Float32frombits(uint32(bias32+scaleExp) << 23)
	return c
}

// Round sets each byte of codes, with the draws of a seed from offset on. It takes at most
// a chunk, and returns the index of the first value outside the domain, or -1.
func (c *Coder) Round(codes []byte, src []float32, seed, offset uint64) (first int) {
	first = -1
	for at := 0; at < len(src); {
		n := untilKeysChange(offset+uint64(at), len(src)-at)
		d := drawsAt(seed, offset+uint64(at))
		done, hasNaN := c.roundVectors(codes[at:], src[at:at+n], d)
		if hasNaN && !c.holdsNaN && first < 0 {
			first = at + slices.IndexFunc(src[at:], func(x float32) bool { return x != x })
		}
		d.counter += uint32(done) * drawStep
		for i := at + done; i < at+n; i++ {
			code, isInDomain := c.round(src[i], d.current())
			codes[i] = byte(code)
			if !isInDomain && first < 0 {
				first = i
			}
			d.counter += drawStep
		}
		at += n
	}
	return first
}

func (c *Coder) round(x float32, draw uint32) (code uint32, isInDomain bool) {
	f, b := c.format, math.Float32bits(x)
	size := b &^ sign32
	if size == 0 || size < c.leastBits || size > c.maxBits || f.Unsigned && b != size {
		return c.rounder.Round(softfloat.Widen(x))
	}
	// A float32's subnormal is lifted until its first bit stands for the hidden one.
	const hidden = 1 << 23
	lift := max(bits.LeadingZeros32(size)-8, 0)
	exp := int(size<<lift>>23) - 127 - lift
	significand := size<<lift%hidden + hidden

	binade := max(exp, f.MinExp)
	measure := significand>>(int(c.dropped)+binade-exp) + uint32(binade-f.MinExp)<<(f.MantissaBits+drawBits)
	code = (measure + draw) >> drawBits
	if f.NoZero {
		code -= 1 << f.MantissaBits // Such a format has no subnormals, either.
	}
	switch {
	case b == size:
		return code, true
	case code == 0:
		return c.zeroSign, true
	}
	return code | c.signBit, true
}
