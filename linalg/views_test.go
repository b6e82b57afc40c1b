package linalg

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/scaled"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

type specimen struct {
	Operator
	reference
}

// specimens has an Operator of every kind. Their weights end at a guard page.
func specimens(t *testing.T, rng *rand.Rand, rows, cols int) (all []specimen) {
	for i, q := range everyKind(rng, rows, cols, 5, 64) {
		if q.blocks == nil && i%2 == 0 {
			q = inTiles(rng, q.codes.Format, rows, cols, 1+i%3, []int{7, 48, cols}[i/2%3])
		}
		q.codes.Data = kerneltest.Place(kerneltest.NewArena(t, rows*cols), kerneltest.Ends[1], q.codes.Data)
		if q.blocks != nil {
			q.blocks.Elements = q.codes
		}
		all = append(all, specimen{q.operator(), q.reference()})
	}
	values := normals(rng, rows*cols)
	plain := reference{"a Matrix", rows, cols, fixture.As[float32](values), 1}
	return append(all,
		specimen{stored[f16](values, rows, cols, NoTrans, 3), plain},
		specimen{placed(kerneltest.NewArena(t, 2*rows*cols), kerneltest.Ends[1],
			stored[bf16](values, rows, cols, NoTrans, 0)), plain},
		specimen{stored[float32](values, rows, cols, NoTrans, 1), plain})
}

func TestViewsOfViews(t *testing.T) {
	const rows, cols = 70, 224
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		x := generate(37*cols, rng.NormFloat64)
		for _, whole := range specimens(t, rng, rows, cols) {
			whole.transposed().check(t, whole.T(), x, 1, 3, 9)
			// Columns from 64 on still suit the fused kernels.
			whole.transposed().slice(64, cols).transposed().slice(3, 20).check(t,
				whole.T().Slice(64, cols).T().Slice(3, 20), x, 1, 4)
			w, want := whole.Operator, whole.reference
			for range kerneltest.Thinning(6, 3) {
				i := rng.IntN(want.rows/2 + 1)
				j := want.rows - rng.IntN(want.rows/4+1)
				w, want = w.Slice(i, j).T(), want.slice(i, j).transposed()
				want.check(t, w, x, 1, batchSizes[rng.IntN(len(batchSizes))])
			}
		}
	})
}

func TestLongTransposes(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, q := range []*quantized{
			inTiles(rng, microfloat.E4M3FN, inputLen+300, 40, 1, 40), inBlocks(rng, mx.MXFP4, 5, 2*skinnyCols+32),
			inBlocks(rng, mx.NVFP4, 300, 304), inTiles(rng, microfloat.E4M3FN, scaled.PassLen+5, 72, 1, 72),
		} {
			q.reference().transposed().check(t, q.operator().T(), generate(13*q.rows, rng.NormFloat64), 1, 5, 13)
		}
	})
}

func TestEmptyViews(t *testing.T) {
	x := repeated(3*64, 1)
	for _, whole := range specimens(t, seeded(), 4, 64) {
		for _, at := range []int{0, 4} {
			empty, want := whole.Slice(at, at), whole.slice(at, at)
			want.check(t, empty, x, 1, 3)
			want.transposed().check(t, empty.T(), x, 1, 3)
			want.transposed().slice(5, 64).check(t, empty.T().Slice(5, 64), x, 1, 3)
		}
		whole.transposed().slice(64, 64).transposed().check(t, whole.T().Slice(64, 64).T(), x, 1, 3)
	}
}

func TestViewsShareTheWeights(t *testing.T) {
	m, codes := NewMatrix[float32](3, 2, nil), microfloat.E4M3FN.Make(6)
	views := []Operator{m.T().Slice(1, 2), NewScaled(3, 2, codes, 3, 2, []float32{2}).T().Slice(1, 2)}
	m.Data[5], codes.Data[5] = 2, 0x38
	for _, w := range views {
		row := make([]float32, 3)
		w.Row(row, 0)
		assert.Equal(t, []float32{0, 0, 2}, row)
	}
}

func TestNormsAtTheEndsOfTheRange(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, size := range []float32{0, 0x1p-149, 0x1p-70, 0x1p70, 0x1p124} {
			m, norms := NewMatrix(16, 16, slices.Repeat([]float32{size}, 256)), make([]float32, 16)
			for _, w := range []Operator{m, m.T()} {
				w.RowNorms(norms)
				require.Equal(t, 4*size, norms[15])
			}
		}
	})
}

func TestViewsPanicBeforeWriting(t *testing.T) {
	out, x := []float32{7, 7}, make([]float32, 32)
	for _, w := range []Operator{NewMatrix[f16](3, 32, nil), NewMatrix[f16](32, 3, nil).T(),
		NewBlocks(4, 32, mx.MXFP4.Make(128)).Slice(0, 3)} {
		for want, call := range map[string]func(){
			"cannot take rows [1:4] of a 3×32 matrix":                       func() { w.Slice(1, 4) },
			"cannot take rows [2:1] of a 3×32 matrix":                       func() { w.Slice(2, 1) },
			"cannot take rows [-1:1] of a 3×32 matrix":                      func() { w.Slice(-1, 1) },
			"a 3×32 matrix has no row 3":                                    func() { w.MulRows(out, []int{0, 3}, x) },
			"a 3×32 matrix has no row -1":                                   func() { w.MulRows(out, []int{0, -1}, x) },
			"cannot multiply 1 rows of a 3×32 matrix by 32 elements into 2": func() { w.MulRows(out, []int{0}, x) },
			"cannot multiply 2 rows of a 3×32 matrix by 31 elements into 2": func() { w.MulRows(out, []int{0, 1}, x[1:]) },
			"cannot put the norms of a 3×32 matrix into 2 elements":         func() { w.RowNorms(out) },
		} {
			assert.PanicsWithValue(t, "linalg: "+want, call)
		}
	}
	assert.Equal(t, []float32{7, 7}, out)
}

func TestTransposedBitsDoNotDependOnGoroutines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const rows, cols = 1203, 1120
	w, x := inBlocks(seeded(), mx.NVFP4, rows, cols).operator().T(), fixture.Normal[float32](13*rows, 1)
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, m := range []int{1, 5, 13}[:kerneltest.Thinning(3, 1)] {
			var results [2]Matrix[float32]
			for i, procs := range []int{1, 3} {
				runtime.GOMAXPROCS(procs)
				results[i] = NewMatrix[float32](m, cols, nil)
				w.MulBatch(results[i], NewMatrix(m, rows, x[:m*rows]))
			}
			kerneltest.RequireSame(t, results[0].Data, results[1].Data, m)
		}
	})
}

func TestSmallCallsOnViewsDoNotAllocate(t *testing.T) {
	x, y, picks := make([]float32, 64), make([]float32, 64), make([]int, 64)
	sums, batch := NewMatrix[float32](5, 64, nil), NewMatrix[float32](5, 64, nil)
	for _, whole := range specimens(t, seeded(), 64, 64) {
		for _, w := range []Operator{whole.Operator, whole.T()} {
			calls := func() {
				w.Row(y, 3)
				w.MulVec(y, x)
				w.MulRows(y, picks, x)
				w.RowNorms(y)
				w.MulBatch(sums, batch)
			}
			// The best of many, since the race detector makes pools drop items at random.
			fewest := math.Inf(1)
			for try := 0; try < 100 && fewest > 0; try++ {
				fewest = min(fewest, testing.AllocsPerRun(1, calls))
			}
			assert.Zero(t, fewest, whole.name)
		}
	}
}

// A biased layer adds 100 to every output.
type biased struct{ Operator }

func (b biased) MulBatch(dst, x Matrix[float32]) {
	b.Operator.MulBatch(dst, x)
	for i := range dst.Rows {
		for j := range dst.Cols {
			dst.Data[i*dst.Stride+j] += 100
		}
	}
}

func TestLinearRespectsATypeThatEmbedsAnOperator(t *testing.T) {
	w := biased{NewMatrix(1, 2, []float32{2, 3})}
	wide, narrow := NewMatrix[float32](2, 1, nil), stored[bf16]([]float64{0, 0}, 2, 1, NoTrans, 1)
	Linear(wide, NewMatrix(2, 2, []float32{1, 2, 0, 1}), w)
	assert.Equal(t, []float32{108, 103}, wide.Data)
	Linear(narrow, stored[f16]([]float64{1, 2, 0, 1}, 2, 2, NoTrans, 3), &w)
	assert.Equal(t, fmt.Sprint([]float64{108, math.NaN(), 103}), fmt.Sprint(narrow.Data))

	_, err := StorageOf(w)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestStorageDescribesViews(t *testing.T) {
	m := Matrix[f16]{Rows: 3, Cols: 4, Stride: 5, Data: make([]f16, 14)}
	s := fixture.Must(StorageOf(m.Slice(1, 3).T().Slice(1, 4)))
	assert.Equal(t, Storage{Rows: 2, Cols: 3, Transposed: true, Plain: Matrix[f16]{2, 3, 5, m.Data[6:]}}, s)
	assert.Same(t, &m.Data[6], &s.Plain.(Matrix[f16]).Data[0])
	assert.Equal(t, m, fixture.Must(StorageOf(&m)).Plain)

	q := inBlocks(seeded(), mx.NVFP4, 4, 32)
	want := Storage{Rows: 3, Cols: 20, Row: 1, Col: 5, Stride: 32, Codes: q.codes, TileRows: 1, TileCols: 16, Blocks: q.blocks}
	assert.Equal(t, want, fixture.Must(StorageOf(q.operator().T().Slice(5, 25).T().Slice(1, 4))))
}
