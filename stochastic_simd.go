//go:build !purego && (amd64 || arm64)

package half

import (
	"unsafe"

	"github.com/half/half/internal/isa"
)

// stochasticVectors rounds as many whole vectors as there are.
func stochasticVectors(dst span, src []float32, d draws) (done int) {
	if done = isa.Whole(len(src), groupLen); done == 0 {
		return 0
	}
	var counters [groupLen]uint32
	for i := range counters {
		counters[i] = d.counter + uint32(i)*drawStep
	}
	if dst.kind == kindHalf {
		stochasticHalfSIMD(dst.start, &src[0], done, &counters, d.key)
	} else {
		stochasticBF16SIMD(dst.start, &src[0], done, &counters, d.key)
	}
	return done
}

// These are stochasticHalf and stochasticBF16 for a positive multiple of 8 elements.

//go:noescape
func stochasticHalfSIMD(dst unsafe.Pointer, src *float32, n int, counters *[groupLen]uint32, key uint32)

//go:noescape
func stochasticBF16SIMD(dst unsafe.Pointer, src *float32, n int, counters *[groupLen]uint32, key uint32)
