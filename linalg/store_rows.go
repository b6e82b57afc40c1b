package linalg

import (
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/scaled"
)

// storedRows is the memory of a Store, in one encoding. The Store checks every argument.
type storedRows interface {
	// weights returns all the rows, for reading.
	weights() weights
	// limits returns the values that a row may have.
	limits() valueRange

	// grow and resize return where plain rows now start.
	grow(more int) element.Span
	resize(rows int) element.Span
	// set encodes a row whose largest magnitude is known.
	set(i int, row []float32, largest float32)
	copyRow(dst, src int)
}

// A valueRange includes both of its ends.
type valueRange struct{ least, greatest float32 }

// plainRows is rows of plain elements, with no gap between them.
type plainRows[T Element] struct{ Matrix[T] }

// copyOfPlain returns plain weights in new memory, in their own element type.
func copyOfPlain(w weights) storedRows {
	switch w.Kind {
	case element.Half:
		return copyAs[half.Half](w)
	case element.BF16:
		return copyAs[half.BF16](w)
	}
	return copyAs[float32](w)
}

func copyAs[T Element](w weights) storedRows {
	m := NewMatrix[T](w.rows, w.cols, nil)
	if w.Kind == element.Float32 {
		copyRows[uint32](m.weights().view, w.view, w.rows, w.cols)
	} else {
		copyRows[uint16](m.weights().view, w.view, w.rows, w.cols)
	}
	return &plainRows[T]{m}
}

// limits ends at the last float32 below the midpoint between T's largest value and the next power of two.
// The midpoint itself would round to the power of two, which T holds as an infinity.
func (p *plainRows[T]) limits() valueRange {
	const halfLimit, bf16Limit = 65520 - 0x1p-8, 0x1.fep127 + 0x1p119 - 0x1p104
	switch element.KindOf[half.BF16, T]() {
	case element.Half:
		return valueRange{-halfLimit, halfLimit}
	case element.BF16:
		return valueRange{-bf16Limit, bf16Limit}
	}
	return valueRange{-math.MaxFloat32, math.MaxFloat32}
}

func (p *plainRows[T]) grow(more int) element.Span {
	p.Data = slices.Grow(p.Data, more*p.Cols)
	return spanOf(p.Data)
}

func (p *plainRows[T]) resize(rows int) element.Span {
	if rows*p.Cols > cap(p.Data) {
		p.grow(rows - p.Rows)
	}
	p.Rows = rows
	p.Data = p.Data[:rows*p.Cols]
	return spanOf(p.Data)
}

func (p *plainRows[T]) row(i int) []T { return p.Data[i*p.Cols:][:p.Cols] }

func (p *plainRows[T]) set(i int, row []float32, _ float32) { half.Convert(p.row(i), row) }

func (p *plainRows[T]) copyRow(dst, src int) { copy(p.row(dst), p.row(src)) }

// packedRows is rows of codes. The matrix has padding after the Store's columns, to whole bytes or blocks.
type packedRows struct {
	matrix *scaled.Matrix
	cols   int
}

func (p *packedRows) weights() weights {
	return weights{packedOperand(p.matrix), p.matrix.Rows, p.cols}
}

func (p *packedRows) limits() valueRange {
	// A scale is a float32, so a format whose values are all below 1 cannot reach the largest float32s.
	f := p.matrix.Codes.Format
	greatest := float32(math.MaxFloat32 * min(1, f.Limits().Max))
	if f.Spec().Unsigned {
		return valueRange{0, greatest}
	}
	return valueRange{-greatest, greatest}
}

func (p *packedRows) grow(more int) element.Span {
	p.matrix.Grow(more)
	return element.Span{}
}

func (p *packedRows) resize(rows int) element.Span {
	p.matrix.Resize(rows)
	return element.Span{}
}

func (p *packedRows) set(i int, row []float32, largest float32) { p.matrix.SetRow(i, row, largest) }

func (p *packedRows) copyRow(dst, src int) { p.matrix.CopyRow(dst, src) }
