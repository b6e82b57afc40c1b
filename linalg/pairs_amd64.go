//go:build !purego

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/isa"
)

var level = &isa.Current //nolint:unused // assembly reads it

// The packing kernels take any rows×cols of BF16s, and write whole lines, padded
// with zeros. They return what pairs.go calls the smallest field.

// pairColumnsAVX512 joins each two neighbours in a row.
//
//go:noescape
func pairColumnsAVX512(dst *float32, src unsafe.Pointer, dstPitch, srcPitch, rows, cols int) (smallest int)

// pairRowsAVX512 joins each two rows, and writes two lines at a time.
//
//go:noescape
func pairRowsAVX512(dst *float32, src unsafe.Pointer, dstPitch, srcPitch, rows, cols, linePitch int) (smallest int)

// multiplyPairsAVX512 is multiplyTilesSIMD with a pair in each lane.
//
//go:noescape
func multiplyPairsAVX512(sums, a, b *float32, sumsPitch, panelPitch, panels, depth int, add bool, next *lookahead)

func pairColumns(dst grid, src view, rows, cols int) (smallest int) {
	return pairColumnsAVX512(&dst.data[0], src.Start, 4*dst.rowPitch, src.rowPitch(), rows, cols)
}

func pairRows(dst grid, src view, rows, cols int) (smallest int) {
	return pairRowsAVX512(&dst.data[0], src.Start, 4*dst.rowPitch, src.rowPitch(), rows, cols, 4*dst.linePitch)
}

func multiplyPairs(sums grid, a []float32, b grid, panels, pairs int, add bool, next *lookahead) {
	multiplyPairsAVX512(&sums.data[0], &a[0], &b.data[0], 4*sums.rowPitch, 4*b.linePitch, panels, pairs, add, next)
}
