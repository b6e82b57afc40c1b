package softfloat

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
)

// each visits the built-in formats, beside the oracle's descriptions of them.
func each(visit func(*Format, *oracle.Format)) {
	for _, o := range append([]*oracle.Format{oracle.Half, oracle.BF16}, oracle.Microfloats...) {
		visit(New(Layout{o.ExponentBits, o.MantissaBits, o.Bias, Specials(o.Specials), o.Unsigned, o.NoZero}), o)
	}
}

func TestValuesAndLimits(t *testing.T) {
	each(func(f *Format, o *oracle.Format) {
		for code := range uint32(1) << f.Width() {
			got, want := f.Value(code), o.Value(code)
			if math.Signbit(got) != math.Signbit(want) || got != want && (got == got || want == want) {
				t.Fatalf("%s %#x is %v, want %v", o.Name, code, got, want)
			}
		}
		require.Equal(t, o.Max(), f.Limits().Max, o.Name)
		require.Equal(t, math.Ilogb(o.Max()), f.Limits().MaxExp, o.Name)
	})
}

func TestRoundingAtEveryEdge(t *testing.T) {
	each(func(f *Format, o *oracle.Format) {
		src := oracle.Around64(o.Edges(1 + o.Finite()/64))
		codes := make([]uint32, len(src))
		for _, r := range oracle.Roundings() {
			rounder := f.Rounder(Mode(r.Mode), r.Saturate)
			require.Equal(t, slices.IndexFunc(src, func(x float64) bool { return !o.InDomain(x) }),
				RoundSlice(rounder, codes, src))
			for i := 0; i < len(src); i += kerneltest.Thinning(1, 23) {
				x := src[i]
				if code, inDomain := rounder.Round(x); code != o.Round(x, r) || code != codes[i] || inDomain != o.InDomain(x) {
					t.Fatalf("%s %v: %v gives %#x and %#x, in domain %t; want %#x", o.Name,
						r, x, code, codes[i], inDomain, o.Round(x, r))
				}
			}
		}
	})
}

func TestNaNsKeepSignAndPayload(t *testing.T) {
	require.Equal(t, uint64(0xfff8000020000000), math.Float64bits(Widen(math.Float32frombits(0xff800001))))
	require.Equal(t, uint32(0xffc00001), math.Float32bits(Narrow(math.Float64frombits(0xfff0000020000001))))
}

func TestInvalidModePanics(t *testing.T) {
	require.PanicsWithError(t, "half: invalid rounding mode 6", func() { Half.Rounder(modes, false) })
}
