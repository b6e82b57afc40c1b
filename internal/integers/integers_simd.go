//go:build !purego && (amd64 || arm64)

package integers

import (
	"unsafe"

	"github.com/half/half/internal/isa"
)

// step is how many elements the kernels take at a time.
const step = 32

func widenVectors[T Integer](dst []float32, src []T, scale float32) (done int) {
	done = isa.Whole(len(src), step)
	if done > 0 {
		least, _ := rangeOf[T]()
		widenSIMD(&dst[:done][0], unsafe.Pointer(&src[0]), done, int(unsafe.Sizeof(src[0])), scale, -least)
	}
	return done
}

func narrowVectors[T Integer](dst []T, src []float32, scale float32) (done int) {
	done = isa.Whole(len(src), step)
	if done > 0 {
		least, greatest := rangeOf[T]()
		narrowSIMD(unsafe.Pointer(&dst[:done][0]), &src[0], done, int(unsafe.Sizeof(dst[0])), scale, least, greatest)
	}
	return done
}

// widenSIMD takes unsigned integers of size bytes, and the sign bit of a signed type, or 0. It equals:
//
//	for i := range n {
//		dst[i] = float32(int32(src[i])^signBit-signBit) * scale
//	}
//
//go:noescape
func widenSIMD(dst *float32, src unsafe.Pointer, n, size int, scale float32, signBit int32)

// narrowSIMD is Narrow for integers of size bytes.
//
//go:noescape
func narrowSIMD(dst unsafe.Pointer, src *float32, n, size int, scale float32, least, greatest int32)
