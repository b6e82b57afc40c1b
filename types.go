package half

import (
	"unsafe"

	"github.com/half/half/internal/softfloat"
)

// Any16 is either 16-bit type.
type Any16 interface {
	Half | BF16
	Bits() uint16
	Float32() float32
	Float64() float64
	IsNaN() bool
	IsInf(int) bool
}

// Float is any type that slices convert between.
type Float interface {
	Half | BF16 | float32 | float64
}

const (
	sign16  = 1 << 15
	sign32  = 1 << 31
	inf32   = 0xff << 23
	quiet32 = 1 << 22
)

// NaN returns the positive quiet NaN without payload.
func NaN[T Any16]() T { return fromBits[T](uint16(formatOf[T]().NaNCode)) }

// Inf returns +Inf if sign >= 0, and -Inf otherwise.
func Inf[T Any16](sign int) T {
	bits := uint16(formatOf[T]().MaxCode + 1)
	if sign < 0 {
		bits |= sign16
	}
	return fromBits[T](bits)
}

func isInf(bits, inf uint16, sign int) bool {
	return sign >= 0 && bits == inf || sign <= 0 && bits == sign16|inf
}

// View returns the same memory as values of type T. It takes []uint16 and the
// slices of other libraries' 16-bit types, and cannot check that the bits are
// in T's format.
func View[T Any16, U ~uint16](bits []U) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bits))), cap(bits))[:len(bits)]
}

// ViewBits returns the same memory as bit patterns.
func ViewBits[T Any16](s []T) []uint16 {
	return unsafe.Slice((*uint16)(unsafe.Pointer(unsafe.SliceData(s))), cap(s))[:len(s)]
}

func fromBits[T Any16](bits uint16) T { return *(*T)(unsafe.Pointer(&bits)) }

// bitsOf is x.Bits() without the indirect call that a type parameter's method costs.
func bitsOf[T Any16](x T) uint16 { return *(*uint16)(unsafe.Pointer(&x)) }

// A kind is one of the Float types, as a value.
type kind uint8

const (
	kindHalf kind = iota
	kindBF16
	kindFloat32
	kindFloat64
)

func kindOf[T Float]() kind {
	var x *T
	if size := unsafe.Sizeof(*x); size > 2 {
		return kindFloat32 + kind(size/8)
	}
	if _, is := any(x).(*BF16); is {
		return kindBF16
	}
	return kindHalf
}

func (k kind) size() int { return 1 << max(k, 1) }

// format returns the descriptor of any kind but float64.
func (k kind) format() *softfloat.Format { return formats[k] }

var formats = [...]*softfloat.Format{softfloat.Half, softfloat.BF16, softfloat.Float32}

func formatOf[T Any16]() *softfloat.Format { return kindOf[T]().format() }

// A span is the start of a slice whose type is known only at run time.
type span struct {
	kind  kind
	start unsafe.Pointer
}

func spanOf[T Float](s []T) span { return span{kindOf[T](), unsafe.Pointer(unsafe.SliceData(s))} }

// from returns the span that starts at element i, which must exist.
func (s span) from(i int) span { return span{s.kind, unsafe.Add(s.start, i*s.kind.size())} }

func slice[T Float | uint8 | uint16 | uint32 | uint64](start unsafe.Pointer, n int) []T {
	return unsafe.Slice((*T)(start), n)
}
