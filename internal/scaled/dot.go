package scaled

import (
	"math"

	"github.com/half/half/internal/codec"
)

// dotPitch is how far apart the dot kernel's two inputs lie. The spare line keeps them out of each other's cache sets.
const dotPitch = PassLen + 16

// Assembly knows the fields only of its own package's types.
type (
	halfPlan     codec.HalfPlan     //nolint:unused // assembly reads it
	weightTables codec.WeightTables //nolint:unused // assembly reads it
)

// A dotJob is the arguments of the dot kernel. The kernel reads several runs of rows side by side, called
// streams. In each round it takes the next row of every stream, a tile at a time.
// A row of blocks counts as one tile. Distances are in bytes.
type dotJob struct {
	body   body
	half   *codec.HalfPlan
	tables *codec.WeightTables
	rounds int

	// From a first input's sums to a second's, or 0 without one.
	secondSums int

	// The steps in a row, in its first tile, and in any later one.
	steps, firstSteps, tileSteps int

	first         place // of the first stream's first row
	blocksPerStep int

	// From one stream to the next; for tiles, from the first stream to each.
	sumsApart, codesApart, blocksApart int
	tilesApart                         [dotStreams]int

	// From where one round ends to where the next starts.
	skip distance
}

// multiplyByDots is Multiply for one or two inputs. A sum does not depend on the rows that go with its own.
func (p *Pass) multiplyByDots(sums Sums, inputs []float32) {
	job := p.newDotJob()

	// Rows that lie a quarter of the way apart make long streams, however short each row is.
	quarter := max(0, min(p.Rows, p.firstCopied-p.Row)) / dotStreams
	for row := 0; row < quarter; row += job.rounds {
		p.aim(&job, row, quarter, min(quarter-row, PassLen/p.Cols))
		p.runDots(&job, sums, inputs, row)
	}
	for row := dotStreams * quarter; row < p.Rows; row++ {
		p.aim(&job, row, 0, 1)
		p.runDots(&job, sums, inputs, row)
	}
	if !p.kernels.readsAsHalf || p.body > bodyByteBlocks {
		return
	}
	// Take spoiled rows again, alone, so that none has the bits of a widened row because of its companions.
	for row, sum := range sums.Data[:p.Rows] {
		if isSpoiled(sum) {
			p.aim(&job, row, 0, 1)
			p.runDots(&job, sums, inputs, row)
		}
	}
}

// isSpoiled reports whether a kernel set every bit of a sum. It does that to a
// whole round, if an 8-bit code in it is no finite Half.
func isSpoiled(sum float32) bool { return math.Float32bits(sum) == math.MaxUint32 }

// newDotJob sets what is the same for every row.
func (p *Pass) newDotJob() dotJob {
	tables := p.m.tables
	job := dotJob{body: p.body, half: tables.HalfPlan, tables: tables, steps: p.Cols / Step, blocksPerStep: p.blocksPerStep()}
	job.firstSteps, job.tileSteps = p.stepsInTiles(0, p.Cols)

	// A round ends after its last step, and after the scale of its last tile.
	down, end := p.rowDistance(), p.colDistance(p.Cols)
	end.tiles = p.colDistance(p.Cols-Step).tiles + floatSize
	job.skip = distance{down.codes - end.codes, down.blocks - end.blocks, down.tiles - end.tiles}
	return job
}

// aim points the streams at rows that lie so many apart. It sets fewer rounds where a stream would leave a tall tile.
func (p *Pass) aim(job *dotJob, row, apart, rounds int) {
	down := p.rowDistance()
	job.first = p.placeOf(row)
	job.rounds = rounds
	job.sumsApart, job.codesApart, job.blocksApart = apart*floatSize, apart*down.codes, apart*down.blocks
	for stream := range dotStreams {
		job.tilesApart[stream] = stream * apart * down.tiles
	}
	if p.scaling != byTile || p.m.Tile.Rows == 1 {
		return
	}
	for stream := range dotStreams {
		top, own := p.Row+row, p.Row+row+stream*apart
		job.tilesApart[stream] = floatSize * (own/p.m.Tile.Rows - top/p.m.Tile.Rows) * p.m.tilesPerRow
		job.rounds = min(job.rounds, p.m.rowsLeftInTile(own))
	}
}

// runDots runs a job for every input, and stores their sums from a row on.
func (p *Pass) runDots(job *dotJob, sums Sums, inputs []float32, row int) {
	for i := 0; i < sums.Inputs; i += p.kernels.dotInputs {
		job.secondSums = 0
		if min(p.kernels.dotInputs, sums.Inputs-i) == 2 {
			job.secondSums = floatSize * sums.InputPitch
		}
		to, input := &sums.Data[i*sums.InputPitch+row], &inputs[i*dotPitch]
		if p.kernels.entry == avx512Entry {
			dotsAVX512(to, input, job)
		} else {
			dotsSIMD(to, input, job)
		}
	}
}
