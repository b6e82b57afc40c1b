package half

import (
	"math"

	"github.com/half/half/internal/isa"
)

// MaxAbs returns the largest magnitude in src, over the elements that are
// finite as float32. It is 0 if there are none.
func MaxAbs[S Float](src []S) float32 {
	// Without its sign, a larger float has a larger bit pattern.
	var largest uint32
	s := spanOf(src)
	if s.kind == kindFloat64 {
		var stage [stageLen]float32
		for i, n := range isa.Pieces(len(src), stageLen) {
			Convert(stage[:n], src[i:i+n])
			largest = max(largest, maxAbsBits(spanOf(stage[:]), n))
		}
		return math.Float32frombits(largest)
	}
	for i, n := range isa.Chunks(len(src)) {
		largest = max(largest, maxAbsBits(s.from(i), n))
	}
	switch s.kind {
	case kindHalf:
		return FromBits(uint16(largest)).Float32()
	case kindBF16:
		return BF16FromBits(uint16(largest)).Float32()
	}
	return math.Float32frombits(largest)
}

// maxAbsBits returns the bits of the largest finite magnitude in a chunk.
func maxAbsBits(src span, n int) uint32 {
	largest, done := maxAbsVectors(src, n)
	f := src.kind.format()
	if src.kind == kindFloat32 {
		return maxAbsGeneric(largest, slice[uint32](src.start, n)[done:], f.Magnitude, f.MaxCode)
	}
	return maxAbsGeneric(largest, slice[uint16](src.start, n)[done:], f.Magnitude, f.MaxCode)
}

func maxAbsGeneric[B uint16 | uint32](largest uint32, src []B, mask, maxCode uint32) uint32 {
	for _, b := range src {
		if magnitude := uint32(b) & mask; magnitude <= maxCode {
			largest = max(largest, magnitude)
		}
	}
	return largest
}
