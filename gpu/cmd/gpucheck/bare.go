package main

import (
	"errors"

	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/cuda"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/opencl"
)

// bare is the device without package gpu, for the yardsticks.
type bare struct {
	device  driver.Device
	queue   driver.Queue
	hasBLAS bool
}

func openBare(info gpu.Info) (b bare, err error) {
	open := opencl.Open
	if info.Backend == gpu.CUDA {
		open = cuda.Open
	}
	if b.device, err = open(info.Index); err != nil {
		return b, err
	}
	if b.queue, err = b.device.NewQueue(); err != nil {
		return b, errors.Join(err, b.device.Close())
	}
	d, isCUDA := b.device.(*cuda.Device)
	b.hasBLAS = isCUDA && d.HasBLAS()
	return b, nil
}

func (b bare) close() error { return errors.Join(b.queue.Close(), b.device.Close()) }

// bandwidth is the bytes a second that a copy reads and writes.
func (b bare) bandwidth(size int) (float64, error) {
	memory, err := b.device.Alloc(2 * size)
	if err != nil {
		return 0, err
	}
	src := driver.Address{Memory: memory}
	filled := b.queue.Fill(src, 2*size, 0x5a)
	perSecond, err := rate(func() error { return b.queue.Copy(src.Plus(size), src, size) }, b.queue.Wait)
	return perSecond * 2 * float64(size), errors.Join(filled, err, b.device.Free(memory))
}

// square queues cuBLAS's product of an n×n BF16 matrix and its transpose.
func (b bare) square(c, a uintptr, cKind kernels.Kind, n uint64) error {
	rows := kernels.Operand{LineStep: n, DepthStep: 1}
	return b.queue.(*cuda.Queue).Gemm([3]driver.Memory{driver.Memory(c), driver.Memory(a), driver.Memory(a)},
		kernels.Product{M: n, N: n, K: n, A: rows, B: rows, CStride: n, Alpha: 1, Kind: kernels.BF16, CKind: cKind})
}
