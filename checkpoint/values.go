package checkpoint

import (
	"fmt"
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

func (w *weight) len() int64 { return safetensors.Info{Shape: w.Shape}.Len() }

func (w *weight) isFloat() bool { return tensorfile.FactsOf(w.DType).IsFloat() }

// check says why a weight's values cannot be had. It reads any zero point.
func (w *weight) check() error {
	if w.err != nil || w.layout == nil || w.layout.zero == nil {
		return w.err
	}
	var r pieces.Reader
	zero := w.layout.zero
	_, total := zero.Flat()
	for at, n := range pieces.Of(0, total) {
		piece, err := r.Read(&zero.Stored, at, n)
		if err != nil {
			return err
		}
		if values := r.Doubles(piece); values == nil || slices.ContainsFunc(values, func(x float64) bool { return x != 0 }) {
			return unsupported(fmt.Sprintf("its zero point %.200q is not all zero", zero.Name))
		}
	}
	return nil
}

// A reader gives pieces of weights as float32s, which last until its next call.
type reader struct {
	plain, scales pieces.Reader
	values        pieces.Buffer[float32]
	codes         pieces.Buffer[byte]
	blockCodes    pieces.Buffer[byte]
	swizzled      pieces.Buffer[byte]

	// Each E4M3 code divided by divisor.
	quotients [256]float32
	divisor   float32

	transposer
}

// stored returns n values from at on, in the order in which they are stored. With
// blocks, both must be whole blocks.
func (r *reader) stored(w *weight, at int64, n int) ([]float32, error) {
	l := w.layout
	if l == nil {
		piece, err := r.plain.Read(&w.stored.Stored, at, n)
		return r.plain.Floats(piece), err
	}
	values, codes := r.values.Take(n), microfloat.Vector{Format: l.format(), Len: n, Data: r.codes.Take(n * l.dtype.Bits() / 8)}
	if err := l.codes.ReadAt(codes.Data, at*int64(l.dtype.Bits())/8); err != nil {
		return nil, err
	}
	widen, size := r.widenBlocks, int64(l.rows)*int64(l.cols)
	if l.scheme == 0 {
		widen = r.widenTiles
	}
	if l.isShared || l.scheme != 0 && (l.second == nil || l.second.Len() == 1) {
		size = w.len() // nothing changes from one matrix to the next
	}
	for i := 0; i < n; {
		from := at + int64(i)
		end := i + int(min(int64(n-i), size-from%size))
		if err := widen(l, values[i:end], codes.Slice(i, end), from); err != nil {
			return nil, err
		}
		i = end
	}
	return values, nil
}

// scaleValues reads n numbers of a scale tensor. Bytes are powers of two.
func (r *reader) scaleValues(t *tensor, at int64, n int) ([]float32, error) {
	piece, err := r.scales.Read(&t.Stored, at, n)
	if piece.DType == safetensors.U8 {
		piece.DType = safetensors.F8E8M0
	}
	return r.scales.Floats(piece), err
}

// widenTiles takes a part of one matrix, unless the scale is shared.
func (r *reader) widenTiles(l *layout, dst []float32, codes microfloat.Vector, at int64) error {
	across, cols := int64(ceilDiv(l.cols, l.tile.cols)), int64(l.cols)
	tileAt := func(i int64) int64 {
		if l.isShared {
			return 0
		}
		matrix, row := i/cols/int64(l.rows), i/cols%int64(l.rows)
		return (matrix*int64(ceilDiv(l.rows, l.tile.rows)) + row/int64(l.tile.rows)) * across
	}
	first, last := tileAt(at), tileAt(at+int64(len(dst))-1)
	scales, err := r.scaleValues(l.scale, first, int(last+across-first))
	if err != nil {
		return err
	}
	if len(scales) == 1 {
		microfloat.WidenScaled(dst, codes, scales[0])
		return nil
	}
	for i, col := 0, int(at%cols); i < len(dst); col = 0 {
		ofRow := scales[tileAt(at+int64(i))-first:]
		for k := col / l.tile.cols; col < l.cols && i < len(dst); k++ {
			n := min(l.tile.cols-(col-k*l.tile.cols), l.cols-col, len(dst)-i)
			microfloat.WidenScaled(dst[i:i+n], microfloat.Vector{Format: codes.Format, Len: n, Data: codes.Data[i : i+n]}, ofRow[k])
			i, col = i+n, col+n
		}
	}
	return nil
}

func (r *reader) widenBlocks(l *layout, dst []float32, codes microfloat.Vector, at int64) error {
	blockLen := l.scheme.BlockLen()
	scales := r.blockCodes.Take(len(dst) / blockLen)
	if err := r.readBlockCodes(l, scales, at/int64(blockLen)); err != nil {
		return err
	}
	second, err := r.secondScale(l, at/int64(l.cols)/int64(l.rows))
	if err != nil {
		return err
	}
	if l.isComfy && l.dtype == safetensors.F4 {
		swapNibbles(codes.Data)
	}
	if l.divides {
		codec.WidenScaled((*codec.Handle)(codes.Format).Format(), dst, codes.Data, codec.TableScales(r.dividedBy(second), scales, blockLen))
	} else {
		mx.Dequantize(dst, blocksOf(l.scheme, codes.Data, scales, second))
	}
	return nil
}

func blocksOf(s mx.Scheme, codes, scales []byte, tensorScale float32) *mx.Blocks {
	b, err := s.FromBytes(len(scales)*s.BlockLen(), codes, scales)
	if err != nil {
		panic(err) // the shapes have been checked
	}
	b.TensorScale = tensorScale
	return b
}

// readBlockCodes fills dst with the scales of the blocks from first on.
func (r *reader) readBlockCodes(l *layout, dst []byte, first int64) error {
	if !l.isComfy || len(dst) == 0 {
		return l.scale.ReadAt(dst, first)
	}
	perRow := l.cols / l.scheme.BlockLen()
	band, storedBand := int64(swizzleRows*perRow), int64(swizzleRows*l.scale.Shape[1])
	top, bottom := first/band, (first+int64(len(dst))-1)/band
	stored := r.swizzled.Take(int((bottom + 1 - top) * storedBand))
	if err := l.scale.ReadAt(stored, top*storedBand); err != nil {
		return err
	}
	unswizzle(dst, stored, first, perRow)
	return nil
}

// secondScale returns 1 if there is none.
func (r *reader) secondScale(l *layout, matrix int64) (float32, error) {
	if l.second == nil {
		return 1, nil
	}
	values, err := r.scaleValues(l.second, min(matrix, l.second.Len()-1), 1)
	if largest := float32(microfloat.E4M3FN.Limits().Max) / values[0]; err == nil && l.divides && largest-largest != 0 {
		err = fmt.Errorf("its scales cannot be divided by %.200q, which is %v", l.second.Name, values[0])
	}
	return values[0], err
}

func (r *reader) dividedBy(divisor float32) *[256]float32 {
	for code := 0; divisor != r.divisor && code < len(r.quotients); code++ {
		if r.quotients[code] = microfloat.E4M3FN.Decode(uint8(code)) / divisor; math.IsNaN(float64(r.quotients[code])) {
			r.quotients[code] = half.NaN[half.BF16]().Float32()
		}
	}
	r.divisor = divisor
	return &r.quotients
}
