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

// WidenGroups is WidenRows for a dst with room to spare, and is quicker on short rows. It writes
// whole groups, so the window starts some columns into each row of dst. It returns how many.
func (m *Matrix) WidenGroups(dst []float32, pitch int, w Window) (skipped int) {
	skipped = w.Col % groupLen
	w.Col, w.Cols = w.Col-skipped, w.Cols+skipped
	whole := w
	whole.Cols = ceilDiv(w.Cols, groupLen) * groupLen
	whole.Rows = max(0, min(w.Rows, m.rowsReaching(whole.Col+whole.Cols)-w.Row)) // These may run on into the next row.
	const fewTiles = 8
	switch {
	case whole.Rows == 0:
	case m.hasBlocks():
		m.widenBlocks(dst, pitch, whole)
	case m.tilesPerRow == 1:
		m.widenOneTileAcross(dst, pitch, whole)
	case m.Tile.Cols%groupLen == 0 && m.overhang.Cols == 0 && w.Cols/fewTiles <= m.Tile.Cols:
		m.widenTileByTile(dst, pitch, whole)
	case m.Tile.Cols%(groupLen/2) != 0:
		for top := 0; top < whole.Rows; top += m.rowsLeftInTile(w.Row + top) {
			rows := min(whole.Rows-top, m.rowsLeftInTile(w.Row+top))
			m.widenByColumns(dst[top*pitch:], pitch, Window{w.Row + top, rows, w.Col, whole.Cols})
		}
	default:
		whole.Rows = 0
	}
	if whole.Rows < w.Rows {
		m.WidenRows(dst[whole.Rows*pitch:], pitch, Window{w.Row + whole.Rows, w.Rows - whole.Rows, w.Col, w.Cols})
	}
	return skipped
}

// widenTileByTile makes a call for each tile of each row. The tiles must be whole groups.
func (m *Matrix) widenTileByTile(dst []float32, pitch int, w Window) {
	f, firstLen := m.codec, m.Tile.Cols-w.Col%m.Tile.Cols
	for i := range w.Rows {
		values, codes, tile := dst[i*pitch:][:w.Cols], m.codesFrom(w.Row+i, w.Col), m.tileAt(w.Row+i, w.Col)
		for at, end := 0, firstLen; at < w.Cols; at, end = end, end+m.Tile.Cols {
			codec.WidenTimes(f, values[at:min(end, w.Cols)], codes[f.Size(at):], m.Scales[tile])
			tile++
		}
	}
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

// The kernels know only blocks, of a group or of half a group, with a one-byte scale
// code. So tiles are passed off as blocks, whose codes number the tiles along the row.
// tiledRunLen is as many elements as a byte can number the shorter blocks of.
const tiledRunLen = 256 * groupLen / 2

// widenTiles is WidenRows for a matrix in tiles, and at most tiledRunLen columns.
func (m *Matrix) widenTiles(dst []float32, pitch int, w Window) {
	firstLen := m.Tile.Cols - (m.overhang.Cols+w.Col)%m.Tile.Cols
	if w.Cols <= firstLen {
		m.widenOneTileAcross(dst, pitch, w)
		return
	}
	var table [256]float32
	var numbers [256]byte
	blockLen := m.numberTiles(&numbers, firstLen, w.Cols)
	tiles := 1 + ceilDiv(w.Cols-firstLen, m.Tile.Cols)
	rows := codec.Rows{Len: w.Cols, DstPitch: pitch, CodesPitch: m.rowSize}
	for top := 0; top < w.Rows; top += rows.Count {
		rows.Count = min(w.Rows-top, m.rowsLeftInTile(w.Row+top))
		scales := m.Scales[m.tileAt(w.Row+top, w.Col):][:tiles]
		if blockLen > 0 && m.codec.TakesInTable(scales) {
			copy(table[:], scales)
			asBlocks := codec.TableScales(&table, numbers[:], blockLen)
			codec.WidenRows(m.codec, dst[top*pitch:], m.codesFrom(w.Row+top, w.Col), asBlocks, rows)
			continue
		}
		m.widenByColumns(dst[top*pitch:], pitch, Window{w.Row + top, rows.Count, w.Col, w.Cols})
	}
}

// widenByColumns widens rows that share their tiles, which may have any width and
// any scales. A last group may run on into the next row.
func (m *Matrix) widenByColumns(dst []float32, pitch int, w Window) {
	const pieceLen = 512
	var columnScales [pieceLen + spreadLen]float32
	for at, n := range isa.Pieces(w.Cols, pieceLen) {
		col := w.Col + at
		inRow := min(n, m.Cols-col)
		scales := m.Scales[m.tileAt(w.Row, col) : m.tileAt(w.Row, col+inRow-1)+1]
		spreadScales(columnScales[:], scales, inRow, m.Tile.Cols-(m.overhang.Cols+col)%m.Tile.Cols, m.Tile.Cols)
		for i := range w.Rows {
			values := dst[i*pitch+at:][:n]
			codec.WidenTimes(m.codec, values, m.codesFrom(w.Row+i, col), 1)
			weight.apply(values, values, columnScales[:])
		}
	}
}

func (m *Matrix) rowsLeftInTile(row int) int { return m.Tile.Rows - (m.overhang.Rows+row)%m.Tile.Rows }

func (m *Matrix) widenOneTileAcross(dst []float32, pitch int, w Window) {
	codes := m.codesFrom(w.Row, w.Col)
	tile, rowsLeft := m.tileAt(w.Row, w.Col), m.rowsLeftInTile(w.Row)
	for i := range w.Rows {
		codec.WidenTimes(m.codec, dst[i*pitch:][:w.Cols], codes[i*m.rowSize:], m.Scales[tile])
		rowsLeft--
		if rowsLeft == 0 {
			tile, rowsLeft = tile+m.tilesPerRow, m.Tile.Rows
		}
	}
}

// numberTiles sets the number of the tile that each block is in, along n columns
// of which firstLen are in the first tile. It returns 0 if no blocks fit the tiles.
func (m *Matrix) numberTiles(numbers *[256]byte, firstLen, n int) (blockLen int) {
	for _, blockLen = range [...]int{groupLen, groupLen / 2} {
		if firstLen%blockLen != 0 || m.Tile.Cols%blockLen != 0 {
			continue
		}
		number, left := byte(0), firstLen
		for block := range ceilDiv(n, blockLen) {
			numbers[block] = number
			left -= blockLen
			if left == 0 {
				number, left = number+1, m.Tile.Cols
			}
		}
		return blockLen
	}
	return 0
}

func isFinite(x float32) bool { return x-x == 0 }
