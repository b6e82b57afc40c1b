//go:build purego || !(amd64 || arm64)

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/element"
)

// kernels_simd.go says what each of these does.

func reduceChunk(r reduction, x, y element.Span, n int) totals { return reduceGeneric(r, x, y, n) }

func axpy(y []float32, alpha float32, x element.Span) { axpyGeneric(y, alpha, x) }

func addRows(sums, factors []float32, weights view) { addRowsGeneric(sums, factors, weights) }

func addSquares(sums, centres []float32, weights view, gain float32) {
	addSquaresGeneric(sums, centres, weights, gain)
}

func scaleVectors([]float32, float32) int { return 0 }

func dotRows(sums []float32, weights view, rows int, input []float32) {
	dotRowsGeneric(sums, weights, rows, input)
}

func (*kernelSet) dotBlock(sums grid, weights view, rows int, inputs grid, depth int) {
	dotBlockGeneric(sums, weights, rows, inputs, depth)
}

func widenVectors(grid, view, int, int) int { return 0 }

func transpose(dst grid, src view, rows, cols int) { transposeGeneric(dst, src, rows, cols) }

func (k *kernelSet) multiplyTiles(sums grid, a []float32, b grid, panels, depth int, add bool, _ *lookahead) {
	multiplyTilesGeneric(sums, k.tileRows, a, b, panels, depth, add)
}

func applyVectors(_ operation, _, _, _ element.Span, _ int, _ float32) int { return 0 }

func prefetch(unsafe.Pointer, int) {}

func totalVectors(element.Span, int, power) (sum float32, done int) { return 0, 0 }

func (*bitRange) addVectors(element.Span, int) (done int) { return 0 }
