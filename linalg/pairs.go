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

// This file multiplies BF16s with the instruction VDPBF16PS, which takes a pair of them in each lane.
//
// The instruction does what two FMAs in a row would, the high half of the pair first, and at twice their rate.
// But it flushes subnormals to zero. So if each even term of a sum is packed in a high half, and no
// subnormal arises, it gives exactly the bits of the FMA kernel.
//
// To rule subnormals out, packing an operand also finds its "smallest field": the least exponent field of
// any value that is not zero, or 256 if all are zero. A subnormal, an Inf or a NaN makes it 0.

// cannotFlush reports whether a product of two operands with these smallest fields meets no subnormal.
// A normal BF16 with field e is a multiple of 2^(e-134). So every product, and every rounded sum of
// products, is a multiple of 2^(a+b-268). If that is at least 2^-126, none is subnormal.
func cannotFlush(a, b int) bool { return a > 0 && b > 0 && a+b >= 268-126 }

// canTakePairs reports whether this CPU should use VDPBF16PS on an operand, provided that the other one suits it too.
func (k *kernelSet) canTakePairs(o operand) bool {
	return k.packsPairs && o.holdsBF16s() && pairsAreBetter()
}

// holdsBF16s reports whether a BF16 can hold each element exactly. It can in rows of MX blocks too,
// since a code times a power of two is a BF16, unless that is too large or too small for one.
func (o operand) holdsBF16s() bool {
	if o.packed != nil {
		return !o.isTurned && o.packed.Scheme != 0 && o.packed.Scheme != mx.NVFP4
	}
	return o.Kind == element.BF16
}

// asBF16s returns the first rows×cols of an operand as BF16s. The operand must be one that holdsBF16s.
// It rounds away from zero, so that a weight which does not fit becomes a subnormal or an Inf, and cannotFlush refuses it.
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

// pairColumns packs each two neighbouring columns of src into one column of dst, and returns the smallest field.
func pairColumns(dst grid, src view, rows, cols int) (smallest int) {
	return pairColumnsAVX512(&dst.data[0], src.Start, 4*dst.rowPitch, src.pitch(), rows, cols)
}

// pairRows packs each two neighbouring rows of src into one row of dst, and returns the smallest field.
func pairRows(dst grid, src view, rows, cols int) (smallest int) {
	return pairRowsAVX512(&dst.data[0], src.Start, 4*dst.rowPitch, src.pitch(), rows, cols, 4*dst.linePitch)
}

// multiplyPairs is the micro-kernel for operands that are packed as pairs. scales may be nil.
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

// pairsAreBetter reports whether VDPBF16PS gives the bits of FMAs on this CPU, and is faster. It finds out
// on first use. It is a variable so that tests can set the answer.
var pairsAreBetter = sync.OnceValue(func() bool {
	areSame, areFaster := comparePairsWithFMAs()
	return areSame && areFaster
})

// comparePairsWithFMAs runs one small product through both kernels. Its sums depend on the order and the
// rounding of their terms, which not every maker of CPUs promises for VDPBF16PS. It also times the kernels, since
// Intel's VDPBF16PS is slower than its FMAs. A wrong verdict on speed costs only time.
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

// bestTime returns the shortest of many runs of work. Each takes a microsecond or two, and together they wake the vector unit.
func bestTime(work func()) time.Duration {
	best := time.Hour
	for range 64 {
		start := time.Now()
		work()
		best = min(best, time.Since(start))
	}
	return best
}
