package gpu

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/driver"
)

// Element is a type that a [Buffer] holds. Packed microfloats are uint8s.
type Element interface {
	half.Half | half.BF16 | float32 | uint8
}

// Buffer is to device memory what a slice is to Go's. The zero value is empty, on any device.
type Buffer[T Element] struct {
	allocation *allocation
	start, len int
}

type allocation struct {
	device *Device
	memory driver.Memory
	free   func() error // nil if there is nothing of ours
}

func sizeOf[T Element]() int { return int(unsafe.Sizeof(*new(T))) }

func checkLengths(x, y int) {
	if x != y {
		panic(fmt.Sprintf("gpu: lengths differ: %d and %d", x, y))
	}
}

// Alloc returns n zeros on the device. They last until Free or [Device.Close]: the
// garbage collector does not free them. It panics if n is negative.
func Alloc[T Element](d *Device, n int) (Buffer[T], error) {
	b, err := allocUnset[T](d, "Alloc", n)
	if err != nil || n == 0 {
		return b, err
	}
	if err := d.own.do("Alloc", func() error {
		return errors.Join(d.own.queue.Fill(b.address(), n*sizeOf[T](), 0), d.own.queue.Wait())
	}, b.allocation); err != nil {
		return Buffer[T]{}, errors.Join(err, b.Free())
	}
	return b, nil
}

func allocUnset[T Element](d *Device, op string, n int) (Buffer[T], error) {
	return addBuffer[T](d, op, n, func(a *allocation) error {
		if n > math.MaxInt/sizeOf[T]() {
			return fmt.Errorf("%d elements: %w", n, ErrOutOfMemory)
		}
		a.free = func() error { return d.free(a.memory) }
		return d.alloc(&a.memory, n*sizeOf[T]())
	})
}

// Wrap returns n elements of another library's CUDA memory, which must outlive the
// result and the work queued on it. It is an error if the driver does not know those
// bytes, and [errors.ErrUnsupported] on OpenCL. It panics if n is negative.
func Wrap[T Element](d *Device, pointer uintptr, n int) (Buffer[T], error) {
	return addBuffer[T](d, "Wrap", n, func(a *allocation) error {
		size := sizeOf[T]()
		switch a.memory = driver.Memory(pointer); {
		case d.cuda == nil:
			return errNotCUDA
		case pointer%uintptr(size) != 0:
			return fmt.Errorf("%#x is not aligned for elements of %d bytes", pointer, size)
		}
		return d.cuda.CheckRange(a.memory, uint64(min(n, math.MaxInt/size)*size))
	})
}

func addBuffer[T Element](d *Device, op string, n int, fill func(*allocation) error) (Buffer[T], error) {
	if n < 0 {
		panic(fmt.Sprintf("gpu: %s: the length is %d", op, n))
	}
	a, err := d.addAllocation(op, fill)
	if err != nil {
		return Buffer[T]{}, err
	}
	return Buffer[T]{a, 0, n}, nil
}

func (d *Device) addAllocation(op string, fill func(*allocation) error) (*allocation, error) {
	a := &allocation{device: d}
	return a, d.change(op, func() error {
		err := fill(a)
		if err == nil {
			d.live[a] = true
		}
		return err
	})
}

// alloc and free take 0 for no memory, which drivers do not.
func (d *Device) alloc(m *driver.Memory, size int) (err error) {
	*m = 0
	if size == 0 {
		return nil
	}
	made, err := d.driver.Alloc(size)
	if err != nil {
		return fmt.Errorf("%d bytes: %w", size, err)
	}
	*m = made
	return nil
}

func (d *Device) free(m driver.Memory) error {
	if m == 0 {
		return nil
	}
	return d.driver.Free(m)
}

// Len returns the number of elements.
func (b Buffer[T]) Len() int { return b.len }

// Slice returns elements i to j-1, in the same memory. It panics unless 0 ≤ i ≤ j ≤ Len.
func (b Buffer[T]) Slice(i, j int) Buffer[T] {
	if i < 0 || j < i || j > b.len {
		panic(fmt.Sprintf("gpu: cannot slice [%d:%d] of %d elements", i, j, b.len))
	}
	return Buffer[T]{b.allocation, b.start + i, j - i}
}

// Pointer returns the CUDA address of the first element, for another library. It is
// 0 on OpenCL, and once the memory is freed.
func (b Buffer[T]) Pointer() uintptr {
	if b.allocation == nil {
		return 0
	}
	d := b.allocation.device
	d.life.RLock()
	defer d.life.RUnlock()
	if d.cuda == nil || !d.live[b.allocation] {
		return 0
	}
	return uintptr(b.allocation.memory) + uintptr(b.address().Offset)
}

// Free releases the memory that b shares with all its slices, once queued work has
// finished with it. Wrapped memory is left to its owner.
func (b Buffer[T]) Free() error { return b.allocation.close() }

func (a *allocation) close() error {
	if a == nil {
		return nil
	}
	return a.device.change("Free", func() error {
		if !a.device.live[a] {
			return errFreed
		}
		return a.release()
	})
}

func (a *allocation) release() error {
	delete(a.device.live, a)
	if a.free == nil {
		return nil
	}
	return a.free()
}

func (b Buffer[T]) address() driver.Address {
	if b.allocation == nil {
		return driver.Address{}
	}
	return driver.Address{Memory: b.allocation.memory}.Plus(b.start * sizeOf[T]())
}
