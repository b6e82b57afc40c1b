package linalg

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat/mx"
)

// smallShapes meet each method, and each kernel's edges. Under -short, for
// emulators, each turn of three takes a third of them.
func smallShapes(turn int) (shapes []shape) {
	rng := seeded()
	for _, m := range []int{0, 1, 2, 3, 4, 5, 6, 7, 9, 17} {
		for _, n := range []int{0, 1, 3, 8, 17, 43} {
			for _, k := range []int{0, 1 + rng.IntN(7), 8 + rng.IntN(56), 64 + rng.IntN(40)} {
				if turn++; turn%3 == 0 || !testing.Short() {
					shapes = append(shapes, shape{m, n, k})
				}
			}
		}
	}
	return shapes
}

// longShapes each cross a blocking size.
func longShapes() []shape {
	return []shape{
		{kernels().bandRows + 11, 35, 2*tileDepth + 3}, {kernels().regionRows + 7, kernels().dotInputs + 1, tileDepth + 1},
		{kernels().bandRows + 1, 2*kernels().regionCols + 21, 9},
		{1, 7, 2*inputLen + 37}, {7, 29, inputLen + 5}, {29, 2, inputLen + 45},
		{1, 2*skinnyCols + 19, 14}, {3, skinnyCols + 35, 65},
		{37, 2*fewCols + 101, 9*tileDepth + 7}, {15, 2*fewCols + 1, tileDepth + 2},
	}
}

// checkExact compares every bit of c, the gaps between its rows included.
func checkExact[A, B, C Element](t *testing.T, shapes []shape) {
	rng := seeded()
	for _, s := range shapes {
		aArena, bArena, cArena := arenas(t, 4*max((s.m+3)*(s.k+3), (s.k+3)*(s.n+3), (s.m+3)*(s.n+3)))
		as, bs := integers(rng, s.m*s.k), integers(rng, s.k*s.n)
		sums, _ := s.multiply(as, bs)
		for _, tr := range transposes {
			alpha, beta := []float64{1, 1, 0.5, -3}[rng.IntN(4)], []float64{0, 0, 1, -0.25}[rng.IntN(4)]
			old, want := integers(rng, len(sums)), make([]float64, len(sums))
			for i, sum := range sums {
				switch {
				case s.k == 0 && beta == 0:
					old[i] = nan
				case s.k == 0:
					want[i] = beta * old[i]
				case beta == 0:
					old[i], want[i] = nan, alpha*sum
				default:
					want[i] = alpha*sum + beta*old[i]
				}
			}
			for _, end := range kerneltest.Ends {
				gap := 3 * rng.IntN(2)
				c := placed(cArena, end, stored[C](old, s.m, s.n, NoTrans, gap))
				Gemm(tr[0], tr[1], float32(alpha), placed(aArena, end, stored[A](as, s.m, s.k, tr[0], rng.IntN(3))),
					placed(bArena, end, stored[B](bs, s.k, s.n, tr[1], rng.IntN(3))), float32(beta), c)
				wrong := kerneltest.Mismatch(stored[C](want, s.m, s.n, NoTrans, gap).Data, c.Data)
				require.True(t, wrong < 0 && cArena.Intact(), "%+v %v, alpha %v, beta %v: element %d", s, tr, alpha, beta, wrong)
			}
		}
	}
}

func checkExactInto[A, B Element](t *testing.T, shapes []shape) {
	checkExact[A, B, f16](t, shapes)
	checkExact[A, B, bf16](t, shapes)
	checkExact[A, B, float32](t, shapes)
}

func checkExactOf[A Element](t *testing.T, shapes []shape) {
	checkExactInto[A, f16](t, shapes)
	checkExactInto[A, bf16](t, shapes)
	checkExactInto[A, float32](t, shapes)
}

func TestGemmIsExactOnIntegers(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		everyMix := []shape{{1, 19, 21}, {3, 19, 67}, {19, 2, 67}, {19, 21, 19}}
		checkExactOf[f16](t, everyMix)
		checkExactOf[bf16](t, everyMix)
		checkExactOf[float32](t, everyMix)
		checkExact[f16, bf16, float32](t, smallShapes(0))
		checkExact[bf16, float32, f16](t, smallShapes(1))
		checkExact[float32, f16, bf16](t, smallShapes(2))
		checkExact[bf16, bf16, bf16](t, longShapes())
	})
}

func checkGemv[T Element](t *testing.T) {
	rng := seeded()
	aArena, xArena, yArena := arenas(t, 4*14*75)
	for rows := range 14 {
		for cols := range 75 {
			for tr, s := range map[Transpose]shape{NoTrans: {rows, 1, cols}, Trans: {cols, 1, rows}} {
				weights, xs, ys := integers(seeded(), rows*cols), integers(rng, s.k), integers(rng, s.m)
				want, _ := s.multiply(weights, xs)
				for i := range want {
					want[i] = 2*want[i] - ys[i]
				}
				for _, end := range kerneltest.Ends {
					y := kerneltest.Place(yArena, end, fixture.As[float32](ys))
					Gemv(tr, 2, placed(aArena, end, stored[T](weights, s.m, s.k, tr, cols%2)),
						kerneltest.Place(xArena, end, fixture.As[float32](xs)), -1, y)
					require.True(t, slices.Equal(fixture.As[float32](want), y) &&
						yArena.Intact(), "%d×%d, transposed %v", rows, cols, tr)
				}
			}
		}
	}
}

func TestGemvIsExactOnIntegers(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		checkGemv[f16](t)
		checkGemv[bf16](t)
		checkGemv[float32](t)
	})
}

func TestGemmErrorBound(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, s := range []shape{{1, 37, 5000}, {4, 37, 1500}, {37, 3, 1500}, {41, 37, 700}} {
			a, b := normals(rng, s.m*s.k), normals(rng, s.k*s.n)
			sums, masses := s.multiply(a, b)
			for _, tr := range transposes {
				wide, mixed, narrow := NewMatrix[float32](s.m, s.n, nil),
					NewMatrix[float32](s.m, s.n, nil), NewMatrix[bf16](s.m, s.n, nil)
				Gemm(tr[0], tr[1], 1, stored[float32](a, s.m, s.k, tr[0], 0), stored[float32](b, s.k, s.n, tr[1], 0), 0, wide)
				for i, got := range wide.Data {
					require.InDelta(t, sums[i], got, errorBound(s.k, masses[i]))
				}
				left, right := stored[f16](a, s.m, s.k, tr[0], 0), stored[bf16](b, s.k, s.n, tr[1], 0)
				Gemm(tr[0], tr[1], 1, left, right, 0, mixed)
				require.Equal(t, wide, mixed, "the element types change nothing")
				Gemm(tr[0], tr[1], 1, left, right, 0, narrow)
				require.Equal(t, fixture.As[bf16](wide.Data), narrow.Data, "rounded once")
			}
		}
	})
}

func TestZeroAlphaReadsNoOperand(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		const n = 70
		poison, old := NewMatrix(n, n, fixture.As[f16](repeated(n*n, nan))), integers(seeded(), n*n)
		c := NewMatrix(n, n, fixture.As[bf16](old))
		Gemm(NoTrans, Trans, 0, poison, poison, 1, c)
		assert.Equal(t, fixture.As[bf16](old), c.Data)
		Gemm(NoTrans, Trans, 0, poison, poison, -2, c)
		for i := range old {
			old[i] *= -2
		}
		assert.Equal(t, fixture.As[bf16](old), c.Data)

		y := fixture.As[float32](repeated(n, nan))
		Gemv(NoTrans, 0, poison, slices.Clone(y), 0, y)
		assert.Equal(t, make([]float32, n), y)
	})
}

func TestSameBitsOnAnyNumberOfGoroutines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	shapes, counts := []shape{{1, 1157, 1101}, {151, 147, 291}}, []int{1, 3}
	if !testing.Short() {
		shapes = append(shapes, shape{1, 4099, 2001}, shape{3, 1203, 1101}, shape{1203, 3, 1101},
			shape{7, 1507, 1301}, shape{403, 391, 515})
		counts = append(counts, 2, 7)
	}
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, s := range shapes {
			uniform := func() float64 { return rng.Float64() - 0.5 }
			a, old := NewMatrix(s.m, s.k, fixture.As[float32](generate(s.m*s.k, uniform))),
				fixture.As[float32](generate(s.m*s.n, uniform))
			weights := fixture.As[bf16](generate(s.k*s.n, uniform))
			for tB, b := range map[Transpose]Matrix[bf16]{NoTrans: NewMatrix(s.k, s.n, weights),
				Trans: NewMatrix(s.n, s.k, weights)} {
				var want []float32
				for _, procs := range counts {
					runtime.GOMAXPROCS(procs)
					areSeveral := runtime.GOMAXPROCS(0) > 1 // WebAssembly has one thread, whatever is asked for.
					require.Equal(t, areSeveral, (&product{m: s.m, n: s.n, k: s.k}).workers() > 1)
					c := NewMatrix(s.m, s.n, slices.Clone(old))
					Gemm(NoTrans, tB, 0.3, a, b, 0.7, c)
					if want == nil {
						want = c.Data
					}
					require.Equal(t, -1, kerneltest.Mismatch(want, c.Data), "%+v on %d", s, procs)
				}
			}
		}
	})
}

func TestConcurrentCalls(t *testing.T) {
	var callers sync.WaitGroup
	for caller := range 6 {
		callers.Go(func() {
			s := shape{1 + 5*caller, 40, 70}
			a, b := integers(seeded(), s.m*s.k), integers(seeded(), s.k*s.n)
			want, _ := s.multiply(a, b)
			for range 20 {
				c := NewMatrix[float32](s.m, s.n, nil)
				stored[f16](b, s.k, s.n, Trans, 0).MulBatch(c, stored[float32](a, s.m, s.k, NoTrans, 0))
				assert.Equal(t, fixture.As[float32](want), c.Data)
			}
		})
	}
	callers.Wait()
}

func TestScratchIsPooled(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		w, x := NewMatrix[bf16](70, 70, nil), NewMatrix[float32](70, 70, nil)
		for _, m := range []int{1, 4, 70} {
			out := NewMatrix[float32](m, 70, nil)
			x.Rows = m
			// The best of many, since the race detector makes pools drop items at random.
			fewest := math.Inf(1)
			for range 10 {
				fewest = min(fewest, testing.AllocsPerRun(1, func() {
					w.MulBatch(out, x)
					Gemv(Trans, 2, w, x.Data[:70], 3, out.Data[:70])
				}))
			}
			assert.Zero(t, fewest)
		}
	})
}

func TestScratchIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("slow to emulate, and the same everywhere")
	}
	// The sizes depend only on the blocking, of which there are two.
	testScratchIsBounded(t)
	if isa.Has(isa.AVX512) {
		defer isa.Use(isa.Haswell)()
		testScratchIsBounded(t)
	}
}

func testScratchIsBounded(t *testing.T) {
	var s scratch
	for _, p := range []product{
		{m: 1e6, n: 1e6, k: tileDepth + 1, method: byTiles},
		{m: kernels().dotInputs, n: 1e6, k: 2*inputLen + 1, method: byDots},
		{m: rowInputs, n: 1e6, k: inputLen, method: byRows},
	} {
		// With a stride of 0, a few elements stand for a huge matrix.
		p.a = plain(rowsAt(spanOf(make([]f16, 3*inputLen)), 0))
		p.b, p.kernels = p.a, kernels()
		p.c = rowsAt(spanOf(make([]f16, 2*skinnyCols)), 0)
		if p.method == byDots {
			p.b = p.b.transposed()
		}
		rows, cols := p.regions(1)
		r := regionAt(rows.parts*cols.parts-1, rows, cols)
		p.computeRegion(region{0, r.rows, 0, r.cols}, &s)
	}
	w := inBlocks(seeded(), mx.MXFP4, 4, 2*scaled.PassLen).operator().(*weights)
	for inputs := 1; inputs <= scaled.MostInBatch; inputs++ {
		p := product{m: inputs, n: w.rows, k: w.cols, alpha: 1, b: w.transposed(), kernels: kernels()}
		p.a, p.c = plain(rowsAt(spanOf(make([]f16, p.k)), 0)), rowsAt(spanOf(make([]f16, p.n)), 0)
		p.method = p.methodForCodes()
		if p.method == byCodes {
			p.computeRegion(region{0, p.m, 0, p.n}, &s)
		}
	}
	assert.LessOrEqual(t, 4*(cap(s.a)+cap(s.b)+cap(s.sums)+cap(s.totals)+cap(s.stage)+cap(s.narrow)), 3<<20)
}
