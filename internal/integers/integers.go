// Package integers converts between float32s and integers of 8 or 16 bits, with a scale.
package integers

import (
	"math"
	"unsafe"
)

// Integer is a type of pixel or sample.
type Integer interface {
	int8 | uint8 | int16 | uint16
}

// rangeOf returns a type's least and greatest values.
func rangeOf[T Integer]() (least, greatest int32) {
	count := int32(1) << (8 * unsafe.Sizeof(T(0)))
	if isSigned := ^T(0) < 0; isSigned {
		return -count / 2, count/2 - 1
	}
	return 0, count - 1
}

// Widen sets dst[i] to src[i] × scale. Any NaN is the positive quiet one, since CPUs
// differ in theirs. The slices have one length, of at most a chunk.
func Widen[T Integer](dst []float32, src []T, scale float32) {
	done := 0
	if isFinite := scale-scale == 0; isFinite {
		done = widenVectors(dst, src, scale)
	}
	for i := done; i < len(src); i++ {
		product := float32(src[i]) * scale
		if product != product {
			product = math.Float32frombits(0x7fc00000)
		}
		dst[i] = product
	}
}

// Narrow sets dst[i] to src[i] × scale, clamped and rounded to nearest even. A NaN gives 0.
// The slices have one length, of at most a chunk.
func Narrow[T Integer](dst []T, src []float32, scale float32) {
	least, greatest := rangeOf[T]()
	for i := narrowVectors(dst, src, scale); i < len(src); i++ {
		switch product := src[i] * scale; {
		case product != product:
			dst[i] = 0
		case product <= float32(least):
			dst[i] = T(least)
		case product >= float32(greatest):
			dst[i] = T(greatest)
		default:
			dst[i] = T(math.RoundToEven(float64(product)))
		}
	}
}
