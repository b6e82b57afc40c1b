// Package scaled is the matrix of packed codes with their scales. It quantises one,
// widens its rows or columns, and multiplies by it. Callers check shapes.
package scaled

import (
	"unsafe"

	"github.com/half/half/internal/codec"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// A Shape is the size of a matrix, or of a tile.
type Shape struct{ Rows, Cols int }

// Tiles returns how many tiles lie down and across s. The last ones may be short.
func (s Shape) Tiles(tile Shape) Shape {
	return Shape{ceilDiv(s.Rows, tile.Rows), ceilDiv(s.Cols, tile.Cols)}
}

// Len returns the number of elements.
func (s Shape) Len() int { return s.Rows * s.Cols }

func ceilDiv(n, d int) int { return n/d + min(n%d, 1) }

// A Window is a rectangle of a matrix.
type Window struct{ Row, Rows, Col, Cols int }

// A Matrix is rows of packed codes. Each code is multiplied by the scale of its tile.
//
// Scales are either float32s, for tiles of any shape, or the scale codes of an
// mx.Scheme, whose tiles are its blocks.
type Matrix struct {
	Shape
	Codes microfloat.Vector // Every row is whole bytes.
	Tile  Shape

	Scales []float32 // nil with a Scheme

	Scheme      mx.Scheme // 0 without blocks
	ScaleCodes  microfloat.Vector
	TensorScale *float32 // It is read at each use, since the caller may quantise again.

	// DividesByTensorScale makes it a divisor of each block's scale, as compressed-tensors
	// has it. Multiplying by its reciprocal would round differently.
	DividesByTensorScale bool

	overhang Shape // A piece of a matrix has this much of its first tile above it, and to its left.

	rowSize, tilesPerRow int // The first is in bytes.
}

// InTiles returns the matrix with a float32 scale for each tile, row after row.
func InTiles(shape Shape, codes microfloat.Vector, tile Shape, scales []float32) *Matrix {
	return PieceInTiles(shape, codes, tile, Shape{}, scales)
}

// PieceInTiles is InTiles for a piece of a matrix, which starts so many rows and
// columns into its first tile. scales has only the tiles that the piece touches.
func PieceInTiles(shape Shape, codes microfloat.Vector, tile, overhang Shape, scales []float32) *Matrix {
	return &Matrix{
		Shape:       shape,
		Codes:       codes,
		Tile:        tile,
		Scales:      scales,
		overhang:    overhang,
		rowSize:     codecOf(codes).Size(shape.Cols),
		tilesPerRow: ceilDiv(overhang.Cols+shape.Cols, tile.Cols),
	}
}

// one is the tensor scale of the schemes that have none.
var one float32 = 1

// InBlocks returns the matrix whose elements are b. Its rows must be whole blocks.
func InBlocks(shape Shape, b *mx.Blocks) *Matrix {
	m := InTiles(shape, b.Elements, Shape{1, b.Scheme.BlockLen()}, nil)
	m.Scheme = b.Scheme
	m.ScaleCodes = b.Scales
	m.TensorScale = &one
	if b.Scheme == mx.NVFP4 {
		m.TensorScale = &b.TensorScale
	}
	return m
}

// Whole returns the window that is all of m.
func (m *Matrix) Whole() Window { return Window{0, m.Rows, 0, m.Cols} }

func (m *Matrix) hasBlocks() bool { return m.Scheme != 0 }

func (m *Matrix) format() *codec.Format { return codecOf(m.Codes) }

func codecOf(v microfloat.Vector) *codec.Format { return (*codec.Handle)(v.Format).Format() }

// codesFrom takes a column that starts a byte.
func (m *Matrix) codesFrom(row, col int) []byte {
	return m.Codes.Data[row*m.rowSize+m.format().Size(col):]
}

// tileAt returns the index of an element's scale.
func (m *Matrix) tileAt(row, col int) int {
	down := (m.overhang.Rows + row) / m.Tile.Rows
	across := (m.overhang.Cols + col) / m.Tile.Cols
	return down*m.tilesPerRow + across
}

// Extent says where n codes of a row lie, for a prefetch. Sizes are in bytes.
func (m *Matrix) Extent(row, col, n int) (address uintptr, size, rowPitch int) {
	first := &m.codesFrom(row, col&^7)[0]
	return uintptr(unsafe.Pointer(first)), m.format().Size(n), m.rowSize
}
