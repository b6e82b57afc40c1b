package scaled

import "github.com/half/half/internal/codec"

// Assembly knows the fields only of its own package's types.
type (
	halfPlan     codec.HalfPlan     //nolint:unused // assembly reads it
	weightTables codec.WeightTables //nolint:unused // assembly reads it
)

// A dotJob is the arguments of a fused kernel. A round takes one row from each
// stream, a tile at a time; with blocks, the row is one tile with the tensor's
// scale. Distances are in bytes.
type dotJob struct {
	body   dotBody
	half   *codec.HalfPlan
	tables *codec.WeightTables
	rounds int

	// From a first input's sums to a second's, or 0 without one.
	secondSums int

	// The steps in a row, in its first tile, and in any later one.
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

// floatSize is the bytes in a float32.
const floatSize = 4

// noBlocks are the scale codes of a step without blocks.
var noBlocks [2]byte

func (m *Matrix) weightTables() *codec.WeightTables {
	if m.hasBlocks() {
		return m.format().WeightTables(codecOf(m.ScaleCodes), m.Tile.Cols)
	}
	return m.format().WeightTables(nil, 0)
}

// stepsInTiles returns the steps in the first tile of n columns from col on, and in any later one.
// To a kernel, a row of blocks is one tile.
func (m *Matrix) stepsInTiles(col, n int) (first, later int) {
	if m.hasBlocks() || m.tilesPerRow == 1 {
		return n / dotStep, 0
	}
	return (m.Tile.Cols - col%m.Tile.Cols) / dotStep, m.Tile.Cols / dotStep
}

// newDotJob sets what is the same for every row, given n columns from col on.
func (m *Matrix) newDotJob(kernel *dotKernel, col, n int) dotJob {
	job := dotJob{
		body:       m.dotBody(kernel),
		half:       m.format().HalfPlan(),
		tables:     m.weightTables(),
		steps:      n / dotStep,
		blockCodes: &noBlocks[0],
		codesSkip:  m.rowSize - m.format().Size(n),
		tilesSkip:  -floatSize,
	}
	job.firstSteps, job.tileSteps = m.stepsInTiles(col, n)
	if m.hasBlocks() {
		job.tileScales = m.TensorScale
		job.blocksPerStep = dotStep / m.Tile.Cols
		job.blocksSkip = m.tilesPerRow - n/m.Tile.Cols
		return job
	}
	if m.tilesPerRow > 1 {
		job.tilesSkip *= m.tileAt(0, col+n-1) + 1 - m.tileAt(0, col)
	}
	if m.Tile.Rows == 1 {
		job.tilesSkip += floatSize * m.tilesPerRow
	}
	return job
}

// aim points the streams at rows that lie so many apart. It sets fewer rounds
// where a stream would leave a tall tile.
func (m *Matrix) aim(job *dotJob, row, col, apart, rounds int) {
	job.rounds = rounds
	job.sumsApart = floatSize * apart
	job.codes = &m.codesFrom(row, col)[0]
	job.codesApart = apart * m.rowSize
	first := m.tileAt(row, col)
	if m.hasBlocks() {
		job.blockCodes = &m.ScaleCodes.Data[first]
		job.blocksApart = apart * m.tilesPerRow
		return
	}
	job.tileScales = &m.Scales[first]
	for stream := range dotStreams {
		i := row + stream*apart
		job.tilesApart[stream] = floatSize * (i/m.Tile.Rows - row/m.Tile.Rows) * m.tilesPerRow
		if m.Tile.Rows > 1 {
			job.rounds = min(job.rounds, m.rowsLeftInTile(i))
		}
	}
}
