package linalg

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
)

func TestAnOutputOverAnInputPanics(t *testing.T) {
	data := fixture.Normal[float32](100, 1)
	before := slices.Clone(data)
	own, other, x := NewMatrix(8, 8, data[:64]), NewMatrix[float32](8, 8, nil), make([]float32, 8)
	packed := NewScaled(8, 8, microfloat.E4M3FN.Make(64), 1, 8, data[10:18])
	overCodes := NewScaled(8, 8, microfloat.Vector{Format: microfloat.E4M3FN, Len: 64, Data: half.ViewBytes(data[:16])}, 8, 8, x[:1])
	rows, halves := []int{0, 1, 2, 3, 4, 5, 6, 7}, fixture.Must(half.ViewAs[f16](half.ViewBytes(data)))
	calls := []func(){
		func() { own.MulVec(data[63:71], x) },
		func() { own.T().RowNorms(data[60:68]) },
		func() { own.Row(data[1:9], 0) },
		func() { own.T().Row(data[:8], 0) },
		func() { packed.MulVec(data[17:25], make([]float32, 8)) },
		func() { overCodes.RowNorms(data[15:23]) },
		func() { Gemm(NoTrans, NoTrans, 1, own, other, 0, own) },
		func() { Gemm(NoTrans, Trans, 1, other, own, 1, NewMatrix(8, 8, data[36:])) },
		func() { Linear(own, own, struct{ Operator }{other}) },
		func() { AddTo(data[1:], data[:99], make([]float32, 99)) },
		func() { MulTo(data[:99], make([]float32, 99), data[1:]) },
		func() { ScaleTo(halves[3:60], 2, halves[:57]) },
		func() { Axpy(2, data[:50], data[49:99]) },
		func() { Axpy(2, halves[:50], data[:50]) },
	}
	for _, w := range []Operator{other, other.T(), packed, packed.T(), fixture.Must(StoreOf(other))} {
		calls = append(calls,
			func() { w.MulVec(data[80:88], data[80:88]) },
			func() { w.MulRows(data[87:95], rows, data[80:88]) },
			func() { w.SquaredDistances(data[73:81], rows, data[80:88]) },
			func() { w.MulBatch(NewMatrix(2, 8, data[60:76]), NewMatrix(2, 8, data[75:91])) })
	}
	for i, call := range calls {
		assert.PanicsWithValue(t, outputOverlapsInput, call, i)
	}
	assert.Equal(t, before, data)
}

func TestWindowsPanicOnlyIfTheyShareAnElement(t *testing.T) {
	rng, data := seeded(), make([]float32, 150)
	window := func(rows, cols int) (m Matrix[float32], places []int) {
		start, stride := rng.IntN(30), cols+rng.IntN(9)
		for i := range rows * cols {
			places = append(places, start+i/cols*stride+i%cols)
		}
		return Matrix[float32]{rows, cols, stride, data[start:]}, places
	}
	for range 3000 {
		m, n, k := rng.IntN(5), rng.IntN(5), rng.IntN(5)
		a, read := window(k, m)
		c, written := window(m, n)
		call := func() { Gemm(Trans, NoTrans, 1, a, NewMatrix[float32](k, n, nil), 0, c) }
		if slices.ContainsFunc(read, func(at int) bool { return slices.Contains(written, at) }) {
			require.PanicsWithValue(t, outputOverlapsInput, call)
		} else {
			require.NotPanics(t, call)
		}
	}
}
