package half

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/softfloat"
)

// convertGeneric is the portable twin of the kernels that round to nearest even.
func convertGeneric(dst, src element.Span, n int) {
	switch pairOf(dst, src) {
	case halfToBF16:
		each(dst, src, n, func(h Half) BF16 { return BF16FromFloat32(h.Float32()) })
	case halfToFloat32:
		each(dst, src, n, Half.Float32)
	case halfToFloat64:
		each(dst, src, n, func(h Half) float64 { return softfloat.Widen(h.Float32()) })
	case bf16ToHalf:
		each(dst, src, n, func(b BF16) Half { return FromFloat32(b.Float32()) })
	case bf16ToFloat32:
		each(dst, src, n, BF16.Float32)
	case bf16ToFloat64:
		each(dst, src, n, BF16.Float64)
	case float32ToHalf:
		each(dst, src, n, FromFloat32)
	case float32ToBF16:
		each(dst, src, n, BF16FromFloat32)
	case float32ToFloat64:
		each(dst, src, n, softfloat.Widen)
	case float64ToHalf:
		each(dst, src, n, func(x float64) Half { return FromFloat32(shorten(x)) })
	case float64ToBF16:
		each(dst, src, n, func(x float64) BF16 { return BF16FromFloat32(shorten(x)) })
	case float64ToFloat32:
		each(dst, src, n, softfloat.Narrow)
	default:
		copyElements(dst, src, n)
	}
}

// each inlines, and f with it, so every case above is a loop without calls.
func each[D, S Float](dst, src element.Span, n int, f func(S) D) {
	to := element.Slice[D](dst, n)
	for i, x := range element.Slice[S](src, n) {
		to[i] = f(x)
	}
}

// roundGeneric is the portable twin of the kernels that round in any mode.
func roundGeneric(dst element.Span, src []float32, r *softfloat.Rounder) {
	softfloat.RoundSlice(r, element.Slice[uint16](dst, len(src)), src)
}
