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
	s := scratchPool.Get().(*scratch)
	for i, row := range rows {
		dst[i] = w.dotRow(row, spanOf(x), s)
	}
	scratchPool.Put(s)
}

// dotRow returns a row's dot product with x, as the widened matrix gives it.
func (w *weights) dotRow(row int, x element.Span, s *scratch) (sum float32) {
	for at, n := range isa.Pieces(w.cols, inputLen) {
		sum += reduce(products, w.corner(row, at).rowSpan(n, &s.stage), x.From(at), n, n).main
	}
	return sum
}
