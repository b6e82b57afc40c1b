package codec

import (
	"github.com/half/half/internal/isa"
)

// A kernelSet is what Go must know of the kernels that some features bring. The
// assembly picks its body by the same needs.
type kernelSet struct {
	needs      isa.Features
	packsSixes bool // The kernels take optionSixes.
	hasByHalf  bool // They have the route byHalf.

	// A piece of a byteMap costs as much as so many rows of its table, up to so
	// many pieces. NEON's figures are by llvm-mca's Neoverse models.
	rowsPerPiece, mostPieces int
}

var (
	vbmiKernels     = kernelSet{needs: isa.AVX512 | isa.VBMI, packsSixes: true}
	avx2Kernels     = kernelSet{needs: isa.AVX2, packsSixes: true, hasByHalf: true, rowsPerPiece: 1, mostPieces: 6}
	neonKernels     = kernelSet{needs: isa.NEON, rowsPerPiece: 4, mostPieces: mostPieces}
	portableKernels = kernelSet{rowsPerPiece: 1}
)

// kernels returns the widest set whose needs are met.
func kernels() *kernelSet {
	switch {
	case isa.Has(vbmiKernels.needs):
		return &vbmiKernels
	case isa.Has(avx2Kernels.needs):
		return &avx2Kernels
	case isa.Has(neonKernels.needs):
		return &neonKernels
	}
	return &portableKernels
}

const (
	// groupLen is the number of elements that the kernels take at a step.
	groupLen = 32

	// The lengths of stack buffers: long enough to hide the calls, and short
	// enough to clear in 20 ns.
	floatStageLen = 512
	codeStageLen  = 2048
)

// A codeStage is room for codeStageLen codes on the stack, which Go aligns to
// only 8 bytes. Every other vector would straddle two cache lines.
type codeStage [codeStageLen + isa.LineSize]byte

// An option is a step that a kernel may take. Branching on these flags inside
// a loop costs next to nothing, since they never change.
type option uint32

const (
	optionNibbles        option = 1 << iota // codes are two a byte, not one
	optionSixes                             // codes are four in three bytes
	optionBF16                              // the floats are BF16s
	optionHalf                              // the floats are Halfs
	optionMultiply                          // by a factor for each block
	optionDivide                            // by one scale
	optionWide                              // the format reaches an end of float32's range
	optionTiesAway                          // rounding is to nearest, ties away
	optionDirected                          // rounding is not to nearest
	optionPositiveAway                      // and takes positive values away from zero
	optionNegativeAway                      // and takes negative ones
	optionLacksNaN                          // NaN is outside the domain
	optionBlank                             // with optionMultiply, an element whose factor is 0 counts as +0
	optionNoNegativeZero                    // a code of zero takes no sign
	optionUnsigned                          // values below zero are outside the domain
	optionOneTable                          // there are at most 16 codes
	optionStream                            // dst is aligned to a cache line, and bypasses the cache
)
