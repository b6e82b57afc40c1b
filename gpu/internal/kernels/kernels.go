// Package kernels holds the device code, and the twins of the structs that it takes.
package kernels

import _ "embed" // for the code

// PTX 6.3 for sm_75 loads on every driver since CUDA 10.
//go:generate clang-19 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_75 --cuda-feature=+ptx63 -O3 -ffp-contract=off -Wall -Werror -S -o kernels.ptx kernels.cl

var (
	// Source is the one kernel source.
	//go:embed kernels.cl
	Source string

	// PTX is Source, compiled for NVIDIA's driver.
	//go:embed kernels.ptx
	PTX string
)

// A Kernel takes three allocations and a job.
type Kernel uint8

// The first two take a Conversion, and the others a Product.
const (
	Convert Kernel = iota
	LookUp
	Gemm
	Finish
)

// Names has each Kernel's name in Source.
var Names = [...]string{"convert", "look_up", "gemm", "finish"}

const (
	// Threads is the size of every group.
	Threads = 256
	// Tile is the side of the part of c that one group computes.
	Tile = 128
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
