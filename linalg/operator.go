package linalg

import (
	"fmt"

	"github.com/half/half"
)

// Operator is a weight matrix W whose storage is known only at run time. Every
// [Matrix] is one, and [NewScaled], [NewBlocks] and [QuantizeTiles] make them of
// packed codes. A [Store] is one whose rows can be written. It is sealed, so that methods can be added, but a type may embed one.
//
// No method copies weights. Each panics before it writes if a length or an
// index is wrong, or if dst shares memory with x or with the weights.
type Operator interface {
	// Dims returns the shape of W.
	Dims() (rows, cols int)
	// Row copies row i of W into dst, as an embedding look-up does.
	Row(dst []float32, i int)

	// MulVec sets dst to W·x.
	MulVec(dst, x []float32)
	// MulBatch sets dst to x·Wᵀ: a linear layer, with one input in each row of x.
	MulBatch(dst, x Matrix[float32])
	// MulRows sets dst[i] to row rows[i] of W times x, as a graph search or a
	// re-ranking does. The rows may come in any order, and more than once.
	MulRows(dst []float32, rows []int, x []float32)
	// SquaredDistances sets dst[i] to the squared Euclidean distance from row rows[i] of W to x. It takes
	// rows as MulRows does. It subtracts before it squares, from the values that Row gives, so
	// a row is at 0 from itself, and near neighbours are told apart however long they are.
	SquaredDistances(dst []float32, rows []int, x []float32)
	// RowNorms sets dst[i] to the Euclidean norm of row i, for cosines.
	// A norm that a float32 can hold neither overflows nor vanishes on the way.
	RowNorms(dst []float32)

	// T returns the transpose of W, as a view of the same weights.
	T() Operator
	// Slice returns rows i to j-1 of W, as a view of the same weights: the part of
	// a cache or of a store that is filled, for example.
	Slice(i, j int) Operator

	sealed()
}

// Linear sets dst to x·Wᵀ: it is MulBatch for any element types. It panics unless
// x has a column for each of W's, and dst a row for each of x's and a column for
// each row of W.
//
// If w is of a type that embeds an Operator, Linear calls that type's MulBatch,
// on float32 copies of any 16-bit matrix.
func Linear[D, X Element](dst Matrix[D], x Matrix[X], w Operator) {
	in, m, k := x.view(NoTrans)
	out, rows, cols := dst.view(NoTrans)
	n, inner := w.Dims()
	checkProduct(m, k, inner, n, rows, cols)
	written := out.footprint(rows, cols)
	written.checkApartFrom(in.footprint(m, k))
	own, isOwn := weightsOf(w)
	if !isOwn {
		linearThroughMulBatch(dst, x, w)
		return
	}
	own.checkApartFrom(written)
	own.multiply(out, in, m)
}

// weightsOf returns the weights behind an Operator. isOwn is false for a type
// of another package, which may have changed any method.
func weightsOf(w Operator) (own weights, isOwn bool) {
	switch w := w.(type) {
	case *weights:
		return *w, true
	case *Store:
		if w != nil {
			return w.all, true
		}
	case Matrix[half.Half]:
		return w.weights(), true
	case Matrix[half.BF16]:
		return w.weights(), true
	case Matrix[float32]:
		return w.weights(), true
	case *Matrix[half.Half]:
		return w.weights(), true
	case *Matrix[half.BF16]:
		return w.weights(), true
	case *Matrix[float32]:
		return w.weights(), true
	}
	return weights{}, false
}

func linearThroughMulBatch[D, X Element](dst Matrix[D], x Matrix[X], w Operator) {
	wideX, isWide := any(x).(Matrix[float32])
	if !isWide {
		wideX = NewMatrix[float32](x.Rows, x.Cols, nil)
		convertMatrix(wideX, x)
	}
	if wideDst, isWide := any(dst).(Matrix[float32]); isWide {
		w.MulBatch(wideDst, wideX)
		return
	}
	wideDst := NewMatrix[float32](dst.Rows, dst.Cols, nil)
	w.MulBatch(wideDst, wideX)
	convertMatrix(dst, wideDst)
}

func convertMatrix[D, S Element](dst Matrix[D], src Matrix[S]) {
	for i := 0; i < dst.Rows && dst.Cols > 0; i++ {
		half.Convert(dst.Data[i*dst.Stride:][:dst.Cols], src.Data[i*src.Stride:][:dst.Cols])
	}
}

// weights returns m as the Operator that has the methods. It panics if m is not valid.
func (m Matrix[T]) weights() weights {
	v, rows, cols := m.view(NoTrans)
	return weights{plain(v), rows, cols}
}

func (m Matrix[T]) sealed() {}

// Dims returns m.Rows and m.Cols.
func (m Matrix[T]) Dims() (rows, cols int) { return m.Rows, m.Cols }

// Row copies row i into dst, which must have m.Cols elements.
func (m Matrix[T]) Row(dst []float32, i int) {
	w := m.weights()
	w.Row(dst, i)
}

// MulVec sets dst to m·x.
func (m Matrix[T]) MulVec(dst, x []float32) { Gemv(NoTrans, 1, m, x, 0, dst) }

// MulBatch sets dst to x·mᵀ.
func (m Matrix[T]) MulBatch(dst, x Matrix[float32]) { Gemm(NoTrans, Trans, 1, x, m, 0, dst) }

// MulRows sets dst[i] to row rows[i] times x.
func (m Matrix[T]) MulRows(dst []float32, rows []int, x []float32) {
	w := m.weights()
	w.MulRows(dst, rows, x)
}

// SquaredDistances sets dst[i] to the squared Euclidean distance from row rows[i] to x.
func (m Matrix[T]) SquaredDistances(dst []float32, rows []int, x []float32) {
	w := m.weights()
	w.SquaredDistances(dst, rows, x)
}

// RowNorms sets dst[i] to the Euclidean norm of row i.
func (m Matrix[T]) RowNorms(dst []float32) {
	w := m.weights()
	w.RowNorms(dst)
}

// T returns the transpose of m, which shares its Data.
func (m Matrix[T]) T() Operator {
	w := m.weights()
	return w.T()
}

// Slice returns rows i to j-1, as a Matrix that shares m's Data.
func (m Matrix[T]) Slice(i, j int) Operator {
	_, rows, cols := m.view(NoTrans)
	checkSlice(rows, cols, i, j)
	part := Matrix[T]{Rows: j - i, Cols: cols, Stride: m.Stride}
	if i < j && cols > 0 {
		part.Data = m.Data[i*m.Stride : (j-1)*m.Stride+cols]
	}
	return part
}

func checkSlice(rows, cols, i, j int) {
	if i < 0 || j < i || j > rows {
		panic(fmt.Sprintf("linalg: cannot take rows [%d:%d] of a %d×%d matrix", i, j, rows, cols))
	}
}
