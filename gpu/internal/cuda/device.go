// Package cuda runs the kernels through NVIDIA's driver, and products through cuBLAS.
package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
)

func load() (*api, error) {
	cu, err := driver.Load[api]("libcuda.so.1")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrNoDevice, err)
	}
	return cu, cu.Init(0).in("cuInit")
}

// Devices lists the GPUs, in the driver's order. The error is driver.ErrNoDevice unless the driver is there and broken.
func Devices() (all []driver.Info, err error) {
	cu, err := load()
	if err != nil {
		return nil, err
	}
	var count int32
	err = cu.DeviceCount(&count).in("cuDeviceGetCount")
	for i := int32(0); i < count && err == nil; i++ {
		id, name, size := int32(0), make([]byte, 256), int64(0)
		err = driver.Each(
			func() error { return cu.Device(&id, i).in("cuDeviceGet") },
			func() error { return cu.DeviceName(name, int32(len(name)), id).in("cuDeviceGetName") },
			func() error { return cu.TotalMemory(&size, id).in("cuDeviceTotalMem") })
		name, _, _ = bytes.Cut(name, []byte{0})
		all = append(all, driver.Info{Name: string(name), Memory: size, IsGPU: true})
	}
	return all, err
}

// Device is a GPU's primary context, which other libraries share.
type Device struct {
	cu                    *api
	blas                  *blasAPI // nil without cuBLAS
	usesBLAS, isBLASNamed bool     // The second says that the user chose the library.
	id                    int32
	context, module       uintptr
	functions             [len(kernels.Names)]uintptr

	tensorModule    uintptr
	tensorFunctions map[*tensor.Kernel]uintptr
}

// Open gives the kernels to the driver, and looks for cuBLAS.
func Open(index int) (driver.Device, error) {
	d := new(Device)
	err := driver.Each(
		func() (err error) { d.cu, err = load(); return err },
		func() error { return d.cu.Device(&d.id, int32(index)).in("cuDeviceGet") },
		func() error { return d.cu.Retain(&d.context, d.id).in("cuDevicePrimaryCtxRetain") })
	if err != nil {
		return nil, err
	}
	if err := d.do(d.loadKernels, d.loadBLAS); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Device) loadKernels() error {
	err := d.cu.LoadModule(&d.module, kernels.PTX).in("cuModuleLoadData")
	for i := 0; i < len(d.functions) && err == nil; i++ {
		err = d.cu.Function(&d.functions[i], d.module, kernels.Names[i]).in("cuModuleGetFunction")
	}
	return err
}

// do makes the calls with the context current. That is a thread's state, so the goroutine must stay on it.
func (d *Device) do(calls ...func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.cu.Push(d.context).in("cuCtxPushCurrent"); err != nil {
		return err
	}
	return errors.Join(driver.Each(calls...), d.cu.Pop(new(uintptr)).in("cuCtxPopCurrent"))
}

// Close implements driver.Device.
func (d *Device) Close() (err error) {
	for _, module := range []uintptr{d.module, d.tensorModule} {
		if module != 0 {
			err = errors.Join(err, d.do(func() error { return d.cu.UnloadModule(module).in("cuModuleUnload") }))
		}
	}
	return errors.Join(err, d.cu.Release(d.id).in("cuDevicePrimaryCtxRelease"))
}

// Alloc implements driver.Device.
func (d *Device) Alloc(size int) (m driver.Memory, err error) {
	err = d.do(func() error { return d.cu.Alloc(&m, size).in("cuMemAlloc") })
	return m, err
}

// Free waits for every stream, which cuMemFree does not promise.
func (d *Device) Free(m driver.Memory) error {
	return d.do(func() error {
		return errors.Join(d.cu.WaitForAll().in("cuCtxSynchronize"), d.cu.Free(m).in("cuMemFree"))
	})
}

// AllocPinned implements driver.Device.
func (d *Device) AllocPinned(size int) (data []byte, free func() error, err error) {
	var p *byte
	if err := d.do(func() error { return d.cu.AllocHost(&p, size).in("cuMemAllocHost") }); err != nil {
		return nil, nil, err
	}
	return unsafe.Slice(p, size), func() error {
		return d.do(func() error { return d.cu.FreeHost(p).in("cuMemFreeHost") })
	}, nil
}

// CheckRange says why the driver has no such bytes. A growing pool is several mappings in a row.
func (d *Device) CheckRange(start driver.Memory, size uint64) error {
	return d.do(func() error {
		for covered := uint64(0); covered < size; {
			var base driver.Memory
			var length uint64
			if err := d.cu.AddressRange(&base, &length, start+driver.Memory(covered)).in("cuMemGetAddressRange"); err != nil {
				return fmt.Errorf("only %d of the %d bytes at %#x are device memory: %w", covered, size, start, err)
			}
			covered = uint64(base-start) + length
		}
		return nil
	})
}
