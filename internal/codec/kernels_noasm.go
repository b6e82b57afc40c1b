//go:build purego || !(amd64 || arm64)

package codec

import "unsafe"

// isa.SIMD is false in this build, so the first two are never called.

func narrowSIMD(*byte, unsafe.Pointer, int, *narrowRegisters, option, *float32, int) int { return 0 }

func widenSIMD(unsafe.Pointer, *byte, int, *widenRegisters, option, *[256]float32, *byte, int, float32) float32 {
	return 0
}

func (*byteMap) applyVectors(_, _ []byte, _ bool) (done int) { return 0 }

func lookUpNibbleVectors(_, _ []byte, _ *[256]byte) (done int) { return 0 }

func packVectors(_, _ []byte, _ int) (done int) { return 0 }

func unpackVectors(_, _ []byte, _ int) (done int) { return 0 }
