package scaled

import (
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/isa"
)

// groupLen is the number of codes that package codec widens at a step. A group
// starts a byte and a block, in any format and scheme.
const groupLen = 32

// WidenRows sets dst to the values of a window, as this loop does. It has the bits of microfloat.WidenScaled and mx.Dequantize:
//
//	for i := range w.Rows {
//		for j := range w.Cols {
//			dst[i*pitch+j] = code(w.Row+i, w.Col+j) * scale(w.Row+i, w.Col+j)
//		}
//	}
func (m *Matrix) WidenRows(dst []float32, pitch int, w Window) {
	if w.Rows == 0 || w.Cols == 0 {
		return
	}
	if w.Col%groupLen != 0 {
		m.widenFromInsideGroup(dst, pitch, w)
		return
	}
	if m.hasBlocks() {
		m.widenBlocks(dst, pitch, w)
		return
	}
	for at, n := range isa.Pieces(w.Cols, tiledRunLen) {
		m.widenTiles(dst[at:], pitch, Window{w.Row, w.Rows, w.Col + at, n})
	}
}

// WidenPadding is how many more columns than its window WidenGroups may write.
const WidenPadding = 2 * groupLen

// GroupsPitch returns the best pitch for WidenGroups, which is at most the roomy one. Short rows
// of whole groups need no padding, and without it one call of a kernel widens them all.
func (m *Matrix) GroupsPitch(roomy int) int {
	const shortRow = 4 * groupLen
	if m.Cols <= shortRow && m.Cols%groupLen == 0 {
		return min(m.Cols, roomy)
	}
	return roomy
}

// WidenGroups is WidenRows for a dst with room to spare, and is quicker on short rows. It writes
// whole groups, so the window starts some columns into each row of dst. It returns how many.
func (m *Matrix) WidenGroups(dst []float32, pitch int, w Window) (skipped int) {
	whole := w.inWhole(groupLen)
	skipped = w.Col - whole.Col
	whole.Rows = max(0, min(w.Rows, m.rowsReaching(whole.Col+whole.Cols)-w.Row)) // These may run on into the next row.
	const fewTiles = 8
	switch {
	case whole.Rows == 0:
	case m.hasBlocks():
		m.widenBlocks(dst, pitch, whole)
	case m.tilesPerRow == 1:
		m.widenOneTileAcross(dst, pitch, whole)
	case m.Tile.Cols%groupLen == 0 && m.overhang.Cols == 0 && whole.Cols/fewTiles <= m.Tile.Cols:
		m.widenTileByTile(dst, pitch, whole)
	default:
		m.WidenRows(dst, pitch, whole)
	}
	if whole.Rows < w.Rows {
		m.WidenRows(dst[whole.Rows*pitch:], pitch, Window{w.Row + whole.Rows, w.Rows - whole.Rows, whole.Col, skipped + w.Cols})
	}
	return skipped
}

// WidenListed is WidenGroups for some rows of the window, in the order of the list.
func (m *Matrix) WidenListed(dst []float32, pitch int, w Window, rows []int) (skipped int) {
	whole := w.inWhole(groupLen)
	var run tiledRun
	rowsByRun := 0 // The run can take so many of the matrix's first rows.
	if !m.hasBlocks() && m.tilesPerRow > 1 && whole.Cols <= tiledRunLen {
		run = m.newTiledRun(whole.Col, whole.Cols, new(tileTables))
		rowsByRun = m.rowsReaching(whole.Col + whole.Cols)
	}
	for i, row := range rows {
		if w.Row+row < rowsByRun {
			run.widen(dst[i*pitch:], pitch, w.Row+row, 1)
		} else {
			m.WidenGroups(dst[i*pitch:], pitch, Window{w.Row + row, 1, w.Col, w.Cols})
		}
	}
	return w.Col - whole.Col
}

// widenFromInsideGroup widens the window's first group whole, and keeps the end of it.
func (m *Matrix) widenFromInsideGroup(dst []float32, pitch int, w Window) {
	const stageRows = 16
	var stage [stageRows * groupLen]float32
	skipped := w.Col % groupLen
	kept := min(w.Cols, groupLen-skipped)
	for top, rows := range isa.Pieces(w.Rows, stageRows) {
		m.WidenRows(stage[:], groupLen, Window{w.Row + top, rows, w.Col - skipped, skipped + kept})
		for i := range rows {
			copy(dst[(top+i)*pitch:][:kept], stage[i*groupLen+skipped:])
		}
	}
	m.WidenRows(dst[kept:], pitch, Window{w.Row, w.Rows, w.Col + kept, w.Cols - kept})
}

// WidenColumn is WidenRows for one column, from a row down. It looks each code
// up, where a kernel would widen a whole group for it.
func (m *Matrix) WidenColumn(dst []float32, top, col int) {
	if m.DividesByTensorScale {
		m.WidenRows(dst, 1, Window{top, len(dst), col, 1})
		return
	}
	values, width := m.codec.Values(), m.codec.Width()
	bit := int64(col) * int64(width)
	first, last, shift := int(bit/8), int((bit+int64(width)-1)/8), bit%8
	for i := range dst {
		row := m.Codes.Data[(top+i)*m.rowSize:]
		code := (uint(row[first]) | uint(row[last])<<8) >> shift // The table repeats, so bits above the width do not count.
		dst[i] = codec.Product(values[byte(code)], m.scaleAt(top+i, col))
	}
}

// WidenColumns is WidenRows with the result transposed: column j starts at dst[j*pitch].
func (m *Matrix) WidenColumns(dst []float32, pitch int, w Window) {
	// A stage of this shape stays in L1, and fills whole cache lines of dst.
	const stageRows, stageCols = 16, 128
	var stage [stageRows * stageCols]float32
	for left, cols := range isa.Pieces(w.Cols, stageCols) {
		for top, rows := range isa.Pieces(w.Rows, stageRows) {
			m.WidenRows(stage[:], stageCols, Window{w.Row + top, rows, w.Col + left, cols})
			Transpose(dst[left*pitch+top:], pitch, stage[:], stageCols, Shape{rows, cols})
		}
	}
}

// Transpose sets dst[j*dstPitch+i] to src[i*srcPitch+j], for a src of the given shape.
func Transpose(dst []float32, dstPitch int, src []float32, srcPitch int, shape Shape) {
	i := 0
	for ; i+4 <= shape.Rows; i += 4 {
		a := src[i*srcPitch:][:shape.Cols]
		b := src[(i+1)*srcPitch:][:len(a)]
		c := src[(i+2)*srcPitch:][:len(a)]
		d := src[(i+3)*srcPitch:][:len(a)]
		for j := range a {
			out := (*[4]float32)(dst[j*dstPitch+i:])
			out[0], out[1], out[2], out[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < shape.Rows; i++ {
		for j, x := range src[i*srcPitch:][:shape.Cols] {
			dst[j*dstPitch+i] = x
		}
	}
}

func (m *Matrix) widenBlocks(dst []float32, pitch int, w Window) {
	if m.HasSecondScaleByRow() && w.Rows > 1 {
		for i := range w.Rows {
			m.widenBlocks(dst[i*pitch:], pitch, Window{w.Row + i, 1, w.Col, w.Cols})
		}
		return
	}
	scaleCodes := m.ScaleCodes.Data[w.Row*m.tilesPerRow+w.Col/m.Tile.Cols:]
	rows := codec.Rows{Count: w.Rows, Len: w.Cols, DstPitch: pitch, CodesPitch: m.rowSize, ScalesPitch: m.tilesPerRow}
	if w.Cols == m.Cols && pitch == m.Cols {
		rows.Count, rows.Len = 1, w.Rows*w.Cols // Whole rows are one run.
	}
	codes := m.codesFrom(w.Row, w.Col)
	if m.DividesByTensorScale {
		m.widenDividedBlocks(dst, codes, scaleCodes, rows)
		return
	}
	scales := codec.BlockScales(codecOf(m.ScaleCodes), scaleCodes, m.Tile.Cols, m.secondScale(w.Row))
	codec.WidenRows(m.codec, dst, codes, scales, rows)
}

func (m *Matrix) widenDividedBlocks(dst []float32, codes, scaleCodes []byte, rows codec.Rows) {
	var quotients [256]float32
	divisor := m.TensorScale()
	for code, scale := range codecOf(m.ScaleCodes).Values() {
		quotients[code] = codec.Product(scale/divisor, 1) // This makes every NaN the one that a table may hold.
	}
	codec.WidenRows(m.codec, dst, codes, codec.TableScales(&quotients, scaleCodes, m.Tile.Cols), rows)
}
