package scaled

import (
	"github.com/half/half/internal/codec"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// CutCodes copies a window out of codes whose rows have stride columns. Each row of the copy has
// paddedCols columns, of which those past the window are code 0. Rows of both must be whole bytes.
func CutCodes(codes microfloat.Vector, stride int, w Window, paddedCols int) microfloat.Vector {
	f := codecOf(codes)
	cut := codes.Format.Make(w.Rows * paddedCols)
	if w.Cols == 0 {
		return cut
	}
	// Eight codes of any width are whole bytes. Such runs are copied as they are, if the window starts on one.
	const run = 8
	skipped := w.Col % run
	copied := 0
	if skipped == 0 {
		copied = w.Cols - w.Cols%run
	}
	rest := make([]byte, skipped+paddedCols-copied) // one code in each byte
	for i := range w.Rows {
		from := codes.Data[(w.Row+i)*f.Size(stride)+f.Size(w.Col-skipped):]
		to := cut.Data[i*f.Size(paddedCols):][:f.Size(paddedCols)]
		done := copy(to, from[:f.Size(copied)])
		f.Unpack(rest[:skipped+w.Cols-copied], from[done:])
		f.Pack(to[done:], rest[skipped:])
	}
	return cut
}

// WholeBytes returns the fewest codes of a format, from n up, that fill whole bytes.
func WholeBytes(f *microfloat.Format, n int) int {
	for n%8*f.Width()%8 != 0 {
		n++
	}
	return n
}

// Cut returns a window as a matrix of its own, with the same values. Its rows are padded with zeros to
// whole bytes or blocks, so it may have more columns than the window. It shares the codes of whole rows.
//
// A window that starts inside a block comes out in tiles, with a number for each scale.
func (m *Matrix) Cut(w Window) *Matrix {
	if m.hasBlocks() && w.Col%m.Tile.Cols == 0 {
		return m.cutBlocks(w)
	}
	return m.CutInTiles(w)
}

// CutInTiles is Cut, except that blocks always come out as tiles.
func (m *Matrix) CutInTiles(w Window) *Matrix {
	shape := Shape{w.Rows, WholeBytes(m.Codes.Format, w.Cols)}
	codes := m.cutCodes(w, shape.Cols)
	if shape.Len() == 0 {
		return InTiles(shape, codes, Shape{1, max(1, shape.Cols)}, nil)
	}
	tile := Shape{tileFrom(w.Row, w.Rows, m.Tile.Rows), tileFrom(w.Col, w.Cols, m.Tile.Cols)}
	if tile.Cols == w.Cols {
		tile.Cols = shape.Cols // The padding needs no tile of its own.
	}
	scales := make([]float32, 0, shape.Tiles(tile).Len())
	for i := 0; i < shape.Rows; i += tile.Rows {
		for j := 0; j < shape.Cols; j += tile.Cols {
			scales = append(scales, m.scaleAt(w.Row+i, w.Col+min(j, w.Cols-1)))
		}
	}
	return InTiles(shape, codes, tile, scales)
}

// cutBlocks is Cut for a window that starts a block.
func (m *Matrix) cutBlocks(w Window) *Matrix {
	blockLen := m.Tile.Cols
	across := ceilDiv(w.Cols, blockLen)
	shape := Shape{w.Rows, across * blockLen}
	blocks := &mx.Blocks{
		Scheme:      m.Scheme,
		Elements:    m.cutCodes(w, shape.Cols),
		Scales:      CutCodes(m.ScaleCodes, m.tilesPerRow, Window{w.Row, w.Rows, w.Col / blockLen, across}, across),
		TensorScale: m.TensorScale(),
	}
	if m.HasSecondScaleByRow() && w.Rows > 0 {
		return InRowBlocks(shape, blocks, m.Scales[w.Row:][:w.Rows])
	}
	return InBlocks(shape, blocks)
}

func (m *Matrix) cutCodes(w Window, paddedCols int) microfloat.Vector {
	if w.Cols == m.Cols {
		return m.Codes.Slice(w.Row*m.Cols, (w.Row+w.Rows)*m.Cols)
	}
	return CutCodes(m.Codes, m.Cols, w, paddedCols)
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

// scaleAt returns the number that an element's code is multiplied by.
func (m *Matrix) scaleAt(row, col int) float32 {
	tile := m.tileAt(row, col)
	if !m.hasBlocks() {
		return m.Scales[tile]
	}
	return codec.Product(m.ScaleCodes.At(tile), m.secondScale(row))
}
