package linalg

import (
	"iter"
	"slices"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// A sum from the fused kernels that is not finite may be wrong. This file works such sums out again from widened weights.
// It widens only the rows or the columns that they belong to. An input that has a NaN needs nothing, since all its sums are NaNs.

func isFinite(x float32) bool { return x-x == 0 }

// allFinite reports whether no value is a NaN or an infinity.
func allFinite(values []float32) bool {
	// Either would spoil the sum of the squares, so one vector pass nearly always settles it.
	if len(values) >= groupLen && isFinite(total(spanOf(values), len(values), ofSquares)) {
		return true
	}
	return !slices.ContainsFunc(values, func(x float32) bool { return !isFinite(x) })
}

func (g grid) isFinite(rows, cols int) bool {
	for i := range rows {
		if !allFinite(g.row(i)[:cols]) {
			return false
		}
	}
	return true
}

func hasNaN(x element.Span, n int) bool {
	least, _ := extremes(x, n)
	return least != least
}

// A mending is a few rows of weights and a few inputs, whose sums are worked out together.
type mending struct {
	*product
	sums   view // The sum of the region's input i and row j is at (i, j).
	region region

	inputs, rows []int // in the region
}

const mendedInputs, mendedRows = 32, 8

func (m *mending) sum(input, row int) *float32 { return (*float32)(m.sums.at(input, row).Start) }

// mendDots mends the sums of a region, each of which runs along a row of codes.
func (p *product) mendDots(sums view, r region, s *scratch) {
	var inputs [mendedInputs]int
	var rows [mendedRows]int
	m := mending{product: p, sums: sums, region: r}
	for first, count := range isa.Pieces(r.rows, mendedInputs) {
		chosen := 0
		for input := first; input < first+count; input++ {
			if m.needsMending(input) {
				inputs[chosen] = input
				chosen++
			}
		}
		found := 0
		for row := 0; chosen > 0 && row < r.cols; row++ {
			if slices.ContainsFunc(inputs[:chosen], func(input int) bool { return !isFinite(*m.sum(input, row)) }) {
				rows[found] = row
				found++
			}
			if found == mendedRows || found > 0 && row == r.cols-1 {
				m.inputs, m.rows = inputs[:chosen], rows[:found]
				m.workOut(s)
				found = 0
			}
		}
	}
}

// needsMending reports whether an input has a sum that is not finite, and no NaN to account for that.
func (m *mending) needsMending(input int) bool {
	for row := range m.region.cols {
		if !isFinite(*m.sum(input, row)) {
			return !hasNaN(m.a.at(m.region.row+input, 0), m.k)
		}
	}
	return false
}

// workOut replaces those sums of the chosen inputs and rows that are not finite. A sum's bits do not depend on what else was chosen.
func (m *mending) workOut(s *scratch) {
	const depth = 1024 // The widened rows then stay in L1.
	var totals [mendedInputs][mendedRows]float32
	var partial [mendedRows + 3]float32
	for at, n := range isa.Pieces(m.k, depth) {
		weights, skipped := s.narrow.grid(mendedRows, n+scaled.WidenPadding), 0
		for j, row := range m.rows {
			skipped = m.b.packed.WidenGroups(weights.row(j), weights.rowPitch, m.b.corner(at, m.region.col+row).window(n, 1))
		}
		for i, input := range m.inputs {
			x := widened(s.stage.take(n), m.a.at(m.region.row+input, at))
			dotRows(partial[:], weights.view().corner(0, skipped), len(m.rows), x)
			for j := range m.rows {
				totals[i][j] += partial[j]
			}
		}
	}
	for i, input := range m.inputs {
		for j, row := range m.rows {
			if sum := m.sum(input, row); !isFinite(*sum) {
				*sum = totals[i][j]
			}
		}
	}
}

// mendRows mends the sums of a region, each of which runs down a column of codes.
func (p *product) mendRows(sums grid, r region, s *scratch) {
	var again [longestRun]float32
	for i := range p.m {
		row := sums.row(i)[:r.cols]
		if allFinite(row) || hasNaN(p.a.at(i, 0), p.k) {
			continue
		}
		one := *p
		one.m, one.a = 1, p.a.corner(i, 0)
		for start, n := range runsWhere(row, scaled.Step, func(sum float32) bool { return !isFinite(sum) }) {
			one.sumRows(grid{again[:], 0, lineLen}, region{rows: 1, col: r.col + start, cols: n}, s)
			replaceNotFinite(row[start:][:n], again[:])
		}
	}
}

// longestRun is the most that runsWhere yields at a time.
const longestRun = 1024

// runsWhere cuts some sums into parts of a unit, of which the last also takes what is left over. It yields the start and
// length of each run of parts that have a sum that is wanted. So no run is too short for a kernel, unless all the sums are.
func runsWhere(sums []float32, unit int, isWanted func(float32) bool) iter.Seq2[int, int] {
	return func(yield func(start, n int) bool) {
		start := 0
		for at, end := 0, 0; at < len(sums); at = end {
			end = at + unit
			if end+unit > len(sums) {
				end = len(sums)
			}
			if !slices.ContainsFunc(sums[at:end], isWanted) {
				if start < at && !yield(start, at-start) {
					return
				}
				start = end
			} else if end == len(sums) || end-start+2*unit > longestRun {
				if !yield(start, end-start) {
					return
				}
				start = end
			}
		}
	}
}

func replaceNotFinite(sums, again []float32) {
	for i, sum := range sums {
		if !isFinite(sum) {
			sums[i] = again[i]
		}
	}
}
