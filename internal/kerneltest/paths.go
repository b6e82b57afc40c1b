// Package kerneltest runs tests on every code path and against guard pages, and
// finds out which kernel a call reaches.
package kerneltest

import (
	"iter"
	"testing"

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
