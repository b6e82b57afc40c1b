// Package isa says which level of vector kernels is in use. It also holds the
// assembly headers that the kernels of every package share.
package isa

import (
	_ "embed" // for the headers
	"slices"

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

// The texts of avx2.h and avx512.h, embedded for the same reason.
var (
	//go:embed avx2.h
	AVX2Header string
	//go:embed avx512.h
	AVX512Header string
)

// A Level is a set of instructions that kernels are written for.
type Level uint8

// A kernel with no AVX-512 body runs its AVX2 one.
const (
	Generic Level = iota
	NEON
	AVX2   // with F16C and FMA
	AVX512 // F, BW, DQ, VL, VBMI, VBMI2, VNNI and BF16, with BMI2; avx2.h knows it as 3
	Levels // the length of a table with a row for each
)

func (l Level) String() string { return [Levels]string{"generic", "neon", "avx2", "avx512"}[l] }

// Current is the level in use. Only Use may change it.
var Current = Available()[0]

// SIMD reports whether vector kernels are in use.
func SIMD() bool { return Current != Generic }

// Use switches to an available level, and returns its own undo. It is for tests
// and benchmarks, and must not run beside a kernel.
func Use(l Level) (undo func()) {
	if !slices.Contains(Available(), l) {
		panic("isa: " + l.String() + " is not available")
	}
	old := Current
	Current = l
	return func() { Current = old }
}
