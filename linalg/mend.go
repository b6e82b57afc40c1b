package linalg

import (
	"iter"
	"slices"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/scaled"
)

// A sum from the fused kernels that is not finite may be wrong. This file works such sums out again from widened weights.
// It widens only the rows or the columns that they belong to.

// allFinite reports whether no value is a NaN or an infinity.
func allFinite(values []float32) bool {
	// Either would spoil the sum of the squares, so one vector pass nearly always settles it.
	if len(values) >= groupLen && element.IsFinite(total(spanOf(values), len(values), ofSquares)) {
		return true
	}
	return !slices.ContainsFunc(values, func(x float32) bool { return !element.IsFinite(x) })
}

func (g grid) isFinite(rows, cols int) bool {
	for i := range rows {
		if !allFinite(g.row(i)[:cols]) {
			return false
		}
	}
	return true
}

// A doubt says which of an input's sums may be wrong.
type doubt uint8

const (
	aboutNothing   doubt = iota // The input has a NaN, so every sum is rightly one.
	aboutNaNs                   // It has an infinity. The kernels never make a wrong one of that, but they mark rows with NaNs.
	aboutNotFinite              // It is finite. A sum may also have overflowed before its scale brought it down.
)

func doubtAbout(input element.Span, n int) doubt {
	switch least, greatest := extremes(input, n); {
	case least != least:
		return aboutNothing
	case !element.IsFinite(least) || !element.IsFinite(greatest):
		return aboutNaNs
	}
	return aboutNotFinite
}

func (d doubt) has(sum float32) bool {
	return d == aboutNotFinite && !element.IsFinite(sum) || d == aboutNaNs && sum != sum
}

// firstInfinity returns the index of one in the input, or -1. A sum is rightly a NaN if that
// meets a weight of zero. FP4 has so many zeros that it pays to look, before widening all the rest.
func (d doubt) firstInfinity(input element.Span, n int, s *scratch) int {
	for at := 0; d == aboutNaNs && at < n; at += stageLen {
		if values := widened(s.stage.take(min(stageLen, n-at)), input.From(at)); !allFinite(values) {
			return at + slices.IndexFunc(values, func(x float32) bool { return !element.IsFinite(x) })
		}
	}
	return -1
}

// A mending is the sums of one input that are in doubt.
type mending struct {
	*product
	input int
	sums  view // The sum of the region's row j is at (0, j).
	top   int  // the region's first row of weights
}

func (m *mending) sum(row int) *float32 { return (*float32)(m.sums.at(0, row).Start) }

// mendDots mends the sums of a region, each of which runs along a row of codes.
func (p *product) mendDots(sums view, r region, s *scratch) {
	for i := range r.rows {
		m := mending{p, r.row + i, sums.corner(i, 0), r.col}
		if sums.isTurned || !allFinite(element.Slice[float32](m.sums.Span, r.cols)) {
			m.mend(r.cols, s)
		}
	}
}

// mend looks through the sums of so many rows.
func (m *mending) mend(rows int, s *scratch) {
	first := 0
	for first < rows && element.IsFinite(*m.sum(first)) {
		first++
	}
	if first == rows {
		return
	}
	doubt := doubtAbout(m.a.at(m.input, 0), m.k)
	infinity := doubt.firstInfinity(m.a.at(m.input, 0), m.k, s)
	chosen := make([]int, 0, widenedRows)
	for row := first; row < rows && doubt != aboutNothing; row++ {
		if doubt.has(*m.sum(row)) && (infinity < 0 || m.weightAt(row, infinity) != 0) {
			chosen = append(chosen, row)
		}
		if len(chosen) == widenedRows || len(chosen) > 0 && row == rows-1 {
			m.workOut(chosen, s)
			chosen = chosen[:0]
		}
	}
}

func (m *mending) weightAt(row, col int) float32 {
	var weight [1]float32
	at := m.b.corner(col, m.top+row)
	at.packed.WidenColumn(weight[:], at.row, at.col)
	return weight[0]
}

// workOut replaces the sums of some rows, which are in order.
func (m *mending) workOut(rows []int, s *scratch) {
	var sums [widenedRows]float32
	w := weights{m.b.corner(0, m.top).transposed(), rows[len(rows)-1] + 1, m.k}
	w.reduceWidenedRows(products, sums[:], rows, m.a.at(m.input, 0), s)
	for j, row := range rows {
		*m.sum(row) = sums[j]
	}
}

// mendRows mends the sums of a region, each of which runs down a column of codes.
func (p *product) mendRows(sums grid, r region, s *scratch) {
	var again [longestRun]float32
	for i := range p.m {
		row := sums.row(i)[:r.cols]
		if allFinite(row) {
			continue
		}
		doubt, one := doubtAbout(p.a.at(i, 0), p.k), *p
		one.m, one.a = 1, p.a.corner(i, 0)
		open := s.open.take(r.cols) // the sums that may be wrong, and zeros for some that are not
		copy(open, row)
		if infinity := doubt.firstInfinity(one.a.Span, p.k, s); infinity >= 0 {
			weights := p.b.corner(infinity, r.col).elements(1, r.cols, &s.stage)
			for j, weight := range element.Slice[float32](weights.Span, r.cols) {
				if weight == 0 {
					open[j] = 0
				}
			}
		}
		if doubt != aboutNothing {
			p.settleNaNWeights(open, r, s)
		}
		for start, n := range runsWhere(open, scaled.Step, doubt.has) {
			one.sumRows(grid{again[:], 0, lineLen}, region{rows: 1, col: r.col + start, cols: n}, s)
			for j, sum := range open[start:][:n] {
				if doubt.has(sum) {
					row[start+j] = again[j]
				}
			}
		}
	}
}

// settleNaNWeights sets to zero those open sums that are rightly NaNs, since their columns have a NaN weight.
// Searching a column for one is far quicker than widening it with its neighbours, unless there are many to search.
func (p *product) settleNaNWeights(open []float32, r region, s *scratch) {
	const mostSearches = 4
	for range mostSearches {
		col := slices.IndexFunc(open, func(sum float32) bool { return sum != sum })
		if col < 0 {
			return
		}
		stored := p.b.corner(0, r.col+col).window(p.k, 1)
		row := p.b.packed.RowOfNaN(stored.Row, stored.Rows, stored.Col)
		if row < 0 {
			return
		}
		weights := p.b.corner(row, r.col).elements(1, r.cols, &s.stage)
		for j, weight := range element.Slice[float32](weights.Span, r.cols) {
			if weight != weight && open[j] != open[j] {
				open[j] = 0
			}
		}
	}
}

// longestRun is the most that runsWhere yields at a time.
const longestRun = 2048

// runsWhere cuts some sums into parts of a unit, of which the last also takes what is left over. It yields the start and
// length of each run of parts that have a sum that is wanted. So no run is too short for a kernel, unless all the sums are.
func runsWhere(sums []float32, unit int, isWanted func(float32) bool) iter.Seq2[int, int] {
	return func(yield func(start, n int) bool) {
		start := 0
		for at := 0; at < len(sums); {
			end := at + unit
			if end+unit > len(sums) {
				end = len(sums)
			}
			switch {
			case !slices.ContainsFunc(sums[at:end], isWanted):
				if start < at && !yield(start, at-start) {
					return
				}
				start = end
			case end == len(sums) || end-start+2*unit > longestRun:
				if !yield(start, end-start) {
					return
				}
				start = end
			}
			at = end
		}
	}
}
