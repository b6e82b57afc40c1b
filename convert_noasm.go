//go:build purego || !(amd64 || arm64)

package half

import "github.com/half/half/internal/softfloat"

func convertSlices[D, S Float](dst []D, src []S) {
	checkLengths(len(dst), len(src))
	convertGeneric(spanOf(dst), spanOf(src), len(src))
}

func convertNearest(dst, src span, n int) { convertGeneric(dst, src, n) }

func round(dst span, src []float32, r *softfloat.Rounder) { roundGeneric(dst, src, r) }

func maxAbsVectors(span, int) (largest uint32, done int) { return 0, 0 }

func stochasticVectors(span, []float32, draws) (done int) { return 0 }

func (*tally) addVectors(_, _ []float32) (done int) { return 0 }
