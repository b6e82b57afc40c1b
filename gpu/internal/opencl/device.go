// Package opencl runs the kernels through OpenCL 1.2.
package opencl

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
)

type device struct {
	cl                   *api
	id, context, program uintptr
	mapper               uintptr // a queue, for new memory
}

// Open compiles the kernels for one of Devices.
func Open(index int) (driver.Device, error) {
	all, err := list()
	if err != nil {
		return nil, err
	}
	cl, _ := load() // list has
	d := &device{cl: cl, id: all[index].id}
	var s status
	d.context = cl.CreateContext([]uintptr{contextPlatform, all[index].platform, 0}, 1, &d.id, 0, 0, &s)
	if s != 0 {
		return nil, s.in("clCreateContext")
	}
	d.mapper = cl.CreateQueue(d.context, d.id, 0, &s)
	if s != 0 {
		return nil, errors.Join(s.in("clCreateCommandQueue"), d.Close())
	}
	if err := d.build(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *device) build() error {
	var s status
	source, size := unsafe.StringData(kernels.Source), len(kernels.Source)
	d.program = d.cl.CreateProgram(d.context, 1, &source, &size, &s)
	if s != 0 {
		return s.in("clCreateProgramWithSource")
	}
	s = d.cl.Build(d.program, 1, &d.id, "-cl-std=CL1.2", 0, 0)
	if s != 0 {
		log := make([]byte, 1<<20)
		_ = d.cl.BuildInfo(d.program, d.id, programBuildLog, len(log), log, nil) // or it stays empty
		return fmt.Errorf("%w\n%s", s.in("clBuildProgram"), text(log))
	}
	return nil
}

// release does nothing for an object that was never made.
func release(call func(uintptr) status, name string, object uintptr) error {
	if object == 0 {
		return nil
	}
	return call(object).in(name)
}

func (d *device) Close() error {
	return errors.Join(
		release(d.cl.ReleaseQueue, "clReleaseCommandQueue", d.mapper),
		release(d.cl.ReleaseProgram, "clReleaseProgram", d.program),
		release(d.cl.ReleaseContext, "clReleaseContext", d.context))
}

// Alloc writes a byte, since most drivers find that they lack the memory only at its first use.
func (d *device) Alloc(size int) (driver.Memory, error) {
	m, err := d.alloc(memReadWrite, size)
	if err != nil {
		return 0, err
	}
	own := queue{device: d, handle: d.mapper}
	if err := errors.Join(own.Fill(driver.Address{Memory: m}, 1, 0), own.Wait()); err != nil {
		return 0, errors.Join(err, d.Free(m))
	}
	return m, nil
}

func (d *device) alloc(flags uint64, size int) (driver.Memory, error) {
	var s status
	m := d.cl.CreateBuffer(d.context, flags, size, 0, &s)
	return m, s.in("clCreateBuffer")
}

func (d *device) Free(m driver.Memory) error { return d.cl.ReleaseBuffer(m).in("clReleaseMemObject") }

func (d *device) AllocPinned(size int) (data []byte, free func() error, err error) {
	m, err := d.alloc(memReadWrite|memAllocHost, size)
	if err != nil {
		return nil, nil, err
	}
	var s status
	p := d.cl.Map(d.mapper, m, 1, mapReadWrite, 0, size, 0, 0, 0, &s)
	if s != 0 {
		return nil, nil, errors.Join(s.in("clEnqueueMapBuffer"), d.Free(m))
	}
	return unsafe.Slice(p, size), func() error {
		return errors.Join(d.cl.Unmap(d.mapper, m, p, 0, 0, 0).in("clEnqueueUnmapMemObject"),
			d.cl.Finish(d.mapper).in("clFinish"), d.Free(m))
	}, nil
}
