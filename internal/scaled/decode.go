package scaled

import (
	"math"

	"github.com/half/half/internal/isa"
)

// For many inputs it pays to store a few rows' weights, and multiply them as plain ones. This file stores
// them without their float32 scales, so that each is a BF16 exactly. It takes a matrix that DecodesToBF16.

// wordPicks says, for each word of each register that is stored, which of the 64 words of a decoded step it is.
type wordPicks [4][32]uint16

// floatPicks put each weight in the high word of its own lane. pairPicks put each even one there, and the next in the low word.
var floatPicks, pairPicks = func() (floats, pairs [bodies]wordPicks) {
	for b, order := range batchOrders {
		for i, col := range order {
			word := uint16(i/32*32) + uint16(wordInRegister(uint8(i)))
			floats[b][col/16][col%16*2+1] = word
			pairs[b][col/32][col%32^1] = word
		}
	}
	return floats, pairs
}()

// Decode stores n columns of some rows from (top, col) on, in whole steps, with the rows pitch apart.
// It stores float32s, or else pairs of BF16s with the even column in the high word.
func (p *Pass) Decode(dst []float32, pitch, top, rows, col, n int, asPairs bool) {
	var job stripJob
	p.startStripJob(&job)
	p.aimAtCols(&job, col, ceilDiv(n, Step)*Step)
	job.sumsPitch = floatSize * pitch
	picks := &floatPicks[p.body]
	if asPairs {
		picks = &pairPicks[p.body]
	}
	for i, count := range isa.Pieces(rows, bandRows) {
		p.listBand(&job, top+i, count)
		job.rounds = count
		decodeAVX512(&dst[i*pitch], picks, &job, asPairs)
	}
	for i := 0; asPairs && n%2 == 1 && i < rows; i++ {
		last := &dst[i*pitch+n/2]
		*last = math.Float32frombits(math.Float32bits(*last) &^ 0xffff) // The low word is the next row's, and could be a NaN.
	}
}

// ScalesAt sets the float32 scale that each row from top on has at a column, and returns for how many columns they hold.
func (p *Pass) ScalesAt(scales []float32, top, col int) (cols int) {
	cols = p.Cols - col
	across := 0
	if p.hasTilesAcross() {
		across = (p.Col+col)/p.m.Tile.Cols - p.tileAt
		cols = p.m.colsLeftInTile(p.Col + col)
	}
	for i := range scales {
		if across == 0 {
			scales[i] = *p.firstScaleOf(p.Row + top + i)
		} else {
			scales[i] = p.scalesOf(top + i)[across]
		}
	}
	return cols
}
