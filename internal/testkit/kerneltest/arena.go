package kerneltest

import (
	"bytes"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

const filler = 0xa5

// Arena is memory with an inaccessible page on each side, where the system
// offers that. It holds one slice at a time.
type Arena struct {
	memory     []byte
	start, end int
}

// NewArena returns an Arena of at least size bytes that lasts as long as the test.
func NewArena(tb testing.TB, size int) *Arena {
	tb.Helper()
	a := &Arena{memory: guarded(tb, size)}
	a.end = len(a.memory)
	a.reset()
	return a
}

func (a *Arena) reset() {
	for i := a.start; i < a.end; i++ {
		a.memory[i] = filler
	}
}

// Ends are the two offsets at which a slice touches a guard page.
var Ends = []int{0, -1}

// Offsets returns the Ends, then the other offsets below limit.
func Offsets(limit int) []int {
	offsets := []int{-1}
	for offset := range limit {
		offsets = append(offsets, offset)
	}
	return offsets
}

// Place copies values into the arena, offset elements after the first guard
// page, or right before the second if offset is -1.
func Place[T comparable](a *Arena, offset int, values []T) []T {
	a.reset()
	size := int(unsafe.Sizeof(values[0]))
	a.start = offset * size
	if offset < 0 {
		a.start = len(a.memory) - len(values)*size
	}
	a.end = a.start + len(values)*size
	placed := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.memory[a.start:a.end]))), len(values))
	copy(placed, values)
	return placed
}

// Blank is Place for n elements of filler, which no test expects as a result.
func Blank[T comparable](a *Arena, offset, n int) []T {
	values := make([]T, n)
	for i := range Bytes(values) {
		Bytes(values)[i] = filler
	}
	return Place(a, offset, values)
}

// Intact reports whether nothing outside the placed slice was written.
func (a *Arena) Intact() bool {
	outside := a.start + len(a.memory) - a.end
	return bytes.Count(a.memory[:a.start], []byte{filler})+bytes.Count(a.memory[a.end:], []byte{filler}) == outside
}

// Bytes returns the memory of s.
func Bytes[T comparable](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// Mismatch returns the first index at which two slices of one length differ in
// their bits, or -1.
func Mismatch[T comparable](a, b []T) int {
	if bytes.Equal(Bytes(a), Bytes(b)) {
		return -1
	}
	i := 0
	for bytes.Equal(Bytes(a[i:i+1]), Bytes(b[i:i+1])) {
		i++
	}
	return i
}

// RequireSame fails at the first element whose bits differ, and prints what.
func RequireSame[T comparable](tb testing.TB, want, got []T, what ...any) {
	tb.Helper()
	require.Len(tb, got, len(want))
	if i := Mismatch(want, got); i >= 0 {
		tb.Fatalf("%+v: %T %d of %d is %v (%x), want %v (%x)",
			what, got[i], i, len(got), got[i], Bytes(got[i:i+1]), want[i], Bytes(want[i:i+1]))
	}
}
