package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

type (
	f16  = half.Half
	bf16 = half.BF16
)

var nan, inf = math.NaN(), math.Inf(1)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(6, 16)) }

// integers are small enough that every sum here is exact, in any order.
func integers(rng *rand.Rand, n int) []float64 {
	return generate(n, func() float64 { return float64(rng.IntN(15) - 7) })
}

// normals are exact in all three types, short of Half's subnormals.
func normals(rng *rand.Rand, n int) []float64 {
	return fixture.As[float64](fixture.As[f16](fixture.As[bf16](generate(n, rng.NormFloat64))))
}

func generate(n int, next func() float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func repeated(n int, x float64) []float64 { return generate(n, func() float64 { return x }) }

// errorBound is the documented limit for n products whose magnitudes sum to mass.
func errorBound(n int, mass float64) float64 { return float64(n) * (0x1p-23*mass + 0x1p-149) }

func arenas(t *testing.T, size int) (a, b, c *kerneltest.Arena) {
	return kerneltest.NewArena(t, size), kerneltest.NewArena(t, size), kerneltest.NewArena(t, size)
}

// stored lays out op(m), which is rows×cols, with NaNs in a gap between the rows.
func stored[T Element](values []float64, rows, cols int, t Transpose, gap int) Matrix[T] {
	rowStep, colStep := cols, 1
	if t {
		rows, cols, rowStep, colStep = cols, rows, 1, cols
	}
	m := Matrix[T]{Rows: rows, Cols: cols, Stride: cols + gap}
	if rows == 0 || cols == 0 {
		return m
	}
	data := repeated((rows-1)*m.Stride+cols, nan)
	for i := range rows {
		for j := range cols {
			data[i*m.Stride+j] = values[i*rowStep+j*colStep]
		}
	}
	m.Data = fixture.As[T](data)
	return m
}

func placed[T Element](arena *kerneltest.Arena, offset int, m Matrix[T]) Matrix[T] {
	m.Data = kerneltest.Place(arena, offset, m.Data)
	return m
}

type shape struct{ m, n, k int }

// multiply returns the m×n sums of a·b, and the sums of their terms' magnitudes.
func (s shape) multiply(a, b []float64) (sums, masses []float64) {
	sums, masses = make([]float64, s.m*s.n), make([]float64, s.m*s.n)
	for i := range s.m {
		for at, x := range a[i*s.k:][:s.k] {
			for j, y := range b[at*s.n:][:s.n] {
				sums[i*s.n+j] += x * y
				masses[i*s.n+j] += math.Abs(x * y)
			}
		}
	}
	return sums, masses
}

var transposes = [][2]Transpose{{NoTrans, NoTrans}, {NoTrans, Trans}, {Trans, NoTrans}, {Trans, Trans}}
