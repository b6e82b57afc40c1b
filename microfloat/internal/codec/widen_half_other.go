//go:build purego || !amd64

package codec

import "unsafe"

// Only AVX2 runs a halfPlan.
func (*widening) widenByHalf(unsafe.Pointer, []byte, int, int, stage) (done int) { return 0 }
