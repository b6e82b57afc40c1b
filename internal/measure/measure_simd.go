//go:build !purego && (amd64 || arm64)

package measure

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// maxAbsVectors is MaxAbsBits for as many whole vectors as there are.
func maxAbsVectors(src element.Span, n int) (largest uint32, done int) {
	size := isa.Whole(n*src.Kind.Size(), 64)
	if size == 0 {
		return 0, 0
	}
	// Adding one to the exponent field carries Inf and NaN into the sign, where
	// a signed maximum passes them over.
	lift := uint32(1) << src.Kind.Format().MantissaBits
	if src.Kind == element.Float32 {
		return max(maxLifted32SIMD(src.Start, size, lift), lift) - lift, size / 4
	}
	return max(maxLifted16SIMD(src.Start, size, lift), lift) - lift, size / 2
}

// These return the signed maximum of 0 and each magnitude plus lift, over size
// bytes, a positive multiple of 64.

//go:noescape
func maxLifted16SIMD(src unsafe.Pointer, size int, lift uint32) uint32

//go:noescape
func maxLifted32SIMD(src unsafe.Pointer, size int, lift uint32) uint32

// addVectors is addGeneric for as many whole vectors as there are.
func (t *Tally) addVectors(converted, original []float32) (done int) {
	done = isa.Whole(len(original), tallyLanes)
	if done > 0 {
		var counts [4]uint32
		tallySIMD(t, &counts, &converted[:done][0], &original[0], done, float32(t.Overflow))
		t.Overflowed += int(counts[0])
		t.Underflowed += int(counts[1])
		t.NaNs += int(counts[2])
		t.pairs += done - int(counts[3])
	}
	return done
}

// tallySIMD updates t.squares and t.largest, and sets counts, from a positive
// multiple of 8 pairs. The last count is of pairs not both finite. t.Scale is 1.
//
//go:noescape
func tallySIMD(t *Tally, counts *[4]uint32, converted, original *float32, n int, overflow float32)
