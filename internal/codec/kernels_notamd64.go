//go:build purego || !amd64

package codec

import "unsafe"

const vectorLen = 16

func widenByHalfAVX2(unsafe.Pointer, *byte, int, *HalfPlan, option, *[256]float32, *byte, int, float32, float32) int {
	panic("codec: this build lacks the route byHalf")
}
