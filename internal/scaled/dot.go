package scaled

import (
	"math"

	"github.com/half/half/internal/isa"
)

const (
	// DotLen is the most columns that Multiply takes at once.
	DotLen = isa.ChunkLen / dotStreams
	// DotPitch is how far apart its inputs lie. The spare line keeps them out of each other's cache sets.
	DotPitch = DotLen + 16
)

// FusedCols returns how many of a window's first columns Multiply should take,
// for so many inputs. The caller widens the rest, which may be all.
func (m *Matrix) FusedCols(w Window, inputs int) int {
	kernel := currentDotKernel()
	if inputs > kernel.mostInputs || w.Col%dotStep != 0 || m.dotBody(kernel) == bodyNone {
		return 0
	}
	return w.Cols &^ (dotStep - 1)
}

// Arrange makes an input into what Multiply takes, in place.
func (m *Matrix) Arrange(input []float32) {
	kernel := currentDotKernel()
	unit := float32(1)
	if kernel.readsAsHalf && m.format().Width() > 4 {
		unit = m.format().HalfPlan().Unit
	}
	if kernel.orders != nil {
		kernel.orders[m.dotBody(kernel)].apply(input, unit)
		return
	}
	if unit != 1 {
		for i := range input {
			input[i] *= unit
		}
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

// spoilUnsafeRows makes NaN of the sums of rows whose weights are not just codes
// times scales, because a weight may be subnormal or may saturate.
func (m *Matrix) spoilUnsafeRows(d *Dots) {
	least, most := m.format().SafeScales()
	bottom := d.Row + d.Rows
	first, end := m.tileAt(d.Row, 0), m.tileAt(bottom-1, 0)+m.tilesPerRow
	for i, scale := range m.Scales[first:end] {
		size := math.Abs(float64(scale))
		isUnsafe := size > most || size < least && size != 0
		if isUnsafe {
			top := (first + i) / m.tilesPerRow * m.Tile.Rows
			d.spoil(max(top, d.Row), min(top+m.Tile.Rows, bottom))
		}
	}
}

// spoil takes rows of the matrix.
func (d *Dots) spoil(top, bottom int) {
	for i := range d.Count {
		for row := top; row < bottom; row++ {
			d.Sums[i*d.SumsPitch+row-d.Row] = float32(math.NaN())
		}
	}
}
