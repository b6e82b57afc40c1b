package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// These tests take shapes, views and data that are not round.

// anyQuantized returns a matrix of any kind and shape, which may have a NaN code or an extreme scale.
func anyQuantized(rng *rand.Rand) *quantized {
	rows, cols := 1+rng.IntN(45), 1+rng.IntN(330)
	if rng.IntN(3) == 0 {
		s := schemes[rng.IntN(len(schemes))]
		q := inBlocks(rng, s, rows, roundUp(cols, s.BlockLen()))
		if rng.IntN(2) == 0 {
			q.blocks.Scales.Data[rng.IntN(q.blocks.Scales.Len)] = []byte{0, 3, 50, 127, 255}[rng.IntN(5)]
		}
		return q
	}
	f := formats[rng.IntN(len(formats))]
	for cols*f.Width()%8 != 0 {
		cols++
	}
	q := inTiles(rng, f, rows, cols, []int{1, 1, 5, rows}[rng.IntN(4)], []int{cols, cols, 1, 24, 64}[rng.IntN(5)])
	switch rng.IntN(4) {
	case 0:
		q.codes.Data[rng.IntN(len(q.codes.Data))] = []byte{0x7f, 0x80, 0x7c}[rng.IntN(3)]
	case 1:
		q.scales[rng.IntN(len(q.scales))] = []float32{0, 1e-40, 1e-30, float32(nan)}[rng.IntN(4)]
	}
	return q
}

func TestRandomShapesViewsAndBlemishes(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		codes, scales, _ := arenas(t, 1<<16)
		for range kerneltest.Thinning(150, 30) {
			q := anyQuantized(rng)
			q.codes.Data = kerneltest.Place(codes, kerneltest.Ends[rng.IntN(2)], q.codes.Data)
			if q.blocks != nil {
				q.blocks.Elements, q.blocks.Scales.Data = q.codes, kerneltest.Place(scales, kerneltest.Ends[rng.IntN(2)], q.blocks.Scales.Data)
			}
			r, w := q.reference(), q.operator()
			for range rng.IntN(5) {
				if i := rng.IntN(r.rows); rng.IntN(2) == 0 {
					r, w = r.slice(i, r.rows), w.Slice(i, r.rows)
				}
				r, w = r.transposed(), w.T()
			}
			x := generate(27*r.cols, rng.NormFloat64)
			if rng.IntN(4) == 0 {
				x[rng.IntN(2*r.cols)] = []float64{nan, inf, 1e-42}[rng.IntN(3)]
			}
			r.check(t, w, x, 1, 2, 3+rng.IntN(22), 27)
		}
	})
}

// A huge input overflows in the kernels before a small scale brings it down, so every sum is in doubt.
// Only those whose columns have a NaN weight may stay NaNs, however many such columns there are.
func TestNaNWeightsOfATransposeSpoilOnlyTheirOwnSums(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		const rows, cols, skipped = 70, 224, 5
		rng := seeded()
		for _, spoiled := range [][]int{{40}, {7, 100}, {6, 40, 70, 100, 130, 170}} {
			tiles, blocks := inTiles(rng, microfloat.E4M3FN, rows, cols, 1, cols), inBlocks(rng, mx.NVFP4, rows, cols)
			tiles.scales[30] = 0x1p-30
			blocks.blocks.TensorScale = 0x1p-30
			for i, col := range spoiled {
				at := (2+11*i)*cols + col // The first is in a row that the view leaves out.
				tiles.codes.Data[at], blocks.blocks.Scales.Data[at/16] = 0x7f, 0x7f
			}
			x := generate(2*(rows-skipped), rng.NormFloat64)
			x[30-skipped] = 0x1p126
			for _, q := range []*quantized{tiles, blocks} {
				r := q.reference().slice(skipped, rows).transposed().slice(skipped, cols)
				r.check(t, q.operator().Slice(skipped, rows).T().Slice(skipped, cols), x, 1, 2)
			}
		}
	})
}

// The kernels read this format's NaN as a zero, so it must be searched for, in a few columns of long rows too.
func TestANarrowViewFindsANaNInThePlaceOfNegativeZero(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		const rows, cols, from, to = 40, 500, 200, 250
		rng := seeded()
		q := inTiles(rng, microfloat.E4M3FNUZ, rows, cols, 1, cols)
		q.codes.Data[17*cols+230] = 0x80
		r, w := q.reference().transposed().slice(from, to), q.operator().T().Slice(from, to)
		x := generate(2*cols, rng.NormFloat64)
		r.check(t, w, x, 1, 2)
		r.transposed().check(t, w.T(), x, 1, 2)
	})
}

func TestThinMatrices(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		left, right, out := arenas(t, 1<<17)
		for range kerneltest.Thinning(200, 40) {
			sides := []int{1 + rng.IntN(9), 1 + rng.IntN(18), 1 + rng.IntN(1200)}
			rng.Shuffle(3, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
			s, tr, end := shape{sides[0], sides[1], sides[2]}, transposes[rng.IntN(4)], kerneltest.Ends[rng.IntN(2)]
			a, b, old := integers(rng, s.m*s.k), integers(rng, s.k*s.n), integers(rng, s.m*s.n)
			want, _ := s.multiply(a, b)
			beta, gap := float64(rng.IntN(2)), rng.IntN(2)
			for i := range want {
				want[i] = 2*want[i] + beta*old[i]
			}
			c := placed(out, end, stored[bf16](old, s.m, s.n, NoTrans, gap))
			Gemm(tr[0], tr[1], 2, placed(left, end, stored[f16](a, s.m, s.k, tr[0], rng.IntN(2))),
				placed(right, end, stored[float32](b, s.k, s.n, tr[1], rng.IntN(2))), float32(beta), c)
			kerneltest.RequireSame(t, stored[bf16](want, s.m, s.n, NoTrans, gap).Data, c.Data, s, tr)
			require.True(t, out.Intact())

			r := reference{fmt.Sprint(s), s.m, s.k, fixture.As[float32](a), 1}
			w := placed(left, end, stored[f16](a, s.m, s.k, NoTrans, gap))
			r.check(t, w, b, 1)
			r.transposed().check(t, w.T(), old, 1)
		}
	})
}

func TestBitsDoNotDependOnStrides(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		sides := []int{1, 1, 2, 7, 20, 70}
		for range kerneltest.Thinning(400, 60) {
			s, tr := shape{sides[rng.IntN(6)], sides[rng.IntN(6)], sides[rng.IntN(6)]}, transposes[rng.IntN(4)]
			a, b, old := generate(s.m*s.k, rng.NormFloat64), generate(s.k*s.n, rng.NormFloat64), normals(rng, s.m*s.n)
			result := func(gaps int) []float32 {
				c := stored[float32](old, s.m, s.n, NoTrans, gaps&1)
				Gemm(tr[0], tr[1], 0.3, stored[float32](a, s.m, s.k, tr[0], gaps&2), stored[float32](b, s.k, s.n, tr[1], gaps&4), 0.7, c)
				return rowsOf(c)
			}
			kerneltest.RequireSame(t, result(0), result(1+rng.IntN(7)), s, tr)
		}
	})
}

// The odd row is not the first of the matrix, nor at the same index in the view.
func TestASliceChecksItsOwnScales(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for scale, size := range map[float32]float64{1e-45: 1e30, 3e38: 1e-30} {
			for _, tileCols := range []int{64, 128} {
				q := inTiles(seeded(), microfloat.E4M3FN, 9, 128, 1, tileCols)
				q.scales[5*128/tileCols] = scale
				clear(q.scales[5*128/tileCols+1:][:128/tileCols-1])
				x := generate(27*128, func() float64 { return size * rng.Float64() })
				q.reference().slice(3, 8).check(t, q.operator().Slice(3, 8), x, 1, 4, 27)
			}
		}
	})
}

// The same for NVFP4 with a tensor scale for each row. The first scale makes subnormal weights. The second
// would magnify what a sum of tiny inputs lost to underflow.
func TestASliceChecksItsOwnTensorScales(t *testing.T) {
	const rows, cols = 9, 128
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for scale, size := range map[float32]float64{1e-44: 1e30, 1e30: 1e-44} {
			scales := slices.Repeat([]float32{1}, rows)
			scales[5] = scale
			blocks := inBlocks(rng, mx.NVFP4, rows, cols).blocks
			for i := range blocks.Scales.Data {
				blocks.Scales.Data[i] = 0x0b // 11 × 2^-9
			}
			w := NewRowBlocks(rows, cols, blocks, scales).Slice(3, 8)
			x := generate(27*cols, func() float64 { return size * rng.Float64() })
			reference{fmt.Sprint(scale), 5, cols, rowsOf(w), 1}.check(t, w, x, 1, 4, 27)
		}
	})
}

// The weights are ordinary, but their codes are so small that their squares underflow, as do their products with small inputs.
func TestTinyCodesWithLargeScales(t *testing.T) {
	usePairs(t)
	const rows, cols = 5, 128
	values := NewMatrix(rows, cols, fixture.Normal[float32](rows*cols, 1))
	for _, spec := range []microfloat.Spec{
		{ExponentBits: 2, MantissaBits: 1, BiasOffset: 73},
		{ExponentBits: 2, MantissaBits: 5, BiasOffset: 73},
		{ExponentBits: 4, MantissaBits: 3, BiasOffset: 100},
	} {
		w := fixture.Must(QuantizeTiles(values, fixture.Must(microfloat.New(spec)), 1, cols))
		kerneltest.EachPath(t, func(t *testing.T) {
			x := normals(seeded(), 4*cols)
			reference{fmt.Sprint(spec), rows, cols, rowsOf(w), 0x1p102}.check(t, w, x, 1, 4)

			for i := range x {
				x[i] *= 0x1p-30
			}
			want, got := NewMatrix[float32](4, rows, nil), NewMatrix[float32](4, rows, nil)
			Linear(want, stored[float32](x, 4, cols, NoTrans, 0), w)
			Linear(got, stored[bf16](x, 4, cols, NoTrans, 0), w)
			kerneltest.RequireSame(t, want.Data, got.Data, spec)
		})
	}
}

func TestBF16InputsGiveTheBitsOfFloat32s(t *testing.T) {
	usePairs(t)
	rng := seeded()
	for i := range 150 {
		q, m := anyQuantized(rng), 1+rng.IntN(40)
		if i < 2 {
			q, m = inTiles(rng, microfloat.E4M3FN, 13, 4501, 5, 128), 4+30*i
		}
		x := normals(rng, m*q.cols)
		if rng.IntN(4) == 0 {
			clear(x[:q.cols])
			x[rng.IntN(q.cols)] = []float64{0x1p-130, 0x1p-120, 0x1p-60, nan}[rng.IntN(4)]
		}
		want, got := NewMatrix[float32](m, q.rows, nil), NewMatrix[float32](m, q.rows, nil)
		Linear(want, stored[float32](x, m, q.cols, NoTrans, 0), q.operator())
		Linear(got, stored[bf16](x, m, q.cols, NoTrans, 1), q.operator())
		for i, sum := range want.Data {
			require.True(t, sum == got.Data[i] || sum != sum && got.Data[i] != got.Data[i], "%v by %d: %v", q, m, i)
		}
	}
}

func TestLongSumsDoNotDrift(t *testing.T) {
	if testing.Short() {
		t.Skip("slow to emulate")
	}
	const n, term = 10_000_000, 1.0996094 // a Half that has every bit
	terms := slices.Repeat(fixture.As[f16]([]float64{term}), 2*n)
	ones, out := slices.Repeat([]float32{1}, n), make([]float32, 2)
	column, row := NewMatrix(n, 2, terms), NewMatrix(1, n, terms[:n])
	codes := microfloat.Vector{Format: microfloat.E4M3FN, Len: n, Data: slices.Repeat([]byte{0x38}, n)}
	packedRow, packedColumn := NewScaled(1, n, codes, 1, n, []float32{term}), NewScaled(n, 1, codes, n, 1, []float32{term})
	for name, sum := range map[string]func(){
		"Sum":               func() { out[0] = Sum(row.Data) },
		"Dot":               func() { out[0] = Dot(row.Data, ones) },
		"Gemv":              func() { Gemv(Trans, 1, column, ones, 0, out) },
		"packed MulVec":     func() { packedRow.MulVec(out[:1], ones) },
		"packed MulRows":    func() { packedRow.MulRows(out[:1], []int{0}, ones) },
		"packed T().MulVec": func() { packedColumn.T().MulVec(out[:1], ones) },
		"RowNorms":          func() { row.RowNorms(out[:1]); out[0] *= out[0] / term },
		"T().RowNorms":      func() { column.T().RowNorms(out); out[0] *= out[0] / term },
		"packed RowNorms":   func() { packedRow.RowNorms(out[:1]); out[0] *= out[0] / term },
	} {
		sum()
		assert.InEpsilon(t, n*term, out[0], 1e-4, name)
	}

	// With a stride of 0, one row stands for many. The factor gives the total of each piece more bits than a long sum keeps.
	const factor = 1 + 0x1p-13
	factors := slices.Repeat([]float32{factor}, n)
	for _, s := range []shape{{1, 16, n}, {13, 16, n / 4}} {
		c := NewMatrix[float32](s.m, s.n, nil)
		a, b := plain(rowsAt(spanOf(factors), 0)), plain(rowsAt(spanOf(terms), 0))
		p := product{m: s.m, n: s.n, k: s.k, alpha: 1, a: a, b: b, c: c.weights().view}
		p.compute()
		assert.InEpsilon(t, float64(s.k)*term*factor, c.Data[3], 2e-5, s)
	}
}

func TestLongRowsTakeLittleScratch(t *testing.T) {
	const cols = 2 << 20
	w, x, out := NewBlocks(1, cols, mx.MXFP4.Make(cols)), make([]float32, cols), []float32{1}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	w.MulRows(out, []int{0}, x)
	w.SquaredDistances(out, []int{0}, x)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3<<20))
}

func TestNormsOfTinyZeroAndHugeColumns(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		const rows, cols = 7, longestRun + 90
		values := generate(rows*cols, rng.NormFloat64)
		for i := range values {
			values[i] *= []float64{1, 0, 1e-44, 1e-25, 1e25, 1, 1, 3e37}[i%cols/3%8] * math.Min(float64(i%cols/200%2+i%2), 1)
		}
		m := stored[float32](values, rows, cols, NoTrans, 0)
		reference{"columns", rows, cols, m.Data, 1}.transposed().checkNorms(t, m.T())
	})
}
