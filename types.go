package half

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/half/half/internal/element"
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

// ViewBytes returns the same memory as bytes, in the host's byte order.
func ViewBytes[T Float](s []T) []byte {
	size := kindOf[T]().Size()
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*size)[:len(s)*size]
}

// ViewAs returns the same memory as values of type T, in the host's byte order.
// It is an error if b is not whole values, or is not aligned as T is. [Decode]
// takes any alignment, and either order.
func ViewAs[T Float](b []byte) ([]T, error) {
	var x T
	size, start := int(unsafe.Sizeof(x)), unsafe.Pointer(unsafe.SliceData(b))
	switch {
	case len(b)%size != 0:
		return nil, fmt.Errorf("half: %d bytes are not a whole number of %T values", len(b), x)
	case len(b) == 0:
		return nil, nil
	case uintptr(start)%unsafe.Alignof(x) != 0:
		return nil, fmt.Errorf("half: misaligned bytes: %T values need a multiple of %d for an address", x, unsafe.Alignof(x))
	}
	return unsafe.Slice((*T)(start), len(b)/size), nil
}

func fromBits[T Any16](bits uint16) T { return *(*T)(unsafe.Pointer(&bits)) }

// bitsOf is x.Bits() without the indirect call that a type parameter's method costs.
func bitsOf[T Any16](x T) uint16 { return *(*uint16)(unsafe.Pointer(&x)) }

func kindOf[T Float]() element.Kind { return element.KindOf[BF16, T]() }

func spanOf[T Float](s []T) element.Span { return element.SpanOf[BF16](s) }

func formatOf[T Any16]() *softfloat.Format { return kindOf[T]().Format() }

// The range and precision of Half.
const (
	MaxHalf             = 0x1p15 * (2 - EpsilonHalf) // 65504
	SmallestNormalHalf  = 0x1p-14                    // about 6.1e-5
	SmallestNonzeroHalf = 0x1p-24                    // about 6.0e-8
	EpsilonHalf         = 0x1p-10                    // the gap between 1 and the next Half
)

// The range and precision of BF16.
const (
	MaxBF16             = 0x1p127 * (2 - EpsilonBF16) // about 3.39e38
	SmallestNormalBF16  = 0x1p-126                    // about 1.18e-38
	SmallestNonzeroBF16 = 0x1p-133                    // about 9.2e-41
	EpsilonBF16         = 0x1p-7                      // the gap between 1 and the next BF16
)

// Limits describes the range and precision of a format.
type Limits struct {
	Max, SmallestNormal, SmallestNonzero, Epsilon float64

	Precision      int // significand bits, the hidden one included
	MinExp, MaxExp int // of normal numbers written 1.f × 2^e: -14 and 15 for Half
}

// LimitsOf returns the limits of T, for generic code.
func LimitsOf[T Float]() Limits {
	if k := kindOf[T](); k != element.Float64 {
		return Limits(k.Format().Limits())
	}
	return Limits{
		Max: math.MaxFloat64, SmallestNormal: 0x1p-1022, SmallestNonzero: math.SmallestNonzeroFloat64, Epsilon: 0x1p-52,
		Precision: 53, MinExp: -1022, MaxExp: 1023,
	}
}
