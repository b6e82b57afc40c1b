package linalg

import "fmt"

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
	if w.cols == 0 {
		return
	}
	row := weights{w.corner(i, 0), 1, w.cols}
	isOwnRow := w.packed == nil && !w.isTurned && row.Span == spanOf(dst)
	if !isOwnRow {
		row.checkApartFrom(footprintOf(dst))
		row.loadRow(dst)
	}
}

func (w *weights) MulVec(dst, x []float32) {
	if len(x) != w.cols || len(dst) != w.rows {
		panic(vectorMismatch(w.rows, w.cols, len(x), len(dst)))
	}
	checkApart(dst, x)
	w.checkApartFrom(footprintOf(dst))
	w.mulVec(dst, x)
}

func (w *weights) mulVec(dst, x []float32) {
	if w.packed == nil {
		gemv(1, w.view, x, 0, dst)
		return
	}
	w.multiply(rowsAt(spanOf(dst), w.rows), rowsAt(spanOf(x), w.cols), 1)
}

func (w *weights) MulBatch(dst, x Matrix[float32]) { Linear(dst, x, w) }

// multiply sets dst to x·Wᵀ, for so many inputs.
func (w *weights) multiply(dst, x view, inputs int) {
	p := product{m: inputs, n: w.rows, k: w.cols, alpha: 1, a: plain(x), b: w.transposed(), c: dst}
	p.compute()
}

// part returns n rows from top on. There must be at least one, and at least one column.
func (w *weights) part(top, n int) weights { return weights{w.corner(top, 0), n, w.cols} }

// fuses reports whether the fused kernels can sum along the rows.
func (w *weights) fuses() bool { return w.packed != nil && !w.isTurned && w.packed.Fuses() }

func (w *weights) checkHasRow(i int) {
	if i < 0 || i >= w.rows {
		w.panicForRow(i)
	}
}

func (w *weights) panicForRow(i int) {
	panic(fmt.Sprintf("linalg: a %d×%d matrix has no row %d", w.rows, w.cols, i))
}
