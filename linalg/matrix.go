package linalg

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/half/half"
)

// Element is a type that vectors and matrices are stored in.
type Element interface {
	half.Half | half.BF16 | float32
}

// Matrix is a row-major matrix: element (i, j) is Data[i*Stride+j].
//
// Stride must be at least Cols and, unless the matrix is empty, Data must hold
// (Rows-1)*Stride + Cols elements. Those between the rows are never touched, so
// a Matrix can be a window on a larger one.
type Matrix[T Element] struct {
	Rows, Cols, Stride int
	Data               []T
}

// NewMatrix returns a Matrix that uses data, or new zeros if data is nil. It
// panics if a size is negative, or if data is not exactly rows*cols elements.
func NewMatrix[T Element](rows, cols int, data []T) Matrix[T] {
	n, ok := extent(rows, cols, 0)
	switch {
	case !ok:
		panic(fmt.Sprintf("linalg: a matrix cannot be %d×%d", rows, cols))
	case data == nil:
		data = make([]T, n)
	case len(data) != n:
		panic(fmt.Sprintf("linalg: a %d×%d matrix takes %d elements, not %d", rows, cols, n, len(data)))
	}
	return Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: data}
}

// Transpose says whether a product uses a matrix as it is, or its transpose.
type Transpose bool

// The two values of Transpose.
const (
	NoTrans Transpose = false
	Trans   Transpose = true
)

// view checks m, and returns it or its transpose.
func (m Matrix[T]) view(t Transpose) (v view, rows, cols int) {
	need, ok := extent(max(m.Rows, 1)-1, m.Stride, m.Cols)
	if !ok || m.Rows < 0 || m.Stride < m.Cols || min(m.Rows, m.Cols) > 0 && len(m.Data) < need {
		panic(fmt.Sprintf("linalg: bad matrix: %d×%d with stride %d in %d elements", m.Rows, m.Cols, m.Stride, len(m.Data)))
	}
	v = rowsAt(spanOf(m.Data), m.Stride)
	if t {
		return v.transposed(), m.Cols, m.Rows
	}
	return v, m.Rows, m.Cols
}

// extent returns rows*stride + last, unless one is negative or it overflows.
func extent(rows, stride, last int) (n int, ok bool) {
	high, low := bits.Mul(uint(rows), uint(stride))
	return int(low) + last, min(rows, stride, last) >= 0 && high == 0 && low <= uint(math.MaxInt-last)
}
