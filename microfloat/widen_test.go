package microfloat_test

import (
	"math"
	"slices"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/kerneltest"
	"github.com/half/half/internal/oracle"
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
	want, v := converted[D](s.values(codes)), vectorOf(s.Format, codes)
	for range kerneltest.Paths() {
		got := make([]D, len(codes))
		mf.Widen(got, v)
		requireSameBits(t, want, got, s.Spec(), isa.Current)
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
		requireSameBits(t, converted[float32](s.values(codes)), at, s)
		requireSameBits(t, at, decoded, s)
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
			for k := (i + j) % thinning(); k < len(roundings); k += thinning() {
				want := to.expect(values, roundings[k])
				for len(want.codes) < len(codes) {
					want.codes = append(want.codes, want.codes[len(want.codes)-len(values)])
				}
				for range kerneltest.Paths() {
					dst := to.Make(src.Len)
					want.check(t, dst, mf.Convert(dst, src, rounding(roundings[k])), "from", from, isa.Current, roundings[k])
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
