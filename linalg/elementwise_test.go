package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

// A pairwise has one of the six functions, and what it must give for one pair.
// float64 has the bits to make rounding a second time harmless.
type pairwise[T Element] struct {
	call func(dst, x, y []T)
	want func(x, y float64) float64
}

func pairwises[T Element](alpha float32) map[string]pairwise[T] {
	round := func(x float64) float64 { return float64(float32(x)) }
	scaled := func(x, _ float64) float64 { return round(float64(alpha) * x) }
	return map[string]pairwise[T]{
		"AddTo":   {AddTo[T], func(x, y float64) float64 { return x + y }},
		"SubTo":   {SubTo[T], func(x, y float64) float64 { return x - y }},
		"MulTo":   {MulTo[T], func(x, y float64) float64 { return x * y }},
		"DivTo":   {DivTo[T], func(x, y float64) float64 { return x / y }},
		"ScaleTo": {func(dst, x, _ []T) { ScaleTo(dst, alpha, x) }, scaled},
		"AddScaledTo": {func(dst, x, y []T) { AddScaledTo(dst, y, alpha, x) },
			func(x, y float64) float64 { return round(y + scaled(x, y)) }},
	}
}

func (p pairwise[T]) expected(x, y []T) []T {
	results, ys := fixture.As[float64](x), fixture.As[float64](y)
	for i := range results {
		results[i] = p.want(results[i], ys[i])
		if math.IsNaN(results[i]) {
			results[i] = math.Float64frombits(0x7ff8 << 48)
		}
	}
	return fixture.As[T](results)
}

// operands are every pair of special values, then random bits, then values of like size.
func operands[T Element](rng *rand.Rand, n int) (x, y []T) {
	x, y = fixture.Normal[T](n, 1), fixture.Normal[T](n, 2)
	for i := range kerneltest.Bytes(x[:n/2]) {
		kerneltest.Bytes(x)[i], kerneltest.Bytes(y)[i] = byte(rng.Uint32()), byte(rng.Uint32())
	}
	special := fixture.As[T]([]float64{0, math.Copysign(0, -1), 1, -0.5, inf, -inf,
		nan, -nan, 0x1p-24, 0x3p-133, 65504, 0x1.fep127})
	for i := range len(special) * len(special) {
		x[i], y[i] = special[i/len(special)], special[i%len(special)]
	}
	return x, y
}

func TestElementwise(t *testing.T) {
	t.Run("Half", testElementwise[f16])
	t.Run("BF16", testElementwise[bf16])
	t.Run("float32", testElementwise[float32])
}

func testElementwise[T Element](t *testing.T) {
	x, y := operands[T](seeded(), kerneltest.Thinning(70_001, 3001))
	for _, alpha := range []float32{0.1, -1.5, 0, float32(inf), math.Float32frombits(0x7fffffff)} {
		for name, p := range pairwises[T](alpha) {
			want := p.expected(x, y)
			for level := range kerneltest.Paths() {
				got := slices.Clone(x)
				p.call(got, got, y)
				kerneltest.RequireSame(t, want, got, level, name, alpha, "over x")
				copy(got, y)
				p.call(got, x, got)
				kerneltest.RequireSame(t, want, got, level, name, alpha, "over y")
			}
		}
	}
	a, b, c := arenas(t, 1024)
	for name, p := range pairwises[T](3) {
		for level := range kerneltest.Paths() {
			for n := range 100 {
				for _, end := range kerneltest.Ends {
					got := kerneltest.Blank[T](c, end, n)
					p.call(got, kerneltest.Place(a, end, x[:n]), kerneltest.Place(b, end, y[:n]))
					kerneltest.RequireSame(t, p.expected(x[:n], y[:n]), got, level, name)
					require.True(t, c.Intact())
				}
			}
		}
		got := slices.Clone(y[:3])
		assert.PanicsWithError(t, "linalg: lengths differ: 3 and 2", func() { p.call(got, x[:2], x[:3]) })
		kerneltest.RequireSame(t, y[:3], got)
		assert.Zero(t, testing.AllocsPerRun(10, func() { p.call(got, x[:3], y[:3]) }))
	}
	assert.PanicsWithError(t, "linalg: lengths differ: 3 and 4", func() { AddTo(x[:3], x[:3], y[:4]) })

	for level := range kerneltest.Paths() {
		if level != isa.None {
			assert.Regexp(t, "(?i)^apply"+fixture.NameOf[T](),
				kerneltest.FirstReader(t, 64, func(src []T) { AddTo(x[:64], src, src) }))
		}
	}
	kerneltest.RequirePreemptible(t, func(dst, src []T) { ScaleTo(dst, 2, src) })
}

func TestElementwiseGivesTheMethodsBits(t *testing.T) {
	x, y := operands[bf16](seeded(), 4096)
	got := make([]bf16, len(x))
	for name, method := range map[string]func(x, y bf16) bf16{"AddTo": bf16.Add,
		"SubTo": bf16.Sub, "MulTo": bf16.Mul, "DivTo": bf16.Div} {
		pairwises[half.BF16](0)[name].call(got, x, y)
		for i := range got {
			require.Equal(t, method(x[i], y[i]), got[i], name)
		}
	}
	kerneltest.RequireReaches(t, "applyBF16", isa.Skylake, len(x), func(src []bf16) { AddTo(got, src, src) })
}
