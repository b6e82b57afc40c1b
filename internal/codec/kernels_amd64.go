//go:build !purego

package codec

import "unsafe"

const vectorLen = 32

// widenByHalfAVX2 runs a halfPlan on whole groups of float32s, and returns how
// many elements it did. It multiplies each group by its scale code's entry in
// values, times tensor, and moves on by perGroup codes. It stops at a code that
// Half reads differently, and at an entry whose magnitude is above largest.
//
//go:noescape
func widenByHalfAVX2(dst unsafe.Pointer, src *byte, n int, plan *halfPlan, options option, values *[256]float32, scaleCodes *byte, perGroup int, tensor, largest float32) (done int)
