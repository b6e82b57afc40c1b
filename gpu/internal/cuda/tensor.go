package cuda

import (
	"errors"
	"fmt"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/tensor"
)

// LoadTensorKernels gives the second module to the driver. The error is errors.ErrUnsupported for a
// GPU before sm_80, and driver.ErrNoDevice if the driver refuses the module.
func (d *Device) LoadTensorKernels() error {
	var generation int32
	if err := d.cu.Attribute(&generation, capabilityMajor, d.id).in("cuDeviceGetAttribute"); err != nil {
		return err
	}
	if generation < 8 {
		return fmt.Errorf("%w: the kernels for tensor cores need compute capability 8.0", errors.ErrUnsupported)
	}
	d.tensorFunctions = map[*tensor.Kernel]uintptr{}
	return d.do(func() error {
		err := d.cu.LoadModule(&d.tensorModule, tensor.PTX).in("cuModuleLoadData")
		for i := 0; i < len(tensor.All) && err == nil; i++ {
			err = d.findTensorKernel(tensor.All[i])
		}
		return err
	})
}

func (d *Device) findTensorKernel(k *tensor.Kernel) error {
	var function uintptr
	if err := d.cu.Function(&function, d.tensorModule, k.Name).in("cuModuleGetFunction"); err != nil {
		return err
	}
	d.tensorFunctions[k] = function
	return d.cu.SetAttribute(function, maxDynamicShared, int32(k.Shared)).in("cuFuncSetAttribute")
}

// LaunchTensor is Launch, once LoadTensorKernels has succeeded.
func (q *Queue) LaunchTensor(k *tensor.Kernel, groups int, m [3]driver.Memory, job []byte) error {
	return q.launch(q.d.tensorFunctions[k], groups, k.Threads, k.Shared, m, job)
}
