package linalg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// This file has the methods that take a list of rows. They differ only in their reduction: products, or differences.

func (w *weights) MulRows(dst []float32, rows []int, x []float32) {
	w.reduceListed(products, dst, rows, x)
}

func (w *weights) SquaredDistances(dst []float32, rows []int, x []float32) {
	w.reduceListed(differences, dst, rows, x)
}

// reduceListed sets dst[i] to the reduction of row rows[i] with x.
func (w *weights) reduceListed(r reduction, dst []float32, rows []int, x []float32) {
	if len(x) != w.cols || len(dst) != len(rows) {
		verb := [...]string{products: "multiply", differences: "measure"}[r]
		panic(fmt.Sprintf("linalg: cannot %s %d rows of a %d×%d matrix by %d elements into %d",
			verb, len(rows), w.rows, w.cols, len(x), len(dst)))
	}
	for _, row := range rows {
		w.checkHasRow(row)
	}
	checkApart(dst, x)
	w.checkApartFrom(footprintOf(dst))
	if w.cols == 0 || len(rows) == 0 {
		clear(dst)
		return
	}
	if w.packed == nil && !w.isTurned {
		w.reducePlainRows(r, dst, rows, x)
		return
	}
	s := scratchPool.Get().(*scratch)
	switch {
	case w.isTurned:
		w.reduceColumns(r, dst, rows, x, s)
	case w.fuses() && w.packed.IsOneBand(w.window(w.rows, w.cols)):
		w.reduceCodes(r, dst, rows, x, s)
		w.mendListed(r, dst, rows, x, s)
	default:
		for first, count := range isa.Pieces(len(rows), widenedRows) {
			w.reduceWidenedRows(r, dst[first:], rows[first:][:count], spanOf(x), s)
		}
	}
	scratchPool.Put(s)
}

// reducePlainRows starts to fetch each row while it reduces one before it.
func (w *weights) reducePlainRows(r reduction, dst []float32, rows []int, x []float32) {
	const rowsAhead, mostFetched = 2, 4096 // Past so many bytes, the CPU has seen the stream for itself.
	size, input := min(w.cols*w.Kind.Size(), mostFetched), spanOf(x)
	for i, row := range rows {
		if i+rowsAhead < len(rows) {
			prefetch(w.From(rows[i+rowsAhead]*w.stride).Start, size)
		}
		dst[i] = reduce(r, w.From(row*w.stride), input, w.cols, w.cols).main
	}
}

// widenedRows is how many listed rows are widened together.
const widenedRows = 8

// reduceWidenedRows is reduceListed for at most widenedRows rows of codes, from the values that Row gives.
// A sum's bits do not depend on which rows go with it.
func (w *weights) reduceWidenedRows(r reduction, dst []float32, rows []int, x element.Span, s *scratch) {
	const depth = 1024 // The widened rows then stay in L1.
	var totals [widenedRows]float64
	var partial [widenedRows + 3]float32 // dotRows writes four sums at a time.
	for at, n := range isa.Pieces(w.cols, depth) {
		room := s.narrow.grid(len(rows), n+scaled.WidenPadding)
		skipped := w.packed.WidenListed(room.data, room.rowPitch, w.corner(0, at).window(w.rows, n), rows)
		values := room.view().corner(0, skipped)
		if r == products {
			dotRows(partial[:], values, len(rows), widened(s.stage.take(n), x.From(at)))
		} else {
			for i := range rows {
				partial[i] = reduce(r, values.at(i, 0), x.From(at), n, n).main
			}
		}
		for i := range rows {
			totals[i] += float64(partial[i])
		}
	}
	for i := range rows {
		dst[i] = float32(totals[i])
	}
}

// mendListed works out again each sum that is in doubt.
func (w *weights) mendListed(r reduction, sums []float32, rows []int, x []float32, s *scratch) {
	if allFinite(sums) {
		return
	}
	doubt := doubtAbout(spanOf(x), len(x))
	for i := range rows {
		if doubt.has(sums[i]) {
			w.reduceWidenedRows(r, sums[i:], rows[i:i+1], spanOf(x), s)
		}
	}
}

// reduceCodes runs the fused kernels on the listed rows, or on every row if the list is nil.
// They must lie in one band. For differences, a nil x stands for zeros. A sum that is not finite may be wrong.
func (w *weights) reduceCodes(r reduction, sums []float32, rows []int, x []float32, s *scratch) {
	padded := w.window(w.rows, w.cols).InSteps()
	if padded.Cols <= scaled.PassLen {
		w.runPass(r, sums, rows, x, padded, s)
		return
	}
	const bandLen = 128
	for first, count := range isa.Pieces(len(sums), bandLen) {
		band, listed := padded, rows
		if rows == nil {
			band.Row, band.Rows = band.Row+first, count
		} else {
			listed = rows[first:][:count]
		}
		var totals [bandLen]float64
		partial := sums[first:][:count]
		for at, n := range isa.Pieces(padded.Cols, scaled.PassLen) {
			band.Col, band.Cols = padded.Col+at, n
			w.runPass(r, partial, listed, x, band, s)
			for i, sum := range partial {
				totals[i] += float64(sum)
			}
		}
		for i := range partial {
			partial[i] = float32(totals[i])
		}
	}
}

// runPass is reduceCodes for one window of whole steps.
func (w *weights) runPass(r reduction, sums []float32, rows []int, x []float32, window scaled.Window, s *scratch) {
	pass := w.packed.NewPass(window, &s.fused)
	from, n := window.Col-w.col, window.Cols
	start, end := max(0, -from), min(n, w.cols-from) // These of its columns are the matrix's.
	if x == nil {
		pass.SumSquares(sums, start, end, s.a.take(2*n))
		return
	}
	input := paddedInput(spanOf(x), w.cols, from, n, &s.stage)
	if r == products {
		pass.MultiplyRows(sums, rows, input, s.a.take(n))
		return
	}
	pass.SumDifferences(sums, rows, input, start, end, s.a.take(2*n))
}

// reduceColumns is reduceListed for a transpose, whose rows are stored as columns. Reading
// one such column costs as much as reading its neighbours too, so it takes them in clusters.
func (w *weights) reduceColumns(r reduction, dst []float32, rows []int, x []float32, s *scratch) {
	const mostSorted = 16 << 10
	for first, count := range isa.Pieces(len(rows), mostSorted) {
		order := s.order[:0]
		for i := range count {
			order = append(order, first+i)
		}
		s.order = order
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(rows[a], rows[b]) })
		for len(order) > 0 {
			top, n, members := w.nextCluster(order, rows)
			sums := s.totals.take(n)
			cluster := w.part(top, n)
			if r == products {
				cluster.mulVec(sums, x)
			} else {
				cluster.sumSquares(sums, x, 1, s)
			}
			for _, i := range order[:members] {
				dst[i] = sums[rows[i]-top]
			}
			order = order[members:]
		}
	}
}

// nextCluster returns n rows from top on that hold the first members of a sorted order. They are enough to fill a vector.
func (w *weights) nextCluster(order, rows []int) (top, n, members int) {
	widestGap := lineLen
	if isa.SIMD() {
		widestGap = 4 * scaled.Step // A kernel reads so many unwanted columns in less time than it takes to start again.
	}
	top, last := rows[order[0]], rows[order[0]]
	for _, i := range order {
		if rows[i]-last > widestGap || rows[i]-top >= longestRun {
			break
		}
		last = rows[i]
		members++
	}
	n = min(max(last+1-top, lineLen), w.rows)
	return min(top, w.rows-n), n, members
}
