// Package decimal holds what narrow formats change about number text: which
// digits are the shortest, and how to parse without rounding twice. strconv
// does the rest.
package decimal

import (
	"math"

	"github.com/half/half/internal/softfloat"
)

// Shortest finds the decimal with the fewest digits that rounds to x in a
// 16-bit format, and of those the closest. It returns the nearest float32,
// which strconv prints as those five digits or fewer.
//
// Float arithmetic is enough. A decimal can equal a rounding boundary only
// where its power of ten is exact, and no other comes within float64's error of
// one; the tests check every value.
func Shortest(x float64, f *softfloat.Format) float32 {
	size := math.Abs(x)
	if !(size > 0 && size <= math.MaxFloat64) {
		return float32(x)
	}
	nearest := f.Rounder(softfloat.ToNearestEven, false)
	code, _ := nearest.Round(size)
	// The search starts at the leading digit or the one above, since log10(2)
	// is just over 1233/4096.
	_, exponent := math.Frexp(size)
	for place := exponent * 1233 >> 12; ; place-- {
		scaled := timesPowerOfTen(size, -place)
		if scaled < 1 {
			continue
		}
		// The interval is lopsided at a power of two, where the digits above may
		// fit though the closer ones below do not.
		for _, digits := range [...]float64{math.RoundToEven(scaled), math.Ceil(scaled)} {
			candidate := timesPowerOfTen(digits, place)
			if back, _ := nearest.Round(candidate); back == code {
				return float32(math.Copysign(candidate, x))
			}
		}
	}
}

func timesPowerOfTen(x float64, n int) float64 {
	if n < 0 {
		return x / math.Pow10(-n)
	}
	return x * math.Pow10(n)
}
