package opencl

import (
	"errors"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
)

type queue struct {
	*device
	handle uintptr
	// A kernel object holds its arguments, so threads cannot share one. They are made at first use.
	kernels [len(kernels.Names)]uintptr
}

func (d *device) NewQueue() (driver.Queue, error) {
	var s status
	q := &queue{device: d, handle: d.cl.CreateQueue(d.context, d.id, 0, &s)}
	return q, s.in("clCreateCommandQueue")
}

func (q *queue) Write(dst driver.Address, src []byte) error {
	return q.cl.Write(q.handle, dst.Memory, 0, dst.Offset, len(src), src, 0, 0, 0).in("clEnqueueWriteBuffer")
}

func (q *queue) Read(dst []byte, src driver.Address) error {
	return q.cl.Read(q.handle, src.Memory, 0, src.Offset, len(dst), dst, 0, 0, 0).in("clEnqueueReadBuffer")
}

func (q *queue) Copy(dst, src driver.Address, size int) error {
	return q.cl.Copy(q.handle, src.Memory, dst.Memory, src.Offset, dst.Offset, size, 0, 0, 0).in("clEnqueueCopyBuffer")
}

func (q *queue) Fill(dst driver.Address, size int, value byte) error {
	return q.cl.Fill(q.handle, dst.Memory, []byte{value}, 1, dst.Offset, size, 0, 0, 0).in("clEnqueueFillBuffer")
}

func (q *queue) Launch(k kernels.Kernel, groups int, m [3]driver.Memory, job []byte) error {
	if q.kernels[k] == 0 {
		var s status
		q.kernels[k] = q.cl.CreateKernel(q.program, kernels.Names[k], &s)
		if s != 0 {
			return s.in("clCreateKernel")
		}
	}
	for i, arg := range [][]byte{driver.Bytes(m[:1]), driver.Bytes(m[1:2]), driver.Bytes(m[2:]), job} {
		if s := q.cl.SetArg(q.kernels[k], uint32(i), len(arg), arg); s != 0 {
			return s.in("clSetKernelArg")
		}
	}
	if s := q.cl.Launch(q.handle, q.kernels[k], 1, nil, new(groups*kernels.Threads), new(kernels.Threads), 0, 0, 0); s != 0 {
		return s.in("clEnqueueNDRangeKernel")
	}
	return q.cl.Flush(q.handle).in("clFlush") // or it may not start before Wait
}

func (q *queue) Wait() error { return q.cl.Finish(q.handle).in("clFinish") }

func (q *queue) Close() (err error) {
	for _, k := range q.kernels {
		err = errors.Join(err, release(q.cl.ReleaseKernel, "clReleaseKernel", k))
	}
	return errors.Join(err, q.cl.ReleaseQueue(q.handle).in("clReleaseCommandQueue"))
}
