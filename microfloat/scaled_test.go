package microfloat_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	mf "github.com/half/half/microfloat"
)

var scales = []float32{1, 0.0123, -3, 700, 0x1p-126, 1e-42, 1e36, math.MaxFloat32, 0, float32(math.Inf(1)), float32(math.NaN())}

func TestScale(t *testing.T) {
	require.Equal(t, float32(2), mf.E4M3FN.Scale(896))
	require.Equal(t, float32(1), mf.E4M3FN.Scale(0))
	require.Equal(t, float32(0x1p-126), mf.E4M3FN.Scale(1e-40))
	require.Equal(t, float32(math.MaxFloat32), mf.E2M1FN.Scale(float32(math.Inf(1))))
	tiny := define(t, mf.Spec{ExponentBits: 2, MantissaBits: 1, BiasOffset: 20})
	require.Equal(t, float32(math.MaxFloat32), tiny.Scale(1e38))
}

func checkNarrowScaled[S half.Float](t *testing.T, s subject, src []S, scale float32) {
	t.Helper()
	floats, quotients, first := fixture.As[float32](src), make([]float64, len(src)), -1
	for i, x := range floats {
		quotients[i] = float64(x / scale)
		if x != x {
			quotients[i] = oracle.Float32Value(math.Float32bits(x))
		} else if math.IsNaN(quotients[i]) {
			quotients[i] = math.NaN()
		}
		if first < 0 && (math.IsInf(float64(x), 0) || !s.oracle.InDomain(quotients[i])) {
			first = i
		}
	}
	want := s.expect(quotients, oracle.Rounding{Saturate: true})
	want.first = first
	if first >= 0 {
		want.value = fixture.As[float64](src)[first]
	}
	v := s.Make(len(src))
	want.check(t, v, mf.NarrowScaled(v, src, scale), scale)
}

func TestNarrowScaled(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for i, s := range everyWidth(t) {
			for _, scale := range scales {
				src := fixture.Mixed[float32](150+i, 16)
				checkNarrowScaled(t, s, src, scale)
				checkNarrowScaled(t, s, fixture.As[half.Half](src), scale)
				checkNarrowScaled(t, s, fixture.As[half.BF16](src), scale)
				checkNarrowScaled(t, s, append(fixture.As[float64](src[:40]), 1+0x1p-4+0x1p-40, 1e300), scale)
			}
		}
	})
}

func checkWidenScaled[D half.Float](t *testing.T, s subject, scale float32) {
	t.Helper()
	codes, limit := s.finiteFirst(), min(half.LimitsOf[D]().Max, math.MaxFloat32)
	products := make([]float32, len(codes))
	for i, x := range s.values(codes) {
		exact := x * float64(scale)
		if !math.IsInf(exact, 0) {
			exact = max(-limit, min(exact, limit))
		}
		products[i] = float32(exact)
		if math.IsNaN(exact) {
			products[i] = math.Float32frombits(0x7fc00000)
		}
	}
	got := make([]D, len(codes))
	mf.WidenScaled(got, vectorOf(s.Format, codes), scale)
	kerneltest.RequireSame(t, fixture.As[D](products), got, s.Spec(), scale)
}

func TestWidenScaled(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, s := range everyWidth(t) {
			for _, scale := range scales {
				checkWidenScaled[float32](t, s, scale)
				checkWidenScaled[float64](t, s, scale)
				checkWidenScaled[half.Half](t, s, scale)
				checkWidenScaled[half.BF16](t, s, scale)
			}
		}
	})
}
