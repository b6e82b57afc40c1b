package linalg

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/kerneltest"
)

func TestShapesReachTheirKernels(t *testing.T) {
	const n = 256
	x, y := NewMatrix[float32](n, n, nil), NewMatrix[float32](n, n, nil)
	batch := func(inputs int) func(Matrix[bf16]) {
		return func(w Matrix[bf16]) {
			w.MulBatch(NewMatrix(inputs, n, y.Data[:inputs*n]), NewMatrix(inputs, n, x.Data[:inputs*n]))
		}
	}
	for kernel, call := range map[string]func(Matrix[bf16]){
		"dotBF":        func(w Matrix[bf16]) { Dot(w.Data, x.Data) },
		"axpyBF16":     func(w Matrix[bf16]) { Axpy(1, w.Data, y.Data) },
		"dotRowsBF16":  func(w Matrix[bf16]) { Gemv(NoTrans, 1, w, x.Data[:n], 0, y.Data[:n]) },
		"addRowsBF16":  func(w Matrix[bf16]) { Gemv(Trans, 1, w, x.Data[:n], 0, y.Data[:n]) },
		"dotBlockBF16": batch(4),
		"widenBF16":    batch(64),
	} {
		kerneltest.RequireReaches(t, kernel, isa.Skylake, n*n, func(w []bf16) { call(NewMatrix(n, n, w)) })
	}
}

func TestLongCallsYield(t *testing.T) {
	kerneltest.RequirePreemptible(t, func(_, x []bf16) { Dot(x, x) })
	kerneltest.RequirePreemptible(t, func(y []float32, x []bf16) { Axpy(1, x, y) })
	kerneltest.RequirePreemptible(t, func(y []float32, w []bf16) {
		const cols = 1 << 14
		NewMatrix(len(w)/cols, cols, w).MulVec(y[:len(w)/cols], make([]float32, cols))
	})
}

func TestUnknownKindIsNotTakenForFloat32(t *testing.T) {
	doubles := element.SpanOf[bf16](make([]float64, 8))
	assert.PanicsWithValue(t, unknownKind, func() { load(make([]float32, 8), doubles) })
	assert.PanicsWithValue(t, unknownKind, func() { store(doubles, make([]float32, 8)) })
}
