package scaled

import "github.com/half/half/internal/isa"

const (
	// mostByDots is the most inputs for the dot kernel. From three on, a group of four is quicker, even part empty.
	mostByDots = 2
	// MostInBatch is the most inputs that Multiply takes. Beyond it, storing the
	// weights once beats decoding them for every group.
	MostInBatch = 24
	// SmallestField is the least exponent field of any weight but zero, in a matrix that DecodesToBF16. See codec.WeightTables.
	SmallestField = 127 - 64
)

// A Batch is the inputs of a pass, as its kernel wants them. Unless the dot kernel takes
// them, they lie in groups, and in a group the steps of the inputs take turns.
type Batch struct {
	Count int
	Data  []float32 // of BatchLen, and starting a cache line

	// AsPairs says that the inputs are BF16s, and go to VDPBF16PS. That gives the bits of
	// their float32 copies, as long as the caller has seen that it will flush nothing.
	AsPairs bool
}

// BatchCols returns the most columns that a pass should take for so many inputs. It keeps them within a megabyte.
func BatchCols(count int) int {
	if count <= mostByDots {
		return PassLen
	}
	return PassLen / 2
}

// BatchLen returns the room that so many inputs take.
func BatchLen(count, cols int) int {
	if count <= mostByDots {
		return (count-1)*dotPitch + cols
	}
	return (count + 3) &^ 3 * cols
}

// TakesPairs reports whether a batch of so many inputs may be AsPairs, on a CPU that has VDPBF16PS.
func (m *Matrix) TakesPairs(count int) bool { return count > mostByDots && m.DecodesToBF16() }

// DecodesToBF16 reports whether the batch kernel has each of m's weights as a
// BF16, but for a float32 scale that it applies to sums.
func (m *Matrix) DecodesToBF16() bool {
	k := kernels()
	body := k.bodyFor(m)
	return k.entry == avx512Entry && m.Fuses() && !m.foldsScales() && body != bodyByteBlocks && body != bodySixBlocks
}

// stepLen returns how many float32s a step of one input takes.
func (b *Batch) stepLen() int {
	if b.AsPairs {
		return Step / 2
	}
	return Step
}

// groupOf returns the group that an input is in: its first input, and how many it has room for.
// The batch kernel takes four. The strip kernel takes eight, or four if no more are left.
func (p *Pass) groupOf(b *Batch, input int) (first, width int) {
	if p.kernels.entry == avx512Entry {
		return input &^ 3, 4
	}
	first = input &^ 7
	if b.Count-first <= 4 {
		return first, 4
	}
	return first, 8
}

// SetInput puts input i in its place. It has an element for each column of the pass.
func (p *Pass) SetInput(b *Batch, i int, input []float32) {
	if p.scaling == byInputs {
		input = p.folded(input)
	}
	if b.Count <= mostByDots {
		p.arrange(b.Data[i*dotPitch:], Step, input, p.halfUnit())
		return
	}
	first, width := p.groupOf(b, i)
	dst := b.Data[first*p.Cols+(i-first)*b.stepLen():]
	if p.kernels.entry == avx512Entry {
		arrangeBatchAVX512(&dst[0], &input[0], p.Cols/Step, floatSize*width*b.stepLen(), &batchOrders[p.body], b.AsPairs)
		return
	}
	p.arrange(dst, width*Step, input, p.missingUnit())
}

// Multiply is this loop. It may overwrite three more inputs' sums, and three more sums of each input.
//
//	for i := range b.Count {
//		for j := range p.Rows {
//			sums[i*pitch+j] = Σₖ input(i, k) * weight(j, k)
//		}
//	}
//
// A sum that is not finite may be wrong. The caller must widen that row, and try again.
func (p *Pass) Multiply(sums []float32, pitch int, b *Batch) {
	all := Sums{Data: sums, Inputs: b.Count, InputPitch: pitch, RowPitch: 1}
	switch {
	case b.Count <= mostByDots:
		p.multiplyByDots(all, b.Data)
	case p.kernels.entry == avx512Entry:
		p.multiplyByFours(all, b)
	default:
		p.multiplyByStrips(all, b)
	}
	p.SpoilDoubtful(all)
}

// aimAtPart points a job at n columns of a band from col on, and its prefetches
// at what follows: the next columns, or the next band.
func (p *Pass) aimAtPart(job *stripJob, col, n int) {
	p.aimAtCols(job, col, n)
	job.codesAhead = p.m.codec.Size(n)
	if col+n == p.Cols {
		job.codesAhead = job.rows*p.m.rowSize - job.start.codes
	}
}

// multiplyByFours runs the batch kernel.
func (p *Pass) multiplyByFours(sums Sums, b *Batch) {
	const partCols = 2048 // Four inputs then take 32 KiB, and stay in L1. Pairs must have the same, to give the same bits.
	var job batchJob
	p.startStripJob(&job.stripJob)
	job.sumsPitch = floatSize * sums.InputPitch
	for i := range (b.Count + 3) &^ 3 {
		clear(sums.Data[i*sums.InputPitch:][:p.Rows+3])
	}
	for top, rows := range isa.Pieces(p.Rows, bandRows) {
		p.listBand(&job.stripJob, top, rows)
		job.rounds = ceilDiv(rows, 4)
		for col, n := range isa.Pieces(p.Cols, partCols) {
			p.aimAtPart(&job.stripJob, col, n)
			for first := 0; first < b.Count; first += 4 {
				to, from := &sums.Data[first*sums.InputPitch+top], &b.Data[first*p.Cols+col/Step*4*b.stepLen()]
				if b.AsPairs {
					batchPairsAVX512(to, from, &job)
				} else {
					batchAVX512(to, from, &job)
				}
			}
		}
	}
}

// multiplyByStrips runs the strip kernel.
func (p *Pass) multiplyByStrips(sums Sums, b *Batch) {
	var job stripJob
	p.startStripJob(&job)
	for top, rows := range isa.Pieces(p.Rows, bandRows) {
		p.multiplyBand(&job, sums, b, top, rows)
	}
	// A last group of four takes rows in twos. As in the dot kernel, a row must not be spoiled by the other.
	for row, sum := range sums.Data[(b.Count-1)*sums.InputPitch:][:p.Rows] {
		if isSpoiled(sum) {
			p.multiplyBand(&job, sums, b, row, 1)
		}
	}
}

// multiplyBand sets the sums of at most bandRows rows.
func (p *Pass) multiplyBand(job *stripJob, sums Sums, b *Batch, top, rows int) {
	var bandSums [MostInBatch * bandRows]float32 // by group, by row, and by input
	_, widest := p.groupOf(b, 0)
	p.listBand(job, top, rows)
	for col, n := range isa.Pieces(p.Cols, cachedLen/widest) {
		p.aimAtPart(job, col, n)
		for first := 0; first < b.Count; first += 8 {
			_, width := p.groupOf(b, first)
			job.setTerms([...]stripTerms{4: byFour, 8: byEight}[width])
			p.runStrips(&bandSums[first*bandRows], &b.Data[first*p.Cols+col*width], job)
		}
	}
	for i := range b.Count {
		first, width := p.groupOf(b, i)
		from, to := bandSums[first*bandRows+i-first:], sums.Data[i*sums.InputPitch+top:][:rows]
		for j := range to {
			to[j] = from[j*width]
		}
	}
}
