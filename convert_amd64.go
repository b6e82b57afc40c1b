//go:build !purego

package half

import (
	"math"
	"unsafe"

	"github.com/half/half/internal/softfloat"
)

// roundHalf picks a kernel for each mode, because F16C takes it as an immediate.
func roundHalf(dst, src unsafe.Pointer, n int, r *softfloat.Rounder) {
	limit := math.Float32frombits(inf32)
	if r.Inf != halfInf {
		limit = MaxHalf
	}
	switch r.Mode {
	case softfloat.ToNearestEven:
		roundHalfNearestEvenAVX2(dst, src, n, limit)
	case softfloat.ToNearestAway:
		roundHalfNearestAwayAVX2(dst, src, n, limit)
	case softfloat.ToZero:
		roundHalfToZeroAVX2(dst, src, n, limit)
	case softfloat.AwayFromZero:
		roundHalfAwayAVX2(dst, src, n, limit)
	case softfloat.ToNegativeInf:
		roundHalfDownAVX2(dst, src, n, limit)
	default:
		roundHalfUpAVX2(dst, src, n, limit)
	}
}

// Each of these clamps float32s to ±limit and rounds them.

//go:noescape
func roundHalfNearestEvenAVX2(dst, src unsafe.Pointer, n int, limit float32)

//go:noescape
func roundHalfNearestAwayAVX2(dst, src unsafe.Pointer, n int, limit float32)

//go:noescape
func roundHalfToZeroAVX2(dst, src unsafe.Pointer, n int, limit float32)

//go:noescape
func roundHalfAwayAVX2(dst, src unsafe.Pointer, n int, limit float32)

//go:noescape
func roundHalfDownAVX2(dst, src unsafe.Pointer, n int, limit float32)

//go:noescape
func roundHalfUpAVX2(dst, src unsafe.Pointer, n int, limit float32)
