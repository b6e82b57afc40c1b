package linalg

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// A workload is one call on one matrix.
type workload struct {
	rows, cols int
	kind       string // a plain type, a format or a scheme
	tile       [2]int // with a format; 0 is the whole side
	skipped    int    // The view leaves out so many rows and columns before its own.
	isTurned   bool
	call       string
	inputs     int
	blemish    string
}

func anyOf[T comparable](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func anyWorkload(rng *rand.Rand) workload {
	side := func() int { return 1 + rng.IntN(anyOf(rng, 16, 130, 1100, 1100)) }
	w := workload{
		rows: 64 + rng.IntN(2000), cols: side(), isTurned: rng.IntN(3) == 0, skipped: anyOf(rng, 0, 0, 0, 5),
		kind: anyOf(rng, "Half", "BF16", "float32", "E4M3FN", "E4M3FN", "E2M5FN", "E5M2", "E4M3FNUZ", "E3M2FN", "E2M1FN",
			"MXFP8E4M3", "MXFP6E2M3", "MXFP4", "NVFP4", "NVFP4"),
		tile:    anyOf(rng, [2]int{1, 0}, [2]int{1, 0}, [2]int{0, 0}, [2]int{0, 1}, [2]int{128, 128}, [2]int{32, 32}, [2]int{1, 128}),
		call:    anyOf(rng, "MulBatch", "MulBatch", "MulBatch", "MulRows", "SquaredDistances", "RowNorms"),
		inputs:  anyOf(rng, 1, 1, 1, 2, 3, 7, 16, 40),
		blemish: anyOf(rng, "", "", "NaN input", "Inf input", "NaN weight", "tiny row", "zero row", "zero half", "large"),
	}
	if rng.IntN(4) == 0 {
		w.rows, w.cols = w.cols, w.rows
	}
	return w
}

// rounded returns the nearest round case: whole steps, clean data, a scale for each row, and the usual 8-bit format.
func (w workload) rounded() workload {
	w.rows, w.cols = roundUp(w.rows, 64), roundUp(w.cols, 64)
	w.tile, w.skipped, w.blemish = [2]int{1, 0}, 0, ""
	if f, isFormat := microfloat.Lookup(w.kind); isFormat && f.Width() == 8 {
		w.kind = "E4M3FN"
	}
	return w
}

func (w workload) weights() Operator {
	rows, cols := w.rows+w.skipped, w.cols+w.skipped
	f, isFormat := microfloat.Lookup(w.kind)
	scheme := slices.IndexFunc(schemes, func(s mx.Scheme) bool { return s.String() == w.kind })
	if isFormat && f.Width() < 8 {
		cols = roundUp(cols, 4)
	} else if scheme >= 0 {
		cols = roundUp(cols, schemes[scheme].BlockLen())
	}
	values := NewMatrix(rows, cols, fixture.Normal[float32](rows*cols, 1))
	middle := (w.skipped + w.rows/2) * cols
	switch odd := values.Data[middle:][:cols]; w.blemish {
	case "tiny row":
		ScaleTo(odd, 1e-37, odd)
	case "zero row":
		clear(odd)
	case "zero half":
		clear(values.Data[middle:])
	case "large":
		ScaleTo(values.Data, 2000, values.Data)
	case "NaN weight":
		if !isFormat {
			odd[w.skipped] = float32(nan)
		}
	}
	var whole Operator = values
	switch {
	case isFormat:
		whole = fixture.Must(QuantizeTiles(values, f, cmp.Or(w.tile[0], rows), cmp.Or(w.tile[1], cols)))
		if w.blemish == "NaN weight" && f.Width() == 8 {
			_ = microfloat.NarrowScaled(fixture.Must(StorageOf(whole)).Codes.Slice(middle+w.skipped, middle+w.skipped+1), []float64{nan}, 1)
		}
	case scheme >= 0:
		blocks := schemes[scheme].Make(rows * cols)
		mx.Quantize(blocks, values.Data, mx.Options{})
		whole = NewBlocks(rows, cols, blocks)
	case w.kind == "Half":
		whole = NewMatrix(rows, cols, fixture.As[f16](values.Data))
	case w.kind == "BF16":
		whole = NewMatrix(rows, cols, fixture.As[bf16](values.Data))
	}
	view := whole.Slice(w.skipped, rows).T().Slice(w.skipped, w.skipped+w.cols)
	if w.isTurned {
		return view
	}
	return view.T()
}

func (w workload) prepare() func() {
	weights := w.weights()
	rows, cols := weights.Dims()
	x, out := NewMatrix(w.inputs, cols, fixture.Normal[float32](w.inputs*cols, 2)), NewMatrix[float32](w.inputs, rows, nil)
	if odd, isOdd := map[string]float64{"NaN input": nan, "Inf input": inf}[w.blemish]; isOdd {
		x.Data[cols/2] = float32(odd)
	}
	picks, rng := make([]int, w.inputs), seeded()
	for i := range picks {
		picks[i] = int(rng.Float64() * float64(rows))
	}
	return map[string]func(){
		"MulBatch":         func() { weights.MulBatch(out, x) },
		"MulRows":          func() { weights.MulRows(out.Data[:len(picks)], picks, x.Data[:cols]) },
		"SquaredDistances": func() { weights.SquaredDistances(out.Data[:len(picks)], picks, x.Data[:cols]) },
		"RowNorms":         func() { weights.RowNorms(out.Data[:rows]) },
	}[w.call]
}

// timeRatio returns the best time of one call over the best of another. They take turns, so that noise falls on both.
func timeRatio(call, yardstick func()) float64 {
	repeats := 1 + int(20*time.Microsecond/bestTime(yardstick))
	best := [2]time.Duration{time.Hour, time.Hour}
	for turn := range 30 {
		work, start := [2]func(){call, yardstick}[turn%2], time.Now()
		for range repeats {
			work()
		}
		best[turn%2] = min(best[turn%2], time.Since(start))
	}
	return float64(best[0]) / float64(best[1])
}

// BenchmarkCliffs holds random shapes, formats, views and blemishes to their nearest round cases. Run it with -benchtime 1x.
func BenchmarkCliffs(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	type result struct {
		workload
		ratio float64
	}
	results := make([]result, 3000)
	for b.Loop() {
		rng := seeded()
		for i := range results {
			w := anyWorkload(rng)
			results[i] = result{w, timeRatio(w.prepare(), w.rounded().prepare())}
		}
	}
	slices.SortFunc(results, func(x, y result) int { return cmp.Compare(y.ratio, x.ratio) })
	for _, r := range results[:12] {
		b.Logf("%.1f %v", r.ratio, r.workload)
	}
	b.ReportMetric(results[0].ratio, "worst")
	b.ReportMetric(results[len(results)/2].ratio, "median")
}

// BenchmarkStore reports each call's time over that of its yardstick. Run it with -benchtime 1x.
func BenchmarkStore(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const rows, hop = 256, 32
	for _, cols := range []int{100, 768} {
		values, out, picks := fixture.Normal[float32](rows*cols, 1), make([]float32, rows), seeded().Perm(rows)[:hop]
		x, padded := values[:cols], roundUp(cols, 32)
		halves, codes, blocks := make([]f16, cols), microfloat.E2M5FN.Make(cols), mx.NVFP4.Make(cols)
		for _, c := range []struct {
			name     string
			store    *Store
			readOnly Operator
			quantize func()
		}{
			{"Half", NewStore[f16](cols), NewMatrix(rows, cols, fixture.As[f16](values)), func() { store(spanOf(halves), x) }},
			{"E2M5FN", NewScaledStore(cols, codes.Format), inTiles(seeded(), codes.Format, rows, cols, 1, cols).operator(),
				func() { _ = microfloat.NarrowScaled(codes, x, codes.Format.Scale(half.MaxAbs(x))) }},
			{"NVFP4", NewBlockStore(cols, mx.NVFP4), inBlocks(seeded(), mx.NVFP4, rows, padded).operator().T().Slice(0, cols).T(),
				func() { mx.Quantize(blocks, x, mx.Options{Rule: mx.LeastError}) }},
		} {
			b.Run(fmt.Sprint(c.name, "/", cols), func(b *testing.B) {
				s := c.store
				for row := range slices.Chunk(values, cols) {
					_ = s.Append(row)
				}
				mulRows := func() { s.MulRows(out[:hop], picks, x) }
				for b.Loop() {
					b.ReportMetric(timeRatio(func() { s.Truncate(rows - 1); _ = s.Append(x) }, c.quantize), "Append/quantise")
					b.ReportMetric(timeRatio(func() { s.MulVec(out, x) }, func() { c.readOnly.MulVec(out, x) }), "MulVec/read-only")
					b.ReportMetric(timeRatio(mulRows, func() { c.readOnly.MulRows(out[:hop], picks, x) }), "MulRows/read-only")
					b.ReportMetric(timeRatio(func() { s.SquaredDistances(out[:hop], picks, x) }, mulRows), "distances/MulRows")
				}
			})
		}
	}
}
