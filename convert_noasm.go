//go:build purego || !(amd64 || arm64)

package half

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/mistake"
	"github.com/half/half/internal/softfloat"
)

func convertSlices[D, S Float](dst []D, src []S) {
	mistake.CheckLengths("half", len(dst), len(src))
	convertGeneric(spanOf(dst), spanOf(src), len(src))
}

func convertNearest(dst, src element.Span, n int) { convertGeneric(dst, src, n) }

func round(dst element.Span, src []float32, _ bool, r *softfloat.Rounder) { roundGeneric(dst, src, r) }
