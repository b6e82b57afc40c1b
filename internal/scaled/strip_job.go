package scaled

import (
	"unsafe"

	"github.com/half/half/internal/codec"
)

// The strip kernel decodes each weight once, as the dot kernel does, and then has many uses for it.
// It finds its rows in a list, so they may lie anywhere. Its order of inputs is the dot kernel's.

// stripTerms says what each weight is multiplied by.
type stripTerms uint8

// The assembly wants them in this order.
const (
	byFactor stripTerms = iota // its row's factor, into its column's sum
	byItself                   // itself, into one of its row's four sums
	byOne                      // the input, likewise
	byFour                     // each of four inputs, whose steps take turns in memory
	byEight                    // each of eight
)

// A place is where a row's codes, scale codes and tiles' scales start, in bytes from the first row's.
type place struct{ codes, blocks, tiles int }

const placeSize = int(unsafe.Sizeof(place{}))

// A stripJob is the arguments of the strip kernel. Distances are in bytes.
type stripJob struct {
	body   dotBody
	terms  stripTerms
	unit   float32 // what makes a code's value of the Half that it is read as
	half   *codec.HalfPlan
	tables *codec.WeightTables

	// These are of the first row, at the job's first column.
	codes, blockCodes *byte
	tileScales        *float32

	blocksPerStep int

	rounds      int
	rows        int // in the list
	places      [bandRows + rowsAhead]place
	secondPlace int   // from a round's first place to its second, or 0 without one
	down        place // from one row to the next, for byFactor, which has no list

	// The steps in a row, in its first tile, and in any later one. byFactor has one tile.
	steps, firstSteps, tileSteps int

	// The kernel prefetches the row that is placesAhead on in the list, codesAhead on.
	placesAhead, codesAhead int
}

// StripCols returns how many of a window's first columns the methods that use the
// strip kernel should take. The caller widens the rest, which may be all.
func (m *Matrix) StripCols(w Window) int {
	// The kernel squares a code's value before it is scaled, which must not underflow.
	if m.format().Value(1) < 0x1p-30 {
		return 0
	}
	return m.FusedCols(w)
}

// halfUnit is 1 unless the kernel reads the codes as Halfs.
func (m *Matrix) halfUnit(kernel *dotKernel) float32 {
	if kernel.readsAsHalf && m.format().Width() > 4 {
		return m.format().HalfPlan().Unit
	}
	return 1
}

// stripUnit is what the strip kernel's weights still lack. A block's have it with their scale.
func (m *Matrix) stripUnit(kernel *dotKernel) float32 {
	if m.hasBlocks() {
		return 1
	}
	return m.halfUnit(kernel)
}

// startStripJob sets what is the same for all rows and columns.
func (m *Matrix) startStripJob(job *stripJob, kernel *dotKernel) {
	job.body = m.dotBody(kernel)
	job.unit = m.halfUnit(kernel)
	job.half = m.format().HalfPlan()
	job.tables = m.weightTables()
	if m.hasBlocks() {
		job.tileScales = m.TensorScale
		job.blocksPerStep = dotStep / m.Tile.Cols
		return
	}
	job.blockCodes = &noBlocks[0]
}

// aimAtCols points a job at n columns of a row, from col on.
func (m *Matrix) aimAtCols(job *stripJob, row, col, n int) {
	job.codes = &m.codesFrom(row, col)[0]
	job.steps = n / dotStep
	job.firstSteps, job.tileSteps = m.stepsInTiles(col, n)
	if m.hasBlocks() {
		job.blockCodes = &m.ScaleCodes.Data[m.tileAt(row, col)]
		return
	}
	job.tileScales = &m.Scales[m.tileAt(row, col)]
}

func (m *Matrix) placeOf(row int) place {
	switch {
	case m.hasBlocks():
		return place{codes: row * m.rowSize, blocks: row * m.tilesPerRow}
	case m.Tile.Rows == 1:
		return place{codes: row * m.rowSize, tiles: floatSize * row * m.tilesPerRow}
	}
	return place{codes: row * m.rowSize, tiles: floatSize * (row / m.Tile.Rows) * m.tilesPerRow}
}

const (
	// bandRows is how many rows pass over each part of the inputs, while that is in L1.
	bandRows = 32
	// rowsAhead is how far down its list the kernel prefetches scattered rows.
	rowsAhead = 4
)

// list adds a row to the job's band.
func (job *stripJob) list(p place) {
	job.places[job.rows] = p
	job.rows++
}

// endList repeats the last place, to fill a round and for prefetches to go to.
func (job *stripJob) endList() {
	for i := job.rows; i < min(job.rows+1+rowsAhead, len(job.places)); i++ {
		job.places[i] = job.places[i-1]
	}
}

// listBand makes a list of the rows from top on.
func (m *Matrix) listBand(job *stripJob, top, rows int) {
	job.rows = 0
	for i := range rows {
		job.list(m.placeOf(top + i))
	}
	job.endList()
}

// setTerms comes after the list is made.
func (job *stripJob) setTerms(terms stripTerms) {
	job.terms = terms
	job.rounds, job.secondPlace = (job.rows+1)/2, placeSize
	if terms == byEight {
		job.rounds, job.secondPlace = job.rows, 0
	}
}

func (k *dotKernel) runStrips(sums, input *float32, job *stripJob) {
	switch k.entry {
	case baseEntry:
		stripsSIMD(sums, input, job)
	case avx512Entry:
		stripsAVX512(sums, input, job)
	default:
		panic(noKernel)
	}
}
