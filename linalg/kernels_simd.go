//go:build !purego && (amd64 || arm64)

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// An architecture supplies the kernels declared in this file. They widen a
// group of elements at a time, at any alignment. One that takes a length n needs
// at least a group, and handles a tail by going over the last whole group again.
// Pitches are in bytes.
//
// The functions that long loops call are too large to inline, so the runtime can
// preempt there: see isa.Chunks.

// The kinds, as assembly knows them.
const kindHalf, kindBF16, kindFloat32 = element.Half, element.BF16, element.Float32 //nolint:unused // assembly reads them

// tailMasks, from index n, keeps the last n elements of a group.
var tailMasks = [2 * groupLen]int32{groupLen: -1, -1, -1, -1, -1, -1, -1, -1} //nolint:unused // assembly reads it

func vectorized(n int) bool { return isa.SIMD() && n >= groupLen }

// reduceChunk needs x.kind <= y.kind.
func reduceChunk(r reduction, x, y element.Span, n int) totals {
	if !vectorized(n) {
		return reduceGeneric(r, x, y, n)
	}
	var t [4]float32
	switch r {
	case products:
		dotSIMD(&t, x.Start, y.Start, n, x.Kind, y.Kind)
	case differences:
		distanceSIMD(&t, x.Start, y.Start, n, x.Kind, y.Kind)
	default:
		cosineSIMD(&t, x.Start, y.Start, n, x.Kind, y.Kind)
	}
	return totals{t[0], t[1], t[2]}
}

// dotSIMD sets t[0] to the sum of x[i]*y[i].
//
//go:noescape
func dotSIMD(t *[4]float32, x, y unsafe.Pointer, n int, xKind, yKind element.Kind)

// distanceSIMD sets t[0] to the sum of (x[i]-y[i])*(x[i]-y[i]).
//
//go:noescape
func distanceSIMD(t *[4]float32, x, y unsafe.Pointer, n int, xKind, yKind element.Kind)

// cosineSIMD sets t[0], t[1] and t[2] to the sums of x[i]*y[i], x[i]*x[i] and y[i]*y[i].
//
//go:noescape
func cosineSIMD(t *[4]float32, x, y unsafe.Pointer, n int, xKind, yKind element.Kind)

func axpy(y []float32, alpha float32, x element.Span) {
	if !vectorized(len(y)) {
		axpyGeneric(y, alpha, x)
		return
	}
	axpySIMD(&y[0], &alpha, x.Start, len(y), x.Kind)
}

// axpySIMD equals:
//
//	for j := range n {
//		sums[j] += factors[0] * weights[j]
//	}
//
//go:noescape
func axpySIMD(sums, factors *float32, weights unsafe.Pointer, n int, k element.Kind)

// addRows adds factors[i] times row i of the weights to sums, for each i in turn.
func addRows(sums, factors []float32, weights view) {
	done := 0
	if vectorized(len(sums)) && len(factors) >= 4 {
		done = len(factors) &^ 3
		addRowsSIMD(&sums[0], &factors[0], weights.Start, len(sums), weights.Kind, weights.pitch(), done/4)
	}
	if done < len(factors) {
		addRowsGeneric(sums, factors[done:], weights.corner(done, 0))
	}
}

// addRowsSIMD equals:
//
//	for i := range 4 * rounds {
//		for j := range n {
//			sums[j] += factors[i] * weights[i][j]
//		}
//	}
//
//go:noescape
func addRowsSIMD(sums, factors *float32, weights unsafe.Pointer, n int, k element.Kind, pitch, rounds int)

// addSquares is addRows for the squares of gain times each weight, less its row's centre. It takes rows in fours.
func addSquares(sums, centres []float32, weights view, gain float32) {
	if !vectorized(len(sums)) {
		addSquaresGeneric(sums, centres, weights, gain)
		return
	}
	addSquaresSIMD(&sums[0], &centres[0], weights.Start, len(sums), weights.Kind, weights.pitch(), len(centres)/4, gain)
}

// addSquaresSIMD equals:
//
//	for i := range 4 * rounds {
//		for j := range n {
//			difference := gain*weights[i][j] - factors[i]
//			sums[j] += difference * difference
//		}
//	}
//
//go:noescape
func addSquaresSIMD(sums, factors *float32, weights unsafe.Pointer, n int, k element.Kind, pitch, rounds int, gain float32)

// scaleVectors multiplies as many elements of y as it returns.
func scaleVectors(y []float32, alpha float32) int {
	done := isa.Whole(len(y), groupLen)
	if done > 0 {
		scaleSIMD(&y[0], done, alpha)
	}
	return done
}

// scaleSIMD multiplies each of y[:n] by alpha. n is whole groups.
//
//go:noescape
func scaleSIMD(y *float32, n int, alpha float32)

// dotRows sets sums[j] to the dot product of the input with row j of the
// weights. It may overwrite three more sums.
func dotRows(sums []float32, weights view, rows int, input []float32) {
	if !vectorized(len(input)) {
		dotRowsGeneric(sums, weights, rows, input)
		return
	}
	if rows >= 4 {
		dotRowsSIMD(&sums[0], &input[0], weights.Start, len(input), weights.Kind, weights.pitch(), rows/4)
	}
	// With a pitch of 0, an odd row is summed in the same order as any other.
	for j := rows &^ 3; j < rows; j++ {
		dotRowsSIMD(&sums[j], &input[0], weights.at(j, 0).Start, len(input), weights.Kind, 0, 1)
	}
}

// dotRowsSIMD equals:
//
//	for j := range 4 * rounds {
//		sums[j] = Dot(weights[j][:n], input[:n])
//	}
//
//go:noescape
func dotRowsSIMD(sums, input *float32, weights unsafe.Pointer, n int, k element.Kind, pitch, rounds int)

// dotBlock is dotRows for blockInputs rows of sums and of inputs.
func (k *kernelSet) dotBlock(sums grid, weights view, rows int, inputs grid, depth int) {
	if k.entry == portableEntry || depth < groupLen {
		dotBlockGeneric(sums, weights, rows, inputs, depth)
		return
	}
	run := func(row, pitch, rounds int) {
		out, in, from := &sums.data[row], &inputs.data[0], weights.at(row, 0)
		switch k.entry {
		case baseEntry:
			dotBlockSIMD(out, in, from.Start, depth, from.Kind, pitch, rounds, 4*sums.rowPitch, 4*inputs.rowPitch)
		case avx512Entry:
			dotBlockAVX512(out, in, from.Start, depth, from.Kind, pitch, rounds, 4*sums.rowPitch, 4*inputs.rowPitch)
		default:
			panic(noKernel)
		}
	}
	if rows >= k.blockRows {
		run(0, weights.pitch(), rows/k.blockRows)
	}
	for row := rows - rows%k.blockRows; row < rows; row++ {
		run(row, 0, 1)
	}
}

// dotBlockSIMD may overwrite three more sums in each row. It equals:
//
//	for i := range blockInputs {
//		for j := range rounds * blockRows {
//			sums[i][j] = Dot(weights[j][:n], input[i][:n])
//		}
//	}
//
//go:noescape
func dotBlockSIMD(sums, input *float32, weights unsafe.Pointer, n int, k element.Kind, pitch, rounds, sumsPitch, inputPitch int)

// widenVectors packs as many columns as it returns, of a src with contiguous rows.
func widenVectors(dst grid, src view, rows, cols int) int {
	done := isa.Whole(cols, lineLen)
	if done > 0 {
		widenSIMD(&dst.data[0], src.Start, src.Kind, 4*dst.rowPitch, src.pitch(), rows, done/lineLen, 4*dst.linePitch)
	}
	return done
}

// widenSIMD equals:
//
//	for i := range rows {
//		for j := range lines * lineLen {
//			dst[i][j/lineLen][j%lineLen] = float32(src[i][j])
//		}
//	}
//
//go:noescape
func widenSIMD(dst *float32, src unsafe.Pointer, k element.Kind, dstPitch, srcPitch, rows, lines, linePitch int)

// transpose packs a src that is a transpose, in whole groups of rows and of columns. Of
// a last group of four rows or fewer, it writes only four. dst may have rows that overlap.
func transpose(dst grid, src view, rows, cols int) {
	if !isa.SIMD() {
		transposeGeneric(dst, src, rows, cols)
		return
	}
	run := cols
	if !dst.hasContiguousRows() {
		run = lineLen
	}
	for j, n := range isa.Pieces(cols, run) {
		groups := roundUp(n, groupLen) / groupLen
		transposeSIMD(&dst.data[dst.index(0, j)], src.at(0, j).Start, src.Kind, 4*dst.rowPitch, src.pitch(), rows, groups)
	}
}

// transposeSIMD reads rows in whole groups, and writes them in fours, in order. It equals:
//
//	for j := range groups * groupLen {
//		for i := range rows {
//			dst[i][j] = float32(src[j][i])
//		}
//	}
//
//go:noescape
func transposeSIMD(dst *float32, src unsafe.Pointer, k element.Kind, dstPitch, srcPitch, rows, groups int)

// multiplyTiles multiplies a tile's rows of a, bandPitch apart, by each panel of
// b. It stores the tiles side by side in sums, or adds them to it. It uses up
// some of next.
func (k *kernelSet) multiplyTiles(sums grid, a []float32, b grid, panels, depth int, add bool, next *lookahead) {
	switch k.entry {
	case portableEntry:
		multiplyTilesGeneric(sums, k.tileRows, a, b, panels, depth, add)
	case baseEntry:
		multiplyTilesSIMD(&sums.data[0], &a[0], &b.data[0], 4*sums.rowPitch, 4*b.linePitch, panels, depth, add, next)
	case avx512Entry:
		multiplyTilesAVX512(&sums.data[0], &a[0], &b.data[0], 4*sums.rowPitch, 4*b.linePitch, panels, depth, add, next, nil)
	default:
		panic(noKernel)
	}
}

// multiplyTilesSIMD equals this, but sets the sums unless add is true:
//
//	for i := range tileRows {
//		for j := range panels * lineLen {
//			var sum float32
//			for at := range depth {
//				sum += a[i*bandPitch+at] * b[j/lineLen][at][j%lineLen]
//			}
//			sums[i][j] += sum
//		}
//	}
//
//go:noescape
func multiplyTilesSIMD(sums, a, b *float32, sumsPitch, panelPitch, panels, depth int, add bool, next *lookahead)

// applyVectors does as many elements as it returns.
func applyVectors(op operation, dst, x, y element.Span, n int, alpha float32) int {
	const step = 32
	done := isa.Whole(n, step)
	if done > 0 {
		applySIMD(dst.Start, x.Start, y.Start, done*dst.Kind.Size(), dst.Kind, op, alpha)
	}
	return done
}

// applySIMD equals operation.applyGeneric. It takes a size in bytes, which is whole cache lines.
//
//go:noescape
func applySIMD(dst, x, y unsafe.Pointer, size int, k element.Kind, op operation, factor float32)

// prefetch asks for size bytes to be brought into the cache.
//
//go:noescape
func prefetch(start unsafe.Pointer, size int)
