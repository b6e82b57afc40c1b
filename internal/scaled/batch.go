package scaled

import "github.com/half/half/internal/isa"

// MostInBatch is the most inputs that MultiplyBatch takes. Beyond it, storing the
// weights once beats decoding them for every eight.
const MostInBatch = 24

// passLen is how many elements of a group of inputs the kernel takes at a time: three quarters of a small L1.
const passLen = 6144

// A Batch is several inputs, arranged for a matrix in groups of eight. A last group of up to four has four.
type Batch struct {
	Count, Cols int
	Data        []float32 // of BatchLen, and starting a cache line
}

// BatchLen returns the room that so many inputs take.
func BatchLen(count, cols int) int { return (count + 3) &^ 3 * cols }

// group returns the group that an input starts, and how many it has room for.
func (b *Batch) group(first int) (data []float32, width int) {
	width = 8
	if b.Count-first <= 4 {
		width = 4
	}
	return b.Data[first*b.Cols:][:width*b.Cols], width
}

// SetInput puts input i in its place.
func (m *Matrix) SetInput(b *Batch, i int, input []float32) {
	group, width := b.group(i &^ 7)
	m.arrangeSteps(group[i%8*dotStep:], width*dotStep, input)
}

// arrangeSteps puts each step of an input in the strip kernel's order, and the steps pitch apart.
func (m *Matrix) arrangeSteps(dst []float32, pitch int, input []float32) {
	kernel := currentDotKernel()
	order, unit := kernel.orderFor(m.dotBody(kernel)), m.stripUnit(kernel)
	for step := range len(input) / dotStep {
		order.take((*[dotStep]float32)(dst[step*pitch:]), (*[dotStep]float32)(input[step*dotStep:]), unit)
	}
}

// MultiplyBatch is Multiply for the inputs of a batch. An even row's bits depend on
// the next one only if that has a NaN, and the other way round.
func (m *Matrix) MultiplyBatch(d *Dots, inputs *Batch) {
	kernel := currentDotKernel()
	var job stripJob
	m.startStripJob(&job, kernel)
	_, widest := inputs.group(0)
	var sums [MostInBatch * bandRows]float32 // by group, by row, and by input
	for top, rows := range isa.Pieces(d.Rows, bandRows) {
		m.listBand(&job, d.Row+top, rows)
		clear(sums[:BatchLen(d.Count, bandRows)])
		for at, n := range isa.Pieces(d.Cols, passLen/widest) {
			m.aimAtCols(&job, 0, d.Col+at, n)
			job.codesAhead = m.format().Size(n)
			if at+n == d.Cols {
				job.codesAhead = rows*m.rowSize - m.format().Size(at)
			}
			for first := 0; first < d.Count; first += 8 {
				group, width := inputs.group(first)
				job.setTerms([...]stripTerms{4: byFour, 8: byEight}[width])
				kernel.runStrips(&sums[first*bandRows], &group[at*width], &job)
			}
		}
		for i := range d.Count {
			_, width := inputs.group(i &^ 7)
			ofInput := sums[i&^7*bandRows+i%8:]
			for j := range d.Sums[i*d.SumsPitch+top:][:rows] {
				d.Sums[i*d.SumsPitch+top+j] = ofInput[j*width]
			}
		}
	}
	if !m.hasBlocks() {
		m.spoilUnsafeRows(d)
	}
}
