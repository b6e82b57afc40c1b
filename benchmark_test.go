package half_test

import (
	"fmt"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
)

func benchmarkConvert[D, S half.Float](b *testing.B) {
	for _, n := range []int{16, 4096, 65536} {
		dst, src := make([]D, n), fixture.Normal[S](n, 1)
		fixture.Bench(b, fmt.Sprint(fixture.NameOf[S](), "To", fixture.NameOf[D](), "/n=", n),
			n, func() { half.Convert(dst, src) })
	}
}

func BenchmarkConvert(b *testing.B) {
	benchmarkConvert[half.Half, float32](b)
	benchmarkConvert[half.BF16, float32](b)
	benchmarkConvert[float32, half.Half](b)
	benchmarkConvert[float32, half.BF16](b)
	benchmarkConvert[half.BF16, float64](b)
}

const inL2 = 65536

func BenchmarkRounding(b *testing.B) {
	src, halves, bf16s := fixture.Normal[float32](inL2, 1), make([]half.Half, inL2), make([]half.BF16, inL2)
	down, stream := half.Rounding{Mode: half.ToNegativeInf}, new(half.Stochastic)
	fixture.Bench(b, "Down/Half", inL2, func() { half.ConvertWith(halves, src, down) })
	fixture.Bench(b, "Down/BF16", inL2, func() { half.ConvertWith(bf16s, src, down) })
	fixture.Bench(b, "Stochastic/Half", inL2, func() { half.ConvertStochastic(halves, src, stream) })
	fixture.Bench(b, "Stochastic/BF16", inL2, func() { half.ConvertStochastic(bf16s, src, stream) })
}

func BenchmarkInts(b *testing.B) {
	halves, pixels := fixture.Normal[half.Half](inL2, 1), make([]uint8, inL2)
	fixture.Bench(b, "ToInts", inL2, func() { half.ToInts(pixels, halves, 255) })
	fixture.Bench(b, "FromInts", inL2, func() { half.FromInts(halves, pixels, 1.0/255) })
}

func BenchmarkMeasure(b *testing.B) {
	original, converted := fixture.Normal[float32](inL2, 1), fixture.Normal[half.BF16](inL2, 1)
	fixture.Bench(b, "MaxAbs", inL2, func() { half.MaxAbs(original) })
	fixture.Bench(b, "MeasureLoss", inL2, func() { half.MeasureLoss(converted, original) })
}
