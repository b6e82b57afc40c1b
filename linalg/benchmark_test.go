package linalg

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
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

// Short calls are measured against Convert of 32 elements.
func BenchmarkShortCalls(b *testing.B) {
	const n = 32
	w, x, y := NewMatrix(4, n/4, fixture.Normal[bf16](n, 1)), fixture.Normal[float32](n, 2), make([]float32, n)
	codes := microfloat.E4M3FN.Make(n)
	for name, call := range map[string]func(){
		"Convert":        func() { half.Convert(y, w.Data) },
		"WidenScaled":    func() { microfloat.WidenScaled(y, codes, 0.1) },
		"Gemv":           func() { Gemv(NoTrans, 1, w, x[:w.Cols], 0, y[:w.Rows]) },
		"GemvWithBeta":   func() { Gemv(NoTrans, 2, w, x[:w.Cols], 0.5, y[:w.Rows]) },
		"GemvTransposed": func() { Gemv(Trans, 1, w, x[:w.Rows], 0, y[:w.Cols]) },
	} {
		fixture.Bench(b, name, n, call)
	}
}

// An element is one weight.
var weightsByName = map[string]func(n, k int) Operator{
	"BF16":   func(n, k int) Operator { return NewMatrix(n, k, fixture.Normal[bf16](n*k, 1)) },
	"E4M3FN": func(n, k int) Operator { return inTiles(seeded(), microfloat.E4M3FN, n, k, 128, 128).operator() },
	"MXFP6":  func(n, k int) Operator { return inBlocks(seeded(), mx.MXFP6E2M3, n, k).operator() },
	"MXFP4":  func(n, k int) Operator { return inBlocks(seeded(), mx.MXFP4, n, k).operator() },
	"NVFP4":  func(n, k int) Operator { return inBlocks(seeded(), mx.NVFP4, n, k).operator() },
}

func BenchmarkScaled(b *testing.B) {
	const n = 8192
	for name, weights := range weightsByName {
		b.Run(name, func(b *testing.B) {
			w := weights(n, n)
			for _, inputs := range []int{1, 4, 8, 16, 64} {
				x, out := NewMatrix(inputs, n, fixture.Normal[float32](inputs*n, 2)), NewMatrix[float32](inputs, n, nil)
				fixture.Bench(b, fmt.Sprint(inputs), n*n, func() { w.MulBatch(out, x) })
			}
		})
	}
}

// These are embeddings in cache, and one head's attention cache.
func BenchmarkViews(b *testing.B) {
	const rows, cols, hop = 256, 768, 32
	const positions, head = 8192, 128
	x, y, picks := fixture.Normal[float32](positions, 2), make([]float32, positions), seeded().Perm(rows)
	for name, weights := range weightsByName {
		b.Run(name, func(b *testing.B) {
			store, cache := weights(rows, cols), weights(positions, head)
			fixture.Bench(b, "MulVec", rows*cols, func() { store.MulVec(y[:rows], x[:cols]) })
			fixture.Bench(b, "MulRows", rows*cols, func() {
				for some := range slices.Chunk(picks, hop) {
					store.MulRows(y[:hop], some, x[:cols])
				}
			})
			fixture.Bench(b, "RowNorms", rows*cols, func() { store.RowNorms(y[:rows]) })
			fixture.Bench(b, "Transposed", positions*head, func() { cache.T().MulVec(y[:head], x) })
		})
	}
}

func BenchmarkSummaries(b *testing.B) {
	const n = 65536
	x := fixture.Normal[f16](n, 1)
	fixture.Bench(b, "Sum", n, func() { Sum(x) })
	fixture.Bench(b, "Norm", n, func() { Norm(x) })
	fixture.Bench(b, "MinMax", n, func() { MinMax(x) })
}

func BenchmarkElementwise(b *testing.B) {
	b.Run("Half", benchmarkElementwise[half.Half])
	b.Run("BF16", benchmarkElementwise[half.BF16])
	b.Run("float32", benchmarkElementwise[float32])
}

func benchmarkElementwise[T Element](b *testing.B) {
	const n = 4096
	dst, x, y := make([]T, n), fixture.Normal[T](n, 1), fixture.Normal[T](n, 2)
	fixture.Bench(b, "AddTo", n, func() { AddTo(dst, x, y) })
	fixture.Bench(b, "DivTo", n, func() { DivTo(dst, x, y) })
	fixture.Bench(b, "AddScaledTo", n, func() { AddScaledTo(dst, y, 0.1, x) })
}

// A step of a graph search scores only a few rows, so the call's fixed cost counts.
func BenchmarkFewRows(b *testing.B) {
	const n = 1024
	w, x, y := inTiles(seeded(), microfloat.E4M3FN, n, n, 1, n).operator(), fixture.Normal[float32](n, 2), make([]float32, n)
	picks := seeded().Perm(n)
	for _, count := range []int{1, 4, 32} {
		fixture.Bench(b, fmt.Sprint("MulRows/", count), count*n, func() { w.MulRows(y[:count], picks[:count], x) })
	}
	fixture.Bench(b, "T.RowNorms", n*n, func() { w.T().RowNorms(y) })
	s := NewScaledStore(100, microfloat.E2M5FN)
	fixture.Bench(b, "Append", 100, func() { s.Truncate(0); _ = s.Append(x[:100]) })
}

// BenchmarkEncodings reports the RMS error of each encoding of a Store, as a percentage of the values' own.
func BenchmarkEncodings(b *testing.B) {
	const rows, cols = 1024, 768
	values := fixture.Normal[float32](rows*cols, 1)
	all := append(encodings(), encoding{name: "E4M3FN", empty: func(cols int) *Store { return NewScaledStore(cols, microfloat.E4M3FN) }})
	for _, e := range all {
		b.Run(e.name, func(b *testing.B) {
			s := e.empty(cols)
			for b.Loop() {
				s.Truncate(0)
				for row := range slices.Chunk(values, cols) {
					_ = s.Append(row)
				}
			}
			b.ReportMetric(100*math.Sqrt(float64(SquaredDistance(rowsOf(s), values)/Dot(values, values))), "%error")
		})
	}
}
