//go:build !purego

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it

// dotBlockAVX512 equals dotBlockSIMD, with the blockRows of avx512Blocking.
//
//go:noescape
func dotBlockAVX512(sums, input *float32, weights unsafe.Pointer, n int, k element.Kind, pitch, rounds, sumsPitch, inputPitch int)

// multiplyTilesAVX512 equals multiplyTilesSIMD, with the tile of avx512Blocking.
// Unless scales is nil, it multiplies each row's new sums by that row's scale before it stores or adds them.
//
//go:noescape
func multiplyTilesAVX512(sums, a, b *float32, sumsPitch, panelPitch, panels, depth int, add bool, next *lookahead, scales *rowScales)

// multiplyPairsAVX512 equals multiplyTilesAVX512, with a pair of BF16s in each lane
// of a and b. It adds the product of the high halves, and then that of the low ones.
//
//go:noescape
func multiplyPairsAVX512(sums, a, b *float32, sumsPitch, panelPitch, panels, depth int, add bool, next *lookahead, scales *rowScales)

// The packing kernels take any rows×cols of BF16s, and write whole lines, padded
// with zeros. They return what pairs.go calls the smallest field.

// pairColumnsAVX512 sets dst[i][j] to src[i][2*j]<<16 | src[i][2*j+1].
//
//go:noescape
func pairColumnsAVX512(dst *float32, src unsafe.Pointer, dstPitch, srcPitch, rows, cols int) (smallest int)

// pairRowsAVX512 sets dst[i][j] to src[2*i][j]<<16 | src[2*i+1][j], two lines at a time.
//
//go:noescape
func pairRowsAVX512(dst *float32, src unsafe.Pointer, dstPitch, srcPitch, rows, cols, linePitch int) (smallest int)
