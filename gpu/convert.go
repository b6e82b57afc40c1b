package gpu

import (
	"fmt"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// Vector is a [microfloat.Vector] on a device. Data must be exactly ⌈Len × Width / 8⌉
// bytes. Writing leaves the unused bits of the last one as they are.
type Vector struct {
	Format *microfloat.Format
	Len    int
	Data   Buffer[uint8]
}

// Convert queues [half.ConvertWith].
//
// Here and in the other conversions, dst may be src's very memory if their elements
// have one width. It panics if slices of one buffer overlap in any other way.
func Convert[D, S linalg.Element](s *Stream, dst Buffer[D], src Buffer[S], r half.Rounding) error {
	to, from := floats(dst, r), floats(src, r)
	if to.kind == from.kind && to.kind != kernels.Float32 {
		to.plan, from.kind = kernels.Copy16, kernels.BF16
	}
	return s.convert("Convert", to, from)
}

// Narrow queues [microfloat.Narrow]. A DomainError comes from [Stream.Sync].
func Narrow[S linalg.Element](s *Stream, dst Vector, src Buffer[S], r half.Rounding) error {
	return s.convert("Narrow", codes(dst, r), floats(src, r))
}

// Widen queues [microfloat.Widen].
func Widen[D linalg.Element](s *Stream, dst Buffer[D], src Vector) error {
	return s.convert("Widen", floats(dst, half.Rounding{}), codes(src, half.Rounding{}))
}

// Recode queues [microfloat.Convert]. A DomainError comes from [Stream.Sync].
func Recode(s *Stream, dst, src Vector, r half.Rounding) error {
	return s.convert("Recode", codes(dst, r), codes(src, r))
}

// A side is the source or the destination of a conversion.
type side struct {
	allocation *allocation
	address    driver.Address
	len, size  int // in elements, and in bytes
	plan       kernels.Plan

	kind   kernels.Kind       // of floats
	format *microfloat.Format // of codes
}

func kindOf[T linalg.Element]() kernels.Kind {
	switch any(*new(T)).(type) {
	case half.Half:
		return kernels.Half
	case half.BF16:
		return kernels.BF16
	}
	return kernels.Float32
}

func checkMode(r half.Rounding) {
	if r.Mode > half.ToPositiveInf {
		panic(fmt.Sprintf("gpu: invalid rounding %+v", r))
	}
}

func floats[T linalg.Element](b Buffer[T], r half.Rounding) side {
	checkMode(r)
	return side{allocation: b.allocation, address: b.address(), len: b.len, size: b.len * sizeOf[T](),
		plan: kindOf[T]().Plan(r), kind: kindOf[T]()}
}

func codes(v Vector, r half.Rounding) side {
	checkMode(r)
	switch {
	case v.Format == nil:
		panic("gpu: a Vector has no Format")
	case v.Len < 0 || v.Len/8*v.Format.Width()+(v.Len%8*v.Format.Width()+7)/8 != v.Data.len:
		panic(fmt.Sprintf("gpu: %d bytes cannot be %d elements of %v", v.Data.len, v.Len, v.Format))
	}
	return side{allocation: v.Data.allocation, address: v.Data.address(), len: v.Len, size: v.Data.len,
		plan: kernels.NewPlan(v.Format.Spec(), r), format: v.Format}
}

// at returns the offset of an element that starts a group of 8.
func (s side) at(i int) uint64 { return s.address.Offset + uint64(i/8)*uint64(s.plan.Width) }

func (s side) clashesWith(other side) bool {
	x, y := s.address.Offset, other.address.Offset
	overlaps := s.allocation == other.allocation && x < y+uint64(other.size) && y < x+uint64(s.size)
	return overlaps && (x != y || s.plan.Width != other.plan.Width)
}

// launchLen is a variable for the tests' sake.
var launchLen = kernels.MostElements

func (s *Stream) convert(op string, dst, src side) error {
	checkLengths(dst.len, src.len)
	if dst.clashesWith(src) {
		panic("gpu: " + op + ": dst overlaps src")
	}
	kernel := kernels.Convert
	if src.format != nil {
		kernel = kernels.LookUp
	}
	return s.do(op, func() (err error) {
		for i := 0; i < dst.len && err == nil; i += launchLen {
			n, fault := min(launchLen, dst.len-i), dst.address // any memory will do where there can be no fault
			if dst.plan.HasFaults() {
				if fault, err = s.faults.next(s, dst.format, i); err != nil {
					return err
				}
			}
			job := []kernels.Conversion{{DstAt: dst.at(i), SrcAt: src.at(i), FaultAt: fault.Offset,
				N: uint32(n), Kind: src.kind, From: src.plan, To: dst.plan}}
			memory := [3]driver.Memory{dst.address.Memory, src.address.Memory, fault.Memory}
			err = s.queue.Launch(kernel, count.Groups(n, kernels.ElementsPerGroup[kernel]), memory, driver.Bytes(job))
		}
		return err
	}, dst.allocation, src.allocation)
}
