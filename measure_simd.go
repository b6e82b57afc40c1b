//go:build !purego && (amd64 || arm64)

package half

import (
	"unsafe"

	"github.com/half/half/internal/isa"
)

// maxAbsVectors is maxAbsBits for as many whole vectors as there are.
func maxAbsVectors(src span, n int) (largest uint32, done int) {
	size := isa.Whole(n*src.kind.size(), 64)
	if size == 0 {
		return 0, 0
	}
	// Adding one to the exponent field carries Inf and NaN into the sign, where
	// a signed maximum passes them over.
	lift := uint32(1) << src.kind.format().MantissaBits
	if src.kind == kindFloat32 {
		return max(maxLifted32SIMD(src.start, size, lift), lift) - lift, size / 4
	}
	return max(maxLifted16SIMD(src.start, size, lift), lift) - lift, size / 2
}

// These return the signed maximum of 0 and each magnitude plus lift, over size
// bytes, a positive multiple of 64.

//go:noescape
func maxLifted16SIMD(src unsafe.Pointer, size int, lift uint32) uint32

//go:noescape
func maxLifted32SIMD(src unsafe.Pointer, size int, lift uint32) uint32

// addVectors is addGeneric for as many whole vectors as there are.
func (t *tally) addVectors(converted, original []float32) (done int) {
	if done = isa.Whole(len(original), tallyLanes); done > 0 {
		var counts [4]uint32
		tallySIMD(t, &counts, &converted[:done][0], &original[0], done, float32(t.overflow))
		t.loss.Overflowed += int(counts[0])
		t.loss.Underflowed += int(counts[1])
		t.loss.NaNs += int(counts[2])
		t.pairs += done - int(counts[3])
	}
	return done
}

// tallySIMD updates t.squares and t.largest, and sets counts, from a positive
// multiple of 8 pairs. The last count is of pairs not both finite. t.scale is 1.
//
//go:noescape
func tallySIMD(t *tally, counts *[4]uint32, converted, original *float32, n int, overflow float32)
