//go:build purego || !(amd64 || arm64)

package stochastic

import "github.com/half/half/internal/element"

func roundVectors(element.Span, []float32, draws) (done int) { return 0 }

func (*Coder) roundVectors([]byte, []float32, draws) (done int, hasNaN bool) { return 0, false }
