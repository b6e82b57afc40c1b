// Package isa says whether the vector kernels can run here. It also holds the
// assembly headers that the kernels of every package share.
package isa

import (
	_ "embed" // for the headers

	"golang.org/x/sys/cpu"
)

// BigEndian is true where the most significant byte comes first.
const BigEndian = cpu.IsBigEndian

// NEONHeader is the text of neon.h. The build cache does not follow an
// #include into another directory; embedding the header makes a change to it
// rebuild every importer. The linker drops the copy.
//
//go:embed neon.h
var NEONHeader string

// AVX2Header is the text of avx2.h, embedded for the same reason.
//
//go:embed avx2.h
var AVX2Header string

var enabled = Available()

// SIMD reports whether the vector kernels are in use.
func SIMD() bool { return enabled }

// Name returns "avx2", "neon" or "generic".
func Name() string {
	if enabled {
		return vectorName
	}
	return "generic"
}

// Use turns the vector kernels off, or on where they are available. It is for
// tests, and must not run beside a kernel.
func Use(simd bool) { enabled = simd && Available() }
