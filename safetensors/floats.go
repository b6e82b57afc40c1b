package safetensors

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// Float32s returns the elements of a tensor of any real floating dtype. F64
// rounds to nearest even, and the others are exact. No scale is applied.
//
// For F32 it is [Values], and so shares t.Data. Other dtypes get new memory.
func (t Tensor) Float32s() ([]float32, error) {
	if t.DType == F32 {
		return Values[float32](t)
	}
	if err := t.checkFloating(); err != nil {
		return nil, err
	}
	if t.Len() > math.MaxInt/4 {
		return nil, t.wrap(errTooLarge)
	}
	values := make([]float32, t.Len())
	decode(values, t.Data, t.DType)
	return values, nil
}

// At returns element i, in row-major order, as Float32s would. It panics if
// there is no such element, or if the dtype is not a real floating one.
func (t Tensor) At(i int) float32 {
	if err := t.checkFloating(); err != nil {
		panic(err)
	}
	if i < 0 || int64(i) >= t.Len() {
		panic(t.wrap(fmt.Errorf("index %d is outside its %d elements", i, t.Len())))
	}
	// Eight elements of any dtype start on a byte.
	var group [8]float32
	bits := t.DType.Bits()
	data := t.Data[i/8*bits:]
	data = data[:min(bits, len(data))]
	decode(group[:len(data)*8/bits], data, t.DType)
	return group[i%8]
}

// Vector returns an FP8, FP6 or FP4 tensor's codes, sharing t.Data.
func (t Tensor) Vector() (microfloat.Vector, error) {
	format := t.DType.facts().Format
	if format == nil {
		return microfloat.Vector{}, t.wrap(fmt.Errorf("its dtype %q is not a float of 8 bits or fewer", t.DType))
	}
	if err := t.checkSize(); err != nil {
		return microfloat.Vector{}, err
	}
	if t.Len() > math.MaxInt {
		return microfloat.Vector{}, t.wrap(errTooLarge)
	}
	return microfloat.Vector{Format: format, Len: int(t.Len()), Data: t.Data}, nil
}

// Operator returns a tensor of two dimensions, in F32, F16 or BF16, as a matrix
// of that type. It shares t.Data as [Values] does.
func (t Tensor) Operator() (linalg.Operator, error) {
	if len(t.Shape) != 2 {
		return nil, t.wrap(fmt.Errorf("an operator needs two dimensions, and its shape is %v", t.Shape))
	}
	switch t.DType {
	case F32:
		return operator[float32](t)
	case F16:
		return operator[half.Half](t)
	case BF16:
		return operator[half.BF16](t)
	}
	return nil, t.wrap(fmt.Errorf("an operator needs F32, F16 or BF16, and its dtype is %q", t.DType))
}

func operator[T linalg.Element](t Tensor) (linalg.Operator, error) {
	values, err := Values[T](t)
	if err != nil {
		return nil, err
	}
	return linalg.NewMatrix(t.Shape[0], t.Shape[1], values), nil
}

func (t Tensor) checkFloating() error {
	if d := t.DType; !d.facts().IsFloat() {
		return t.wrap(fmt.Errorf("its dtype %q is not a real floating one", d))
	}
	return t.checkSize()
}

// decode converts the stored bytes of a real floating dtype.
func decode(dst []float32, data []byte, d DType) {
	switch d {
	case F16:
		half.Decode[half.Half](dst, data, binary.LittleEndian)
	case BF16:
		half.Decode[half.BF16](dst, data, binary.LittleEndian)
	case F32:
		half.Decode[float32](dst, data, binary.LittleEndian)
	case F64:
		half.Decode[float64](dst, data, binary.LittleEndian)
	default:
		microfloat.Widen(dst, microfloat.Vector{Format: d.facts().Format, Len: len(dst), Data: data})
	}
}
