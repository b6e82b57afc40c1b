package codec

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

// DotCols returns how many of the first columns Multiply can take, which may be none.
func (m *Matrix) DotCols() int {
	if m.dotBody() == bodyNone {
		return 0
	}
	return isa.Whole(m.cols, dotStep)
}

// Arrange makes an input into what Multiply takes, in place.
func (m *Matrix) Arrange(input []float32) {
	unit := float32(1)
	if m.format.width > 4 {
		unit = m.format.decoder(true).viaHalf.unit
	}
	switch isa.Current {
	case isa.AVX2:
		order := &avx2Orders[m.dotBody()]
		for ; len(input) >= dotStep; input = input[dotStep:] {
			from, to := [dotStep]float32(input), (*[dotStep]float32)(input)
			for i := 0; i < dotStep; i += 2 {
				to[i], to[i+1] = from[order[i]%dotStep]*unit, from[order[i+1]%dotStep]*unit
			}
		}
	case isa.NEON:
		for i := 0; unit != 1 && i < len(input); i++ {
			input[i] *= unit
		}
	}
}

// A Dots is the products of some inputs with part of some rows.
type Dots struct {
	Inputs    []float32 // DotPitch apart
	Sums      []float32
	SumsPitch int

	Count, Row, Rows, Col, Cols int // Count is of inputs
}

// Multiply sets each input's sums. A sum depends on no other row. One that is not
// finite may be wrong: the caller must widen that row, and try again.
func (m *Matrix) Multiply(d *Dots) {
	job, together := m.dotJob(d.Col, d.Cols), levels[isa.Current].dotInputs
	run := func(i, j int) {
		if job.secondSums = 0; min(together, d.Count-i) == 2 {
			job.secondSums = 4 * d.SumsPitch
		}
		dotsSIMD(&d.Sums[i*d.SumsPitch+j], &d.Inputs[i*DotPitch], &job)
	}
	// Rows that lie a quarter of the way apart make long streams, however short each is.
	quarter := d.Rows / dotStreams
	for j := 0; j < quarter; j += job.rounds {
		m.aim(&job, d.Row+j, d.Col, quarter, min(quarter-j, DotLen/d.Cols))
		for i := 0; i < d.Count; i += together {
			run(i, j)
		}
	}
	for i := range d.Count {
		for j, sum := range d.Sums[i*d.SumsPitch:][:d.Rows] {
			// An 8-bit NaN spoils all the rows that go together.
			if j >= dotStreams*quarter && i%together == 0 || !isFinite(sum) && m.format.width == 8 {
				m.aim(&job, d.Row+j, d.Col, 0, 1)
				run(i-i%together, j)
			}
		}
	}
	if m.blockFormat == nil {
		m.spoilUnsafeRows(d)
	}
}

// spoilUnsafeRows is for rows whose weights are not just codes times scales.
func (m *Matrix) spoilUnsafeRows(d *Dots) {
	least, most := m.format.safeScales()
	end, first := d.Row+d.Rows, d.Row/m.tileRows*m.tilesPerRow
	for i, scale := range m.tileScales[first : ((end-1)/m.tileRows+1)*m.tilesPerRow] {
		if size := math.Abs(float64(scale)); size > most || size < least && size != 0 {
			top := (first + i) / m.tilesPerRow * m.tileRows
			for input := range d.Count {
				for j := max(top, d.Row); j < min(top+m.tileRows, end); j++ {
					d.Sums[input*d.SumsPitch+j-d.Row] = quietNaN
				}
			}
		}
	}
}

// A dotJob is the arguments of a fused kernel. A round takes one row from each
// stream, a tile at a time; with blocks, the row is one tile with the tensor's
// scale. Distances are in bytes.
type dotJob struct {
	body   dotBody
	half   *halfPlan
	plan   *dotPlan
	rounds int

	// From a first input's sums to a second's, or 0 without one.
	secondSums int

	// In a row, in its first tile, and in any later one.
	steps, firstSteps, tileSteps int

	codes, blockCodes *byte
	tileScales        *float32
	blocksPerStep     int

	// From one stream to the next; for tiles, from the first stream to each.
	sumsApart, codesApart, blocksApart int
	tilesApart                         [dotStreams]int

	// From where one round ends to where the next starts.
	codesSkip, blocksSkip, tilesSkip int
}

// noBlocks are the scale codes of a step without blocks.
var noBlocks [2]byte

// dotJob sets what is the same for every row, given n columns from col on.
func (m *Matrix) dotJob(col, n int) dotJob {
	steps := n / dotStep
	job := dotJob{
		body: m.dotBody(), plan: m.dotPlan(), half: m.format.decoder(true).viaHalf, steps: steps, firstSteps: steps,
		blockCodes: &noBlocks[0], codesSkip: m.rowSize - m.format.Size(n),
	}
	tiles := 1
	if m.blockFormat != nil {
		job.tileScales, job.blocksPerStep, job.blocksSkip = m.tensorScale, dotStep/m.blockLen, m.blocksPerRow-n/m.blockLen
	} else if m.tilesPerRow > 1 {
		job.firstSteps, job.tileSteps = (m.tileCols-col%m.tileCols)/dotStep, m.tileCols/dotStep
		tiles = (col+n-1)/m.tileCols - col/m.tileCols + 1
	}
	if job.tilesSkip = -4 * tiles; m.tileRows == 1 {
		job.tilesSkip += 4 * m.tilesPerRow
	}
	return job
}

// aim points the streams at rows that lie so many apart. It sets fewer rounds
// where a stream would leave a tall tile.
func (m *Matrix) aim(job *dotJob, row, col, apart, rounds int) {
	job.rounds, job.sumsApart = rounds, 4*apart
	job.codes, job.codesApart = &m.codesFrom(row, col)[0], apart*m.rowSize
	if m.blockFormat != nil {
		job.blockCodes, job.blocksApart = &m.blockCodes[row*m.blocksPerRow+col/m.blockLen], apart*m.blocksPerRow
		return
	}
	first := row / m.tileRows
	job.tileScales = &m.tileScales[first*m.tilesPerRow+col/m.tileCols]
	for k := range dotStreams {
		i := row + k*apart
		if job.tilesApart[k] = 4 * (i/m.tileRows - first) * m.tilesPerRow; m.tileRows > 1 {
			job.rounds = min(job.rounds, m.tileRows-i%m.tileRows)
		}
	}
}
