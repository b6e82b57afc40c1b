// Package measure holds the kernels of half.MaxAbs and half.MeasureLoss.
package measure

import "github.com/half/half/internal/element"

// MaxAbsBits returns the bits of the largest finite magnitude in a chunk.
func MaxAbsBits(src element.Span, n int) uint32 {
	largest, done := maxAbsVectors(src, n)
	f := src.Kind.Format()
	if src.Kind == element.Float32 {
		return maxAbsGeneric(largest, element.Slice[uint32](src, n)[done:], f.Magnitude, f.MaxCode)
	}
	return maxAbsGeneric(largest, element.Slice[uint16](src, n)[done:], f.Magnitude, f.MaxCode)
}

func maxAbsGeneric[B uint16 | uint32](largest uint32, src []B, mask, maxCode uint32) uint32 {
	for _, b := range src {
		if magnitude := uint32(b) & mask; magnitude <= maxCode {
			largest = max(largest, magnitude)
		}
	}
	return largest
}
