package cuda

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
)

// blasAPI is the part of libcublas in use.
type blasAPI struct {
	Create      func(handle *uintptr) blasStatus            `c:"cublasCreate_v2"`
	Destroy     func(handle uintptr) blasStatus             `c:"cublasDestroy_v2"`
	SetStream   func(handle, stream uintptr) blasStatus     `c:"cublasSetStream_v2"`
	SetMathMode func(handle uintptr, mode int32) blasStatus `c:"cublasSetMathMode"`

	GemmEx func(handle uintptr, opA, opB, m, n, k int32, alpha *float32, a memory, aType, aStride int32,
		b memory, bType, bStride int32, beta *float32, c memory, cType, cStride,
		compute, algorithm int32) blasStatus `c:"cublasGemmEx"`
}

const (
	opNone, opTranspose = 0, 1
	compute32F          = 68
	gemmDefault         = -1
	noReducedPrecision  = 16 // without it, partial sums may be added in a narrower type
)

var dataTypes = [...]int32{kernels.Float32: 0, kernels.Half: 2, kernels.BF16: 14}

// A blasStatus is a cublasStatus_t.
type blasStatus int32

const allocFailed, archMismatch, notSupported, lastStatus blasStatus = 3, 8, 15, 16

// ErrBLAS is in the error of a call that cuBLAS should have been able to make.
var ErrBLAS = errors.New("cuBLAS failed")

func (s blasStatus) in(call string) error {
	switch s {
	case 0:
		return nil
	case allocFailed:
		return fmt.Errorf("%s: %w", call, driver.ErrOutOfMemory)
	case archMismatch, notSupported:
		return fmt.Errorf("%s: %w", call, errors.ErrUnsupported)
	}
	if s > lastStatus {
		return fmt.Errorf("%s: %d is no status of cuBLAS", call, int32(s))
	}
	return fmt.Errorf("%s: %w, with status %d", call, ErrBLAS, int32(s))
}

// loadBLAS fails only for a library that the user has named.
func (d *Device) loadBLAS() error {
	switch named := os.Getenv("HALF_CUBLAS"); named {
	case "off":
	case "":
		for _, library := range []string{"libcublas.so.13", "libcublas.so.12"} {
			if d.tryBLAS(library) == nil {
				break
			}
		}
	default:
		d.isBLASNamed = true
		if err := d.tryBLAS(named); err != nil {
			return fmt.Errorf("HALF_CUBLAS: %w", err)
		}
	}
	return nil
}

// tryBLAS makes a handle, since a cuBLAS that is newer than the driver loads but cannot start.
func (d *Device) tryBLAS(library string) error {
	blas, err := driver.Load[blasAPI](library)
	if err != nil {
		return err
	}
	var handle uintptr
	if err := blas.Create(&handle).in("cublasCreate"); err != nil {
		return err
	}
	d.blas, d.usesBLAS = blas, true
	return blas.Destroy(handle).in("cublasDestroy")
}

// HasBLAS reports whether Gemm may be called.
func (d *Device) HasBLAS() bool { return d.usesBLAS }

// DropBLAS stops the use of a cuBLAS that we found ourselves, and reports whether it was one. It must be called before any other use.
func (d *Device) DropBLAS() bool {
	d.usesBLAS = d.isBLASNamed
	return !d.isBLASNamed
}

// Gemm does the job of the gemm kernel, for a c of float32 or of the operands' type. If cuBLAS cannot, it
// queues nothing, and the error is errors.ErrUnsupported.
func (q *Queue) Gemm(m [3]driver.Memory, p kernels.Product) error {
	opA, strideA := operation(p.A.DepthStep, p.A.LineStep, p.K)
	opB, strideB := operation(p.B.LineStep, p.B.DepthStep, p.N)
	if max(p.M, p.N, p.K, strideA, strideB, p.CStride) > math.MaxInt32 {
		return errors.ErrUnsupported
	}
	// cuBLAS is column-major, so it is asked for cᵀ = bᵀ·aᵀ.
	return q.d.do(q.makeHandle, func() error {
		return q.d.blas.GemmEx(q.handle, opB, opA, int32(p.N), int32(p.M), int32(p.K), &p.Alpha,
			m[2]+memory(p.B.At), dataTypes[p.Kind], int32(strideB), m[1]+memory(p.A.At), dataTypes[p.Kind], int32(strideA),
			&p.Beta, m[0]+memory(p.CAt), dataTypes[p.CKind], int32(p.CStride), compute32F, gemmDefault).in("cublasGemmEx")
	})
}

// operation describes a matrix of cols columns. If both steps are 1, it is one row or one column.
func operation(colStep, rowStep, cols uint64) (op int32, stride uint64) {
	if colStep == 1 && rowStep >= cols {
		return opNone, rowStep
	}
	return opTranspose, colStep
}

func (q *Queue) makeHandle() error {
	if q.handle != 0 {
		return nil
	}
	blas, handle := q.d.blas, uintptr(0)
	if err := blas.Create(&handle).in("cublasCreate"); err != nil {
		return err
	}
	err := errors.Join(blas.SetStream(handle, q.stream).in("cublasSetStream"),
		blas.SetMathMode(handle, noReducedPrecision).in("cublasSetMathMode"))
	if err != nil {
		return errors.Join(err, blas.Destroy(handle).in("cublasDestroy"))
	}
	q.handle = handle
	return nil
}
