package half

import (
	"strconv"
	"unsafe"

	"github.com/half/half/internal/isa"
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
	checkLengths(len(dst), len(src))
	convertWith(spanOf(dst), spanOf(src), len(src), r)
}

func convertWith(dst, src span, total int, r Rounding) {
	softfloat.Mode(r.Mode).Check()
	if r == (Rounding{}) || dst.kind == src.kind || dst.kind.size() > src.kind.size() {
		convertNearest(dst, src, total)
		return
	}
	rounder := r.into(dst.kind.format())
	switch {
	case dst.kind == kindFloat32:
		softfloat.RoundSlice(rounder, slice[uint32](dst.start, total), slice[float64](src.start, total))
	case src.kind == kindFloat32:
		for i, n := range isa.Chunks(total) {
			round(dst.from(i), slice[float32](src.from(i).start, n), rounder)
		}
	default:
		roundStaged(dst, src, total, rounder)
	}
}

// Kernel returns what conversions run on here: "avx2", "neon" or "generic".
// The first stands for AVX2 or wider.
func Kernel() string { return min(isa.Current, isa.AVX2).String() }

// stageLen is the length of the stack buffers that two-step conversions pass
// through: long enough to hide the calls, short enough to clear in 20 ns.
const stageLen = 512

// roundStaged rounds into a 16-bit type by way of float32s that round alike.
func roundStaged(dst, src span, total int, r *softfloat.Rounder) {
	var stage [stageLen]float32
	for i, n := range isa.Pieces(total, stageLen) {
		if src.kind == kindFloat64 {
			odd.Narrow(stage[:n], slice[float64](src.from(i).start, n))
		} else {
			convertNearest(spanOf(stage[:]), src.from(i), n)
		}
		round(dst.from(i), stage[:n], r)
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

func pairOf(dst, src span) pair { return pair(src.kind*4 + dst.kind) }

// copyElements converts between spans of one kind.
func copyElements(dst, src span, total int) {
	for i, n := range isa.Chunks(total) {
		copyChunk(dst.from(i).start, src.from(i).start, n*src.kind.size())
	}
}

// copyChunk must stay a call: see isa.Chunks.
//
//go:noinline
func copyChunk(dst, src unsafe.Pointer, size int) {
	copy(slice[byte](dst, size), slice[byte](src, size))
}

func checkLengths(dst, src int) {
	if dst != src {
		panic(lengthError{dst, src})
	}
}

// lengthError puts off building its message, so that checkLengths inlines.
type lengthError struct{ dst, src int }

func (e lengthError) Error() string {
	return "half: lengths differ: " + strconv.Itoa(e.dst) + " and " + strconv.Itoa(e.src)
}
