package linalg

import (
	"errors"
	"fmt"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// Storage says how an [Operator]'s weights lie in memory, for code that moves them
// to a file or a device. It shares that memory, which must not be written through it.
type Storage struct {
	// The Operator is a matrix of Rows×Cols, or else, if Transposed, that matrix's transpose.
	Rows, Cols int
	Transposed bool

	// Plain is that matrix, as a Matrix of one of the three element types.
	// For packed codes it is nil, and the fields below are set.
	Plain Operator

	// The matrix is the window that starts at (Row, Col) of a whole one, which has
	// Stride codes in each row. The whole has the codes and scales that
	// [NewScaled] takes, or else the Blocks that [NewBlocks] takes.
	Row, Col, Stride   int
	Codes              microfloat.Vector
	TileRows, TileCols int // A block is a tile of one row.
	Scales             []float32
	Blocks             *mx.Blocks

	_ struct{} // so that fields can be added
}

// StorageOf says how w's weights lie in memory. It returns [errors.ErrUnsupported] for a
// type that embeds an Operator, since nothing shows what such a type adds to the weights.
//
// NVFP4 with a tensor scale for each row, as a [Store] has it, fits neither [NewScaled] nor [NewBlocks]
// as it lies. It is described as tiles of 1×16, whose Scales are worked out into new memory.
func StorageOf(w Operator) (Storage, error) {
	own, err := ownWeights(w)
	if err != nil {
		return Storage{}, err
	}
	s := Storage{Rows: own.rows, Cols: own.cols, Transposed: own.isTurned}
	if s.Transposed {
		own.operand = own.transposed()
		s.Rows, s.Cols = s.Cols, s.Rows
	}
	m := own.packed
	if m == nil {
		s.Plain = matrixAt(own.view, s.Rows, s.Cols)
		return s, nil
	}
	s.Row, s.Col, s.Stride = own.row, own.col, m.Cols
	if m.HasSecondScaleByRow() {
		m = m.CutInTiles(scaled.Window{Row: s.Row, Rows: s.Rows, Cols: m.Cols})
		s.Row = 0
	}
	s.Codes, s.Scales = m.Codes, m.Scales
	s.TileRows, s.TileCols = m.Tile.Rows, m.Tile.Cols
	if m.Scheme != 0 {
		s.Blocks = m.Blocks()
	}
	return s, nil
}

// CopyCodes returns the window's codes in new memory, row after row as they are stored, whether or not they are Transposed.
// Each row is padded with code 0 to stride codes. It panics unless that many hold a row and fill whole bytes.
func (s Storage) CopyCodes(stride int) microfloat.Vector {
	if s.Plain != nil || stride < s.Cols || scaled.WholeBytes(s.Codes.Format, stride) != stride {
		panic(fmt.Sprintf("linalg: cannot copy rows of %d codes in %v to a stride of %d", s.Cols, s.Codes.Format, stride))
	}
	return scaled.CutCodes(s.Codes, s.Stride, scaled.Window{Row: s.Row, Rows: s.Rows, Col: s.Col, Cols: s.Cols}, stride)
}

// ownWeights is weightsOf, with an error for an Operator of another package.
func ownWeights(w Operator) (weights, error) {
	own, isOwn := weightsOf(w)
	if !isOwn {
		return weights{}, fmt.Errorf("linalg: a %T is not one of this package's Operators, "+
			"and may compute more than its weights hold: %w", w, errors.ErrUnsupported)
	}
	return own, nil
}

// Packed implements scaled.Holder, through which package checkpoint saves codes as they are.
func (w *weights) Packed() (m *scaled.Matrix, window scaled.Window, isTransposed bool) {
	return w.packed, w.window(w.rows, w.cols), w.isTurned
}

// matrixAt returns v as a Matrix of its own element type. v must not be a transpose.
func matrixAt(v view, rows, cols int) Operator {
	switch v.Kind {
	case element.Half:
		return typedMatrixAt[half.Half](v, rows, cols)
	case element.BF16:
		return typedMatrixAt[half.BF16](v, rows, cols)
	}
	return typedMatrixAt[float32](v, rows, cols)
}

func typedMatrixAt[T Element](v view, rows, cols int) Matrix[T] {
	m := Matrix[T]{Rows: rows, Cols: cols, Stride: max(v.stride, cols)}
	if rows > 0 && cols > 0 {
		m.Data = element.Slice[T](v.Span, (rows-1)*v.stride+cols)
	}
	return m
}
