package scaled

import (
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/isa"
)

// This file widens a matrix in tiles. Every window here starts a group, and its last group may run on into the next row.

// A tiledRun widens the same columns of any rows. The kernels know only blocks, of a group or of half a group,
// with a one-byte scale code. So it passes tiles off as blocks, whose codes number the tiles along the row.
type tiledRun struct {
	m         *Matrix
	col, cols int
	tiles     int // how many the columns lie in

	fitsBlocks bool
	tables     *tileTables
	widener    codec.RowWidener // It reads the tables.
}

// tileTables is the memory of a tiledRun. It is a type apart so that both can stay on the stack.
type tileTables struct {
	numbers [256]byte    // by block: its tile
	scales  [256]float32 // by tile, for the rows that are being widened
}

// tiledRunLen is the most columns in a tiledRun: as many of the shorter blocks as a byte can number.
const tiledRunLen = 256 * groupLen / 2

func (m *Matrix) newTiledRun(col, cols int, tables *tileTables) tiledRun {
	run := tiledRun{m: m, col: col, cols: cols, tables: tables}
	run.tiles = m.tileAt(0, min(col+cols, m.Cols)-1) - m.tileAt(0, col) + 1
	if blockLen := m.numberTiles(&tables.numbers, m.colsLeftInTile(col), cols); blockLen > 0 {
		run.fitsBlocks = true
		run.widener = codec.NewRowWidener(m.codec, codec.TableScales(&tables.scales, tables.numbers[:], blockLen))
	}
	return run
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

// widen takes so many rows from top on, which must share their tiles.
func (t *tiledRun) widen(dst []float32, pitch, top, rows int) {
	m := t.m
	scales := m.Scales[m.tileAt(top, t.col):][:t.tiles]
	if !t.fitsBlocks || !m.codec.TakesInTable(scales) {
		m.widenByColumns(dst, pitch, Window{top, rows, t.col, t.cols})
		return
	}
	copy(t.tables.scales[:], scales)
	for i := range rows {
		t.widener.Widen(dst[i*pitch:][:t.cols], m.codesFrom(top+i, t.col))
	}
}

// widenTiles is WidenRows for at most tiledRunLen columns.
func (m *Matrix) widenTiles(dst []float32, pitch int, w Window) {
	if w.Cols <= m.colsLeftInTile(w.Col) {
		m.widenOneTileAcross(dst, pitch, w)
		return
	}
	run := m.newTiledRun(w.Col, w.Cols, new(tileTables))
	for top := 0; top < w.Rows; {
		rows := min(w.Rows-top, m.rowsLeftInTile(w.Row+top))
		run.widen(dst[top*pitch:], pitch, w.Row+top, rows)
		top += rows
	}
}

// widenTileByTile makes a call for each tile of each row. The tiles must be whole groups.
func (m *Matrix) widenTileByTile(dst []float32, pitch int, w Window) {
	f, firstLen := m.codec, m.colsLeftInTile(w.Col)
	for i := range w.Rows {
		values, codes, tile := dst[i*pitch:][:w.Cols], m.codesFrom(w.Row+i, w.Col), m.tileAt(w.Row+i, w.Col)
		for at, end := 0, firstLen; at < w.Cols; at, end = end, end+m.Tile.Cols {
			codec.WidenTimes(f, values[at:min(end, w.Cols)], codes[f.Size(at):], m.Scales[tile])
			tile++
		}
	}
}

// widenByColumns widens rows that share their tiles, which may have any width and
// any scales.
func (m *Matrix) widenByColumns(dst []float32, pitch int, w Window) {
	const pieceLen = 512
	var columnScales [pieceLen + spreadLen]float32
	for at, n := range isa.Pieces(w.Cols, pieceLen) {
		col := w.Col + at
		inRow := min(n, m.Cols-col)
		scales := m.Scales[m.tileAt(w.Row, col) : m.tileAt(w.Row, col+inRow-1)+1]
		spreadScales(columnScales[:], scales, inRow, m.colsLeftInTile(col), m.Tile.Cols)
		for i := range w.Rows {
			values := dst[i*pitch+at:][:n]
			codec.WidenTimes(m.codec, values, m.codesFrom(w.Row+i, col), 1)
			weight.apply(values, values, columnScales[:])
		}
	}
}

func (m *Matrix) rowsLeftInTile(row int) int { return m.Tile.Rows - (m.overhang.Rows+row)%m.Tile.Rows }

func (m *Matrix) colsLeftInTile(col int) int { return m.Tile.Cols - (m.overhang.Cols+col)%m.Tile.Cols }

// widenOneTileAcross widens rows that have one scale each.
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
