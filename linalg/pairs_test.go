package linalg

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat/mx"
)

// usePairs does so even where they are slower.
func usePairs(t *testing.T) {
	if !kernels().packsPairs {
		t.Skip("needs VDPBF16PS")
	}
	areSame, _ := comparePairsWithFMAs()
	require.True(t, areSame)
	old := pairsAreBetter
	t.Cleanup(func() { pairsAreBetter = old })
	pairsAreBetter = func() bool { return true }
}

func TestMXWeightsAsPairsGiveTheBitsOfFMAs(t *testing.T) {
	usePairs(t)
	const inputs, rows, cols = 33, 29, tileDepth + 32
	rng := seeded()
	x := NewMatrix(inputs, cols, fixture.Normal[bf16](inputs*cols, 1))
	wideX := NewMatrix(inputs, cols, fixture.As[float32](x.Data))
	for _, scheme := range []mx.Scheme{mx.MXFP4, mx.MXFP8E4M3, mx.MXFP8E5M2} {
		for _, scale := range []byte{127, 0, 8, 254} {
			q := inBlocks(rng, scheme, rows, cols)
			last := q.blocks.Scales.Data[q.blocks.Scales.Len-cols/32:]
			copy(last, slices.Repeat([]byte{scale}, len(last)))
			want, got := NewMatrix[float32](inputs, rows, nil), NewMatrix[float32](inputs, rows, nil)
			Linear(want, wideX, q.operator())
			Linear(got, x, q.operator())
			kerneltest.RequireSame(t, want.Data, got.Data, scheme, scale)
		}
	}
	w := inBlocks(rng, mx.MXFP4, rows, cols).operator().(*weights)
	p := tiling{product: &product{a: w.operand, b: plain(rowsAt(spanOf(x.Data), cols).transposed()), kernels: kernels()}}
	require.True(t, p.suitsPairs())
	var s scratch
	require.Positive(t, packPairsOfA(s.a.grid(32, tileDepth), w.asBF16s(rows, tileDepth, &s), rows, tileDepth, &s.stage))
}

func TestPairsAreUsedWhereTheCPUHasThem(t *testing.T) {
	usePairs(t)
	const n = 64
	other, c := NewMatrix[bf16](n, n, nil), NewMatrix[float32](n, n, nil)
	require.Equal(t, "pairColumnsAVX512", kerneltest.FirstReader(t, n*n, func(a []bf16) {
		Gemm(NoTrans, NoTrans, 1, NewMatrix(n, n, a), other, 0, c)
	}))

	// Ordinary values, and zeros, must pass the guard.
	var s scratch
	values := append(fixture.Normal[bf16](n*n-1, 1), bf16{})
	v := rowsAt(spanOf(values), n)
	for _, v := range []view{v, v.transposed()} {
		require.True(t, cannotFlush(packPairsOfA(s.a.grid(n, tileDepth), v, n, n, &s.stage),
			packPairsOfB(s.b.panels(n, n), v, n, n, &s.stage)))
	}
}

// float32 copies take the FMA kernel, so their bits are the ones to match.
func requireBitsOfFloat32s(t *testing.T, s shape, a, b []float64, what ...any) {
	t.Helper()
	for _, tr := range transposes {
		left, right := stored[bf16](a, s.m, s.k, tr[0], 1), stored[bf16](b, s.k, s.n, tr[1], 0)
		wideLeft := Matrix[float32]{left.Rows, left.Cols, left.Stride, fixture.As[float32](left.Data)}
		want, got := NewMatrix[float32](s.m, s.n, nil), NewMatrix[float32](s.m, s.n, nil)
		Gemm(tr[0], tr[1], 1, wideLeft, right, 0, want)
		Gemm(tr[0], tr[1], 1, left, right, 0, got)
		kerneltest.RequireSame(t, want.Data, got.Data, s, tr, what)
	}
}

func TestHiddenSubnormalsAreNotFlushed(t *testing.T) {
	usePairs(t)
	// Each term stands alone in its sum, so flushing any part of it shows.
	terms := [][2]float64{
		{0x1p-130, 0x1p20}, {0x1p20, -0x1p-133}, {0x1p-70, 0x1p-70}, {-0x1p-100, 0x1p-100}, {0x1p-126, 0.5},
		{math.Float64frombits(0x7ff9 << 48), math.Float64frombits(0xfffa << 48)},
	}
	edges := func(n int, units ...int) (at []int) {
		for _, unit := range append(units, 1, n-1) {
			at = append(at, unit-1, unit)
		}
		return slices.DeleteFunc(at, func(i int) bool { return i >= n })
	}
	rng, size := seeded(), kernels()
	for _, s := range []shape{{size.bandRows + 3, 35, 2*tileDepth + 33}, {17, size.regionCols + 35, tileDepth + 3}} {
		rows, cols, ks := edges(s.m, size.tileRows, size.bandRows), edges(s.n, lineLen, size.tileCols, fewCols),
			edges(s.k, 2, 32, tileDepth, 2*tileDepth)
		a, b := normals(rng, s.m*s.k), normals(rng, s.k*s.n)
		for turn := range 2 * len(ks) {
			i, j, at, term := rows[turn%len(rows)], cols[turn%len(cols)], ks[turn%len(ks)], terms[turn%len(terms)]
			a, b := slices.Clone(a), slices.Clone(b)
			clear(a[i*s.k:][:s.k])
			a[i*s.k+at], b[at*s.n+j] = term[0], term[1]
			requireBitsOfFloat32s(t, s, a, b, i, j, at, term)
		}
	}
}

// Products of normal size can cancel to leave one unit in their last place.
func TestPairsAtTheLimitOfTheGuard(t *testing.T) {
	usePairs(t)
	s := shape{24, 32, 2}
	for field := 69; field <= 73; field++ {
		x, y := math.Ldexp(1, field-127), math.Ldexp(1, 71-127)
		const step = half.EpsilonBF16
		a := slices.Repeat([]float64{x * (1 + step), -x * (1 + 2*step)}, s.m)
		requireBitsOfFloat32s(t, s, a, append(repeated(s.n, y*(1+step)), repeated(s.n, y)...), field)
	}
}

// Large values alone in one operand must not make up for a subnormal in the other.
func TestSubnormalsTimesLargeValues(t *testing.T) {
	usePairs(t)
	s := shape{24, 32, 2}
	for _, term := range [][2]float64{{0x1p-130, 0x1p40}, {0x1p40, 0x1p-130}} {
		requireBitsOfFloat32s(t, s, repeated(s.m*s.k, term[0]), repeated(s.k*s.n, term[1]), term)
	}
}
