// Package isa says which of the CPU's features the kernels may use. It also holds
// the assembly headers that the kernels of every package share.
package isa

import (
	_ "embed" // for the headers
	"math/bits"

	"golang.org/x/sys/cpu"
)

// BigEndian is true where the most significant byte comes first.
const BigEndian = cpu.IsBigEndian

// The texts of the headers. The build cache does not follow an #include into another
// directory, so embedding a header is what makes a change to it rebuild every
// importer. The linker drops the copies.
var (
	//go:embed neon.h
	NEONHeader string
	//go:embed avx2.h
	AVX2Header string
	//go:embed avx512.h
	AVX512Header string
	//go:embed sixes.h
	SixesHeader string
)

// Features is a set of features. A kernel names the set that it needs, and runs
// wherever all of those are in use.
type Features uint8

// avx2.h and neon.h have the same bits, as ISA_AVX512 and its like.
const (
	AVX2   Features = 1 << iota // with F16C and FMA
	AVX512                      // F, BW, DQ and VL, with the BMI2 that every such CPU has
	VBMI                        // AVX-512's byte look-ups, with VBMI2
	BF16                        // AVX-512's VDPBF16PS and conversions to BF16
	NEON                        // the base set of arm64
	FP16                        // NEON's arithmetic on Halfs
	FHM                         // NEON's FMLAL, which adds products of Halfs to float32s

	None Features = 0 // all that portable Go needs
)

// The sets that real CPUs have, each named for a CPU that has it.
const (
	Haswell    = AVX2
	Skylake    = Haswell | AVX512
	CooperLake = Skylake | BF16
	IceLake    = Skylake | VBMI
	Zen4       = IceLake | BF16

	NeoverseN1 = NEON | FP16
	NeoverseV1 = NeoverseN1 | FHM
)

// realSets has every set before those that it contains.
var realSets = [...]Features{Zen4, IceLake, CooperLake, Skylake, Haswell, NeoverseV1, NeoverseN1, NEON, None}

var featureNames = [...]string{"avx2", "avx512", "vbmi", "bf16", "neon", "fp16", "fhm"}

// String joins the names of the features with plus signs. None is "generic".
func (f Features) String() string {
	if f == None {
		return "generic"
	}
	first := bits.TrailingZeros8(uint8(f))
	rest := f &^ (1 << first)
	if rest == None {
		return featureNames[first]
	}
	return featureNames[first] + "+" + rest.String()
}

// Has reports whether f contains all of needs.
func (f Features) Has(needs Features) bool { return needs&^f == 0 }

// Missing is the features that are not in use. It is kept in this form so that
// assembly can test for several with one instruction. Only Use may change it.
var Missing = ^detect()

// Current returns the features in use.
func Current() Features { return ^Missing }

// Has reports whether all of needs are in use.
func Has(needs Features) bool { return needs&Missing == 0 }

// SIMD reports whether any vector kernels are in use.
func SIMD() bool { return Missing != ^None }

// Available returns each set of a real CPU that this build and CPU can run, widest first.
func Available() (sets []Features) {
	for _, set := range realSets {
		if detect().Has(set) {
			sets = append(sets, set)
		}
	}
	return sets
}

// Use holds the kernels to some of the CPU's features, and returns its own undo.
// It is for tests and benchmarks, and must not run beside a kernel.
func Use(f Features) (undo func()) {
	if !detect().Has(f) {
		panic("isa: " + f.String() + " is not available")
	}
	old := Missing
	Missing = ^f
	return func() { Missing = old }
}
