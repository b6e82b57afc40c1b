//go:build purego || !amd64

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/element"
)

// No kernelSet that this build can pick has these.

func dotBlockAVX512(_, _ *float32, _ unsafe.Pointer, _ int, _ element.Kind, _, _, _, _ int) {
	panic(noKernel)
}

func multiplyTilesAVX512(_, _, _ *float32, _, _, _, _ int, _ bool, _ *lookahead) { panic(noKernel) }

func multiplyPairsAVX512(_, _, _ *float32, _, _, _, _ int, _ bool, _ *lookahead) { panic(noKernel) }

func pairColumnsAVX512(_ *float32, _ unsafe.Pointer, _, _, _, _ int) int { panic(noKernel) }

func pairRowsAVX512(_ *float32, _ unsafe.Pointer, _, _, _, _, _ int) int { panic(noKernel) }
