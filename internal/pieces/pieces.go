// Package pieces reads stored tensors a part at a time, through buffers of a fixed size.
package pieces

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/half/half"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// Len elements of the widest dtype, and their results, fit the L2 cache.
const Len = 64 << 10

// Of yields the start and length of each piece of the elements from start to end.
func Of(start, end int64) iter.Seq2[int64, int] {
	return func(yield func(int64, int) bool) {
		for at := start; at < end && yield(at, int(min(Len, end-at))); {
			at += Len
		}
	}
}

// A Stored is a tensor in an open file.
type Stored struct {
	safetensors.Info
	File *safetensors.File
}

// Flat returns the dtype and the number of the elements that Read gives. An unknown dtype comes as bytes.
func (t *Stored) Flat() (safetensors.DType, int64) {
	if t.DType.Bits() != 0 {
		return t.DType, t.Len()
	}
	r, err := t.File.Reader(t.Name)
	if err != nil {
		return safetensors.U8, 1 // and Read will say why it cannot
	}
	return safetensors.U8, r.Size()
}

// ReadAt fills p with the tensor's bytes from offset on.
func (t *Stored) ReadAt(p []byte, offset int64) error {
	r, err := t.File.Reader(t.Name)
	if err != nil {
		return err
	}
	if n, err := r.ReadAt(p, offset); n < len(p) {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return fmt.Errorf("reading %s: %w", t.File.Shard(t.Name), err)
	}
	return nil
}

// A Buffer is memory that is used again and again.
type Buffer[T byte | uint16 | float32 | float64] []T

// Take returns n elements, which last until the next call.
func (b *Buffer[T]) Take(n int) []T {
	if len(*b) < n {
		*b = make([]T, n)
	}
	return (*b)[:n]
}

// A Reader gives results that last until its next Read.
type Reader struct {
	raw     Buffer[byte]
	floats  Buffer[float32]
	doubles Buffer[float64]
}

// Read returns n elements from at on, as a flat tensor. They must be whole bytes.
func (r *Reader) Read(t *Stored, at int64, n int) (safetensors.Tensor, error) {
	dtype, _ := t.Flat()
	bits := int64(dtype.Bits())
	piece := safetensors.Tensor{Info: safetensors.Info{Name: t.Name, DType: dtype, Shape: []int{n}}, Data: r.raw.Take(int(int64(n) * bits / 8))}
	return piece, t.ReadAt(piece.Data, at*bits/8)
}

// Floats returns a piece of a floating dtype, and otherwise nil. Only F64 is rounded.
func (r *Reader) Floats(piece safetensors.Tensor) []float32 {
	if piece.DType == safetensors.F32 {
		return valuesOf[float32](piece)
	}
	floats := r.floats.Take(piece.Shape[0])
	switch piece.DType {
	case safetensors.F64:
		half.Convert(floats, valuesOf[float64](piece))
	case safetensors.F16:
		half.Convert(floats, valuesOf[half.Half](piece))
	case safetensors.BF16:
		half.Convert(floats, valuesOf[half.BF16](piece))
	default:
		codes, err := piece.Vector()
		if err != nil {
			return nil
		}
		microfloat.Widen(floats, codes)
	}
	return floats
}

// Doubles returns a piece of any real numeric dtype, and otherwise nil.
func (r *Reader) Doubles(piece safetensors.Tensor) []float64 {
	switch piece.DType {
	case safetensors.F64:
		return valuesOf[float64](piece)
	case safetensors.I8:
		return widen(r, valuesOf[int8](piece))
	case safetensors.U8:
		return widen(r, valuesOf[uint8](piece))
	case safetensors.I16:
		return widen(r, valuesOf[int16](piece))
	case safetensors.U16:
		return widen(r, valuesOf[uint16](piece))
	case safetensors.I32:
		return widen(r, valuesOf[int32](piece))
	case safetensors.U32:
		return widen(r, valuesOf[uint32](piece))
	case safetensors.I64:
		return widen(r, valuesOf[int64](piece))
	case safetensors.U64:
		return widen(r, valuesOf[uint64](piece))
	}
	floats := r.Floats(piece)
	if floats == nil {
		return nil
	}
	doubles := r.doubles.Take(len(floats))
	half.Convert(doubles, floats)
	return doubles
}

func widen[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64](r *Reader, values []T) []float64 {
	doubles := r.doubles.Take(len(values))
	for i, x := range values {
		doubles[i] = float64(x)
	}
	return doubles
}

// valuesOf is for a piece whose dtype is known to store T.
func valuesOf[T safetensors.Scalar](piece safetensors.Tensor) []T {
	values, err := safetensors.Values[T](piece)
	if err != nil {
		panic(err)
	}
	return values
}
