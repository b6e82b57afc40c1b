package scaled

import (
	"bytes"
	"math"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// This file finds the few rows whose sums the fused kernels could get wrong, and makes NaNs of those sums.

// A scaleRange is the sizes of scale at which a weight is just its code times the scale: none is subnormal, or
// saturates. The ends are the bits of float32s, which are in the order of their magnitudes.
type scaleRange struct{ least, most uint32 }

func rangeOf(least, most float32) scaleRange {
	return scaleRange{math.Float32bits(least), math.Float32bits(most)}
}

var (
	// secondScales is NVFP4's range. A block's scale is at least 2^-9, and a weight is below 2^12 times the second scale.
	secondScales = rangeOf(0x1p-100, 0x1p114)
	// shrinkingScales are those of them that cannot magnify what a sum lost to underflow.
	shrinkingScales = rangeOf(0x1p-100, 1)
)

// has reports whether a scale is in the range. Zero always is, and a NaN never.
func (r scaleRange) has(scale float32) bool {
	size := math.Float32bits(scale) &^ (1 << 31)
	return size-r.least <= r.most-r.least || size == 0
}

func (r scaleRange) hasAll(scales []float32) bool {
	done := isa.Whole(min(len(scales), isa.ChunkLen), vectorLen)
	if done > 0 && !areInRangeSIMD(&scales[0], done, r.least, r.most-r.least) {
		return false
	}
	for _, scale := range scales[done:] {
		if !r.has(scale) {
			return false
		}
	}
	return true
}

// tileScales returns the range for the scales of m's tiles.
func (m *Matrix) tileScales() scaleRange {
	tables := m.tables
	return rangeOf(tables.LeastScale, tables.MostScale)
}

// hasHiddenNaN reports whether the format has its NaN in the place of -0, which is what the kernels read there.
// Narrower codes are looked up whole.
func (p *Pass) hasHiddenNaN() bool {
	return p.m.codec.Specials == softfloat.NaNNegativeZero && p.body == bodyBytes
}

// scalesOf returns the scales of the tiles that a row of the pass has.
func (p *Pass) scalesOf(row int) []float32 {
	return p.m.Scales[p.firstTileOf(p.Row+row):][:p.tilesAcross]
}

// Misreads reports whether the kernels could take a row's weights for other than they are.
func (p *Pass) Misreads(row int) bool {
	m := p.m
	switch {
	case p.scaling == byRow:
		return !secondScales.has(m.Scales[p.Row+row])
	case p.scaling == byTile && !m.tileScales().hasAll(p.scalesOf(row)):
		return true
	}
	return p.hasHiddenNaN() && p.findsHiddenNaN(row, 1)
}

// findsHiddenNaN searches some rows of 8-bit codes. Unless they lie far apart, it also searches what is between them.
func (p *Pass) findsHiddenNaN(top, rows int) bool {
	const negativeZero = 0x80
	m := p.m
	codes, cols := m.codesFrom(p.Row+top, p.Col), min(p.Cols, m.Cols-p.Col)
	if m.Cols <= 2*p.Cols {
		return bytes.IndexByte(codes[:(rows-1)*m.rowSize+cols], negativeZero) >= 0
	}
	for i := range rows {
		if bytes.IndexByte(codes[i*m.rowSize:][:cols], negativeZero) >= 0 {
			return true
		}
	}
	return false
}

// IsOrdinary reports whether every row of the pass can be trusted. It is far quicker than asking about each.
func (p *Pass) IsOrdinary() bool {
	m := p.m
	switch {
	case p.hasHiddenNaN() && p.findsHiddenNaN(0, p.Rows):
		return false
	case p.scaling == byRow:
		return shrinkingScales.hasAll(m.Scales[p.Row:][:p.Rows])
	case p.scaling != byTile:
		return shrinkingScales.has(p.room.sharedScale[0])
	}
	safe := m.tileScales()
	if m.Cols <= 2*p.Cols || m.tilesPerRow == 1 {
		return safe.hasAll(m.Scales[m.tileAt(p.Row, 0) : m.tileAt(p.Row+p.Rows-1, 0)+m.tilesPerRow])
	}
	for row := 0; row < p.Rows; row += m.rowsLeftInTile(p.Row + row) {
		if !safe.hasAll(p.scalesOf(row)) {
			return false
		}
	}
	return true
}

// leastTrusted returns the size below which a row's sums are in doubt. NVFP4's second scale multiplies a whole sum, and
// so also what that lost to underflow: 2^-150 a term. Above 1 that matters, unless the sum was 2^-100 or more.
func (p *Pass) leastTrusted(row int) float32 {
	if !p.m.hasBlocks() {
		return 0
	}
	scale := *p.firstScaleOf(p.Row + row)
	if shrinkingScales.has(scale) {
		return 0
	}
	return max(scale, -scale) * 0x1p-100
}

// Sums is where the sums of a pass lie: that of input i and row j at Data[i*InputPitch+j*RowPitch].
type Sums struct {
	Data                 []float32
	Inputs               int
	InputPitch, RowPitch int
}

// SpoilDoubtful makes a NaN of every sum that could be wrong.
func (p *Pass) SpoilDoubtful(sums Sums) {
	if p.IsOrdinary() {
		return
	}
	for row := range p.Rows {
		p.spoilRow(row, sums.Data[row*sums.RowPitch:], sums.Inputs, sums.InputPitch)
	}
}

// spoilRow is SpoilDoubtful for the sums of one row, which lie pitch apart.
func (p *Pass) spoilRow(row int, sums []float32, count, pitch int) {
	isMisread, least := p.Misreads(row), p.leastTrusted(row)
	for i := 0; i < count && (isMisread || least > 0); i++ {
		if sum := sums[i*pitch]; isMisread || -least < sum && sum < least {
			sums[i*pitch] = quietNaN
		}
	}
}

var quietNaN = math.Float32frombits(0x7fc00000)

// spoilListed is SpoilDoubtful for one sum of each row in a list.
func (p *Pass) spoilListed(sums []float32, rows []int) {
	m := p.m
	// Looking at all the scales takes a vector for every eight, so it pays unless they far outnumber the rows.
	const scalesPerRow = 32
	if !p.hasHiddenNaN() && len(m.Scales) <= scalesPerRow*len(rows) && p.IsOrdinary() {
		return
	}
	ordinary := shrinkingScales
	if p.scaling == byTile {
		ordinary = m.tileScales()
	}
	hasScaleByRow := len(m.Scales) == m.Rows && m.Tile.Rows == 1 && !p.hasHiddenNaN()
	for i, row := range rows {
		if !hasScaleByRow || !ordinary.has(m.Scales[p.Row+row]) {
			p.spoilRow(row, sums[i:], 1, 1)
		}
	}
}

// RowOfNaN returns one of so many rows from top on, counted from top, in which a column's code or its block's
// scale is a NaN. It returns -1 if it finds none. It does not look at float32 scales, nor at codes of under 8 bits.
func (m *Matrix) RowOfNaN(top, rows, col int) int {
	if m.hasBlocks() {
		scaleCodes := m.ScaleCodes.Data[m.tileAt(top, col):]
		if row := indexOfNaN(codecOf(m.ScaleCodes).Values(), scaleCodes, m.tilesPerRow, rows); row >= 0 {
			return row
		}
	}
	if m.codec.Width() < 8 {
		return -1
	}
	return indexOfNaN(m.codec.Values(), m.codesFrom(top, col), m.rowSize, rows)
}

// indexOfNaN searches n codes that lie pitch apart.
func indexOfNaN(values *[256]float32, codes []byte, pitch, n int) int {
	for i := range n {
		if value := values[codes[i*pitch]]; value != value {
			return i
		}
	}
	return -1
}
