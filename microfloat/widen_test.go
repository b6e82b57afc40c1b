package microfloat_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	mf "github.com/half/half/microfloat"
)

func (s subject) values(codes []uint8) []float64 {
	values := make([]float64, len(codes))
	for i, code := range codes {
		values[i] = s.oracle.Value(uint32(code))
	}
	return values
}

// finiteFirst returns the finite codes and then every code, since a kernel may
// change course at the first that is not finite.
func (s subject) finiteFirst() []uint8 {
	finite := slices.DeleteFunc(everyCode(s.Format), func(code uint8) bool { return s.Decode(code)*0 != 0 })
	return slices.Concat(finite, everyCode(s.Format))
}

func checkWiden[D half.Float](t *testing.T, s subject, codes []uint8) {
	t.Helper()
	want, v := fixture.As[D](s.values(codes)), vectorOf(s.Format, codes)
	for range kerneltest.Paths() {
		got := make([]D, len(codes))
		mf.Widen(got, v)
		kerneltest.RequireSame(t, want, got, s.Spec(), isa.Current())
	}
}

func TestEveryCodeWidens(t *testing.T) {
	for _, s := range everyWidth(t) {
		codes := s.finiteFirst()
		checkWiden[float32](t, s, codes)
		checkWiden[float64](t, s, codes)
		checkWiden[half.Half](t, s, codes)
		checkWiden[half.BF16](t, s, codes)

		v, at, decoded := vectorOf(s.Format, codes), make([]float32, len(codes)), make([]float32, len(codes))
		for i := range codes {
			at[i], decoded[i] = v.At(i), s.Decode(codes[i]|uint8(i<<s.Width())) // with bits above the width
		}
		kerneltest.RequireSame(t, fixture.As[float32](s.values(codes)), at, s)
		kerneltest.RequireSame(t, at, decoded, s)
	}
}

func TestWidenPastTheCaches(t *testing.T) {
	if testing.Short() {
		t.Skip("large")
	}
	subjects, sixBitsWithNaN := builtIns(t), define(t, mf.Spec{ExponentBits: 3, MantissaBits: 2})
	for _, s := range append(subjects[10:], subjects[1], sixBitsWithNaN) {
		codes := randomCodes(s.Format, isa.StreamLen+45)
		for i := range len(codes)/2 + 100 {
			codes[i] &^= 0x40 // so that the first NaN comes late
		}
		checkWiden[float32](t, s, codes)
		checkWiden[half.BF16](t, s, codes)
	}
}

func TestConvertEveryPair(t *testing.T) {
	subjects, roundings := everyWidth(t), oracle.Roundings()
	for i, from := range subjects {
		codes := everyCode(from.Format)
		src, values := vectorOf(from.Format, codes), from.values(codes[:1<<from.Width()])
		for j, to := range subjects {
			for k := (i + j) % kerneltest.Thinning(1, 9); k < len(roundings); k += kerneltest.Thinning(1, 9) {
				want := to.expect(values, roundings[k])
				for len(want.codes) < len(codes) {
					want.codes = append(want.codes, want.codes[len(want.codes)-len(values)])
				}
				for range kerneltest.Paths() {
					dst := to.Make(src.Len)
					want.check(t, dst, mf.Convert(dst, src, fixture.Rounding(roundings[k])),
						"from", from, isa.Current(), roundings[k])
				}
			}
		}
	}
}

func TestConvertInPlace(t *testing.T) {
	subjects := builtIns(t)
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, pair := range [][2]subject{{subjects[0], subjects[7]}, {subjects[9], subjects[10]}, {subjects[11], subjects[11]}} {
			from, to := pair[0], pair[1]
			codes := randomCodes(from.Format, 9001)
			for i := range 8500 {
				codes[i] &= math.MaxInt8 // so that the first negative comes late
			}
			src := vectorOf(from.Format, codes)
			dst := mf.Vector{Format: to.Format, Len: src.Len, Data: src.Data}
			to.expect(from.values(codes), oracle.Rounding{}).check(t, dst, mf.Convert(dst, src, half.Rounding{}), from)
		}
	})
}

func TestKernelsAreReached(t *testing.T) {
	const n = 512
	floats := make([]float32, n)
	widens := func(f *mf.Format, call func(mf.Vector)) string {
		return kerneltest.FirstReader(t, n*f.Width()/8, func(src []byte) { call(mf.Vector{Format: f, Len: n, Data: src}) })
	}
	plain, scaled := func(v mf.Vector) { mf.Widen(floats, v) }, func(v mf.Vector) { mf.WidenScaled(floats, v, 0.1) }
	narrows := func(f *mf.Format) string {
		return kerneltest.FirstReader(t, n, func(src []float32) { _ = mf.Narrow(f.Make(n), src, half.Rounding{}) })
	}
	const byHalf = "widenByHalfAVX2"
	want := map[isa.Features][]string{
		isa.NEON:    {"narrowSIMD", "narrowSIMD", "widenSIMD", "widenSIMD", "unpackSIMD", "unpackSIMD", "widenSIMD", "widenSIMD"},
		isa.Haswell: {"narrowAVX2", "narrowAVX2", byHalf, byHalf, byHalf, byHalf, "floats", "oneBlockAGroup"},
		isa.IceLake: {
			"narrowAnyFormat512", "narrowNibbles512", "floats512", "products512",
			"floats512", "products512", "floats512", "products512",
		},
	}
	want[isa.Skylake] = want[isa.Haswell]
	for set := range kerneltest.Paths() {
		if set != isa.None {
			assert.Equal(t, want[set&^(isa.BF16|isa.FP16|isa.FHM)], []string{
				narrows(mf.E4M3FN), narrows(mf.E2M1FN), widens(mf.E4M3FN, plain), widens(mf.E5M2, scaled),
				widens(mf.E3M2FN, plain), widens(mf.E2M3FN, scaled), widens(mf.E2M1FN, plain), widens(mf.E4M3FNUZ, scaled),
			})
		}
	}
}

func TestLongCallsYield(t *testing.T) {
	fp8 := func(data []byte) mf.Vector { return mf.Vector{Format: mf.E4M3FN, Len: len(data), Data: data} }
	kerneltest.RequirePreemptible(t, func(dst []half.BF16, src []byte) { mf.Widen(dst, fp8(src)) })
	kerneltest.RequirePreemptible(t, func(dst []byte, src []float32) { _ = mf.Narrow(fp8(dst), src, half.Rounding{}) })
	kerneltest.RequirePreemptible(t, func(dst, src []byte) { _ = mf.Convert(fp8(dst), fp8(src), half.Rounding{}) })
	kerneltest.RequirePreemptible(t, func(dst, src []byte) {
		mf.Pack(mf.Vector{Format: mf.E2M1FN, Len: len(src), Data: dst[:len(src)/2]}, src)
	})
}

func TestLongWidenIntoMisalignedMemory(t *testing.T) {
	for _, f := range []*mf.Format{mf.E4M3FN, mf.E2M1FN} {
		v, got := f.Make(isa.StreamLen), make([]float32, isa.StreamLen+1)[1:]
		v.Data[len(v.Data)-1] = 0x38
		mf.Widen(got, v)
		require.Equal(t, v.At(v.Len-1), got[v.Len-1])
	}
}
