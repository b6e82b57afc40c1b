package linalg

import "github.com/half/half/internal/isa"

// Axpy adds alpha·x[i] to each y[i]. If alpha is 0 it does not read x. It
// panics if the lengths differ.
func Axpy[T Element](alpha float32, x []T, y []float32) {
	checkLengths(len(x), len(y))
	if alpha == 0 {
		return
	}
	// Equal chunks: a very short last one would miss the kernel's fused rounding.
	chunks := splitOf(len(x), isa.ChunkLen, groupLen)
	for part := range chunks.parts {
		i, n := chunks.part(part)
		axpy(y[i:i+n], alpha, spanOf(x).from(i))
	}
}

func axpyGeneric(y []float32, alpha float32, x span) {
	var stage [stageLen]float32
	for at, n := range isa.Pieces(len(y), stageLen) {
		xs := x.from(at).widened(stage[:n])
		for i, sum := range y[at:][:len(xs)] {
			y[at+i] = sum + alpha*xs[i]
		}
	}
}

func scale(y []float32, alpha float32) {
	for i := scaleVectors(y, alpha); i < len(y); i++ {
		y[i] *= alpha
	}
}
