package scaled

import (
	"math"

	"github.com/half/half/internal/isa"
)

// These take a window of StripCols columns. As with Multiply, a sum that is not finite may be wrong.

// MultiplyRows needs room for the input, and equals:
//
//	for i, row := range rows {
//		sums[i] = Σₖ input[k] * weight(w.Row+row, w.Col+k)
//	}
func (m *Matrix) MultiplyRows(sums []float32, w Window, rows []int, input, room []float32) {
	kernel := currentDotKernel()
	var job stripJob
	m.startStripJob(&job, kernel)
	job.placesAhead = rowsAhead * placeSize
	m.arrangeSteps(room, dotStep, input)
	for first, n := range isa.Pieces(len(rows), bandRows) {
		job.rows = 0
		for _, row := range rows[first:][:n] {
			job.list(m.placeOf(w.Row + row))
		}
		job.endList()
		job.setTerms(byOne)
		m.sumBand(sums[first:][:n], kernel, &job, w, room)
	}
	if m.hasBlocks() {
		return
	}
	safe := m.safeScales()
	for i, row := range rows {
		if !safe.hasAll(m.Scales[m.placeOf(w.Row+row).tiles/floatSize:][:m.tilesPerRow]) {
			sums[i] = float32(math.NaN())
		}
	}
}

// SumSquares sets sums[i] to the sum of the squares of the window's row i. Each may lose 2^-119 to underflow.
func (m *Matrix) SumSquares(sums []float32, w Window) {
	kernel := currentDotKernel()
	var job stripJob
	m.startStripJob(&job, kernel)
	job.codesAhead = prefetchedDistance
	for top, n := range isa.Pieces(w.Rows, bandRows) {
		m.listBand(&job, w.Row+top, n)
		job.setTerms(byItself)
		m.sumBand(sums[top:][:n], kernel, &job, w, nil)
	}
	unit := m.stripUnit(kernel)
	for i := range sums[:w.Rows] {
		sums[i] *= unit * unit
	}
}

// sumBand runs a job that gives each row four sums, and adds those up.
func (m *Matrix) sumBand(sums []float32, kernel *dotKernel, job *stripJob, w Window, input []float32) {
	var fours [bandRows][4]float32
	for at, n := range isa.Pieces(w.Cols, passLen) {
		var from *float32
		if input != nil {
			from = &input[at]
		}
		m.aimAtCols(job, 0, w.Col+at, n)
		kernel.runStrips(&fours[0][0], from, job)
	}
	for i := range sums {
		four := &fours[i]
		sums[i] = (four[0] + four[1]) + (four[2] + four[3])
	}
}

// AddRows multiplies by the window's transpose. It overwrites the factors, and equals:
//
//	for k := range w.Cols {
//		sums[k] = Σᵢ factors[i] * weight(w.Row+i, w.Col+k)
//	}
func (m *Matrix) AddRows(sums []float32, w Window, factors []float32) {
	kernel := currentDotKernel()
	lift := m.lift(kernel)
	for i := range factors {
		factors[i] *= lift
	}
	sums = sums[:w.Cols]
	clear(sums)
	var job stripJob
	m.startStripJob(&job, kernel)
	job.terms = byFactor
	job.down = m.placeOf(1)

	// A band of narrow rows is one stream in memory, and the next is prefetched. A wide one is a stream for each row.
	const streamLen, mostStreams = 8 << 10, 16
	bandLen := max(streamLen/m.rowSize, mostStreams)
	job.codesAhead = 256
	if bandLen > mostStreams {
		job.codesAhead = bandLen * m.rowSize
	}
	for top := 0; top < w.Rows; top += job.rounds {
		job.rounds = min(bandLen, w.Rows-top)
		if m.Tile.Rows > 1 {
			job.rounds = min(job.rounds, m.rowsLeftInTile(w.Row+top))
		}
		m.addBand(sums, kernel, &job, Window{w.Row + top, job.rounds, w.Col, w.Cols}, factors[top:])
	}

	drop := m.stripUnit(kernel) / lift
	if m.hasBlocks() {
		drop = *m.TensorScale
	}
	order := kernel.orderFor(job.body)
	for step := sums; len(step) > 0; step = step[dotStep:] {
		order.undo((*[dotStep]float32)(step), drop)
	}
}

// lift is a power of two that is above every code's value. A factor is lifted before it meets
// a tile's scale, so that what their product loses to underflow is not magnified by the code.
func (m *Matrix) lift(kernel *dotKernel) float32 {
	if m.hasBlocks() {
		return 1
	}
	_, binades := math.Frexp(m.format().Value(m.format().MaxCode))
	return max(float32(math.Ldexp(1, binades)), m.stripUnit(kernel))
}

// addBand takes rows that have the same tiles, or each its own, a tile's columns at a time.
func (m *Matrix) addBand(sums []float32, kernel *dotKernel, job *stripJob, w Window, factors []float32) {
	if m.hasBlocks() {
		m.aimAtCols(job, w.Row, w.Col, w.Cols)
		job.tileScales = &one
		kernel.runStrips(&sums[0], &factors[0], job)
		return
	}
	for at := 0; at < w.Cols; at += job.steps * dotStep {
		m.aimAtCols(job, w.Row, w.Col+at, w.Cols-at)
		job.steps = min(job.steps, job.firstSteps)
		kernel.runStrips(&sums[at], &factors[0], job)
		if !m.hasSafeScalesDown(w.Row, w.Rows, w.Col+at) {
			spoil(sums[at:][:job.steps*dotStep])
		}
	}
}

// hasSafeScalesDown looks at the tiles of one column, in some rows.
func (m *Matrix) hasSafeScalesDown(top, rows, col int) bool {
	safe, last := m.safeScales(), m.tileAt(top+rows-1, col)
	for tile := m.tileAt(top, col); tile <= last; tile += m.tilesPerRow {
		if !safe.has(m.Scales[tile]) {
			return false
		}
	}
	return true
}
