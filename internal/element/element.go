// Package element describes slices whose floating-point type is known only at
// run time. Working on those keeps one copy of the code in a program, rather
// than one for each mix of types.
package element

import (
	"unsafe"

	"github.com/half/half/internal/softfloat"
)

// A Kind is one of the half.Float types, as a value.
type Kind int

// In order of size.
const (
	Half Kind = iota
	BF16
	Float32
	Float64
)

// KindOf returns the Kind of T, which must be a half.Float. B is half.BF16,
// which this package cannot import: nothing else tells it from half.Half.
func KindOf[B, T comparable]() Kind {
	var x *T
	if size := unsafe.Sizeof(*x); size > 2 {
		return Float32 + Kind(size/8)
	}
	if _, is := any(x).(*B); is {
		return BF16
	}
	return Half
}

// Size returns the bytes in one element.
func (k Kind) Size() int { return max(2, 1<<(k&3)) }

// Format returns the descriptor of any Kind but Float64.
func (k Kind) Format() *softfloat.Format { return formats[k] }

var formats = [...]*softfloat.Format{softfloat.Half, softfloat.BF16, softfloat.Float32}

// A Span is the start of a run of elements.
type Span struct {
	Kind  Kind
	Start unsafe.Pointer
}

// SpanOf returns the start of s. B is as for KindOf.
func SpanOf[B, T comparable](s []T) Span {
	return Span{KindOf[B, T](), unsafe.Pointer(unsafe.SliceData(s))}
}

// Float32Span is SpanOf for float32s.
func Float32Span(s []float32) Span { return Span{Float32, unsafe.Pointer(unsafe.SliceData(s))} }

// From returns the Span that starts at element i, which must exist.
func (s Span) From(i int) Span { return Span{s.Kind, unsafe.Add(s.Start, i*s.Kind.Size())} }

// Slice returns the memory at s as n values of T.
func Slice[T comparable](s Span, n int) []T { return unsafe.Slice((*T)(s.Start), n) }
