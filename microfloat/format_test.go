package microfloat_test

import (
	"math"
	"runtime"
	"sync"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/sweep"
	mf "github.com/half/half/microfloat"
)

func TestLimits(t *testing.T) {
	largest := []float64{57344, 448, 240, 15.5, 240, 57344, 30, 0x1p127, 114688, 28, 7.5, 6, 7.75}
	for i, f := range mf.Formats() {
		require.Equal(t, largest[i], f.Limits().Max, f)
	}
	require.Equal(t, half.Limits{
		Max: 448, SmallestNormal: 0x1p-6, SmallestNonzero: 0x1p-9, Epsilon: 0.125, Precision: 4, MinExp: -6, MaxExp: 8,
	}, mf.E4M3FN.Limits())
	require.Equal(t, half.Limits{
		Max: 0x1p127, SmallestNormal: 0x1p-127, SmallestNonzero: 0x1p-127, Epsilon: 1, Precision: 1, MinExp: -127, MaxExp: 127,
	}, mf.E8M0FNU.Limits())
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]*mf.Format{
		"E4M3FN": mf.E4M3FN, "e4m3ieee": mf.E4M3IEEE, "float8_e4m3": mf.E4M3IEEE, "Float8_E4M3FN": mf.E4M3FN,
		"float8_e4m3b11fnuz": mf.E4M3B11FNUZ, "float8_e8m0fnu": mf.E8M0FNU,
		"float6_e2m3fn": mf.E2M3FN, "float4_e2m1fn": mf.E2M1FN,
		"e4m3": nil, "": nil, "float8_e2m1fn": nil,
	} {
		got, found := mf.Lookup(name)
		require.Equal(t, want != nil, found, name)
		require.Same(t, want, got, name)
	}
	mf.Formats()[0] = nil
	require.Same(t, mf.E5M2, mf.Formats()[0])
}

func TestNewSaysWhyItRefuses(t *testing.T) {
	for s, why := range map[mf.Spec]string{
		{ExponentBits: 5, MantissaBits: 3}:                     "more than 8 bits",
		{ExponentBits: math.MaxInt, MantissaBits: math.MaxInt}: "more than 8 bits",
		{MantissaBits: 3}:                   "no exponent bit",
		{ExponentBits: 4, MantissaBits: -1}: "negative",
		{ExponentBits: 4}:                   "needs a mantissa bit",
		{ExponentBits: 4, Specials: 9}:      "Specials(9)",
		{ExponentBits: 4, Specials: mf.NaNNegativeZero, Unsigned: true}:   "needs a sign bit",
		{ExponentBits: 4, MantissaBits: 3, NoZero: true}:                  "needs Unsigned",
		{ExponentBits: 1, MantissaBits: 3}:                                "no normal value",
		{ExponentBits: 4, MantissaBits: 3, BiasOffset: math.MinInt}:       "too large",
		{ExponentBits: 4, MantissaBits: 3, BiasOffset: math.MaxInt}:       "too small",
		{ExponentBits: 8, Specials: mf.FiniteOnly, Unsigned: true}:        "too large",
		{Name: "mine", ExponentBits: 4, MantissaBits: 3, BiasOffset: 141}: "format mine",
	} {
		f, err := mf.New(s)
		require.ErrorContains(t, err, why, "%+v", s)
		require.Nil(t, f)
	}
}

// layouts returns every Spec of up to 8 bits without a bias offset, valid or not.
func layouts() []mf.Spec {
	var all []mf.Spec
	for e := 1; e <= 8; e++ {
		for m := 0; e+m <= 8; m++ {
			for i := range 16 {
				all = append(all, mf.Spec{ExponentBits: e, MantissaBits: m, Specials: mf.Specials(i % 4),
					Unsigned: i&4 != 0, NoZero: i&8 != 0})
			}
		}
	}
	return all
}

func isValid(f *oracle.Format) bool {
	if f.Width() > 8 || f.Specials == oracle.IEEE && f.MantissaBits == 0 || f.Specials == oracle.NaNNegativeZero && f.Unsigned ||
		f.NoZero && !f.Unsigned || !f.NoZero && f.Finite() <= 1<<f.MantissaBits {
		return false
	}
	for code := range f.Finite() {
		if x := f.Value(code); x > math.MaxFloat32 || float64(float32(x)) != x {
			return false
		}
	}
	return true
}

// Every layout is checked in full at IEEE's bias and at both ends of its range,
// and at each other bias under one Rounding.
func TestSomeUserLayouts(t *testing.T) { checkUserLayouts(t, kerneltest.Thinning(1, 7), 17) }

func TestExhaustiveUserLayouts(t *testing.T) {
	sweep.Requested(t)
	checkUserLayouts(t, 1, 1)
}

// checkUserLayouts defines each layout with one bias in biasStep, and converts with one in step of the valid ones.
func checkUserLayouts(t *testing.T, biasStep, step int) {
	roundings, count := oracle.Roundings(), 0
	for _, spec := range layouts() {
		var valid []subject
		for spec.BiasOffset = -160; spec.BiasOffset <= 160; spec.BiasOffset++ {
			if spec.BiasOffset%biasStep != 0 {
				continue
			}
			f, err := mf.New(spec)
			require.Equal(t, isValid(describe(spec)), err == nil, "%+v: %v", spec, err)
			if err == nil {
				valid = append(valid, subject{f, describe(spec)})
			}
		}
		for i, s := range valid {
			inFull := i == 0 || i == len(valid)-1 || s.Spec().BiasOffset == 0
			if count++; count%step != 0 {
				continue
			}
			if inFull {
				edges := s.oracle.Edges(1)
				for _, r := range roundings {
					checkNarrow(t, s, oracle.Around32(edges), r)
				}
				checkNarrow(t, s, oracle.Around64(edges), roundings[count%len(roundings)])
				checkWiden[half.BF16](t, s, everyCode(s.Format))
				checkWidenScaled[float32](t, s, 0.3)
			} else {
				checkNarrow(t, s, s.extremes(), roundings[count%len(roundings)])
			}
			checkWiden[float32](t, s, everyCode(s.Format)[:1<<s.Width()])
			if nearHalf := s.oracle.Bias >= -1 && s.oracle.Bias <= 16; nearHalf {
				checkWiden[float32](t, s, s.finiteFirst())
				checkWidenScaled[float32](t, s, 1e33)
			}
		}
	}
}

// extremes returns a few values around both ends of the format and of float32.
func (s subject) extremes() []float32 {
	values := []float32{math.SmallestNonzeroFloat32, -1, math.MaxFloat32, 0x1.8p80}
	for _, code := range []uint32{0, 1, s.oracle.Finite() / 2, s.oracle.Finite() - 1} {
		tie := float32((s.oracle.Unbounded(code) + s.oracle.Unbounded(code+1)) / 2)
		values = append(values, float32(s.oracle.Unbounded(code)), tie, -math.Nextafter32(tie, 0))
	}
	return values
}

func TestDroppedFormatIsCollected(t *testing.T) {
	f := define(t, mf.Spec{ExponentBits: 3, MantissaBits: 2}).Format
	require.NoError(t, mf.Convert(mf.E4M3FN.Make(8), f.Make(8), half.Rounding{}))
	require.NoError(t, mf.Convert(f.Make(8), mf.E4M3FN.Make(8), half.Rounding{}))
	pointer := weak.Make(f)
	runtime.GC()
	require.Nil(t, pointer.Value())
}

func TestFirstUseIsSafeForConcurrentUse(t *testing.T) {
	s, src := define(t, mf.Spec{ExponentBits: 4, MantissaBits: 3}), []float32{1, -2, 0.5}
	var group sync.WaitGroup
	for _, other := range append(mf.Formats()[:7], mf.Formats()[9:]...) {
		group.Go(func() {
			v, w, got := s.Make(3), other.Make(3), make([]float32, 3)
			assert.NoError(t, mf.Narrow(v, src, half.Rounding{}))
			assert.NoError(t, mf.Convert(w, v, half.Rounding{}))
			assert.NoError(t, mf.Convert(v, w, half.Rounding{}))
			mf.Widen(got, v)
			assert.Equal(t, src, got)
		})
	}
	group.Wait()
}
