package linalg

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/mistake"
)

// Axpy adds alpha·x[i] to each y[i]. If alpha is 0 it does not read x. It
// panics if the lengths differ, or if y overlaps x without being x.
func Axpy[T Element](alpha float32, x []T, y []float32) {
	mistake.CheckLengths("linalg", len(x), len(y))
	checkSameOrApart(y, x)
	if alpha == 0 {
		return
	}
	// Equal chunks: a very short last one would miss the kernel's fused rounding.
	chunks := splitOf(len(x), isa.ChunkLen, groupLen)
	for part := range chunks.parts {
		i, n := chunks.part(part)
		axpy(y[i:i+n], alpha, spanOf(x).From(i))
	}
}

func axpyGeneric(y []float32, alpha float32, x element.Span) {
	var stage [stageLen]float32
	for at, n := range isa.Pieces(len(y), stageLen) {
		xs := widened(stage[:n], x.From(at))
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
