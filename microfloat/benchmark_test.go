package microfloat_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	mf "github.com/half/half/microfloat"
)

func BenchmarkFormats(b *testing.B) {
	const n = 65536
	src, out, e5m2 := fixture.Normal[float32](n, 1), make([]float32, n), mf.E5M2.Make(n)
	for _, f := range []*mf.Format{mf.E4M3FN, mf.E3M2FN, mf.E2M1FN} {
		v := f.Make(n)
		require.NoError(b, mf.Narrow(v, src, half.Rounding{}))
		fixture.Bench(b, f.String()+"/Narrow", n, func() { _ = mf.Narrow(v, src, half.Rounding{}) })
		fixture.Bench(b, f.String()+"/Stochastic", n, func() { _ = mf.NarrowStochastic(v, src, new(half.Stochastic)) })
		fixture.Bench(b, f.String()+"/Widen", n, func() { mf.Widen(out, v) })
		fixture.Bench(b, f.String()+"/ToE5M2", n, func() { _ = mf.Convert(e5m2, v, half.Rounding{}) })
	}
}
