//go:build !purego && (amd64 || arm64)

package half

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/mistake"
	"github.com/half/half/internal/softfloat"
)

// An architecture supplies the kernels declared in this file, and roundHalf.
//
// A conversion kernel takes any n of at least groupLen, at any alignment, and
// works in place where the sizes agree. With stream set, dst is aligned to 64
// bytes and the kernel may bypass the cache.

const groupLen = 8

// convertSlices calls the kernels between float32 and 16 bits itself. The sizes
// are constants here, and on a short slice one call less is a fifth of the time.
func convertSlices[D, S Float](dst []D, src []S) {
	mistake.CheckLengths("half", len(dst), len(src))
	to, from, n := spanOf(dst), spanOf(src), len(src)
	switch {
	case unsafe.Sizeof(dst[0])+unsafe.Sizeof(src[0]) != 4+2 || n > isa.ChunkLen:
		convertNearest(to, from, n)
	case !isa.SIMD() || n < groupLen:
		convertGeneric(to, from, n)
	case to.Kind == element.Half:
		float32ToHalfSIMD(to.Start, from.Start, n, false)
	case from.Kind == element.Half:
		halfToFloat32SIMD(to.Start, from.Start, n, false)
	case to.Kind == element.BF16:
		float32ToBF16SIMD(to.Start, from.Start, n, false)
	default:
		bf16ToFloat32SIMD(to.Start, from.Start, n, false)
	}
}

func convertNearest(dst, src element.Span, n int) { convertChunk(dst, src, n, false) }

func convertChunk(dst, src element.Span, n int, stream bool) {
	if !isa.SIMD() || n < groupLen {
		convertGeneric(dst, src, n)
		return
	}
	if n > isa.ChunkLen {
		convertLong(dst, src, n)
		return
	}
	switch pairOf(dst, src) {
	case halfToBF16:
		halfToBF16SIMD(dst.Start, src.Start, n, stream)
	case halfToFloat32:
		halfToFloat32SIMD(dst.Start, src.Start, n, stream)
	case halfToFloat64:
		halfToFloat64SIMD(dst.Start, src.Start, n, stream)
	case bf16ToHalf:
		bf16ToHalfSIMD(dst.Start, src.Start, n, stream)
	case bf16ToFloat32:
		bf16ToFloat32SIMD(dst.Start, src.Start, n, stream)
	case bf16ToFloat64:
		bf16ToFloat64SIMD(dst.Start, src.Start, n, stream)
	case float32ToHalf:
		float32ToHalfSIMD(dst.Start, src.Start, n, stream)
	case float32ToBF16:
		float32ToBF16SIMD(dst.Start, src.Start, n, stream)
	case float32ToFloat64:
		float32ToFloat64SIMD(dst.Start, src.Start, n, stream)
	case float64ToHalf:
		float64ToHalfSIMD(dst.Start, src.Start, n, stream)
	case float64ToBF16:
		float64ToBF16SIMD(dst.Start, src.Start, n, stream)
	case float64ToFloat32:
		float64ToFloat32SIMD(dst.Start, src.Start, n, stream)
	default:
		copyElements(dst, src, n)
	}
}

func convertLong(dst, src element.Span, total int) {
	for i, n := range isa.AlignedChunks(dst.Start, dst.Kind.Size(), total) {
		convertChunk(dst.From(i), src.From(i), n, isa.Streams(dst.From(i).Start, total))
	}
}

// round rounds at most a chunk into a 16-bit type.
func round(dst element.Span, src []float32, stream bool, r *softfloat.Rounder) {
	switch {
	case !isa.SIMD() || len(src) < groupLen:
		roundGeneric(dst, src, r)
	case dst.Kind == element.Half:
		roundHalf(dst.Start, unsafe.Pointer(&src[0]), len(src), stream, r)
	default:
		// BF16 drops 16 bits, so the top 16 of each threshold decide.
		roundBF16SIMD(dst.Start, unsafe.Pointer(&src[0]), len(src), stream,
			uint16(r.Sides[0].Threshold>>48), uint16(r.Sides[1].Threshold>>48), uint16(r.Tie), uint16(r.Inf))
	}
}

//go:noescape
func halfToBF16SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func halfToFloat32SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func halfToFloat64SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func bf16ToHalfSIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func bf16ToFloat32SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func bf16ToFloat64SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func float32ToHalfSIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func float32ToBF16SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func float32ToFloat64SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func float64ToHalfSIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func float64ToBF16SIMD(dst, src unsafe.Pointer, n int, stream bool)

//go:noescape
func float64ToFloat32SIMD(dst, src unsafe.Pointer, n int, stream bool)

// roundBF16SIMD rounds a float32's top half up when its low half, ORed with tie
// if the top is odd, exceeds the threshold for its sign. It clamps magnitudes to limit.
//
//go:noescape
func roundBF16SIMD(dst, src unsafe.Pointer, n int, stream bool, positive, negative, tie, limit uint16)
