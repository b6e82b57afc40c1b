//go:build purego || !amd64

package linalg

import (
	"unsafe"
)

// No kernelSet that this build can pick has these.

func multiplyTilesAVX512(_, _, _ *float32, _, _, _, _ int, _ bool, _ *lookahead, _ *rowScales) {
	panic(noKernel)
}

func multiplyPairsAVX512(_, _, _ *float32, _, _, _, _ int, _ bool, _ *lookahead, _ *rowScales) {
	panic(noKernel)
}

func pairColumnsAVX512(_ *float32, _ unsafe.Pointer, _, _, _, _ int) int { panic(noKernel) }

func pairRowsAVX512(_ *float32, _ unsafe.Pointer, _, _, _, _, _ int) int { panic(noKernel) }
