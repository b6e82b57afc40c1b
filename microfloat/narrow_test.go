package microfloat_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	mf "github.com/half/half/microfloat"
)

// checkNarrow compares every code path with the oracle. A kernel changes course
// at the first special value, so the ordinary values also go through alone.
func checkNarrow[S half.Float](t *testing.T, s subject, src []S, r oracle.Rounding) {
	t.Helper()
	values := fixture.As[float64](src)
	all, ordinary := s.expect(values, r), outcome{first: -1}
	var ordinarySrc []S
	for i, x := range values {
		if x-x == 0 && !(s.oracle.Unsigned && math.Signbit(x)) {
			ordinarySrc, ordinary.codes = append(ordinarySrc, src[i]), append(ordinary.codes, all.codes[i])
		}
	}
	for range kerneltest.Paths() {
		v := s.Make(len(src))
		all.check(t, v, mf.Narrow(v, src, fixture.Rounding(r)), isa.Current(), r, src[:0])
		v = s.Make(len(ordinarySrc))
		ordinary.check(t, v, mf.Narrow(v, ordinarySrc, fixture.Rounding(r)), isa.Current(), r, "ordinary")
	}
}

func TestEveryRoundingEdge(t *testing.T) {
	for _, s := range builtIns(t) {
		edges := s.oracle.Edges(1)
		for _, r := range oracle.Roundings() {
			checkNarrow(t, s, oracle.Around32(edges), r)
			checkNarrow(t, s, oracle.Around64(edges), r)
			for _, x := range oracle.Around64(edges) {
				code, err := s.Encode(x, fixture.Rounding(r))
				if want := s.oracle.Round(x, r); uint32(code) != want || (err == nil) != s.oracle.InDomain(x) {
					t.Fatalf("%v.Encode(%x, %v) = %#x, %v; want %#x", s, x, r, code, err, want)
				}
			}
		}
	}
}

func TestNarrowFrom16Bits(t *testing.T) {
	var bits []uint16
	for b := 0; b < 1<<16; b += kerneltest.Thinning(1, 9) {
		bits = append(bits, uint16(b))
	}
	roundings := oracle.Roundings()
	for i, s := range builtIns(t) {
		i %= len(roundings)
		checkNarrow(t, s, half.View[half.Half](bits), roundings[i])
		checkNarrow(t, s, half.View[half.BF16](bits), roundings[len(roundings)-1-i])
	}
}

func TestDomainErrorNamesTheFirstIndex(t *testing.T) {
	const n = 2*isa.ChunkLen + 77
	kerneltest.EachPath(t, func(t *testing.T) {
		for f, bad := range map[*mf.Format]float32{mf.E2M1FN: float32(math.NaN()),
			mf.E3M2FN: float32(math.NaN()), mf.E8M0FNU: -1e-45} {
			for _, at := range []int{0, 17, 31, 2049, isa.ChunkLen, n - 1} {
				src := slices.Repeat([]float32{2}, n)
				src[at/2], src[at], src[n-1] = float32(math.Inf(1)), bad, bad
				v := f.Make(n)
				for _, err := range []error{mf.Narrow(v, src, half.Rounding{}),
					mf.Narrow(v, fixture.As[float64](src), half.Rounding{})} {
					var domain *mf.DomainError
					require.ErrorAs(t, err, &domain)
					require.Equal(t, at, domain.Index, f)
					require.Equal(t, float32(2), v.At(n-2))
				}
			}
		}
	})
	_, err := mf.E8M0FNU.Encode(-2, half.Rounding{})
	require.EqualError(t, err, "microfloat: E8M0FNU cannot represent -2, at index 0")
}

func TestCasesThatOthersGotWrong(t *testing.T) {
	for _, code := range []uint8{0x7d, 0x7f, 0xfd, 0xff} {
		require.True(t, math.IsNaN(float64(mf.E5M2.Decode(code))), "E5M2 %#x", code)
	}
	require.Equal(t, float32(0x1p-127), mf.E8M0FNU.Decode(0x00))
	require.Equal(t, float32(0x1p-7), mf.E8M0FNU.Decode(0x78))
	require.True(t, math.IsNaN(float64(mf.E8M0FNU.Decode(0xff))))

	kerneltest.EachPath(t, func(t *testing.T) {
		through := func(f *mf.Format, mode half.RoundingMode, src ...float32) []float32 {
			v := f.Make(len(src))
			require.NoError(t, mf.Narrow(v, src, half.Rounding{Mode: mode}))
			mf.Widen(src, v)
			return src
		}
		require.Equal(t, []float32{2, 2, 8}, through(mf.E8M0FNU, half.ToPositiveInf, 1.125, 1.25, 5))
		require.Equal(t, []float32{4, 0x1p-127}, through(mf.E8M0FNU, half.ToNearestEven, 3, 0))
		require.Equal(t, []float32{448, 448}, through(mf.E4M3FN, half.ToNearestEven, 449, 464))
		require.True(t, math.IsNaN(float64(through(mf.E4M3FN, half.ToNearestEven, 465)[0])))
	})
}

// From isa.StreamLen on, stores bypass the cache if they are aligned.
func TestLongNarrow(t *testing.T) {
	if testing.Short() || !isa.SIMD() {
		t.Skip("needs kernels, and no emulator")
	}
	const period, n = 1000, isa.StreamLen + 96
	values := fixture.Normal[float32](period, 1)
	src := slices.Repeat(values, n/period+1)[:n]
	for _, f := range []*mf.Format{mf.E4M3FN, mf.E3M2FN, mf.E2M1FN} {
		once, size := f.Make(period), n*f.Width()/8
		kerneltest.Portable(func() { require.NoError(t, mf.Narrow(once, values, half.Rounding{})) })
		want, arena := slices.Repeat(once.Data, n/period+1)[:size], kerneltest.NewArena(t, n+64)
		for level := range kerneltest.Paths() {
			for _, offset := range []int{0, 16} {
				v := mf.Vector{Format: f, Len: n, Data: kerneltest.Blank[byte](arena, offset, size)}
				require.NoError(t, mf.Narrow(v, src, half.Rounding{}))
				kerneltest.RequireSame(t, want, v.Data, f, level, offset)
				require.True(t, arena.Intact())
			}
		}
	}
}
