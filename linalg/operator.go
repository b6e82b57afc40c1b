package linalg

import "fmt"

// Operator is a weight matrix W whose storage is known only at run time. Every
// [Matrix] is one, and [NewScaled] and [NewBlocks] make them of packed codes.
// It is sealed, so that methods can be added.
type Operator interface {
	// Dims returns the shape of W.
	Dims() (rows, cols int)
	// Row copies row i of W into dst, as an embedding look-up does.
	Row(dst []float32, i int)
	// MulVec sets dst to W·x.
	MulVec(dst, x []float32)
	// MulBatch sets dst to x·Wᵀ: a linear layer, with one input in each row of x.
	MulBatch(dst, x Matrix[float32])

	// multiply sets dst to x·Wᵀ, for m inputs. It assumes nothing of how W is stored.
	multiply(dst, x view, m int)
}

// Linear sets dst to x·Wᵀ: it is MulBatch for any element types. It panics unless
// x has a column for each of W's, and dst a row for each of x's and a column for
// each row of W.
func Linear[D, X Element](dst Matrix[D], x Matrix[X], w Operator) {
	in, m, k := x.view(NoTrans)
	out, rows, cols := dst.view(NoTrans)
	n, inner := w.Dims()
	checkProduct(m, k, inner, n, rows, cols)
	w.multiply(out, in, m)
}

// Dims returns m.Rows and m.Cols.
func (m Matrix[T]) Dims() (rows, cols int) { return m.Rows, m.Cols }

// Row copies row i into dst, which must have m.Cols elements.
func (m Matrix[T]) Row(dst []float32, i int) {
	v, rows, cols := m.view(NoTrans)
	if checkRow(rows, cols, i, len(dst)); cols > 0 {
		load(dst, v.at(i, 0))
	}
}

func checkRow(rows, cols, i, dstLen int) {
	if i < 0 || i >= rows || dstLen != cols {
		panic(fmt.Sprintf("linalg: cannot copy row %d of a %d×%d matrix into %d elements", i, rows, cols, dstLen))
	}
}

func (m Matrix[T]) multiply(dst, x view, inputs int) {
	w, k, n := m.view(Trans)
	p := product{m: inputs, n: n, k: k, alpha: 1, a: x, b: w, c: dst}
	p.compute()
}

// MulVec sets dst to m·x.
func (m Matrix[T]) MulVec(dst, x []float32) { Gemv(NoTrans, 1, m, x, 0, dst) }

// MulBatch sets dst to x·mᵀ.
func (m Matrix[T]) MulBatch(dst, x Matrix[float32]) { Gemm(NoTrans, Trans, 1, x, m, 0, dst) }
