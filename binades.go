package half

import "math"

// Half's scalar conversions look up the sign and exponent in these tables. That
// keeps them small enough to inline, with no branch on zeros or subnormals.
// Each field is an array, which the compiler indexes in fewer instructions.
var toHalf, fromHalf = narrowingTable(), wideningTable()

// A float32 plus its addend is rounded by the FPU at Half's last place, because
// the addend is 2^13 times larger. The low 16 bits of the sum are then the
// significand, on top of the sign and exponent that the addend already held there.
type narrowing struct {
	keep   [512]uint32 // 0 from 2^16 up, where the addend alone is the code of Inf
	addend [512]float32
}

// roundToHalf takes the bits of a float32 that is not a NaN.
func roundToHalf(b uint32) Half {
	i := b >> 23
	return Half{uint16(math.Float32bits(math.Float32frombits(b&toHalf.keep[i]) + toHalf.addend[i]))}
}

func narrowingTable() (table narrowing) {
	for i := range uint32(len(table.keep)) {
		sign, exponent := i>>8, max(i&0xff<<23, halfNormalBits32)
		// The significand's hidden bit will add the last 1 to the exponent.
		keep, code := ^uint32(0), (exponent-halfNormalBits32)>>halfDropped
		if exponent > halfMaxBits32 {
			keep, code, exponent = 0, halfInf, halfNormalBits32
		}
		table.keep[i] = keep
		table.addend[i] = math.Float32frombits(sign<<31 | (exponent + halfDropped<<23) | sign<<15 | code)
	}
	return table
}

// A Half's bits less offset are its significand, and step is its last place.
type widening struct {
	offset [64]int32
	step   [64]float32
}

func wideningTable() (table widening) {
	for i := range uint32(len(table.step)) {
		sign, exponent := i>>5, i&31
		offset, step := i<<10-min(exponent, 1)*halfNormal, (max(exponent, 1)-10)<<23+halfRebias
		if exponent == 31 {
			step = inf32
		}
		table.offset[i], table.step[i] = int32(offset), math.Float32frombits(sign<<31|step)
	}
	return table
}
