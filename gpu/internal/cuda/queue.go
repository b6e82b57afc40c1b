package cuda

import (
	"errors"
	"unsafe"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
)

// Queue is a stream. It implements driver.Queue.
type Queue struct {
	d      *Device
	stream uintptr
	isOurs bool
	handle uintptr // cuBLAS's, made at first use. It repeats its bits only with one for each stream.
}

// NewQueue implements driver.Device.
func (d *Device) NewQueue() (driver.Queue, error) {
	q := &Queue{d: d, isOurs: true}
	return q, d.do(func() error { return d.cu.CreateStream(&q.stream, streamNonBlocking).in("cuStreamCreate") })
}

// WrapQueue uses another library's stream, and never destroys it.
func (d *Device) WrapQueue(stream uintptr) (driver.Queue, error) {
	if stream == streamPerThread {
		return nil, errors.New("CU_STREAM_PER_THREAD is another stream on each thread, and goroutines change threads")
	}
	return &Queue{d: d, stream: stream}, nil
}

func pointer(a driver.Address) memory { return a.Memory + memory(a.Offset) }

func (q *Queue) Write(dst driver.Address, src []byte) error {
	return q.d.do(func() error { return q.d.cu.Write(pointer(dst), src, len(src), q.stream).in("cuMemcpyHtoDAsync") })
}

func (q *Queue) Read(dst []byte, src driver.Address) error {
	return q.d.do(func() error { return q.d.cu.Read(dst, pointer(src), len(dst), q.stream).in("cuMemcpyDtoHAsync") })
}

// Copy implements driver.Queue.
func (q *Queue) Copy(dst, src driver.Address, size int) error {
	return q.d.do(func() error { return q.d.cu.Copy(pointer(dst), pointer(src), size, q.stream).in("cuMemcpyDtoDAsync") })
}

// Fill implements driver.Queue.
func (q *Queue) Fill(dst driver.Address, size int, value byte) error {
	return q.d.do(func() error { return q.d.cu.Fill(pointer(dst), value, size, q.stream).in("cuMemsetD8Async") })
}

// Launch implements driver.Queue.
func (q *Queue) Launch(k kernels.Kernel, groups int, m [3]driver.Memory, job []byte) error {
	return q.launch(q.d.functions[k], groups, kernels.Threads, 0, m, job)
}

func (q *Queue) launch(function uintptr, groups, threads, shared int, m [3]driver.Memory, job []byte) error {
	params := []unsafe.Pointer{unsafe.Pointer(&m[0]), unsafe.Pointer(&m[1]), unsafe.Pointer(&m[2]), unsafe.Pointer(&job[0])}
	return q.d.do(func() error {
		s := q.d.cu.Launch(function, uint32(groups), 1, 1, uint32(threads), 1, 1, uint32(shared), q.stream, params, 0)
		return s.in("cuLaunchKernel")
	})
}

// Wait implements driver.Queue.
func (q *Queue) Wait() error {
	return q.d.do(func() error { return q.d.cu.Wait(q.stream).in("cuStreamSynchronize") })
}

// Close implements driver.Queue.
func (q *Queue) Close() error {
	return q.d.do(func() (err error) {
		if q.handle != 0 {
			err = q.d.blas.Destroy(q.handle).in("cublasDestroy")
		}
		if q.isOurs {
			err = errors.Join(err, q.d.cu.DestroyStream(q.stream).in("cuStreamDestroy"))
		}
		return err
	})
}
