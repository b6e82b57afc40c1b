// Package scaled is the matrix of packed codes with their scales. It quantises one,
// widens its rows or columns, and multiplies by it. It trusts its callers to have checked all shapes.
//
// To multiply, a caller extends its [Window] to whole steps with [Window.InSteps], cuts that into [Matrix.Bands],
// and makes a [Pass] over each band. kernels.go describes the kernels that a Pass runs.
package scaled

import (
	"bytes"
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

// A Matrix is rows of packed codes with their scales. It has one of two forms.
//
// In tiles, each code is multiplied by a float32, which the codes of a rectangle share.
//
// In blocks, each code is multiplied by the scale code of its block, as an mx.Scheme has it. In NVFP4 that
// scale is first multiplied by a second scale: the tensor scale of the whole matrix, or one for each row.
type Matrix struct {
	Shape
	Codes microfloat.Vector // Every row is whole bytes, and whole blocks.
	Tile  Shape             // A block is a tile of one row.

	// Scales has one for each tile, row after row. In blocks it has each row's second scale, or is empty.
	Scales []float32

	Scheme     mx.Scheme // 0 in tiles
	ScaleCodes microfloat.Vector

	// tensor has NVFP4's tensor scale. That is read at each use, since its owner may quantise it again.
	tensor *mx.Blocks

	// DividesByTensorScale makes the tensor scale a divisor of each block's scale, as compressed-tensors
	// has it. Multiplying by its reciprocal would round differently.
	DividesByTensorScale bool

	overhang Shape // A piece of a matrix has this much of its first tile above it, and to its left.

	// These follow from the rest, and are kept for the sake of short calls.
	codec                *codec.Format
	tables               *codec.WeightTables
	rowSize, tilesPerRow int // The first is in bytes.
}

// A Holder is a linalg.Operator that may be made of a Matrix.
type Holder interface {
	// Packed returns the matrix, or nil if the weights are plain. The operator is the window, or else its transpose.
	Packed() (m *Matrix, w Window, isTransposed bool)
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
		codec:       codecOf(codes),
		tables:      codecOf(codes).WeightTables(nil, 0),
		rowSize:     codecOf(codes).Size(shape.Cols),
		tilesPerRow: ceilDiv(overhang.Cols+shape.Cols, tile.Cols),
	}
}

// InBlocks returns the matrix whose elements are b. Its rows must be whole blocks.
func InBlocks(shape Shape, b *mx.Blocks) *Matrix {
	m := InRowBlocks(shape, b, nil)
	if b.Scheme == mx.NVFP4 {
		m.tensor = b
	}
	return m
}

// InRowBlocks is InBlocks with a second scale for each row, in place of b's tensor scale.
func InRowBlocks(shape Shape, b *mx.Blocks, rowScales []float32) *Matrix {
	m := InTiles(shape, b.Elements, Shape{1, b.Scheme.BlockLen()}, rowScales)
	m.Scheme = b.Scheme
	m.ScaleCodes = b.Scales
	m.tables = m.codec.WeightTables(codecOf(b.Scales), m.Tile.Cols)
	return m
}

// Whole returns the window that is all of m.
func (m *Matrix) Whole() Window { return Window{0, m.Rows, 0, m.Cols} }

func (m *Matrix) hasBlocks() bool { return m.Scheme != 0 }

// HasSecondScaleByRow reports whether m is in blocks, and each row has a second scale of its own.
func (m *Matrix) HasSecondScaleByRow() bool { return m.hasBlocks() && len(m.Scales) > 0 }

// TensorScale returns the second scale that all the blocks share. It is 1 if there is none.
func (m *Matrix) TensorScale() float32 {
	if m.tensor == nil {
		return 1
	}
	return m.tensor.CurrentTensorScale()
}

// secondScale returns what the scales of a row's blocks are multiplied by.
func (m *Matrix) secondScale(row int) float32 {
	if m.HasSecondScaleByRow() {
		return m.Scales[row]
	}
	return m.TensorScale()
}

// Blocks returns the codes and scale codes of a matrix in blocks, with its tensor scale. It shares their bytes.
func (m *Matrix) Blocks() *mx.Blocks {
	return &mx.Blocks{Scheme: m.Scheme, Elements: m.Codes, Scales: m.ScaleCodes, TensorScale: m.TensorScale()}
}

func codecOf(v microfloat.Vector) *codec.Format { return (*codec.Handle)(v.Format).Format() }

// codesFrom returns the codes from an element on. The element must start a byte.
func (m *Matrix) codesFrom(row, col int) []byte {
	return m.Codes.Data[row*m.rowSize+m.codec.Size(col):]
}

// tileAt returns the number of the tile or block that an element is in.
func (m *Matrix) tileAt(row, col int) int {
	down := (m.overhang.Rows + row) / m.Tile.Rows
	across := (m.overhang.Cols + col) / m.Tile.Cols
	return down*m.tilesPerRow + across
}

// Extent says where n codes of a row lie, for a prefetch. Sizes are in bytes.
func (m *Matrix) Extent(row, col, n int) (address uintptr, size, rowPitch int) {
	first := &m.codesFrom(row, col&^7)[0]
	return uintptr(unsafe.Pointer(first)), m.codec.Size(n), m.rowSize
}

// A Part is the memory of some rows: Size bytes of each, Pitch bytes apart.
type Part struct {
	Start             unsafe.Pointer
	Rows, Size, Pitch int
}

// Parts returns the memory of a window's codes, of its scale codes, and of its float32 scales.
// Those that it lacks have no rows. The window must not be empty.
func (m *Matrix) Parts(w Window) (parts [3]Part) {
	left := int(int64(w.Col) * int64(m.codec.Width()) / 8)
	codes := unsafe.Pointer(&m.Codes.Data[w.Row*m.rowSize+left])
	parts[0] = Part{codes, w.Rows, m.codec.Size(w.Col+w.Cols) - left, m.rowSize}

	first := m.tileAt(w.Row, w.Col)
	across := m.tileAt(w.Row, w.Col+w.Cols-1) + 1 - first
	down := (m.tileAt(w.Row+w.Rows-1, w.Col)-first)/m.tilesPerRow + 1
	if !m.hasBlocks() {
		parts[2] = Part{unsafe.Pointer(&m.Scales[first]), down, floatSize * across, floatSize * m.tilesPerRow}
		return parts
	}
	parts[1] = Part{unsafe.Pointer(&m.ScaleCodes.Data[first]), down, across, m.tilesPerRow}
	if m.HasSecondScaleByRow() {
		parts[2] = Part{unsafe.Pointer(&m.Scales[w.Row]), w.Rows, floatSize, floatSize}
	}
	return parts
}

// HasOnlyZeroCodes reports whether n codes of a row are all code 0, and that is a zero. It may miss some that are.
func (m *Matrix) HasOnlyZeroCodes(row, col, n int) bool {
	skipped := col % 8 // Every eighth code starts a byte.
	codes := m.codesFrom(row, col-skipped)[:m.codec.Size(skipped+n)]
	return !m.codec.NoZero && bytes.Count(codes, []byte{0}) == len(codes)
}
