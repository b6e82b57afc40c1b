// Package odd narrows float64 to float32 without deciding anything. Rounding to
// odd truncates, and sets the last bit if that lost something. Rounding the
// result again, in any mode, to a format at least two bits coarser gives what
// rounding the float64 would.
package odd

import (
	"math"

	"github.com/half/half/internal/softfloat"
)

// Narrow rounds src to odd. Nothing finite becomes infinite, and nothing
// nonzero becomes zero. The slices have one length, of at most a chunk.
func Narrow(dst []float32, src []float64) {
	for i := narrowVectors(dst, src); i < len(src); i++ {
		x := src[i]
		nearest := softfloat.Narrow(x)
		b := math.Float32bits(nearest)
		if math.Abs(float64(nearest)) > math.Abs(x) {
			b--
		}
		if float64(nearest) != x && x == x {
			b |= 1
		}
		dst[i] = math.Float32frombits(b)
	}
}
