// Package pieces reads stored tensors a part at a time, through buffers of a fixed size.
package pieces

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/half/half"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
)

// Len elements of the widest dtype, and their results, fit the L2 cache.
const Len = 64 << 10

// Of yields the start and length of each piece of the elements from start to end.
func Of(start, end int64) iter.Seq2[int64, int] { return OfLen(start, end, Len) }

// OfLen is Of for pieces of another length.
func OfLen(start, end int64, length int) iter.Seq2[int64, int] {
	return func(yield func(int64, int) bool) {
		for at := start; at < end; at += int64(length) {
			if !yield(at, int(min(int64(length), end-at))) {
				return
			}
		}
	}
}

// Fill reads all of p, from offset on.
func Fill(p []byte, from io.ReaderAt, offset int64) error {
	n, err := from.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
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

// Decode converts the stored bytes of a real floating dtype. It rounds only F64, into float32.
func Decode[T float32 | float64](dst []T, data []byte, dtype tensorfile.Facts) {
	switch dtype.Name {
	case "F64":
		half.Decode[float64](dst, data, binary.LittleEndian)
	case "F32":
		half.Decode[float32](dst, data, binary.LittleEndian)
	case "F16":
		half.Decode[half.Half](dst, data, binary.LittleEndian)
	case "BF16":
		half.Decode[half.BF16](dst, data, binary.LittleEndian)
	default:
		microfloat.Widen(dst, microfloat.Vector{Format: dtype.Format, Len: len(dst), Data: data})
	}
}

// DecodeReal is Decode for integer dtypes too. Those of 64 bits may be rounded.
func DecodeReal(dst []float64, data []byte, dtype tensorfile.Facts) {
	if dtype.Class != tensorfile.Integer {
		Decode(dst, data, dtype)
		return
	}
	for i := range dst {
		magnitude, isNegative := Integer(data, i, dtype)
		dst[i] = float64(magnitude)
		if isNegative {
			dst[i] = -dst[i]
		}
	}
}

// Integer returns element i of an integer dtype, exactly.
func Integer(data []byte, i int, dtype tensorfile.Facts) (magnitude uint64, isNegative bool) {
	var word [8]byte
	size := dtype.Bits / 8
	copy(word[:], data[i*size:][:size])
	bits := binary.LittleEndian.Uint64(word[:])
	spare := 64 - dtype.Bits
	signed := int64(bits<<spare) >> spare
	if dtype.Name[0] == 'I' && signed < 0 {
		return -uint64(signed), true
	}
	return bits, false
}
