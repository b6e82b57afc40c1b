//go:build !purego

package codec

import (
	"math"
	"unsafe"
)

// widenByHalf runs a halfPlan on whole groups of float32s, and returns how many
// elements it did. It stops at a code that Half reads differently, and at a scale
// that is large enough for a product to saturate.
func (j *widening) widenByHalf(dst unsafe.Pointer, src []byte, n, at int, stages stage) (done int) {
	plan, s := j.decoder.viaHalf, &j.scales
	scaleStep := groupLen >> s.blockShift
	if plan == nil || stages&stageSixes != j.format.packing || scaleStep > 1 {
		return 0
	}
	largest := float32(1) // the one scale of plain values
	if j.limit != 0 {
		// The 2 leaves room for the rounding of this and of the multiplier.
		largest = min(j.limit/j.decoder.max, math.MaxFloat32/plan.unit) / (2 * max(s.tensor, -s.tensor))
	}
	return widenByHalfAVX2(dst, &src[0], n, plan, stages, s.values, &s.codes[at>>s.blockShift], scaleStep, s.tensor, largest)
}

// widenByHalfAVX2 multiplies each group by its code's entry in values, times
// tensor, and moves on by scaleStep codes. It stops at a magnitude above largest.
//
//go:noescape
func widenByHalfAVX2(dst unsafe.Pointer, src *byte, n int, plan *halfPlan, stages stage, values *[256]float32, scaleCodes *byte, scaleStep int, tensor, largest float32) (done int)
