package linalg

import (
	"github.com/half/half"
	"github.com/half/half/internal/element"
)

func spanOf[T Element](s []T) element.Span { return element.SpanOf[half.BF16](s) }

const unknownKind = "linalg: internal error: not an Element"

func load(dst []float32, s element.Span) {
	switch s.Kind {
	case element.Half:
		half.Convert(dst, element.Slice[half.Half](s, len(dst)))
	case element.BF16:
		half.Convert(dst, element.Slice[half.BF16](s, len(dst)))
	case element.Float32:
		copy(dst, element.Slice[float32](s, len(dst)))
	default:
		panic(unknownKind)
	}
}

// gather is load for elements that lie step apart.
func gather(dst []float32, s element.Span, step int) {
	for i := range dst {
		load(dst[i:i+1], s.From(i*step))
	}
}

func store(s element.Span, src []float32) {
	switch s.Kind {
	case element.Half:
		half.Convert(element.Slice[half.Half](s, len(src)), src)
	case element.BF16:
		half.Convert(element.Slice[half.BF16](s, len(src)), src)
	case element.Float32:
		copy(element.Slice[float32](s, len(src)), src)
	default:
		panic(unknownKind)
	}
}

// groupLen is how many elements a kernel widens at once.
const groupLen = 8

// stageLen is the length of the stack buffers that portable code widens into.
// They are cleared on every call, so short ones suit short vectors.
const stageLen = 64

// widened returns len(stage) elements as float32s, using stage unless they are already.
func widened(stage []float32, s element.Span) []float32 {
	if s.Kind == element.Float32 {
		return element.Slice[float32](s, len(stage))
	}
	load(stage, s)
	return stage
}

// A view is the corner of a matrix or of its transpose, so one step is 1.
type view struct {
	element.Span
	rowStep, colStep int
}

func (v view) at(i, j int) element.Span { return v.From(i*v.rowStep + j*v.colStep) }

func (v view) corner(i, j int) view { return view{v.at(i, j), v.rowStep, v.colStep} }

func (v view) transposed() view { return view{v.Span, v.colStep, v.rowStep} }

// rowPitch is rowStep in bytes.
func (v view) rowPitch() int { return v.rowStep * v.Kind.Size() }
