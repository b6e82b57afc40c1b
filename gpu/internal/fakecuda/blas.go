//go:build linux && (amd64 || arm64)

package fakecuda

import (
	"encoding/binary"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/kernels"
)

type blasHandle struct {
	stream         word
	keepsPrecision bool
}

func (d *Driver) callBLAS(name string, a *[16]word) word {
	switch handle := d.blas[a[0]]; name {
	case "cublasCreate":
		d.blas[d.create(a[0], "cuBLAS handle")] = new(blasHandle)
	case "cublasDestroy":
		return d.release(a[0], "cuBLAS handle")
	case "cublasSetStream":
		handle.stream = a[1]
	case "cublasSetMathMode":
		handle.keepsPrecision = a[1] != 0
	case "cublasGemmEx":
		if !handle.keepsPrecision {
			d.t.Error("cuBLAS is free to add in a narrow type")
		}
		kind := kernels.Kind(a[1])
		p := product{
			m: int(a[2]), n: int(a[3]), k: int(a[4]), alpha: *at[float32](a[5]), beta: *at[float32](a[6]),
			a: matrix{kind, a[7], a[8] != 0, int(a[9])}, b: matrix{kind, a[10], a[11] != 0, int(a[12])},
			c: matrix{kernels.Kind(a[15]), a[13], false, int(a[14])},
		}
		return d.queue(handle.stream, func() error { return d.multiply(p) })
	}
	return success
}

// A matrix is column-major.
type matrix struct {
	kind         kernels.Kind
	address      word
	isTransposed bool
	stride       int
}

type product struct {
	m, n, k     int
	alpha, beta float32
	a, b, c     matrix
}

// element returns nil if it is out of bounds.
func (d *Driver) element(m matrix, i, j int) []byte {
	if m.isTransposed {
		i, j = j, i
	}
	size := 2
	if m.kind == kernels.Float32 {
		size = 4
	}
	return d.memory.Bytes(uint64(m.address)+uint64((i+j*m.stride)*size), size)
}

func (d *Driver) value(m matrix, i, j int) float32 {
	switch b := d.element(m, i, j); m.kind {
	case kernels.BF16:
		return half.BF16FromBits(binary.LittleEndian.Uint16(b)).Float32()
	case kernels.Half:
		return half.FromBits(binary.LittleEndian.Uint16(b)).Float32()
	default:
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
}

func (d *Driver) setValue(m matrix, i, j int, x float32) {
	switch b, r := d.element(m, i, j), (half.Rounding{}); m.kind {
	case kernels.BF16:
		binary.LittleEndian.PutUint16(b, half.From[half.BF16](float64(x), r).Bits())
	case kernels.Half:
		binary.LittleEndian.PutUint16(b, half.From[half.Half](float64(x), r).Bits())
	default:
		binary.LittleEndian.PutUint32(b, math.Float32bits(x))
	}
}

func (d *Driver) multiply(p product) error {
	if d.element(p.a, p.m-1, p.k-1) == nil || d.element(p.b, p.k-1, p.n-1) == nil || d.element(p.c, p.m-1, p.n-1) == nil {
		return errOutOfBounds
	}
	for i := range p.m {
		for j := range p.n {
			var sum float32
			for l := range p.k {
				sum += d.value(p.a, i, l) * d.value(p.b, l, j)
			}
			sum *= p.alpha
			if p.beta != 0 {
				sum += p.beta * d.value(p.c, i, j)
			}
			d.setValue(p.c, i, j, sum)
		}
	}
	return nil
}
