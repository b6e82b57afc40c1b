// Package kerneltest runs tests on every code path and against guard pages.
package kerneltest

import (
	"testing"

	"github.com/half/half/internal/isa"
)

// EachPath runs test on the vector kernels, where there are any, and on the
// portable path. The choice is global, so no test may call t.Parallel.
func EachPath(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	defer isa.Use(true)
	for _, simd := range Paths() {
		isa.Use(simd)
		t.Run(isa.Name(), test)
	}
}

// Paths returns the arguments to isa.Use that select each code path, best first.
func Paths() []bool {
	if isa.Available() {
		return []bool{true, false}
	}
	return []bool{false}
}

// Portable runs f on the portable path.
func Portable(f func()) {
	defer isa.Use(isa.SIMD())
	isa.Use(false)
	f()
}
