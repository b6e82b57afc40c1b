package mx_test

import (
	"fmt"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat/mx"
)

func BenchmarkSchemes(b *testing.B) {
	const n = 65536
	src, out := fixture.Normal[float32](n, 1), make([]float32, n)
	for _, s := range []mx.Scheme{mx.MXFP8E4M3, mx.MXFP6E2M3, mx.MXFP4, mx.NVFP4} {
		blocks := s.Make(n)
		mx.Quantize(blocks, src, mx.Options{})
		fixture.Bench(b, s.String()+"/Quantize", n, func() { mx.Quantize(blocks, src, mx.Options{}) })
		fixture.Bench(b, s.String()+"/LeastError", n, func() { mx.Quantize(blocks, src, mx.Options{Rule: mx.LeastError}) })
		fixture.Bench(b, s.String()+"/Dequantize", n, func() { mx.Dequantize(out, blocks) })
	}
}

// BenchmarkError measures accuracy too: the RMS error, as a percentage of the standard deviation.
func BenchmarkError(b *testing.B) {
	const n = 1 << 20
	src, back := fixture.Normal[float32](n, 1), make([]float32, n)
	for _, s := range schemes {
		for _, rule := range append(rules, mx.LeastError) {
			b.Run(fmt.Sprint(s, "/", rule), func(b *testing.B) {
				blocks := s.Make(n)
				for b.Loop() {
					mx.Quantize(blocks, src, mx.Options{Rule: rule})
				}
				mx.Dequantize(back, blocks)
				b.ReportMetric(100*half.MeasureLoss(back, src).RMSError, "%error")
			})
		}
	}
}
