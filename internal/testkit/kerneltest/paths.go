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

// Paths switches to each set of features that a real CPU has and this one can run,
// widest first, for one turn of a loop. The choice is global, so no test may call t.Parallel.
func Paths() iter.Seq[isa.Features] {
	return func(yield func(isa.Features) bool) {
		defer isa.Use(isa.Current())()
		for _, set := range isa.Available() {
			isa.Use(set)
			if !yield(set) {
				return
			}
		}
	}
}

// EachPath runs a test or a benchmark on each of the Paths.
func EachPath[T interface{ Run(string, func(T)) bool }](t T, test func(T)) {
	for set := range Paths() {
		t.Run(set.String(), test)
	}
}

// Portable runs f on the portable path.
func Portable(f func()) {
	defer isa.Use(isa.None)()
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

// RequireReaches checks on each path that a kernel is the first to read call's n
// elements. Its AVX-512 body must run exactly where the features in wideNeeds are
// in use. That body's name has "AVX512" in place of any "SIMD" at the end.
func RequireReaches[T comparable](t *testing.T, kernel string, wideNeeds isa.Features, n int, call func(src []T)) {
	t.Helper()
	for set := range Paths() {
		switch {
		case set.Has(wideNeeds):
			require.Equal(t, strings.TrimSuffix(kernel, "SIMD")+"AVX512", FirstReader(t, n, call), set)
		case set != isa.None:
			require.Equal(t, kernel, FirstReader(t, n, call), set)
		}
	}
}
