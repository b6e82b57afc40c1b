package half

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/mistake"
	"github.com/half/half/internal/odd"
	"github.com/half/half/internal/softfloat"
)

// Convert sets dst[i] to src[i], rounded to nearest even where D cannot hold it.
// Between slices of one type it copies the bits.
//
// It panics if the lengths differ. The slices must not overlap, except that
// types of one size may convert in place.
func Convert[D, S Float](dst []D, src []S) { convertSlices(dst, src) }

// ConvertWith is [Convert] under any Rounding. A conversion that is always
// exact, to the same or a wider type, ignores r.
func ConvertWith[D, S Float](dst []D, src []S, r Rounding) {
	mistake.CheckLengths("half", len(dst), len(src))
	convertWith(spanOf(dst), spanOf(src), len(src), r)
}

func convertWith(dst, src element.Span, total int, r Rounding) {
	softfloat.Mode(r.Mode).Check()
	if r == (Rounding{}) || dst.Kind == src.Kind || dst.Kind.Size() > src.Kind.Size() {
		convertNearest(dst, src, total)
		return
	}
	rounder := r.into(dst.Kind.Format())
	switch {
	case dst.Kind == element.Float32:
		softfloat.RoundSlice(rounder, element.Slice[uint32](dst, total), element.Slice[float64](src, total))
	case src.Kind == element.Float32:
		for i, n := range isa.AlignedChunks(dst.Start, dst.Kind.Size(), total) {
			round(dst.From(i), element.Slice[float32](src.From(i), n), isa.Streams(dst.From(i).Start, total), rounder)
		}
	default:
		roundStaged(dst, src, total, rounder)
	}
}

// Kernel names the widest instruction set in use: "avx512", "avx2", "neon" or "generic".
func Kernel() string {
	for _, set := range [...]isa.Features{isa.AVX512, isa.AVX2, isa.NEON} {
		if isa.Has(set) {
			return set.String()
		}
	}
	return isa.None.String()
}

// Features returns the instruction sets that kernels use here: none, {"neon"},
// {"avx2"} or {"avx2", "avx512"}. Later releases may add more. It does not show
// which of AVX-512's optional parts, such as BF16, are in use: "half version" does.
func Features() []string {
	switch {
	case isa.Has(isa.AVX512):
		return []string{"avx2", "avx512"}
	case isa.Has(isa.AVX2):
		return []string{"avx2"}
	case isa.Has(isa.NEON):
		return []string{"neon"}
	}
	return nil
}

// stageLen is the length of the stack buffers that two-step conversions pass
// through: long enough to hide the calls, short enough to clear in 20 ns.
const stageLen = 512

// roundStaged rounds into a 16-bit type by way of float32s that round alike.
func roundStaged(dst, src element.Span, total int, r *softfloat.Rounder) {
	var stage [stageLen]float32
	for i, n := range isa.Pieces(total, stageLen) {
		if src.Kind == element.Float64 {
			odd.Narrow(stage[:n], element.Slice[float64](src.From(i), n))
		} else {
			convertNearest(spanOf(stage[:]), src.From(i), n)
		}
		round(dst.From(i), stage[:n], false, r)
	}
}

// A pair is a source kind times four, plus a destination kind.
type pair uint8

const (
	halfToHalf pair = iota
	halfToBF16
	halfToFloat32
	halfToFloat64
	bf16ToHalf
	bf16ToBF16
	bf16ToFloat32
	bf16ToFloat64
	float32ToHalf
	float32ToBF16
	float32ToFloat32
	float32ToFloat64
	float64ToHalf
	float64ToBF16
	float64ToFloat32
	float64ToFloat64
)

func pairOf(dst, src element.Span) pair { return pair(src.Kind*4 + dst.Kind) }

// copyElements converts between spans of one kind.
func copyElements(dst, src element.Span, total int) {
	for i, n := range isa.Chunks(total) {
		copyChunk(dst.From(i), src.From(i), n*src.Kind.Size())
	}
}

// copyChunk must stay a call: see isa.Chunks.
//
//go:noinline
func copyChunk(dst, src element.Span, size int) {
	copy(element.Slice[byte](dst, size), element.Slice[byte](src, size))
}
