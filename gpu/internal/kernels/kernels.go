// Package kernels holds the portable device code, and the twins of the structs that it takes.
package kernels

import _ "embed" // for the code

// PTX 6.3 for sm_75 loads on every driver since CUDA 10.
//go:generate -command compile clang-19 -x cuda --cuda-device-only -nocudainc -nocudalib -O3 -ffp-contract=off -Wall -Werror -S
//go:generate compile --cuda-gpu-arch=sm_75 --cuda-feature=+ptx63 -o kernels.ptx all.cu

var (
	//go:embed prelude.cl
	prelude string
	//go:embed values.cl
	values string
	//go:embed convert.cl
	convert string
	//go:embed gemm.cl
	gemm string
	//go:embed linear.cl
	linear string

	// Source is all the files, in the order of all.cu, for an OpenCL compiler, which can include none.
	Source = prelude + values + convert + gemm + linear

	// PTX is Source, compiled for NVIDIA's driver.
	//go:embed kernels.ptx
	PTX string
)

// A Kernel takes three allocations and a job.
type Kernel uint8

// The first two take a Conversion, the next two a Product, and the last a LinearJob.
const (
	Convert Kernel = iota
	LookUp
	Gemm
	Finish
	Linear
)

// Names has each Kernel's name in Source.
var Names = [...]string{"convert", "look_up", "gemm", "finish", "linear"}

const (
	// Threads is the size of every group.
	Threads = 256
	// Tile is the side of the part of c that one group computes.
	Tile = 128
	// LinearRows is how many rows of weights one group of Linear takes.
	LinearRows = 32
	// LinearInputs is how many inputs it takes.
	LinearInputs = 8
	// MostElements is the most that one conversion takes, so that an index fits a Fault.
	MostElements = 1 << 27
)

// ElementsPerGroup is for the two conversions: 8 a thread, in one turn or four.
var ElementsPerGroup = [...]int{Convert: Threads * 8, LookUp: Threads * 8 * 4}

// A Kind is a type of 16 or 32 bits.
type Kind uint32

// The kinds.
const (
	Float32 Kind = iota
	BF16
	Half
)

// Conversion is the job of Convert and LookUp. Offsets are in bytes.
type Conversion struct {
	DstAt, SrcAt, FaultAt uint64
	N                     uint32
	Kind                  Kind // of Convert's source
	From, To              Plan
}

// An Operand has lines: a's rows or b's columns. At is in bytes, and the steps in elements.
type Operand struct{ At, LineStep, DepthStep uint64 }

// Product is the job of Gemm and Finish.
type Product struct {
	M, N, K      uint64
	A, B         Operand
	CAt, CStride uint64
	Alpha, Beta  float32
	Kind, CKind  Kind
	C            Plan
}

// Scaling says what a Weights' codes are multiplied by.
type Scaling uint32

// The last has Scales of one byte, which pick from a table.
const (
	Unscaled Scaling = iota // The weights are floats of a Kind.
	ByFloats
	ByCodes
)

// TablesSize is the bytes that come before packed weights: the float32 value of
// each code, and then of each scale code.
const TablesSize = 2 * 256 * 4

// Weights describes a matrix for the kernel Linear. Each row is padded to a multiple of 8 weights.
type Weights struct {
	Pitch    uint64 // in bytes
	ScalesAt uint64
	Width    uint32 // the bits in a weight
	Kind     Kind
	Scaling  Scaling

	// The matrix starts RowSkip and ColSkip into its first tile.
	TileRows, TileCols, RowSkip, ColSkip, TilesAcross uint32

	MayOverflow uint32 // 1 if a code times a scale may pass the largest float32
	_           uint32
}

// LinearJob is the job of Linear. The Product's A is the inputs, and its B is unused.
type LinearJob struct {
	Product Product
	Weights Weights
}

// A Fault is where a conversion notes its first value outside the domain. It starts
// as all ones. OpenCL 1.2 has only 32-bit atomics, so each word has the index above
// one nibble of the value: the least of each then comes from the same element.
type Fault [8]uint32

// First returns the index, and the value as a float32's bits.
func (f Fault) First() (index int, bits uint32, found bool) {
	for i, word := range f {
		bits |= word & 15 << (4 * i)
	}
	return int(f[0] >> 4), bits, f[0]>>4 < MostElements
}
