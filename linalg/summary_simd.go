//go:build !purego && (amd64 || arm64)

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// totalVectors adds up as many elements as it returns.
func totalVectors(x element.Span, n int, p power) (sum float32, done int) {
	done = isa.Whole(n, summaryStep)
	if done > 0 {
		totalSIMD(&sum, x.Start, done, x.Kind, p)
	}
	return sum, done
}

// totalSIMD sets sum to that of x[i], or of x[i]*x[i].
//
//go:noescape
func totalSIMD(sum *float32, x unsafe.Pointer, n int, k element.Kind, squares power)

// addVectors takes in as many elements as it returns.
func (r *bitRange) addVectors(x element.Span, n int) (done int) {
	done = isa.Whole(n, summaryStep)
	if done == 0 {
		return 0
	}
	var found [3][4]uint32
	extremesSIMD(&found, x.Start, done*x.Kind.Size(), x.Kind.Size())
	lowest, highest, signed := &found[0], &found[1], &found[2]
	// A word of 16 bits is compared at the top of a uint32, where whatever lies below it only breaks ties.
	for shift := 0; shift < 32; shift += 8 * x.Kind.Size() {
		r.lowest = min(r.lowest, lowest[0]<<shift, lowest[1]<<shift, lowest[2]<<shift, lowest[3]<<shift)
		r.highest = max(r.highest, highest[0]<<shift, highest[1]<<shift, highest[2]<<shift, highest[3]<<shift)
		r.highestSigned = max(r.highestSigned,
			int32(signed[0]<<shift), int32(signed[1]<<shift), int32(signed[2]<<shift), int32(signed[3]<<shift))
	}
	return done
}

// extremesSIMD takes size bytes, as integers of width bytes. For each lane of 16 bytes
// it finds the lowest, the highest, and the highest when they are signed.
//
//go:noescape
func extremesSIMD(found *[3][4]uint32, x unsafe.Pointer, size, width int)
