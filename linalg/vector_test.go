package linalg

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

func exactly(x, y []float64) (dot, mass, distance, similarity float64) {
	var xx, yy float64
	for i, u := range x {
		v := y[i]
		dot, mass, distance, xx, yy = dot+u*v, mass+math.Abs(u*v), distance+(u-v)*(u-v), xx+u*u, yy+v*v
	}
	if xx*yy > 0 {
		similarity = dot / math.Sqrt(xx*yy)
	}
	return dot, mass, distance, similarity
}

func lengths() []int {
	ns := []int{isa.ChunkLen, isa.ChunkLen + 3}
	for n := range 150 {
		ns = append(ns, n)
	}
	return ns
}

func checkReductions[A, B Element](t *testing.T) {
	rng := seeded()
	xArena, yArena, _ := arenas(t, 4*(isa.ChunkLen+3))
	for _, n := range lengths() {
		xs, ys := integers(rng, n), integers(rng, n)
		dot, _, distance, similarity := exactly(xs, ys)
		for _, offset := range kerneltest.Offsets(2) {
			x, y := kerneltest.Place(xArena, offset, fixture.As[A](xs)), kerneltest.Place(yArena, offset, fixture.As[B](ys))
			require.Equal(t, [3]float32{float32(dot), float32(distance), float32(similarity)},
				[3]float32{Dot(x, y), SquaredDistance(x, y), Cosine(x, y)}, "%T, %T of %d", x, y, n)
		}

		xs, ys = normals(rng, n), normals(rng, n)
		dot, mass, distance, similarity := exactly(xs, ys)
		x, y, wideX, wideY := fixture.As[A](xs), fixture.As[B](ys), fixture.As[float32](xs), fixture.As[float32](ys)
		require.InDelta(t, dot, Dot(x, y), errorBound(n, mass))
		require.InDelta(t, distance, SquaredDistance(x, y), errorBound(n+1, distance))
		require.InDelta(t, similarity, Cosine(x, y), errorBound(2*n, 1))
		require.Equal(t, [3]float32{Dot(wideX, wideY), SquaredDistance(wideX, wideY), Cosine(wideX, wideY)},
			[3]float32{Dot(x, y), SquaredDistance(x, y), Cosine(x, y)}, "the element types change nothing")
	}
}

func checkReductionsOf[A Element](t *testing.T) {
	checkReductions[A, f16](t)
	checkReductions[A, bf16](t)
	checkReductions[A, float32](t)
}

func TestReductions(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		checkReductionsOf[f16](t)
		checkReductionsOf[bf16](t)
		checkReductionsOf[float32](t)
	})
}

func TestDotSumsInFloat32(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		tail := fixture.As[f16](append(make([]float64, 32), 256))
		assert.Equal(t, float32(65536), Dot(tail, tail), "the tail too")
		ones := fixture.As[f16](repeated(4096, 1))
		assert.Equal(t, float32(4096), Dot(ones, ones))
	})
}

func TestSubnormalsAreKept(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		const n = 77
		ones := fixture.As[float32](repeated(n, 1))
		assert.Equal(t, float32(n*0x1p-24), Dot(fixture.As[f16](repeated(n, 0x1p-24)), ones))
		tiny := fixture.As[bf16](repeated(n*n, 0x1p-133))
		assert.Equal(t, float32(n*0x1p-133), Dot(tiny[:n], ones))
		for _, m := range []int{1, 4, n} {
			for _, tB := range []Transpose{NoTrans, Trans} {
				c := NewMatrix[float32](m, n, nil)
				Gemm(NoTrans, tB, 1, NewMatrix(m, n, slices.Repeat(ones, m)), NewMatrix(n, n, tiny), 0, c)
				assert.Equal(t, fixture.As[float32](repeated(m*n, n*0x1p-133)), c.Data)
			}
		}
	})
}

// A tail goes over some elements again, and 0 × Inf must not come of it.
func TestAnInfinityCountsOnce(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		const n = 69
		ones, infinite := fixture.As[f16](repeated(5*n, 1)), float32(inf)
		for i := range n {
			x := slices.Clone(ones[:n])
			x[i] = fixture.As[f16]([]float64{inf})[0]
			require.Equal(t, infinite, Dot(x, ones[:n]))
			require.Equal(t, infinite, Dot(ones[:n], x))
			require.Equal(t, infinite, SquaredDistance(x, ones[:n]))
			for _, pair := range [][2][]f16{{slices.Repeat(x, 5), ones}, {ones, slices.Repeat(x, 5)}} {
				c := NewMatrix[float32](5, 5, nil)
				Gemm(NoTrans, Trans, 1, NewMatrix(5, n, pair[0]), NewMatrix(5, n, pair[1]), 0, c)
				require.Equal(t, slices.Repeat([]float32{infinite}, 25), c.Data)
			}
		}
	})
}

func TestCosineOverTheWholeRange(t *testing.T) {
	scaled := func(values []float64, exponent int) []float32 {
		out := slices.Clone(values)
		for i := range out {
			out[i] = math.Ldexp(out[i], exponent)
		}
		return fixture.As[float32](out)
	}
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		xs, ys := integers(rng, 100), integers(rng, 100)
		_, _, _, want := exactly(xs, ys)
		for ex := -149; ex <= 125; ex += 2 {
			x := scaled(xs, ex)
			for ey := -149; ey <= 125; ey += 7 {
				require.InDelta(t, want, Cosine(x, scaled(ys, ey)), 1e-7, "2^%d, 2^%d", ex, ey)
			}
			require.Equal(t, float32(1), Cosine(x, x))
			require.Zero(t, Cosine(x, make([]f16, len(x))))
			require.Zero(t, Cosine(make([]bf16, len(x)), x))
		}
		for n := 1; n < 300; n++ {
			x := fixture.As[float32](generate(n, rng.NormFloat64))
			for _, factor := range []float32{3, -0.1} {
				y := make([]float32, n)
				Axpy(factor, x, y)
				require.LessOrEqual(t, math.Abs(float64(Cosine(x, y))), 1.0)
				require.InDelta(t, math.Copysign(1, float64(factor)), Cosine(x, y), 1e-6)
			}
		}
		for _, bad := range []float64{nan, inf} {
			x := fixture.As[float32](append(repeated(20, 1), bad))
			for _, y := range [][]float32{x, fixture.As[float32](repeated(21, 1)), make([]float32, 21)} {
				require.True(t, math.IsNaN(float64(Cosine(x, y))))
			}
		}
	})
}

func checkAxpy[T Element](t *testing.T) {
	rng := seeded()
	xArena, yArena, _ := arenas(t, 4*(isa.ChunkLen+20))
	for _, n := range append(lengths(), isa.ChunkLen+11) {
		xs, ys := integers(rng, n), integers(rng, n)
		want := make([]float32, n)
		for i := range want {
			want[i] = float32(ys[i] - 2.5*xs[i])
		}
		for _, offset := range kerneltest.Offsets(2) {
			y := kerneltest.Place(yArena, offset, fixture.As[float32](ys))
			Axpy(-2.5, kerneltest.Place(xArena, offset, fixture.As[T](xs)), y)
			Axpy(0, fixture.As[T](repeated(n, nan)), y)
			require.True(t, slices.Equal(want, y) && yArena.Intact(), "%d elements", n)
		}
	}
}

func TestAxpy(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		checkAxpy[f16](t)
		checkAxpy[bf16](t)
		checkAxpy[float32](t)
	})
}

func TestVectorsStayOnTheStack(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			var x [100]bf16
			var y [100]float32
			Axpy(1+Dot(x[:], y[:])+SquaredDistance(x[:], y[:])+Cosine(x[:], y[:]), x[:], y[:])
		}))
	})
}
