package scaled

import (
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/isa"
)

// groupLen is the number of codes that package codec widens at a step. A group
// starts a byte and a block, in any format and scheme.
const groupLen = 32

// WidenRows is the one decoder. It has the bits of microfloat.WidenScaled and mx.Dequantize:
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
	scales := codec.BlockScales(codecOf(m.ScaleCodes), scaleCodes, m.Tile.Cols, *m.TensorScale)
	codec.WidenRows(m.format(), dst, codes, scales, rows)
}

func (m *Matrix) widenDividedBlocks(dst []float32, codes, scaleCodes []byte, rows codec.Rows) {
	var quotients [256]float32
	for code, scale := range codecOf(m.ScaleCodes).Values() {
		quotients[code] = codec.Product(scale / *m.TensorScale, 1) // This makes every NaN the one that a table may hold.
	}
	codec.WidenRows(m.format(), dst, codes, codec.TableScales(&quotients, scaleCodes, m.Tile.Cols), rows)
}

// The kernels know only blocks, of a group or of half a group, with a one-byte scale
// code. So tiles are passed off as blocks, whose codes number the tiles along the row.
// tiledRunLen is as many elements as a byte can number the shorter blocks of.
const tiledRunLen = 256 * groupLen / 2

// widenTiles takes at most tiledRunLen columns.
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
		if blockLen > 0 && m.format().TakesInTable(scales) {
			copy(table[:], scales)
			asBlocks := codec.TableScales(&table, numbers[:], blockLen)
			codec.WidenRows(m.format(), dst[top*pitch:], m.codesFrom(w.Row+top, w.Col), asBlocks, rows)
			continue
		}
		for i := top; i < top+rows.Count; i++ {
			out := dst[i*pitch:][:w.Cols]
			codec.Widen(m.format(), out, m.codesFrom(w.Row+i, w.Col))
			scaleTiles(out, scales, firstLen, m.Tile.Cols)
		}
	}
}

func (m *Matrix) rowsLeftInTile(row int) int { return m.Tile.Rows - (m.overhang.Rows+row)%m.Tile.Rows }

func (m *Matrix) widenOneTileAcross(dst []float32, pitch int, w Window) {
	codes := m.codesFrom(w.Row, w.Col)
	tile, rowsLeft := m.tileAt(w.Row, w.Col), m.rowsLeftInTile(w.Row)
	for i := range w.Rows {
		codec.WidenTimes(m.format(), dst[i*pitch:][:w.Cols], codes[i*m.rowSize:], m.Scales[tile])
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

// scaleTiles multiplies firstLen values by the first scale, and then tileLen by each of the others.
func scaleTiles(values, scales []float32, firstLen, tileLen int) {
	n := firstLen
	for _, scale := range scales {
		tile := values[:min(n, len(values))]
		for i, x := range tile {
			tile[i] = x * scale
			if !isFinite(tile[i]) {
				tile[i] = codec.Product(x, scale)
			}
		}
		values, n = values[len(tile):], tileLen
	}
}

func isFinite(x float32) bool { return x-x == 0 }
