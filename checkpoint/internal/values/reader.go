package values

import (
	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/scaled"
)

// A Reader gives pieces of tensors, which last until its next call. The zero value is ready.
type Reader struct {
	raw     pieces.Buffer[byte]
	floats  pieces.Buffer[float32]
	doubles pieces.Buffer[float64]
	stage   pieces.Buffer[float32]
	slab    slab
}

// Bytes returns the stored bytes of n elements from at on. The tensor must be as it is stored, and the elements whole bytes.
func (r *Reader) Bytes(t Tensor, at int64, n int) ([]byte, error) {
	data := r.raw.Take(int(t.BytesIn(int64(n))))
	return data, t.Weight.Stored.ReadAt(data, t.BytesIn(at))
}

// Floats returns n floating values from flat index at on.
func (r *Reader) Floats(t Tensor, at int64, n int) ([]float32, error) {
	dst := r.floats.Take(n)
	return dst, r.Fill(dst, t, at)
}

// Fill is Floats into the caller's memory.
func (r *Reader) Fill(dst []float32, t Tensor, at int64) error {
	if t.IsAsStored() {
		data, err := r.Bytes(t, at, len(dst))
		pieces.Decode(dst, data, t.Weight.Stored.Facts())
		return err
	}
	shape := convention.MatrixOf(t.Shape)
	rows, cols := int64(shape.Rows), int64(shape.Cols)
	for len(dst) > 0 {
		// The next window is the rest of a row, or else as many whole rows as there are.
		w := scaled.Window{Row: int(at / cols % rows), Rows: 1, Col: int(at % cols)}
		w.Cols = min(shape.Cols-w.Col, len(dst))
		if w.Cols == shape.Cols {
			w.Rows = min(shape.Rows-w.Row, len(dst)/w.Cols)
		}
		if err := t.stack.read(r, target{data: dst, pitch: w.Cols}, at/cols/rows, w); err != nil {
			return err
		}
		n := w.Rows * w.Cols
		dst, at = dst[n:], at+int64(n)
	}
	return nil
}

// Doubles is Floats for any real dtype. It rounds only integers of 64 bits.
func (r *Reader) Doubles(t Tensor, at int64, n int) ([]float64, error) {
	dst := r.doubles.Take(n)
	if !t.IsAsStored() {
		floats, err := r.Floats(t, at, n)
		half.Convert(dst, floats)
		return dst, err
	}
	data, err := r.Bytes(t, at, n)
	pieces.DecodeReal(dst, data, t.Weight.Stored.Facts())
	return dst, err
}

// stored is a weight's matrices as they lie in its file.
type stored struct{ *convention.Weight }

func (s stored) read(r *Reader, to target, matrix int64, w scaled.Window) error {
	if !r.slab.holds(s.Weight, matrix, w) {
		if err := r.slab.load(s.Weight, matrix, slabFor(s.Weight, w, to.isTurned)); err != nil {
			return err
		}
	}
	w.Row -= r.slab.Row
	w.Col -= r.slab.Col
	switch {
	case s.Layout == nil:
		r.decodePlain(to, w)
	case to.isTurned:
		r.slab.scaled.WidenColumns(to.data, to.pitch, w)
	default:
		r.slab.scaled.WidenRows(to.data, to.pitch, w)
	}
	return nil
}

// decodePlain decodes a window of the slab, for a weight that has no scales.
func (r *Reader) decodePlain(to target, w scaled.Window) {
	const stageRows = 16 // Their transpose fills whole cache lines.
	dtype := r.slab.weight.Stored.Facts()
	skipped := w.Col % 8 // Eight elements of any dtype start a byte.
	cols := skipped + w.Cols
	stage := r.stage.Take(stageRows * cols)
	for top := 0; top < w.Rows; top += stageRows {
		rows := min(stageRows, w.Rows-top)
		for i := range rows {
			start := (w.Row+top+i)*r.slab.pitch + (w.Col-skipped)*dtype.Bits/8
			pieces.Decode(stage[i*cols:][:cols], r.slab.data[start:][:(cols*dtype.Bits+7)/8], dtype)
		}
		if to.isTurned {
			scaled.Transpose(to.from(top).data, to.pitch, stage[skipped:], cols, scaled.Shape{Rows: rows, Cols: w.Cols})
			continue
		}
		for i := range rows {
			copy(to.from(top + i).data[:w.Cols], stage[i*cols+skipped:])
		}
	}
}
