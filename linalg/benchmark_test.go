package linalg

import (
	"fmt"
	"testing"

	"github.com/half/half/internal/fixture"
)

func BenchmarkVectors(b *testing.B) {
	const n = 768
	x, y := fixture.Normal[f16](n, 1), fixture.Normal[f16](n, 2)
	fixture.Bench(b, "Dot", n, func() { Dot(x, y) })
	fixture.Bench(b, "SquaredDistance", n, func() { SquaredDistance(x, y) })
	fixture.Bench(b, "Cosine", n, func() { Cosine(x, y) })
}

// An element is one multiplication.
func BenchmarkMulBatch(b *testing.B) {
	for _, s := range []shape{{1, 8, 8}, {1, 4096, 4096}, {4, 4096, 4096}, {64, 64, 64}, {1024, 1024, 1024}} {
		w, x := NewMatrix(s.n, s.k, fixture.Normal[bf16](s.n*s.k, 1)), NewMatrix(s.m, s.k, fixture.Normal[float32](s.m*s.k, 2))
		out := NewMatrix[float32](s.m, s.n, nil)
		fixture.Bench(b, fmt.Sprintf("%dx%dx%d", s.m, s.n, s.k), s.m*s.n*s.k, func() { w.MulBatch(out, x) })
	}
}
