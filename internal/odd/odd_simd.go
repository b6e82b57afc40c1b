//go:build !purego && (amd64 || arm64)

package odd

import "github.com/half/half/internal/isa"

func narrowVectors(dst []float32, src []float64) (done int) {
	done = isa.Whole(len(src), 8)
	if done > 0 {
		narrowSIMD(&dst[:done][0], &src[0], done)
	}
	return done
}

// narrowSIMD takes a positive multiple of 8 elements.
//
//go:noescape
func narrowSIMD(dst *float32, src *float64, n int)
