// Package driver says what a back end offers, and loads its library.
package driver

import (
	"errors"
	"unsafe"

	"github.com/half/half/gpu/internal/kernels"
)

// Package gpu exports these.
var (
	ErrNoDevice    = errors.New("no usable device")
	ErrOutOfMemory = errors.New("out of memory")
)

// Info describes a device that is not yet open.
type Info struct {
	Name   string
	Memory int64
	IsGPU  bool
}

// Memory is an allocation: a CUDA pointer, or an OpenCL handle.
type Memory uint64

// An Address is a byte in an allocation.
type Address struct {
	Memory Memory
	Offset uint64
}

// Plus returns the address n bytes on.
func (a Address) Plus(n int) Address { return Address{a.Memory, a.Offset + uint64(n)} }

// A Device is safe for concurrent use. No size is 0. Close comes after all else is released.
type Device interface {
	// Alloc returns memory that is really there, and whose bytes are unset.
	Alloc(size int) (Memory, error)
	// Free lets queued work finish with the memory.
	Free(Memory) error
	// AllocPinned returns host memory that the device can copy without the CPU.
	AllocPinned(size int) (data []byte, free func() error, err error)
	NewQueue() (Queue, error)
	Close() error
}

// A Queue runs work in order, for one goroutine at a time. Host memory is in use until Wait returns.
type Queue interface {
	Write(dst Address, src []byte) error
	Read(dst []byte, src Address) error
	Copy(dst, src Address, size int) error
	Fill(dst Address, size int, value byte) error
	Launch(k kernels.Kernel, groups int, memory [3]Memory, job []byte) error
	Wait() error
	Close() error
}

// Bytes returns the memory of s.
func Bytes[T comparable](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// Each makes the calls, up to the first that fails.
func Each(calls ...func() error) error {
	for _, call := range calls {
		if err := call(); err != nil {
			return err
		}
	}
	return nil
}
