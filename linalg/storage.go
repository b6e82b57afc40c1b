package linalg

import (
	"errors"
	"fmt"

	"github.com/half/half"
	"github.com/half/half/internal/element"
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

// StorageOf returns [errors.ErrUnsupported] for a type that embeds an Operator,
// since nothing shows what such a type adds to the weights.
func StorageOf(w Operator) (Storage, error) {
	own, isOwn := weightsOf(w)
	if !isOwn {
		return Storage{}, fmt.Errorf("linalg: a %T is not one of this package's Operators, "+
			"and may compute more than its weights hold: %w", w, errors.ErrUnsupported)
	}
	s := Storage{Rows: own.rows, Cols: own.cols, Transposed: !own.hasContiguousRows()}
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
	s.Codes, s.Scales = m.Codes, m.Scales
	s.TileRows, s.TileCols = m.Tile.Rows, m.Tile.Cols
	if m.Scheme != 0 {
		s.Blocks = &mx.Blocks{Scheme: m.Scheme, Elements: m.Codes, Scales: m.ScaleCodes, TensorScale: *m.TensorScale}
	}
	return s, nil
}

// matrixAt takes a view with contiguous rows.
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
	m := Matrix[T]{Rows: rows, Cols: cols, Stride: max(v.rowStep, cols)}
	if rows > 0 && cols > 0 {
		m.Data = element.Slice[T](v.Span, (rows-1)*v.rowStep+cols)
	}
	return m
}
