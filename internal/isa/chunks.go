package isa

import (
	"iter"
	"unsafe"
)

// ChunkLen is the most elements that one assembly call may process. The
// runtime cannot preempt assembly, so this bounds how long the garbage
// collector waits: some ten microseconds.
const ChunkLen = 1 << 16

// StreamLen is the length from which a result has outgrown the caches, so that
// non-temporal stores win. In cache they lose badly.
const StreamLen = 4 << 20

// LineSize is the bytes in a cache line, and in the widest store.
const LineSize = 64

// FromLine returns room from the first element that starts a cache line. The room must be a line longer than what it is for.
func FromLine[T byte | float32](room []T) []T {
	return room[-uintptr(unsafe.Pointer(unsafe.SliceData(room)))%LineSize/unsafe.Sizeof(room[0]):]
}

// Streams reports whether to bypass the cache from dst on, in a result of total
// elements. Non-temporal stores fault unless they are aligned.
func Streams(dst unsafe.Pointer, total int) bool {
	return total >= StreamLen && uintptr(dst)%LineSize == 0
}

// AlignedChunks is Chunks for a result at dst with elements of the given size.
// If there are several, a short first one brings the rest to a cache line.
func AlignedChunks(dst unsafe.Pointer, size, total int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		n := ChunkLen
		if head := int(-uintptr(dst)%LineSize) / size; total > ChunkLen && head > 0 {
			n = head
		}
		for i := 0; i < total && yield(i, min(n, total-i)); n = ChunkLen {
			i += min(n, total-i)
		}
	}
}

// Chunks is Pieces(total, ChunkLen). The loop's body must reach its kernel
// through a Go function that is not inlined, whose prologue is where the
// goroutine can be preempted.
func Chunks(total int) iter.Seq2[int, int] { return Pieces(total, ChunkLen) }

// Pieces yields the start and length of each piece of total elements.
func Pieces(total, most int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := 0; i < total && yield(i, min(most, total-i)); {
			i += min(most, total-i)
		}
	}
}

// Whole returns how many of n elements a kernel takes that works in steps of
// the given power of two: none if the kernels are not in use.
func Whole(n, step int) int {
	if !SIMD() {
		return 0
	}
	return n &^ (step - 1)
}
