package scaled

import (
	"fmt"

	"github.com/half/half/internal/codec"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// Cut returns a window as a matrix of its own, with the same values. It shares
// the codes of whole rows. It fails if the window's rows are not whole bytes.
func (m *Matrix) Cut(w Window) (*Matrix, error) {
	if w.Cols%8*m.format().Width()%8 != 0 {
		return nil, fmt.Errorf("a row of %d codes in %v is not whole bytes", w.Cols, m.Codes.Format)
	}
	shape := Shape{w.Rows, w.Cols}
	if shape.Len() == 0 {
		return InTiles(shape, m.Codes.Format.Make(0), Shape{1, 1}, nil), nil
	}
	codes := m.cutCodes(w)
	if m.hasBlocks() && w.Col%m.Tile.Cols == 0 && w.Cols%m.Tile.Cols == 0 {
		scales := gather(m, w, m.Tile, func(tile int) byte { return m.ScaleCodes.Data[tile] })
		scaleCodes := microfloat.Vector{Format: m.ScaleCodes.Format, Len: len(scales), Data: scales}
		blocks := &mx.Blocks{Scheme: m.Scheme, Elements: codes, Scales: scaleCodes, TensorScale: *m.TensorScale}
		return InBlocks(shape, blocks), nil
	}
	tile := Shape{tileFrom(w.Row, w.Rows, m.Tile.Rows), tileFrom(w.Col, w.Cols, m.Tile.Cols)}
	return InTiles(shape, codes, tile, gather(m, w, tile, m.scaleOf)), nil
}

func (m *Matrix) cutCodes(w Window) microfloat.Vector {
	if w.Cols == m.Cols {
		return m.Codes.Slice(w.Row*m.Cols, (w.Row+w.Rows)*m.Cols)
	}
	codes := m.Codes.Format.Make(w.Rows * w.Cols)
	skipped := w.Col % 8 // Every eighth code starts a byte.
	row := make([]byte, skipped+w.Cols)
	for i := range w.Rows {
		m.format().Unpack(row, m.codesFrom(w.Row+i, w.Col-skipped))
		microfloat.Pack(codes.Slice(i*w.Cols, (i+1)*w.Cols), row[skipped:])
	}
	return codes
}

// tileFrom returns the longest tile for n rows or columns from start on that never straddles two of the given length.
func tileFrom(start, n, length int) int {
	first := length - start%length
	switch {
	case n <= first:
		return n
	case n <= 2*first && n <= first+length:
		return first
	}
	return gcd(first, length)
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// scaleOf returns the number that the codes of a tile are multiplied by.
func (m *Matrix) scaleOf(tile int) float32 {
	if !m.hasBlocks() {
		return m.Scales[tile]
	}
	return codec.Product(m.ScaleCodes.At(tile), *m.TensorScale)
}

// gather returns the scale for each new tile of a window.
func gather[T byte | float32](m *Matrix, w Window, tile Shape, scaleOf func(tile int) T) []T {
	scales := make([]T, 0, Shape{w.Rows, w.Cols}.Tiles(tile).Len())
	for i := 0; i < w.Rows; i += tile.Rows {
		for j := 0; j < w.Cols; j += tile.Cols {
			scales = append(scales, scaleOf(m.tileAt(w.Row+i, w.Col+j)))
		}
	}
	return scales
}
