package linalg

import (
	"fmt"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// weights is the Operator behind packed codes, and behind any transpose.
type weights struct {
	operand
	rows, cols int
}

func (w *weights) sealed() {}

func (w *weights) Dims() (rows, cols int) { return w.rows, w.cols }

func (w *weights) isEmpty() bool { return w.rows == 0 || w.cols == 0 }

func (w *weights) T() Operator { return &weights{w.transposed(), w.cols, w.rows} }

func (w *weights) Slice(i, j int) Operator {
	checkSlice(w.rows, w.cols, i, j)
	part := &weights{w.operand, j - i, w.cols}
	if !part.isEmpty() {
		part.operand = w.corner(i, 0) // An empty view may have no element to point at.
	}
	return part
}

func (w *weights) Row(dst []float32, i int) {
	if i < 0 || i >= w.rows || len(dst) != w.cols {
		panic(fmt.Sprintf("linalg: cannot copy row %d of a %d×%d matrix into %d elements", i, w.rows, w.cols, len(dst)))
	}
	if w.cols > 0 {
		w.corner(i, 0).loadRow(dst)
	}
}

func (w *weights) MulVec(dst, x []float32) {
	if len(x) != w.cols || len(dst) != w.rows {
		panic(vectorMismatch(w.rows, w.cols, len(x), len(dst)))
	}
	if w.packed == nil {
		gemv(1, w.view, x, 0, dst)
		return
	}
	w.multiply(view{spanOf(dst), w.rows, 1}, view{spanOf(x), w.cols, 1}, 1)
}

func (w *weights) MulBatch(dst, x Matrix[float32]) { Linear(dst, x, w) }

// multiply sets dst to x·Wᵀ, for so many inputs.
func (w *weights) multiply(dst, x view, inputs int) {
	p := product{m: inputs, n: w.rows, k: w.cols, alpha: 1, a: plain(x), b: w.transposed(), c: dst}
	p.compute()
}

func (w *weights) MulRows(dst []float32, rows []int, x []float32) {
	if len(x) != w.cols || len(dst) != len(rows) {
		panic(fmt.Sprintf("linalg: cannot multiply %d rows of a %d×%d matrix by %d elements into %d",
			len(rows), w.rows, w.cols, len(x), len(dst)))
	}
	for _, row := range rows {
		if row < 0 || row >= w.rows {
			panic(fmt.Sprintf("linalg: a %d×%d matrix has no row %d", w.rows, w.cols, row))
		}
	}
	switch {
	case w.cols == 0:
		clear(dst)
	case w.packed == nil && w.hasContiguousRows():
		w.mulPlainRows(dst, rows, x)
	default:
		s := scratchPool.Get().(*scratch)
		w.mulOtherRows(dst, rows, x, s)
		scratchPool.Put(s)
	}
}

// mulPlainRows starts to fetch each row while it multiplies one before it.
func (w *weights) mulPlainRows(dst []float32, rows []int, x []float32) {
	const rowsAhead, mostFetched = 2, 4096 // Past so many bytes, the CPU has seen the stream for itself.
	size, input := min(w.cols*w.Kind.Size(), mostFetched), spanOf(x)
	for i, row := range rows {
		if i+rowsAhead < len(rows) {
			prefetch(w.at(rows[i+rowsAhead], 0).Start, size)
		}
		dst[i] = reduce(products, w.at(row, 0), input, w.cols, w.cols).main
	}
}

// stripCols returns how many of the first columns the strip kernel should take, for sums along rows.
func (w *weights) stripCols() int {
	if w.packed == nil || !w.hasContiguousRows() {
		return 0
	}
	return w.packed.StripCols(w.window(w.rows, w.cols))
}

// from returns the weights without their first columns.
func (w *weights) from(col int) weights { return weights{w.corner(0, col), w.rows, w.cols - col} }

// mulOtherRows widens only what the strip kernel cannot do.
func (w *weights) mulOtherRows(dst []float32, rows []int, x []float32, s *scratch) {
	fused := w.stripCols()
	if fused == 0 {
		for i, row := range rows {
			dst[i] = w.dotRow(row, spanOf(x), s)
		}
		return
	}
	w.packed.MultiplyRows(dst, w.window(w.rows, fused), rows, x[:fused], s.a.take(fused))
	rest := w.from(fused)
	for i, row := range rows {
		if rest.cols > 0 {
			dst[i] += rest.dotRow(row, spanOf(x[fused:]), s)
		}
		if dst[i]-dst[i] != 0 {
			dst[i] = w.dotRow(row, spanOf(x), s)
		}
	}
}

// dotRow returns a row's dot product with x, as the widened matrix gives it.
func (w *weights) dotRow(row int, x element.Span, s *scratch) (sum float32) {
	for at, n := range isa.Pieces(w.cols, inputLen) {
		sum += reduce(products, w.corner(row, at).rowSpan(n, &s.stage), x.From(at), n, n).main
	}
	return sum
}
