package gpu

import (
	"errors"
	"fmt"

	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/cuda"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
)

// TensorCores returns nil if all the library's kernels for tensor cores are in use. The error is
// [errors.ErrUnsupported] if the device has none for them. Any other names the kernels that the
// driver refused, or that gave [Open] a wrong answer. Portable kernels do the work of those.
func (d *Device) TensorCores() error { return failed("TensorCores", d.whyNoTensorCores) }

// trusts reports whether the kernels have all given the known answers. nil has not.
func (d *Device) trusts(all ...*tensor.Kernel) bool {
	for _, k := range all {
		if !d.trusted[k] {
			return false
		}
	}
	return true
}

func (d *Device) hasBLAS() bool { return d.cuda != nil && d.cuda.HasBLAS() }

// startTensorCores fails only if the device does.
func (d *Device) startTensorCores() error {
	if d.cuda == nil {
		d.whyNoTensorCores = fmt.Errorf("%w: they are used only through CUDA", errors.ErrUnsupported)
		return nil
	}
	err := d.cuda.LoadTensorKernels()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrNoDevice) {
		d.whyNoTensorCores = err
		return nil
	}
	if err != nil {
		return err
	}
	return d.tryTensorKernels()
}

type tensorJob interface {
	tensor.Splitting | tensor.Linear | tensor.Unpacking | tensor.Gemm
}

func launchTensor[Job tensorJob](s *Stream, k *tensor.Kernel, groups int, memory [3]driver.Memory, job Job) error {
	return s.queue.(*cuda.Queue).LaunchTensor(k, groups, memory, driver.Bytes([]Job{job}))
}

// strideOf returns the larger of a 16-bit operand's steps, since the other is 1.
func strideOf(o kernels.Operand) uint64 { return max(o.LineStep, o.DepthStep) }

// isAligned reports whether each row of a 16-bit operand starts where tensor kernels can load it.
func isAligned(m driver.Memory, o kernels.Operand) bool {
	return (uint64(m)+o.At)%tensor.Alignment == 0 && strideOf(o)*2%tensor.Alignment == 0
}

// tensorGemmFor returns nil if no kernel takes the product.
func tensorGemmFor(p product) *tensor.Kernel {
	isTooLarge := max(p.M, p.N, p.K, strideOf(p.A), strideOf(p.B)) > tensor.MostSide
	if isTooLarge || !isAligned(p.memory[1], p.A) || !isAligned(p.memory[2], p.B) {
		return nil
	}
	return tensor.Gemms[tensor.Layout{Kind: p.Kind, AAlongK: p.A.DepthStep == 1, BAlongK: p.B.DepthStep == 1}]
}

func (s *Stream) gemmOnTensorCores(k *tensor.Kernel, p product) error {
	job := tensor.Gemm{
		M: int32(p.M), N: int32(p.N), K: int32(p.K), Alpha: p.Alpha, Beta: p.Beta,
		AAt: p.A.At, AStride: int32(strideOf(p.A)),
		BAt: p.B.At, BStride: int32(strideOf(p.B)),
		CAt: p.CAt, CStride: p.CStride, CKind: p.CKind,
	}
	return launchTensor(s, k, count.Groups(int(p.M), k.Rows)*count.Groups(int(p.N), k.Cols), p.memory, job)
}
