package linalg

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
)

func TestOperator(t *testing.T) {
	values := []float64{1, 2, 3, 4, 5, 6}
	for _, w := range []Operator{stored[f16](values, 2, 3, NoTrans, 1), stored[bf16](values, 2, 3, NoTrans, 0),
		NewMatrix(2, 3, fixture.As[float32](values))} {
		rows, cols := w.Dims()
		assert.Equal(t, [2]int{2, 3}, [2]int{rows, cols})
		row, out := make([]float32, 3), NewMatrix(2, 2, fixture.As[float32](repeated(4, nan)))
		w.Row(row, 1)
		assert.Equal(t, []float32{4, 5, 6}, row)
		w.MulBatch(out, NewMatrix(2, 3, []float32{1, 0, 0, 1, 1, 1}))
		assert.Equal(t, []float32{1, 4, 6, 15}, out.Data)
		w.MulVec(out.Data[:2], row)
		assert.Equal(t, []float32{32, 77}, out.Data[:2])
	}
}

func TestEmptyMatricesNeedNoData(t *testing.T) {
	y := []float32{1, 2, 3}
	w := Matrix[f16]{Rows: 3, Stride: 5}
	w.Row(nil, 2)
	Gemv(Trans, 1, w, y, 0, nil)
	Gemv(NoTrans, 1, w, nil, 2, y)
	assert.Equal(t, []float32{2, 4, 6}, y)
	Gemm(NoTrans, NoTrans, 1, Matrix[f16]{}, Matrix[bf16]{}, 0, Matrix[float32]{})
}

func TestMistakesPanicBeforeWriting(t *testing.T) {
	ones := func(rows, cols int) Matrix[float32] {
		return NewMatrix(rows, cols, fixture.As[float32](repeated(rows*cols, 1)))
	}
	a, out := ones(2, 3), ones(2, 2)
	bad := func(rows, cols, stride int) func() {
		return func() { Gemm(NoTrans, Trans, 0, a, Matrix[float32]{rows, cols, stride, a.Data}, 0, out) }
	}
	const huge = math.MaxInt/2 + 1
	for _, c := range []struct {
		message string
		call    func()
	}{
		{"lengths differ: 6 and 4", func() { Dot(a.Data, out.Data) }},
		{"lengths differ: 4 and 6", func() { SquaredDistance(out.Data, a.Data) }},
		{"lengths differ: 0 and 6", func() { Cosine([]f16{}, a.Data) }},
		{"lengths differ: 6 and 4", func() { Axpy(0, a.Data, out.Data) }},
		{"cannot multiply a 2×3 matrix by 3 elements into 4", func() { Gemv(NoTrans, 1, a, a.Data[:3], 0, out.Data) }},
		{"cannot multiply a 3×2 matrix by 3 elements into 3", func() { Gemv(Trans, 1, a, a.Data[:3], 0, out.Data[:3]) }},
		{"cannot multiply 2×3 by 2×3 into 2×2", func() { Gemm(NoTrans, NoTrans, 1, a, a, 0, out) }},
		{"cannot multiply 3×2 by 2×3 into 2×2", func() { Gemm(Trans, NoTrans, 1, a, a, 0, out) }},
		{"cannot multiply 2×3 by 3×1 into 2×2", func() { ones(1, 3).MulBatch(out, a) }},
		{"cannot copy row 2 of a 2×3 matrix into 3 elements", func() { a.Row(out.Data[:3], 2) }},
		{"cannot copy row -1 of a 2×3 matrix into 3 elements", func() { a.Row(out.Data[:3], -1) }},
		{"cannot copy row 0 of a 2×3 matrix into 4 elements", func() { a.Row(out.Data, 0) }},
		{"bad matrix: 2×3 with stride 2 in 6 elements", bad(2, 3, 2)},
		{"bad matrix: 2×3 with stride 4 in 6 elements", bad(2, 3, 4)},
		{"bad matrix: -1×3 with stride 3 in 6 elements", bad(-1, 3, 3)},
		{"bad matrix: 2×-3 with stride 3 in 6 elements", bad(2, -3, 3)},
		{fmt.Sprintf("bad matrix: 5×3 with stride %d in 6 elements", huge), bad(5, 3, huge)},
		{"a matrix cannot be -2×-3", func() { NewMatrix(-2, -3, a.Data) }},
		{fmt.Sprintf("a matrix cannot be %d×4", huge), func() { NewMatrix[f16](huge, 4, nil) }},
		{"a 2×2 matrix takes 4 elements, not 6", func() { NewMatrix(2, 2, a.Data) }},
	} {
		func() {
			defer func() { assert.Equal(t, "linalg: "+c.message, fmt.Sprint(recover())) }()
			c.call()
		}()
		require.Equal(t, ones(2, 2), out)
	}
}

func TestSplitsCoverTheLength(t *testing.T) {
	for total := range 200 {
		s, next := splitOf(total, 32, 8), 0
		for i := range s.parts {
			start, length := s.part(i)
			require.Equal(t, next, start)
			require.True(t, length >= min(8, total) && length < 32+8, "%d of %d", length, total)
			next += length
		}
		require.Equal(t, total, next)
	}
}
