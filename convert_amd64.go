//go:build !purego

package half

import (
	"math"
	"unsafe"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it

// roundHalf picks a kernel for each mode, because F16C takes it as an immediate.
func roundHalf(dst, src unsafe.Pointer, n int, stream bool, r *softfloat.Rounder) {
	limit := math.Float32frombits(inf32)
	if r.Inf != halfInf {
		limit = MaxHalf
	}
	switch r.Mode {
	case softfloat.ToNearestEven:
		roundHalfNearestEvenSIMD(dst, src, n, stream, limit)
	case softfloat.ToNearestAway:
		roundHalfNearestAwaySIMD(dst, src, n, stream, limit)
	case softfloat.ToZero:
		roundHalfToZeroSIMD(dst, src, n, stream, limit)
	case softfloat.AwayFromZero:
		roundHalfAwaySIMD(dst, src, n, stream, limit)
	case softfloat.ToNegativeInf:
		roundHalfDownSIMD(dst, src, n, stream, limit)
	default:
		roundHalfUpSIMD(dst, src, n, stream, limit)
	}
}

// Each of these clamps float32s to ±limit and rounds them.

//go:noescape
func roundHalfNearestEvenSIMD(dst, src unsafe.Pointer, n int, stream bool, limit float32)

//go:noescape
func roundHalfNearestAwaySIMD(dst, src unsafe.Pointer, n int, stream bool, limit float32)

//go:noescape
func roundHalfToZeroSIMD(dst, src unsafe.Pointer, n int, stream bool, limit float32)

//go:noescape
func roundHalfAwaySIMD(dst, src unsafe.Pointer, n int, stream bool, limit float32)

//go:noescape
func roundHalfDownSIMD(dst, src unsafe.Pointer, n int, stream bool, limit float32)

//go:noescape
func roundHalfUpSIMD(dst, src unsafe.Pointer, n int, stream bool, limit float32)
