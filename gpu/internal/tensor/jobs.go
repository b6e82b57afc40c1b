package tensor

import "github.com/half/half/gpu/internal/kernels"

// Offsets are in bytes, and strides and pitches in elements.

const (
	// Alignment is the bytes on which each row of an operand must start.
	Alignment = 16
	// MostCols bounds the columns and the pitch of a Linear, so that 64 lines have 32-bit offsets.
	MostCols = 1 << 24
	// MostSide bounds the sizes and strides of a Gemm, with room to round up an int32.
	MostSide = 1 << 30
)

// Weights describes packed weights. weights.h has their layout.
type Weights struct {
	ScalesAt   uint64
	Rows, Cols uint32
	Shift      uint32  // how far an 8-bit code's exponent moves down, from the top of a BF16 to its place
	Unit       uint32  // two BF16s, which then make FP8's values of the codes
	Factor     float32 // on every sum
	_          uint32
}

// Terms returns how many BF16s it takes to hold a value of a kind: 8 bits each, of 24, 8 and 11.
func Terms(k kernels.Kind) int {
	return [...]int{kernels.Float32: 3, kernels.BF16: 1, kernels.Half: 2}[k]
}

// Splitting is the job of Split, which takes the lines and the inputs.
type Splitting struct {
	XAt, XStride uint64
	Cols, Pitch  uint32
	Terms        uint32
	Kind         kernels.Kind
}

// Linear is the job of Linears, which take dst, the lines and the weights.
type Linear struct {
	Weights              Weights
	DstAt, DstStride     uint64
	LinesAt              uint64
	Pitch, Inputs, Terms uint32
	DstKind              kernels.Kind
}

// Unpacking is the job of Unpacks, which take the BF16s, nothing, and the weights.
type Unpacking struct {
	Weights           Weights
	FirstTile, Places uint32
	Multiplier        uint32 // two BF16s
	_                 uint32
}

// Gemm is the job of Gemms, which take c, a and b.
type Gemm struct {
	CAt, AAt, BAt, CStride    uint64
	M, N, K, AStride, BStride int32
	Alpha, Beta               float32
	CKind                     kernels.Kind
}
