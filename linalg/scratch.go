package linalg

import (
	"math/bits"
	"sync"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// lineLen is the number of float32s in a cache line.
const lineLen = 16

// scratch is one goroutine's working memory. It is not cleared between uses. So the padding of a
// packed operand holds stale values, but those reach only sums that nothing reads.
type scratch struct {
	a, b, sums    buffer // the packed operands, and their sums
	totals        buffer // of a sum that is too long for one go
	stage, narrow buffer // values that are widened or transposed before they are packed
	open          buffer // the sums that are being mended
	order         []int
	fused         scaled.Room
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// A buffer is memory that grows as needed, and is used again.
type buffer []float32

// take returns n float32s that start a cache line.
func (b *buffer) take(n int) []float32 {
	if len(*b) < n {
		// Rounding up to an eighth of a power of two spares growing for every new size.
		fresh := make([]float32, roundUp(n, 1<<bits.Len(uint(n)/16))+lineLen)
		*b = isa.FromLine(fresh)
	}
	return (*b)[:n]
}

// grid returns room for a matrix with contiguous rows. Each row has a spare cache line after it, which a kernel may
// write into, and which keeps rows out of each other's cache sets. The rows are
// rounded up to four, since some kernels write that many.
func (b *buffer) grid(rows, cols int) grid {
	pitch := roundUp(cols, lineLen) + lineLen
	return grid{b.take(roundUp(rows, 4) * pitch), pitch, lineLen}
}

// panels returns room for a matrix in the form that the micro-kernel reads b in. A panel holds 16 columns, row after
// row, and then a spare line. The rows are rounded up to a group, and the panels to an even number.
func (b *buffer) panels(rows, cols int) grid {
	panelLen := (roundUp(rows, groupLen) + 1) * lineLen
	return grid{b.take(roundUp(cols, 2*lineLen) / lineLen * panelLen), lineLen, panelLen}
}

// A grid is a matrix of float32s in scratch memory. Its columns lie in lines of 16. rowPitch is the distance
// between rows, and linePitch that between the lines of a row. So with a linePitch of lineLen, each row is contiguous.
type grid struct {
	data                []float32
	rowPitch, linePitch int
}

func (g grid) index(i, j int) int {
	return i*g.rowPitch + int(uint(j)/lineLen)*g.linePitch + int(uint(j)%lineLen)
}

// corner returns the grid from row i and from column j, which starts a line.
func (g grid) corner(i, j int) grid { return grid{g.data[g.index(i, j):], g.rowPitch, g.linePitch} }

func (g grid) row(i int) []float32 { return g.data[i*g.rowPitch:] }

// add adds the first rows×cols of another grid. Both have contiguous rows.
func (g grid) add(other grid, rows, cols int) {
	for i := range rows {
		axpy(g.row(i)[:cols], 1, spanOf(other.row(i)))
	}
}

// clear sets the first rows×cols to zero. The rows must be contiguous.
func (g grid) clear(rows, cols int) {
	for i := range rows {
		clear(g.row(i)[:cols])
	}
}

func (g grid) hasContiguousRows() bool { return g.linePitch == lineLen }

// view returns the grid as a view. Its rows must be contiguous.
func (g grid) view() view { return rowsAt(spanOf(g.data), g.rowPitch) }

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
