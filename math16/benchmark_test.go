package math16

import (
	"math"
	"testing"
	"time"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
)

// BenchmarkScalars reports each function's best time, and its ratio to that of rounding package math's result.
func BenchmarkScalars(b *testing.B) {
	type H = half.Half
	r, y, values := half.Rounding{}, half.FromFloat32(1.3), fixture.Normal[H](4096, 1)
	for i, x := range values {
		values[i] = half.FromFloat32(x.Abs().Float32() / 4) // These are in every function's domain.
	}
	results := make([]H, len(values))
	for name, pair := range map[string][2]func(H) H{
		"Exp":     {func(x H) H { return Exp(x, r) }, func(x H) H { return half.From[H](math.Exp(x.Float64()), r) }},
		"Exp2":    {func(x H) H { return Exp2(x, r) }, func(x H) H { return half.From[H](math.Exp2(x.Float64()), r) }},
		"Expm1":   {func(x H) H { return Expm1(x, r) }, func(x H) H { return half.From[H](math.Expm1(x.Float64()), r) }},
		"Sigmoid": {func(x H) H { return Sigmoid(x, r) }, func(x H) H { return half.From[H](1/(1+math.Exp(-x.Float64())), r) }},
		"Log":     {func(x H) H { return Log(x, r) }, func(x H) H { return half.From[H](math.Log(x.Float64()), r) }},
		"Log2":    {func(x H) H { return Log2(x, r) }, func(x H) H { return half.From[H](math.Log2(x.Float64()), r) }},
		"Log10":   {func(x H) H { return Log10(x, r) }, func(x H) H { return half.From[H](math.Log10(x.Float64()), r) }},
		"Log1p":   {func(x H) H { return Log1p(x, r) }, func(x H) H { return half.From[H](math.Log1p(x.Float64()), r) }},
		"Sin":     {func(x H) H { return Sin(x, r) }, func(x H) H { return half.From[H](math.Sin(x.Float64()), r) }},
		"Cos":     {func(x H) H { return Cos(x, r) }, func(x H) H { return half.From[H](math.Cos(x.Float64()), r) }},
		"Tan":     {func(x H) H { return Tan(x, r) }, func(x H) H { return half.From[H](math.Tan(x.Float64()), r) }},
		"Asin":    {func(x H) H { return Asin(x, r) }, func(x H) H { return half.From[H](math.Asin(x.Float64()), r) }},
		"Acos":    {func(x H) H { return Acos(x, r) }, func(x H) H { return half.From[H](math.Acos(x.Float64()), r) }},
		"Atan":    {func(x H) H { return Atan(x, r) }, func(x H) H { return half.From[H](math.Atan(x.Float64()), r) }},
		"Sinh":    {func(x H) H { return Sinh(x, r) }, func(x H) H { return half.From[H](math.Sinh(x.Float64()), r) }},
		"Cosh":    {func(x H) H { return Cosh(x, r) }, func(x H) H { return half.From[H](math.Cosh(x.Float64()), r) }},
		"Tanh":    {func(x H) H { return Tanh(x, r) }, func(x H) H { return half.From[H](math.Tanh(x.Float64()), r) }},
		"Erf":     {func(x H) H { return Erf(x, r) }, func(x H) H { return half.From[H](math.Erf(x.Float64()), r) }},
		"Cbrt":    {func(x H) H { return Cbrt(x, r) }, func(x H) H { return half.From[H](math.Cbrt(x.Float64()), r) }},
		"RSqrt":   {func(x H) H { return RSqrt(x, r) }, func(x H) H { return half.From[H](1/math.Sqrt(x.Float64()), r) }},
		"Pow":     {func(x H) H { return Pow(x, y, r) }, func(x H) H { return half.From[H](math.Pow(x.Float64(), y.Float64()), r) }},
		"Hypot":   {func(x H) H { return Hypot(x, y, r) }, func(x H) H { return half.From[H](math.Hypot(x.Float64(), y.Float64()), r) }},
		"Atan2":   {func(x H) H { return Atan2(x, y, r) }, func(x H) H { return half.From[H](math.Atan2(x.Float64(), y.Float64()), r) }},
	} {
		b.Run(name, func(b *testing.B) {
			best := [2]time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for turn, f := range pair {
					start := time.Now()
					for i, x := range values {
						results[i] = f(x)
					}
					best[turn] = min(best[turn], time.Since(start))
				}
			}
			b.ReportMetric(float64(best[0])/float64(len(values)), "ns/op")
			b.ReportMetric(float64(best[0])/float64(best[1]), "×math")
		})
	}
}

func BenchmarkMap(b *testing.B) {
	b.Run("Half", benchmarkMap[half.Half])
	b.Run("BF16", benchmarkMap[half.BF16])
}

func benchmarkMap[T half.Any16](b *testing.B) {
	const n = 65536
	table := Tabulate(func(x T) T { return Exp(x, half.Rounding{}) })
	dst, src := make([]T, n), fixture.Normal[T](n, 1)
	for b.Loop() {
		table.Map(dst, src)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/element")
}
