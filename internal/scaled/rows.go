package scaled

import "github.com/half/half/internal/isa"

// This file has the sums that the strip kernel makes for one input or none. As with Multiply, a sum that is not
// finite may be wrong. Where a method takes a list of rows, nil stands for all the rows of the pass.

// MultiplyRows needs room for the input, and equals:
//
//	for i, row := range rows {
//		sums[i] = Σₖ input[k] * weight(row, k)
//	}
func (p *Pass) MultiplyRows(sums []float32, rows []int, input, room []float32) {
	if p.scaling == byInputs {
		input = p.folded(input)
	}
	if unit := p.missingUnit(); unit != 1 || p.kernels.orders[p.body] != ownOrder {
		p.arrange(room, Step, input, unit)
		input = room
	}
	p.sumRows(sums, rows, byOne, input, 1)
}

// SumSquares is SumDifferences for every row, with an input of zeros. Each square may lose 2^-119 to underflow.
func (p *Pass) SumSquares(sums []float32, start, end int, room []float32) {
	if end-start < p.Cols || p.scaling == byInputs {
		clear(room)
		p.setColumnFactors(room[Step:], start, end)
		p.sumRows(sums, nil, byDifference, room, 2)
		return
	}
	p.sumRows(sums, nil, byItself, nil, 0)
	if unit := p.missingUnit(); unit != 1 {
		for i := range sums {
			sums[i] *= unit * unit
		}
	}
}

// SumDifferences needs room for two inputs. Only the columns from start to end count, and the
// input must be zero in the others. Each weight is first rounded as WidenRows rounds it. It equals:
//
//	for i, row := range rows {
//		sums[i] = Σₖ (weight(row, k) - input[k])²
//	}
func (p *Pass) SumDifferences(sums []float32, rows []int, input []float32, start, end int, room []float32) {
	p.arrange(room, 2*Step, input, 1)
	p.setColumnFactors(room[Step:], start, end)
	p.sumRows(sums, rows, byDifference, room, 2)
}

// setColumnFactors sets the second input of byDifference, which multiplies each weight. It is 0 outside
// the columns from start to end. Inside, it is the column's scale if the kernel cannot apply that, or else 1.
func (p *Pass) setColumnFactors(dst []float32, start, end int) {
	if p.scaling == byInputs {
		scales := p.room.columnScales[:p.Cols]
		clear(scales[:start])
		clear(scales[end:])
		p.arrange(dst, 2*Step, scales, 1)
		return
	}
	last := p.Cols - Step
	if last == 0 {
		var mask [Step]float32
		copy(mask[start:end], edgeMasks[Step:])
		p.arrange(dst, Step, mask[:], 1)
		return
	}
	for col := Step; col < last; col += Step {
		*(*[Step]float32)(dst[2*col:]) = [Step]float32(edgeMasks[Step:])
	}
	p.arrange(dst, Step, edgeMasks[Step-start:][:Step], 1)
	p.arrange(dst[2*last:], Step, edgeMasks[2*Step-(end-last):][:Step], 1)
}

// edgeMasks is a step of zeros, one of ones, and one of zeros. So it has the mask of a step that starts or ends with any padding.
var edgeMasks = func() (masks [3 * Step]float32) {
	for i := range Step {
		masks[Step+i] = 1
	}
	return masks
}()

// sumRows sums the given terms along each row. The kernel reads so many inputs, whose steps take turns.
func (p *Pass) sumRows(sums []float32, rows []int, terms stripTerms, arranged []float32, inputs int) {
	var job stripJob
	p.startStripJob(&job)
	job.placesAhead = rowsAhead * placeSize
	if rows == nil {
		job.placesAhead, job.codesAhead = 0, prefetchedDistance
	}
	for top, n := range isa.Pieces(len(sums), bandRows) {
		if rows == nil {
			p.listBand(&job, top, n)
		} else {
			p.listRows(&job, rows[top:][:n])
		}
		job.setTerms(terms)
		p.sumBand(sums[top:][:n], &job, arranged, inputs)
	}
	if rows == nil {
		p.SpoilDoubtful(Sums{Data: sums, Inputs: 1, RowPitch: 1})
		return
	}
	p.spoilListed(sums, rows)
}

// sumBand runs a job over all the columns of the pass, and sets the sum of each row in its list.
func (p *Pass) sumBand(sums []float32, job *stripJob, arranged []float32, inputs int) {
	var parts [4 * bandRows]float32
	for col, n := range isa.Pieces(p.Cols, cachedLen/max(inputs, 1)) {
		var input *float32
		if inputs > 0 {
			input = &arranged[col*inputs]
		}
		p.aimAtCols(job, col, n)
		p.runStrips(&parts[0], input, job)
	}
	if job.terms == byDifference {
		copy(sums, parts[:])
		return
	}
	for i := range sums {
		four := (*[4]float32)(parts[4*i:])
		sums[i] = (four[0] + four[1]) + (four[2] + four[3])
	}
}

// AddRows multiplies by the transpose. It overwrites the factors, which must have room for whole steps.
// The factor of a row that the pass Misreads must be zero. It equals:
//
//	for k := range p.Cols {
//		sums[k] = Σᵢ factors[i] * weight(i, k)
//	}
func (p *Pass) AddRows(sums, factors []float32) {
	lift := p.lift()
	if p.scaling == byInputs {
		lift = p.missingUnit() // The factors meet no scale.
	}
	if steps := ceilDiv(p.Rows, Step); lift != 1 {
		_ = factors[steps*Step-1]
		arrangeSIMD(&factors[0], &factors[0], steps, floatSize*Step, ownOrder, lift)
	}
	sums = sums[:p.Cols]
	clear(sums)
	var job stripJob
	p.startStripJob(&job)
	job.terms = byFactor
	job.down = p.rowDistance()

	// A band of narrow rows is one stream in memory, and the next is prefetched. A wide one is a stream for each row.
	const streamLen, mostStreams = 8 << 10, 16
	bandLen := max(streamLen/p.m.rowSize, mostStreams)
	job.codesAhead = 256
	if bandLen > mostStreams {
		job.codesAhead = bandLen * p.m.rowSize
	}
	for top := 0; top < p.Rows; top += job.rounds {
		job.rounds = min(bandLen, p.rowsInRun(top))
		job.places[0] = p.placeOf(top)
		for col := 0; col < p.Cols; col += job.steps * Step {
			p.aimAtCols(&job, col, p.Cols-col)
			job.steps = min(job.steps, job.firstSteps) // The kernel takes one tile's columns at a time.
			p.runStrips(&sums[col], &factors[top], &job)
		}
	}
	p.unarrange(sums, p.missingUnit()/lift)
	if p.scaling == byInputs {
		product.apply(sums, sums, p.room.columnScales)
	}
}
