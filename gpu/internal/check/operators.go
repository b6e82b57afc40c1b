package check

import (
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// A storage is one way to hold weights. Its make takes whole blocks of columns.
type storage struct {
	name string
	make func(s *session, rows, cols int, values []float32) linalg.Operator
}

// onTensorCores has one storage for each decoding, and a second 8-bit format.
var onTensorCores = []storage{
	inBlocks(mx.NVFP4), inBlocks(mx.MXFP4), inBlocks(mx.MXFP8E4M3),
	inTiles(microfloat.E4M3FN, 24, 128), inTiles(microfloat.E5M2, 1, math.MaxInt),
}

var storages = append([]storage{
	plainly[float32](), plainly[half.BF16](), plainly[half.Half](),
	inBlocks(mx.MXFP8E5M2), inBlocks(mx.MXFP6E2M3), inBlocks(mx.MXFP6E3M2),
	inTiles(microfloat.E4M3FNUZ, 128, 128), inTiles(microfloat.E4M3FN, 3, 5), inTiles(microfloat.E2M1FN, 2, 64),
}, onTensorCores...)

func plainly[T linalg.Element]() storage {
	return storage{fmt.Sprintf("%T", []T{}), func(_ *session, rows, cols int, values []float32) linalg.Operator {
		m := linalg.NewMatrix[T](rows, cols, nil)
		half.Convert(m.Data, values)
		return m
	}}
}

func inBlocks(scheme mx.Scheme) storage {
	return storage{scheme.String(), func(s *session, rows, cols int, values []float32) linalg.Operator {
		blocks := scheme.Make(len(values))
		const largestNVFP4 = 6 * 448 // So the tensor scale is a power of two.
		mx.Quantize(blocks, values, mx.Options{MaxAbs: largestNVFP4 / pick[float32](s, 16, 64)})
		return linalg.NewBlocks(rows, cols, blocks)
	}}
}

func inTiles(f *microfloat.Format, tileRows, tileCols int) storage {
	name := fmt.Sprintf("%v in tiles of %d×%d", f, tileRows, tileCols)
	return storage{name, func(s *session, rows, cols int, values []float32) linalg.Operator {
		codes := f.Make(len(values))
		must(microfloat.Narrow(codes, values, half.Rounding{Saturate: true}))
		tiles := count.Groups(rows, tileRows) * count.Groups(cols, tileCols)
		scales := s.floats(tiles, func() float32 { return pick[float32](s, 0.5, 1, -1.5, 3) })
		return linalg.NewScaled(rows, cols, codes, tileRows, tileCols, scales)
	}}
}

func (s *session) floats(n int, value func() float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = value()
	}
	return values
}

// fewBits returns weights whose sums with small integers are exact in any order. Some blocks are zeros.
func (st storage) fewBits(s *session, rows, cols int) linalg.Operator {
	const block = 32
	whole := count.Groups(cols, block) * block
	values := make([]float32, rows*whole)
	var size float32
	for i := range values {
		if i%block == 0 {
			size = pick[float32](s, 0, 1, 1, 2, 2, 4)
		}
		values[i] = size * microfloat.E2M1FN.Decode(uint8(s.IntN(16)))
	}
	return window(st.make(s, rows, whole, values), 0, rows, 0, cols)
}

func window(w linalg.Operator, top, bottom, left, right int) linalg.Operator {
	return w.T().Slice(left, right).T().Slice(top, bottom)
}

// anyCodes has random codes. Only if isWild may one be Inf or NaN.
func (s *session) anyCodes(f *microfloat.Format, n int, isWild bool) microfloat.Vector {
	codes := microfloat.Vector{Format: f, Len: n, Data: noise[uint8](s, n/8*f.Width())}
	values := make([]float32, n)
	microfloat.Widen(values, codes)
	for i, x := range values {
		if x-x != 0 && (!isWild || s.IntN(8) != 0) {
			values[i] = f.Decode(0)
		}
	}
	must(microfloat.Narrow(codes, values, half.Rounding{}))
	return codes
}

func (s *session) upload(w linalg.Operator) *gpu.Operator {
	o, err := gpu.NewOperator(s.stream, w)
	must(err)
	s.frees = append(s.frees, o.Free)
	return o
}
