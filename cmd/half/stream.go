package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/half/half"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// pieceLen elements of the widest dtype, and their results, fit the L2 cache.
const pieceLen = 64 << 10

var errInterrupted = errors.New("interrupted")

// A streamer reads tensors in pieces, through buffers of a fixed size.
type streamer struct {
	raw     []byte
	floats  []float32
	doubles []float64
}

func newStreamer() *streamer {
	return &streamer{make([]byte, 8*pieceLen), make([]float32, pieceLen), make([]float64, pieceLen)}
}

// each calls use with each piece of a tensor, as a flat tensor that lasts until
// use returns. An unknown dtype comes as bytes.
func (s *streamer) each(ctx context.Context, file *safetensors.File, info safetensors.Info, use func(safetensors.Tensor) error) error {
	r, err := file.Reader(info.Name)
	if err != nil {
		return err
	}
	if info.DType.Bits() == 0 {
		info.DType = safetensors.U8
	}
	bits := info.DType.Bits()
	for left := r.Size(); left > 0; {
		if ctx.Err() != nil {
			return errInterrupted
		}
		data := s.raw[:min(left, int64(pieceLen*bits/8))]
		if _, err := io.ReadFull(r, data); err != nil {
			return fmt.Errorf("reading %s: %w", file.Shard(info.Name), err)
		}
		info.Shape, left = []int{len(data) * 8 / bits}, left-int64(len(data))
		if err := use(safetensors.Tensor{Info: info, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// asFloats returns a piece of a floating dtype other than F64, exactly, and otherwise nil.
func (s *streamer) asFloats(piece safetensors.Tensor) []float32 {
	floats := s.floats[:piece.Len()]
	switch piece.DType {
	case safetensors.F32:
		return valuesOf[float32](piece)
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

// asDoubles returns a piece of any real numeric dtype, and otherwise nil.
func (s *streamer) asDoubles(piece safetensors.Tensor) []float64 {
	switch piece.DType {
	case safetensors.F64:
		return valuesOf[float64](piece)
	case safetensors.I8:
		return widen(s, valuesOf[int8](piece))
	case safetensors.U8:
		return widen(s, valuesOf[uint8](piece))
	case safetensors.I16:
		return widen(s, valuesOf[int16](piece))
	case safetensors.U16:
		return widen(s, valuesOf[uint16](piece))
	case safetensors.I32:
		return widen(s, valuesOf[int32](piece))
	case safetensors.U32:
		return widen(s, valuesOf[uint32](piece))
	case safetensors.I64:
		return widen(s, valuesOf[int64](piece))
	case safetensors.U64:
		return widen(s, valuesOf[uint64](piece))
	}
	floats := s.asFloats(piece)
	if floats == nil {
		return nil
	}
	half.Convert(s.doubles[:len(floats)], floats)
	return s.doubles[:len(floats)]
}

func widen[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64](s *streamer, values []T) []float64 {
	for i, x := range values {
		s.doubles[i] = float64(x)
	}
	return s.doubles[:len(values)]
}

// valuesOf is for a piece whose dtype is known to store T.
func valuesOf[T safetensors.Scalar](piece safetensors.Tensor) []T {
	values, err := safetensors.Values[T](piece)
	if err != nil {
		panic(err)
	}
	return values
}
