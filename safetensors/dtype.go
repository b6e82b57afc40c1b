package safetensors

import (
	"github.com/half/half"
	"github.com/half/half/internal/tensorfile"
)

// DType is an element type, as a header spells it. A tensor whose DType is not
// listed here loads and saves as raw bytes.
type DType string

// The dtypes of the format.
const (
	Bool       DType = "BOOL"
	F4         DType = "F4"      // microfloat.E2M1FN
	F6E2M3     DType = "F6_E2M3" // microfloat.E2M3FN
	F6E3M2     DType = "F6_E3M2" // microfloat.E3M2FN
	U8         DType = "U8"
	I8         DType = "I8"
	F8E5M2     DType = "F8_E5M2"     // microfloat.E5M2
	F8E4M3     DType = "F8_E4M3"     // microfloat.E4M3FN
	F8E8M0     DType = "F8_E8M0"     // microfloat.E8M0FNU
	F8E4M3FNUZ DType = "F8_E4M3FNUZ" // microfloat.E4M3FNUZ
	F8E5M2FNUZ DType = "F8_E5M2FNUZ" // microfloat.E5M2FNUZ
	I16        DType = "I16"
	U16        DType = "U16"
	F16        DType = "F16" // half.Half
	BF16       DType = "BF16"
	I32        DType = "I32"
	U32        DType = "U32"
	F32        DType = "F32"
	C64        DType = "C64" // complex64
	F64        DType = "F64"
	I64        DType = "I64"
	U64        DType = "U64"
)

// Bits returns the size of one element, or 0 if d is unknown.
func (d DType) Bits() int { return d.facts().Bits }

func (d DType) facts() tensorfile.Facts { return tensorfile.FactsOf(d) }

// Scalar is a Go type that is stored as one of the dtypes.
type Scalar interface {
	half.Float | bool | int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | complex64
}

func dtypeOf[T Scalar]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *uint8:
		return U8
	case *int8:
		return I8
	case *int16:
		return I16
	case *uint16:
		return U16
	case *half.Half:
		return F16
	case *half.BF16:
		return BF16
	case *int32:
		return I32
	case *uint32:
		return U32
	case *float32:
		return F32
	case *complex64:
		return C64
	case *float64:
		return F64
	case *int64:
		return I64
	}
	return U64
}
