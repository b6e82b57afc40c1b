package linalg

import (
	"unsafe"

	"github.com/half/half"
)

// A kind is one of the Element types, as a value. Working on kinds keeps one
// copy of the code in a program, rather than one for each of Gemm's 27 mixes.
type kind int

const (
	kindHalf kind = iota
	kindBF16
	kindFloat32
)

func (k kind) size() int { return max(2, 1<<(k&3)) }

// A span is the start of a run of elements.
type span struct {
	kind  kind
	start unsafe.Pointer
}

func spanOf[T Element](s []T) span {
	start := unsafe.Pointer(unsafe.SliceData(s))
	if unsafe.Sizeof(s[0]) == 4 {
		return span{kindFloat32, start}
	}
	if _, is := any((*T)(nil)).(*half.BF16); is {
		return span{kindBF16, start}
	}
	return span{kindHalf, start}
}

// from returns the span that starts at element i, which must exist.
func (s span) from(i int) span { return span{s.kind, unsafe.Add(s.start, i*s.kind.size())} }

func (s span) load(dst []float32) {
	switch s.kind {
	case kindHalf:
		half.Convert(dst, unsafe.Slice((*half.Half)(s.start), len(dst)))
	case kindBF16:
		half.Convert(dst, unsafe.Slice((*half.BF16)(s.start), len(dst)))
	default:
		copy(dst, unsafe.Slice((*float32)(s.start), len(dst)))
	}
}

func (s span) store(src []float32) {
	switch s.kind {
	case kindHalf:
		half.Convert(unsafe.Slice((*half.Half)(s.start), len(src)), src)
	case kindBF16:
		half.Convert(unsafe.Slice((*half.BF16)(s.start), len(src)), src)
	default:
		copy(unsafe.Slice((*float32)(s.start), len(src)), src)
	}
}

// groupLen is how many elements a kernel widens at once.
const groupLen = 8

// stageLen is the length of the stack buffers that portable code widens into.
// They are cleared on every call, so short ones suit short vectors.
const stageLen = 64

// widened returns len(stage) elements as float32s, using stage unless they are already.
func (s span) widened(stage []float32) []float32 {
	if s.kind == kindFloat32 {
		return unsafe.Slice((*float32)(s.start), len(stage))
	}
	s.load(stage)
	return stage
}

// A view is the corner of a matrix or of its transpose, so one step is 1.
type view struct {
	span
	rowStep, colStep int
}

func (v view) at(i, j int) span { return v.from(i*v.rowStep + j*v.colStep) }

func (v view) corner(i, j int) view { return view{v.at(i, j), v.rowStep, v.colStep} }

func (v view) transposed() view { return view{v.span, v.colStep, v.rowStep} }

// rowPitch is rowStep in bytes.
func (v view) rowPitch() int { return v.rowStep * v.kind.size() }
