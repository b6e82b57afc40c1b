package scaled

import (
	"math"

	"github.com/half/half/internal/isa"
)

const (
	// Step is the columns that the kernels take at a time.
	Step = dotStep
	// DotLen is the most columns that Multiply takes at once.
	DotLen = isa.ChunkLen / dotStreams
	// DotPitch is how far apart its inputs lie. The spare line keeps them out of each other's cache sets.
	DotPitch = DotLen + 16
)

// FusedCols returns how many of a window's first columns Multiply should take.
// The caller widens the rest, which may be all.
func (m *Matrix) FusedCols(w Window) int {
	kernel := currentDotKernel()
	if kernel.entry == noEntry || w.Col%dotStep != 0 || m.dotBody(kernel) == bodyNone {
		return 0
	}
	return w.Cols &^ (dotStep - 1)
}

// Arrange makes an input into what Multiply takes, in place.
func (m *Matrix) Arrange(input []float32) {
	kernel := currentDotKernel()
	order, unit := kernel.orderFor(m.dotBody(kernel)), m.halfUnit(kernel)
	if order == &ownOrder && unit == 1 {
		return
	}
	for ; len(input) >= dotStep; input = input[dotStep:] {
		step := [dotStep]float32(input)
		order.take((*[dotStep]float32)(input), &step, unit)
	}
}

// A Dots is the products of some inputs with a window of a matrix.
type Dots struct {
	Window
	Count     int       // of inputs
	Inputs    []float32 // arranged, and DotPitch apart
	Sums      []float32
	SumsPitch int
}

// Multiply is this loop, in an order of summation that depends on no other row:
//
//	for i := range d.Count {
//		for j := range d.Rows {
//			d.Sums[i*d.SumsPitch+j] = Σₖ input(i, k) * weight(d.Row+j, d.Col+k)
//		}
//	}
//
// A sum that is not finite may be wrong. The caller must widen that row, and try again.
func (m *Matrix) Multiply(d *Dots) {
	kernel := currentDotKernel()
	job := m.newDotJob(kernel, d.Col, d.Cols)

	// Rows that lie a quarter of the way apart make long streams, however short each row is.
	quarter := d.Rows / dotStreams
	for j := 0; j < quarter; j += job.rounds {
		m.aim(&job, d.Row+j, d.Col, quarter, min(quarter-j, DotLen/d.Cols))
		for i := 0; i < d.Count; i += kernel.inputs {
			kernel.run(&job, d, i, j)
		}
	}
	for j := dotStreams * quarter; j < d.Rows; j++ {
		m.aim(&job, d.Row+j, d.Col, 0, 1)
		for i := 0; i < d.Count; i += kernel.inputs {
			kernel.run(&job, d, i, j)
		}
	}
	if m.format().Width() == 8 {
		m.retrySpoiledRows(kernel, &job, d)
	}
	if !m.hasBlocks() {
		m.spoilUnsafeRows(d)
	}
}

// retrySpoiledRows takes rows one at a time, since an 8-bit NaN spoils all the rows that go together.
func (m *Matrix) retrySpoiledRows(kernel *dotKernel, job *dotJob, d *Dots) {
	for i := range d.Count {
		for j, sum := range d.Sums[i*d.SumsPitch:][:d.Rows] {
			if !isFinite(sum) {
				m.aim(job, d.Row+j, d.Col, 0, 1)
				kernel.run(job, d, i-i%kernel.inputs, j)
			}
		}
	}
}

// A scaleRange has the sizes of scale at which weights are just codes times the scale: none is subnormal, or saturates.
type scaleRange struct{ least, most float64 }

func (m *Matrix) safeScales() (r scaleRange) {
	r.least, r.most = m.format().SafeScales()
	return r
}

// has is true of zero, and of a NaN, which spoils its own sums.
func (r scaleRange) has(scale float32) bool {
	size := math.Abs(float64(scale))
	isUnsafe := size > r.most || size < r.least && size != 0
	return !isUnsafe
}

func (r scaleRange) hasAll(scales []float32) bool {
	for _, scale := range scales {
		if !r.has(scale) {
			return false
		}
	}
	return true
}

// spoilUnsafeRows makes NaN of the sums of rows that have an unsafe scale.
func (m *Matrix) spoilUnsafeRows(d *Dots) {
	safe := m.safeScales()
	bottom := d.Row + d.Rows
	first, end := m.tileAt(d.Row, 0), m.tileAt(bottom-1, 0)+m.tilesPerRow
	for i, scale := range m.Scales[first:end] {
		if safe.has(scale) {
			continue
		}
		top := (first + i) / m.tilesPerRow * m.Tile.Rows
		from, to := max(top, d.Row)-d.Row, min(top+m.Tile.Rows, bottom)-d.Row
		for input := range d.Count {
			spoil(d.Sums[input*d.SumsPitch:][from:to])
		}
	}
}

func spoil(sums []float32) {
	for i := range sums {
		sums[i] = float32(math.NaN())
	}
}
