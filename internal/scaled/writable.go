package scaled

import (
	"errors"
	"fmt"
	"slices"

	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// This file writes a matrix a row at a time. That takes one whose rows share no scale, which
// EmptyByRow, EmptyInBlocks and WritableCopy make. The padding of a row is zeros, and is never written.

// EmptyByRow returns a matrix of no rows, with room for cols codes and one scale in each.
func EmptyByRow(cols int, f *microfloat.Format) *Matrix {
	padded := WholeBytes(f, cols)
	return InTiles(Shape{0, padded}, f.Make(0), Shape{1, max(1, padded)}, nil)
}

// EmptyInBlocks returns a matrix of no rows, with room for cols elements of a scheme in each.
func EmptyInBlocks(cols int, s mx.Scheme) *Matrix {
	return InRowBlocks(Shape{0, ceilDiv(cols, s.BlockLen()) * s.BlockLen()}, s.Make(0), nil)
}

// WritableCopy returns a window in new memory, with the same codes and values. A scale that rows share is repeated for each.
func (m *Matrix) WritableCopy(w Window) (*Matrix, error) {
	own := EmptyByRow(w.Cols, m.Codes.Format)
	isEmpty := w.Rows == 0 || w.Cols == 0
	switch {
	case m.hasBlocks() && w.Col%m.Tile.Cols != 0 && !isEmpty:
		return nil, fmt.Errorf("its rows start inside a block of %v: %w", m.Scheme, errors.ErrUnsupported)
	case m.hasBlocks():
		own = EmptyInBlocks(w.Cols, m.Scheme)
	case !isEmpty && m.tileAt(0, w.Col) != m.tileAt(0, w.Col+w.Cols-1):
		return nil, fmt.Errorf("a row has several scales, in tiles of %d×%d: %w", m.Tile.Rows, m.Tile.Cols, errors.ErrUnsupported)
	}
	own.Resize(w.Rows)
	if isEmpty {
		return own, nil
	}
	copy(own.Codes.Data, m.cutCodes(w, own.Cols).Data)
	for i := range w.Rows {
		if m.hasBlocks() {
			copy(own.scaleCodesOf(i), m.ScaleCodes.Data[m.tileAt(w.Row+i, w.Col):])
		}
		switch {
		case m.Scheme == mx.NVFP4:
			own.Scales[i] = m.secondScale(w.Row + i)
		case !m.hasBlocks():
			own.Scales[i] = m.scaleAt(w.Row+i, w.Col)
		}
	}
	return own, nil
}

// rowParts returns how many scale codes, and how many float32 scales, each row has.
func (m *Matrix) rowParts() (scaleCodes, scales int) {
	switch {
	case !m.hasBlocks():
		return 0, m.tilesPerRow
	case m.Scheme == mx.NVFP4:
		return m.tilesPerRow, min(m.tilesPerRow, 1)
	}
	return m.tilesPerRow, 0
}

// Grow makes room for so many more rows, as slices.Grow does.
func (m *Matrix) Grow(rows int) {
	scaleCodes, scales := m.rowParts()
	m.Codes.Data = slices.Grow(m.Codes.Data, rows*m.rowSize)
	m.ScaleCodes.Data = slices.Grow(m.ScaleCodes.Data, rows*scaleCodes)
	m.Scales = slices.Grow(m.Scales, rows*scales)
}

// Resize sets the number of rows. Any that are new must then be set.
func (m *Matrix) Resize(rows int) {
	if rows > m.Rows {
		m.Grow(rows - m.Rows)
	}
	scaleCodes, scales := m.rowParts()
	m.Rows = rows
	m.Codes.Len, m.Codes.Data = rows*m.Cols, m.Codes.Data[:rows*m.rowSize]
	m.ScaleCodes.Len, m.ScaleCodes.Data = rows*scaleCodes, m.ScaleCodes.Data[:rows*scaleCodes]
	m.Scales = m.Scales[:rows*scales]
}

func (m *Matrix) scaleCodesOf(row int) []byte {
	return m.ScaleCodes.Data[row*m.tilesPerRow:][:m.tilesPerRow]
}

// SetRow quantises values into a row. They must be finite, and within the format's
// domain, and largest must be their largest magnitude.
func (m *Matrix) SetRow(row int, values []float32, largest float32) {
	if len(values) == 0 {
		return
	}
	codes := microfloat.Vector{Format: m.Codes.Format, Len: len(values), Data: m.codesFrom(row, 0)[:m.codec.Size(len(values))]}
	if !m.hasBlocks() {
		m.Scales[row] = codes.Format.Scale(largest)
		_ = microfloat.NarrowScaled(codes, values, m.Scales[row]) // It fails only outside the domain.
		return
	}
	scaleCodes := microfloat.Vector{Format: m.ScaleCodes.Format, Len: m.tilesPerRow, Data: m.scaleCodesOf(row)}
	blocks := mx.Blocks{Scheme: m.Scheme, Elements: codes, Scales: scaleCodes}
	mx.Quantize(&blocks, values, mx.Options{Rule: mx.LeastError, MaxAbs: largest})
	if m.Scheme == mx.NVFP4 {
		m.Scales[row] = blocks.TensorScale
	}
}

// CopyRow gives one row the codes and scales of another.
func (m *Matrix) CopyRow(dst, src int) {
	scaleCodes, scales := m.rowParts()
	copyRow(m.Codes.Data, m.rowSize, dst, src)
	copyRow(m.ScaleCodes.Data, scaleCodes, dst, src)
	copyRow(m.Scales, scales, dst, src)
}

func copyRow[T byte | float32](data []T, rowLen, dst, src int) {
	copy(data[dst*rowLen:][:rowLen], data[src*rowLen:])
}
