//go:build !purego && (amd64 || arm64)

package stochastic

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

const groupLen = 8

// counters returns those of the next group.
func (d draws) counters() (counters [groupLen]uint32) {
	for i := range counters {
		counters[i] = d.counter + uint32(i)*drawStep
	}
	return counters
}

// roundVectors rounds as many whole vectors as there are.
func roundVectors(dst element.Span, src []float32, d draws) (done int) {
	done = isa.Whole(len(src), groupLen)
	if done == 0 {
		return 0
	}
	counters := d.counters()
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

// roundVectors rounds as many whole vectors as there are, and reports whether they had a NaN.
func (c *Coder) roundVectors(codes []byte, src []float32, d draws) (done int, hasNaN bool) {
	done = isa.Whole(len(src), groupLen)
	if done == 0 || !c.suitsKernel {
		return 0, false
	}
	counters := d.counters()
	const inf32 = 0xff << 23
	return done, roundCodesSIMD(unsafe.Pointer(&codes[:done][0]), &src[0], done, &counters, d.key, c) > inf32
}

// roundCodesSIMD is Coder.round for a positive multiple of 8 elements.
// It returns bits that are above those of an infinity if, and only if, it saw a NaN.
//
//go:noescape
func roundCodesSIMD(dst unsafe.Pointer, src *float32, n int, counters *[groupLen]uint32, key uint32, c *Coder) uint32
