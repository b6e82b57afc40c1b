//go:build purego || !(amd64 || arm64)

package measure

import "github.com/half/half/internal/element"

func maxAbsVectors(element.Span, int) (largest uint32, done int) { return 0, 0 }

func (*Tally) addVectors(_, _ []float32) (done int) { return 0 }
