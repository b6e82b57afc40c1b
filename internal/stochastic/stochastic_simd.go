//go:build !purego && (amd64 || arm64)

package stochastic

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

const groupLen = 8

// roundVectors rounds as many whole vectors as there are.
func roundVectors(dst element.Span, src []float32, d draws) (done int) {
	done = isa.Whole(len(src), groupLen)
	if done == 0 {
		return 0
	}
	var counters [groupLen]uint32
	for i := range counters {
		counters[i] = d.counter + uint32(i)*drawStep
	}
	if dst.Kind == element.Half {
		roundHalfSIMD(dst.Start, &src[0], done, &counters, d.key)
	} else {
		roundBF16SIMD(dst.Start, &src[0], done, &counters, d.key)
	}
	return done
}

// These are roundHalf and roundBF16 for a positive multiple of 8 elements.

//go:noescape
func roundHalfSIMD(dst unsafe.Pointer, src *float32, n int, counters *[groupLen]uint32, key uint32)

//go:noescape
func roundBF16SIMD(dst unsafe.Pointer, src *float32, n int, counters *[groupLen]uint32, key uint32)
