package scaled

import (
	"unsafe"

	"github.com/half/half/internal/codec"
)

// The strip kernel decodes each weight once, as the dot kernel does, and then has many uses for it.
// It finds its rows in a list, so they may lie anywhere. The batch kernel takes the same job.

// stripTerms says what the strip kernel makes of each weight, and which sum it adds that to.
type stripTerms uint8

const (
	byFactor     stripTerms = iota // the weight times its row's factor, into its column's sum
	byDifference                   // the square of its difference from the input, into its row's sum
	byItself                       // its square, into one of its row's four sums
	byOne                          // the weight times the input, likewise
	byFour                         // the weight times each of four inputs, whose steps take turns in memory; not in AVX-512
	byEight                        // the same for eight
)

const (
	// bandRows is how many rows pass over each part of the inputs, while that is in L1.
	bandRows = 32
	// cachedLen is how many elements of inputs such a part has: three quarters of a small L1.
	cachedLen = 6144
	// rowsAhead is how far down its list the kernel prefetches scattered rows.
	rowsAhead = 4

	placeSize = int(unsafe.Sizeof(place{}))

	// oneInE4M3 is the scale code whose table has NVFP4's codes as they are.
	oneInE4M3 = 0x38 //nolint:unused // assembly reads it
)

// A stripJob is the arguments of the strip kernel. Distances are in bytes.
type stripJob struct {
	body              body
	terms             stripTerms
	unit, missingUnit float32 // the pass's halfUnit and missingUnit
	half              *codec.HalfPlan
	tables            *codec.WeightTables

	start         distance // from each place to the job's first column
	blocksPerStep int

	rounds      int
	rows        int // in the list
	places      [bandRows + rowsAhead]place
	secondPlace int      // from a round's first place to its second, or 0 without one
	down        distance // from one row to the next, for byFactor, which has only its first row in the list
	sumsPitch   int      // from one input's sums to the next's, for the batch kernel

	// The steps in a row, in its first tile, and in any later one. byFactor has one tile.
	steps, firstSteps, tileSteps int

	// The kernel prefetches the row that is placesAhead on in the list, codesAhead on.
	placesAhead, codesAhead int
}

// A batchJob is a stripJob with room for the batch kernel's sixteen vectors of sums, which it starts on a cache line.
type batchJob struct {
	stripJob
	totals [17][16]float32 //nolint:unused // assembly writes it
}

// startStripJob sets what is the same for all rows and columns.
func (p *Pass) startStripJob(job *stripJob) {
	job.body = p.body
	job.unit, job.missingUnit = p.halfUnit(), p.missingUnit()
	job.tables = p.m.tables
	job.half = job.tables.HalfPlan
	job.blocksPerStep = p.blocksPerStep()
}

// aimAtCols points a job at n columns of the pass, from col on.
func (p *Pass) aimAtCols(job *stripJob, col, n int) {
	job.start = p.colDistance(col)
	job.steps = n / Step
	job.firstSteps, job.tileSteps = p.stepsInTiles(col, n)
}

// listBand makes a job's list of the rows from top on.
func (p *Pass) listBand(job *stripJob, top, rows int) {
	for i := 0; i < rows; {
		first, down, run := p.placeOf(top+i), p.rowDistance(), min(rows-i, p.rowsInRun(top+i))
		for j := range run {
			job.places[i+j] = first.after(j, down)
		}
		i += run
	}
	job.endList(rows)
}

// listRows makes a job's list of the given rows.
func (p *Pass) listRows(job *stripJob, rows []int) {
	// Nearly always, a row's place follows from the first row's by one multiplication.
	first, down, inPlace := p.placeOf(0), p.rowDistance(), p.firstCopied-p.Row
	hasTallTiles := p.scaling == byTile && p.m.Tile.Rows > 1
	for i, row := range rows {
		if row >= inPlace {
			job.places[i] = p.placeOf(row)
			continue
		}
		job.places[i] = first.after(row, down)
		if hasTallTiles {
			job.places[i].tiles = &p.m.Scales[p.firstTileOf(p.Row+row)]
		}
	}
	job.endList(len(rows))
}

// endList repeats the last place, to fill a round and for prefetches to go to.
func (job *stripJob) endList(rows int) {
	job.rows = rows
	last := job.places[rows-1]
	for i := rows; i < min(rows+1+rowsAhead, len(job.places)); i++ {
		job.places[i] = last
	}
}

// setTerms sets what the job sums, and with that how many rows a round takes. The list must be made first.
func (job *stripJob) setTerms(terms stripTerms) {
	job.terms = terms
	job.rounds, job.secondPlace = (job.rows+1)/2, placeSize
	if terms == byEight || terms == byDifference {
		job.rounds, job.secondPlace = job.rows, 0
	}
}

func (p *Pass) runStrips(sums, input *float32, job *stripJob) {
	if p.kernels.entry == avx512Entry {
		stripsAVX512(sums, input, job)
	} else {
		stripsSIMD(sums, input, job)
	}
}
