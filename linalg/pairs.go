package linalg

import (
	"math"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/microfloat/mx"
)

// VDPBF16PS takes a pair of BF16s in each lane. It is two FMAs in a row, high
// halves first, at twice their rate, except that it flushes subnormals. So with
// the even k packed high, it gives the FMA kernel's bits wherever it flushes nothing.
//
// Packing finds the smallest field: the least exponent field of any value that is
// not zero, or 256 if all are. An Inf or a NaN makes it 0, as a subnormal does.

// cannotFlush takes the smallest fields of the two operands. A normal BF16 with
// field e is a multiple of 2^(e-134). So every product, and every rounded sum of
// them, is a multiple of 2^(a+b-268), and from 2^-126 up none is subnormal.
func cannotFlush(a, b int) bool { return a > 0 && b > 0 && a+b >= 268-126 }

// canTakePairs reports whether VDPBF16PS is the kernel for the given operand, as far as that alone goes.
func (k *kernelSet) canTakePairs(o operand) bool {
	return k.packsPairs && o.holdsBF16s() && pairsAreBetter()
}

// holdsBF16s reports whether every element is a BF16. So are those in rows of MX blocks, short
// of the ends of the range, since a code times a power of two is one.
func (o operand) holdsBF16s() bool {
	if o.packed != nil {
		return !o.isTurned && o.packed.Scheme != 0 && o.packed.Scheme != mx.NVFP4
	}
	return o.Kind == element.BF16
}

// asBF16s returns the first rows×cols of an operand that holdsBF16s.
// Rounding away from zero leaves a subnormal or an Inf of any weight that is not exact, so the guard sees it.
func (o operand) asBF16s(rows, cols int, s *scratch) view {
	if o.packed == nil {
		return o.view
	}
	wide, room := s.stage.take(rows*cols), s.narrow.take((rows*cols+1)/2)
	narrow := unsafe.Slice((*half.BF16)(unsafe.Pointer(&room[0])), rows*cols)
	o.packed.WidenRows(wide, cols, o.window(rows, cols))
	half.ConvertWith(narrow, wide, half.Rounding{Mode: half.AwayFromZero})
	return rowsAt(spanOf(narrow), cols)
}

func pairColumns(dst grid, src view, rows, cols int) (smallest int) {
	return pairColumnsAVX512(&dst.data[0], src.Start, 4*dst.rowPitch, src.pitch(), rows, cols)
}

func pairRows(dst grid, src view, rows, cols int) (smallest int) {
	return pairRowsAVX512(&dst.data[0], src.Start, 4*dst.rowPitch, src.pitch(), rows, cols, 4*dst.linePitch)
}

func multiplyPairs(sums grid, a []float32, b grid, panels, pairs int, add bool, next *lookahead, scales *rowScales) {
	multiplyPairsAVX512(&sums.data[0], &a[0], &b.data[0], 4*sums.rowPitch, 4*b.linePitch, panels, pairs, add, next, scales)
}

func pairsIn(depth int) int { return (depth + 1) / 2 }

// packPairsOfA packs a pass of a's rows, and returns their smallest field.
func packPairsOfA(dst grid, src view, rows, depth int, stage *buffer) (smallest int) {
	if !src.isTurned {
		return pairColumns(dst, src, rows, depth)
	}
	pairs := roundUp(pairsIn(depth), groupLen)
	turned := stage.grid(pairs, rows)
	smallest = pairRows(turned, src.transposed(), depth, rows)
	pack(dst, turned.view().transposed(), roundUp(rows, groupLen), pairs)
	return smallest
}

// packPairsOfB packs a slab of b's columns, and returns their smallest field.
func packPairsOfB(dst grid, src view, total, cols int, stage *buffer) (smallest int) {
	if !src.isTurned {
		return pairRows(dst, src, total, cols)
	}
	smallest = math.MaxInt
	turned := stage.grid(lineLen, tileDepth/2)
	for j, n := range isa.Pieces(cols, lineLen) {
		for at, depth := range isa.Pieces(total, tileDepth) {
			smallest = min(smallest, pairColumns(turned, src.corner(at, j).transposed(), n, depth))
			pack(dst.corner(at/2, j), turned.view().transposed(), roundUp(pairsIn(depth), groupLen), lineLen)
		}
	}
	return smallest
}

// pairsAreBetter is a variable for the tests' sake.
var pairsAreBetter = sync.OnceValue(func() bool {
	areSame, areFaster := comparePairsWithFMAs()
	return areSame && areFaster
})

// comparePairsWithFMAs has sums that depend on their order and rounding, since not every maker
// of CPUs promises either. It also times the kernels, since Intel's VDPBF16PS is slower than
// its FMAs. They give the same bits, so a wrong choice costs only time.
func comparePairsWithFMAs() (areSame, areFaster bool) {
	const depth, panels = tileDepth, 2
	const cols = panels * lineLen
	rows := kernels().tileRows
	values := make([]half.BF16, depth*(rows+cols))
	for i := range values {
		// The top bits of a Weyl sequence, as a sign, 16 binades round 1, and a mantissa.
		bits := uint16(uint32(i) * 0x9e3779b9 >> 16)
		values[i] = half.BF16FromBits(bits&0x87ff + (127-8)<<7)
	}
	left, right := rowsAt(spanOf(values), depth), rowsAt(spanOf(values[rows*depth:]), cols)
	var s, other scratch
	a, b := s.a.grid(rows, tileDepth), s.b.panels(depth, cols)
	want, got := s.sums.grid(rows, cols), other.sums.grid(rows, cols)
	pack(a, left, rows, depth)
	pack(b, right, depth, cols)
	byFMAs := bestTime(func() { kernels().multiplyTiles(want, a.data, b, panels, depth, false, new(lookahead)) })
	pairColumns(a, left, rows, depth)
	pairRows(b, right, depth, cols)
	byPairs := bestTime(func() { multiplyPairs(got, a.data, b, panels, depth/2, false, new(lookahead), nil) })
	// A tie goes to pairs, which take half the room in the caches.
	return slices.Equal(want.data, got.data), byPairs <= byFMAs
}

// bestTime takes enough turns, of a microsecond or two each, for the vector unit to wake.
func bestTime(work func()) time.Duration {
	best := time.Hour
	for range 64 {
		start := time.Now()
		work()
		best = min(best, time.Since(start))
	}
	return best
}
