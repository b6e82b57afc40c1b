// Package kerneltest runs tests on every code path and against guard pages, and
// finds out which kernel a call reaches.
package kerneltest

import (
	"iter"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
)

// Paths switches to each level that the CPU has, best first, for one turn of a
// loop. The choice is global, so no test may call t.Parallel.
func Paths() iter.Seq[isa.Level] {
	return func(yield func(isa.Level) bool) {
		defer isa.Use(isa.Current)()
		for _, level := range isa.Available() {
			if isa.Use(level); !yield(level) {
				return
			}
		}
	}
}

// EachPath runs a test or a benchmark on each of the Paths.
func EachPath[T interface{ Run(string, func(T)) bool }](t T, test func(T)) {
	for level := range Paths() {
		t.Run(level.String(), test)
	}
}

// Portable runs f on the portable path.
func Portable(f func()) {
	defer isa.Use(isa.Generic)()
	f()
}

// Thinning is the step between the cases that a test visits: larger under
// -short, which is for emulators.
func Thinning[N int | uint32](usual, short N) N {
	if testing.Short() {
		return short
	}
	return usual
}

// RequireReaches checks at each level that a kernel is the first to read call's n
// elements. Its AVX-512 body has "AVX512" in place of any "SIMD" at the end.
func RequireReaches[T comparable](t *testing.T, kernel string, n int, call func(src []T)) {
	t.Helper()
	for level := range Paths() {
		switch level {
		case isa.AVX512:
			require.Equal(t, strings.TrimSuffix(kernel, "SIMD")+"AVX512", FirstReader(t, n, call))
		case isa.AVX2, isa.NEON:
			require.Equal(t, kernel, FirstReader(t, n, call))
		}
	}
}
