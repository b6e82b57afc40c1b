package scaled

import (
	"iter"
	"unsafe"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// PassLen is the most columns that one Pass takes.
const PassLen = isa.ChunkLen / dotStreams

// InSteps returns the window with its columns extended, on both sides, to whole steps. So it may
// reach past the end of a row, into the next. The caller gives the extra columns inputs of zero.
func (w Window) InSteps() Window { return w.inWhole(Step) }

// inWhole returns the window with its columns extended, on both sides, to whole units. The unit is a power of two.
func (w Window) inWhole(unit int) Window {
	skipped := w.Col % unit
	w.Col -= skipped
	w.Cols = (skipped + w.Cols + unit - 1) &^ (unit - 1)
	return w
}

// Bands yields the window in bands of rows, each of which one Pass can take. Most matrices need only one.
func (m *Matrix) Bands(w Window) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for end := w.Row + w.Rows; w.Row < end; w.Row += w.Rows {
			w.Rows = end - w.Row
			switch {
			case m.foldsScales():
				w.Rows = min(w.Rows, m.rowsLeftInTile(w.Row))
			case m.codec.Specials == softfloat.NaNNegativeZero:
				// These codes are searched for NaNs after they are multiplied, so they should stay in L2.
				const cachedCodes = 256 << 10
				w.Rows = min(w.Rows, max(1, cachedCodes/min(m.Cols, PassLen)/bandRows)*bandRows)
			}
			if !yield(w) {
				return
			}
		}
	}
}

// IsOneBand reports whether one Pass can take any rows of the window.
func (m *Matrix) IsOneBand(w Window) bool {
	return !m.foldsScales() || w.Rows <= m.rowsLeftInTile(w.Row)
}

// Room is the working memory of one goroutine's passes. The zero value is ready.
type Room struct {
	sharedScale []float32 // It has one element, for the kernels to point at.

	// These are the last rows of a matrix, where a step would go past its end, with zeros after them.
	lastCodes, lastScaleCodes []byte

	columnScales, foldedInput []float32
}

// resized returns n elements, in the memory of room if that is large enough.
func resized[T byte | float32](room []T, n int) []T {
	if cap(room) < n {
		return make([]T, n, n+n/4)
	}
	return room[:n]
}

// A Pass runs the fused kernels over a window of whole steps. Rows are numbered from the window's first.
// The matrix must be one that Fuses, and the window must lie in one of its Bands.
type Pass struct {
	Window
	m       *Matrix
	room    *Room
	kernels *kernelSet
	body    body
	scaling scaling

	// These are where the window starts in a row: in bytes of codes, and in tiles or blocks.
	codesAt, tileAt int
	tilesAcross     int // how many tiles it has in a row

	// The rows of the matrix from firstCopied on are read from the room, once hasCopy is set.
	firstCopied int
	hasCopy     bool
}

// A scaling says where a kernel finds the float32 scales that it applies.
type scaling uint8

const (
	byTile   scaling = iota // in Scales, for each tile
	byRow                   // in Scales, for each row of blocks
	byTensor                // in the room, which has the tensor scale
	byInputs                // in the room, as one power of two; Go applies the scales to the inputs or the sums
)

// NewPass returns a pass over w, which InSteps gave. It must not be empty, nor have more than PassLen columns.
// Making another with the same room ends it.
func (m *Matrix) NewPass(w Window, room *Room) Pass {
	p := Pass{Window: w, m: m, room: room, kernels: kernels()}
	p.body = p.kernels.bodyFor(m)
	p.codesAt = m.codec.Size(w.Col)
	p.firstCopied = m.rowsReaching(w.Col + w.Cols)
	p.tilesAcross = m.tilesPerRow
	if w.Col > 0 || w.Cols < m.Cols {
		p.tileAt = w.Col / m.Tile.Cols
		p.tilesAcross = ceilDiv(min(w.Col+w.Cols, m.Cols), m.Tile.Cols) - p.tileAt
	}
	switch {
	case m.HasSecondScaleByRow():
		p.scaling = byRow
	case m.hasBlocks():
		p.scaling = byTensor
		p.shareScale(m.TensorScale())
	case m.foldsScales():
		p.scaling = byInputs
		p.shareScale(1)
		p.setColumnScales()
	}
	return p
}

func (p *Pass) shareScale(scale float32) {
	p.room.sharedScale = resized(p.room.sharedScale, 1)
	p.room.sharedScale[0] = scale
}

// rowsReaching returns how many rows can be read as far as a column, which may be past
// their end. Each then runs on into the next rows, so the last few cannot.
func (m *Matrix) rowsReaching(end int) int {
	if end <= m.Cols {
		return m.Rows
	}
	return max(0, m.Rows-ceilDiv(end-m.Cols, m.Cols))
}

// A place is where a row of a pass has its codes, its scale codes and its float32 scales.
type place struct {
	codes, blocks *byte
	tiles         *float32
}

// noBlocks are the scale codes of a step without blocks.
var noBlocks [2]byte

func (p *Pass) placeOf(row int) place {
	m := p.m
	row += p.Row
	if row >= p.firstCopied {
		return p.placeInCopy(row)
	}
	at := place{&m.Codes.Data[row*m.rowSize+p.codesAt], &noBlocks[0], p.firstScaleOf(row)}
	if m.hasBlocks() {
		at.blocks = &m.ScaleCodes.Data[row*m.tilesPerRow+p.tileAt]
	}
	return at
}

// firstScaleOf returns the float32 scale that a row of the matrix starts the pass with.
func (p *Pass) firstScaleOf(row int) *float32 {
	m := p.m
	switch {
	case p.scaling == byRow:
		return &m.Scales[row]
	case p.scaling != byTile:
		return &p.room.sharedScale[0]
	}
	return &m.Scales[p.firstTileOf(row)]
}

// firstTileOf returns the number of the tile that a row of the matrix starts the pass in.
func (p *Pass) firstTileOf(row int) int {
	if p.m.Tile.Rows > 1 {
		row /= p.m.Tile.Rows
	}
	return row*p.m.tilesPerRow + p.tileAt
}

// placeInCopy is placeOf for one of the last rows of the matrix. In the copy, rows lie as far apart as ever.
func (p *Pass) placeInCopy(row int) place {
	m, room := p.m, p.room
	if !p.hasCopy {
		p.hasCopy = true
		room.lastCodes = padded(room.lastCodes, m.Codes.Data[p.firstCopied*m.rowSize+p.codesAt:])
		if m.hasBlocks() {
			room.lastScaleCodes = padded(room.lastScaleCodes, m.ScaleCodes.Data[p.firstCopied*m.tilesPerRow+p.tileAt:])
		}
	}
	at := place{&room.lastCodes[(row-p.firstCopied)*m.rowSize], &noBlocks[0], p.firstScaleOf(row)}
	if m.hasBlocks() {
		at.blocks = &room.lastScaleCodes[(row-p.firstCopied)*m.tilesPerRow]
	}
	return at
}

// padded returns a copy of data in room, with a step of zeros after it.
func padded(room, data []byte) []byte {
	room = resized(room, len(data)+Step)
	clear(room[copy(room, data):])
	return room
}

// rowsInRun returns how many rows from this one on have places that lie evenly apart, by rowDistance.
func (p *Pass) rowsInRun(row int) int {
	rows := p.Rows - row
	if p.Row+row < p.firstCopied {
		rows = min(rows, p.firstCopied-p.Row-row)
	}
	if p.scaling == byTile && p.m.Tile.Rows > 1 {
		rows = min(rows, p.m.rowsLeftInTile(p.Row+row))
	}
	return rows
}

// A distance is how far one place lies after another, in bytes.
type distance struct{ codes, blocks, tiles int }

// after returns the place of the row that is so many on in the same run.
func (at place) after(rows int, down distance) place {
	return place{
		codes:  (*byte)(unsafe.Add(unsafe.Pointer(at.codes), rows*down.codes)),
		blocks: (*byte)(unsafe.Add(unsafe.Pointer(at.blocks), rows*down.blocks)),
		tiles:  (*float32)(unsafe.Add(unsafe.Pointer(at.tiles), rows*down.tiles)),
	}
}

// floatSize is the bytes in a float32.
const floatSize = 4

// rowDistance returns the distance from a row to the next, short of the end of a tall tile.
func (p *Pass) rowDistance() distance {
	d := distance{codes: p.m.rowSize}
	if p.m.hasBlocks() {
		d.blocks = p.m.tilesPerRow
	}
	switch {
	case p.scaling == byRow:
		d.tiles = floatSize
	case p.scaling == byTile && p.m.Tile.Rows == 1:
		d.tiles = floatSize * p.m.tilesPerRow
	}
	return d
}

// hasTilesAcross reports whether a kernel meets more than one float32 scale along a row of the matrix.
func (p *Pass) hasTilesAcross() bool { return p.scaling == byTile && p.m.tilesPerRow > 1 }

// colDistance returns the distance from the start of a row of the pass to one of its steps.
func (p *Pass) colDistance(col int) distance {
	d := distance{codes: p.m.codec.Size(col), blocks: col / Step * p.blocksPerStep()}
	if p.hasTilesAcross() {
		d.tiles = floatSize * ((p.Col+col)/p.m.Tile.Cols - p.tileAt)
	}
	return d
}

func (p *Pass) blocksPerStep() int {
	switch {
	case p.body == bodyShortNibbles:
		return Step / 16
	case p.m.hasBlocks():
		return Step / 32
	}
	return 0
}

// stepsInTiles returns the steps in the first tile of n columns from col on, and in any later one.
// To a kernel, a row of blocks is one tile.
func (p *Pass) stepsInTiles(col, n int) (first, later int) {
	if !p.hasTilesAcross() {
		return n / Step, 0
	}
	return p.m.colsLeftInTile(p.Col+col) / Step, p.m.Tile.Cols / Step
}

// halfUnit returns how many times too small a code comes out of decoding. It is 1 unless the kernels read codes as Halfs.
func (p *Pass) halfUnit() float32 {
	if p.kernels.readsAsHalf && p.body < bodyNibbles {
		return p.m.tables.HalfPlan.Unit
	}
	return 1
}

// missingUnit returns the factor that the strip kernel's weights lack, and that Go must apply to its inputs or sums.
// The bodies for blocks multiply by the halfUnit along with each block's scale. bodyBytes spares that multiplication.
func (p *Pass) missingUnit() float32 {
	if p.body == bodyBytes {
		return p.halfUnit()
	}
	return 1
}

// lift returns a power of two that is above every weight before its float32 scale. An input is lifted by
// it before it meets that scale, so that what their product loses to underflow is not magnified by the weight.
func (p *Pass) lift() float32 {
	const aboveNVFP4 = 4096 // 6 × 448 is its largest code times its largest block scale.
	switch {
	case p.body == bodyShortNibbles:
		return aboveNVFP4
	case p.m.hasBlocks():
		return 1
	}
	return max(p.m.tables.AboveValues, p.missingUnit())
}
