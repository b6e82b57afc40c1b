package gpu

import (
	"errors"
	"fmt"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/cuda"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
)

// Matrix is a [linalg.Matrix] on a device, with the same rules.
type Matrix[T linalg.Element] struct {
	Rows, Cols, Stride int
	Data               Buffer[T]
}

// Gemm queues c = alpha·op(a)·op(b) + beta·c, with the rules of [linalg.Gemm]. Sums
// are float32, and a 16-bit c is rounded once, to nearest even.
//
// The library's portable kernel keeps linalg's error bound. Tensor cores truncate as they add, so on
// its kernels for them the bound has k + 32 terms, and need not hold for subnormal operands. Those take
// 16-bit operands whose rows start on 16 bytes. Through cuBLAS, the order, rounding and subnormals of
// the sums are NVIDIA's, and a 16-bit c of another type than the operands' takes up to 256 MiB of
// scratch, which the stream keeps.
func Gemm[T, C linalg.Element](s *Stream, tA, tB linalg.Transpose, alpha float32,
	a, b Matrix[T], beta float32, c Matrix[C]) error {
	p := newProduct(tA, tB, alpha, a, b, beta, c)
	return s.do("Gemm", func() error { return s.multiply(p) }, a.Data.allocation, b.Data.allocation, c.Data.allocation)
}

// A shape is a matrix without its data, of which it has len elements.
type shape struct{ rows, cols, stride, len int }

func (m Matrix[T]) shape() shape { return shape{m.Rows, m.Cols, m.Stride, m.Data.len} }

// checked returns the sizes of op(s).
func (s shape) checked(t linalg.Transpose) (rows, cols int) {
	isEmpty := s.rows == 0 || s.cols == 0
	if s.rows < 0 || s.cols < 0 || s.stride < s.cols || !isEmpty && (s.len < s.cols || (s.len-s.cols)/s.stride < s.rows-1) {
		panic(fmt.Sprintf("gpu: bad matrix: %d×%d with stride %d in %d elements", s.rows, s.cols, s.stride, s.len))
	}
	if t {
		return s.cols, s.rows
	}
	return s.rows, s.cols
}

func checkProduct(tA, tB linalg.Transpose, a, b, c shape) (m, n, k int) {
	m, k = a.checked(tA)
	inner, n := b.checked(tB)
	if rows, cols := c.checked(linalg.NoTrans); inner != k || rows != m || cols != n {
		panic(fmt.Sprintf("gpu: cannot multiply %d×%d by %d×%d into %d×%d", m, k, inner, n, rows, cols))
	}
	return m, n, k
}

// A product is a job, and the memory of c, a and b.
type product struct {
	kernels.Product
	memory [3]driver.Memory
	size   int // of an element of a or b
}

func (p *product) cSize() uint64 { return uint64(p.C.Width / 8) }

// skipRows moves a and c down.
func (p *product) skipRows(n uint64) {
	p.A.At += n * p.A.LineStep * uint64(p.size)
	p.CAt += n * p.CStride * p.cSize()
}

func newProduct[T, C linalg.Element](tA, tB linalg.Transpose, alpha float32, a, b Matrix[T], beta float32, c Matrix[C]) product {
	_, _, k := checkProduct(tA, tB, a.shape(), b.shape(), c.shape())
	p := productInto(c, alpha, beta, k)
	p.memory[1], p.memory[2], p.size = a.Data.address().Memory, b.Data.address().Memory, sizeOf[T]()
	p.A, p.B, p.Kind = operand(a, !tA), operand(b, tB), kindOf[T]()
	return p
}

// productInto has no operands yet.
func productInto[C linalg.Element](c Matrix[C], alpha, beta float32, k int) product {
	return product{memory: [3]driver.Memory{c.Data.address().Memory}, Product: kernels.Product{
		M: uint64(c.Rows), N: uint64(c.Cols), K: uint64(k), Alpha: alpha, Beta: beta,
		CAt: c.Data.address().Offset, CStride: uint64(c.Stride), CKind: kindOf[C](), C: kindOf[C]().Plan(half.Rounding{}),
	}}
}

func operand[T linalg.Element](m Matrix[T], isAlongK linalg.Transpose) kernels.Operand {
	if isAlongK {
		return kernels.Operand{At: m.Data.address().Offset, LineStep: uint64(m.Stride), DepthStep: 1}
	}
	return kernels.Operand{At: m.Data.address().Offset, LineStep: 1, DepthStep: uint64(m.Stride)}
}

func (s *Stream) multiply(p product) error {
	switch isScaling := p.Alpha == 0 || p.K == 0; {
	case p.M == 0 || p.N == 0 || isScaling && p.Beta == 1:
		return nil
	case isScaling:
		p.K = 0
		return s.finish(p, driver.Address{Memory: p.memory[0]})
	case !s.device.hasBLAS():
		return s.multiplyOnOwnKernels(p)
	case p.CKind == kernels.Float32 || p.CKind == p.Kind:
		return s.multiplyThroughBLAS(p)
	}
	return s.sumThenRound(p)
}

func (s *Stream) multiplyOnOwnKernels(p product) error {
	if k := tensorGemmFor(p); s.device.trusts(k) {
		return s.gemmOnTensorCores(k, p)
	}
	return s.launch(kernels.Gemm, p)
}

func (s *Stream) launch(k kernels.Kernel, p product) error {
	return inLaunches(p, kernels.Tile, kernels.Tile, func(part product, groups int) error {
		return s.queue.Launch(k, groups, part.memory, driver.Bytes([]kernels.Product{part.Product}))
	})
}

// mostGroups keeps a launch under 2^31 work-items, since AMD's OpenCL refuses 2^32.
// It is a variable for the tests' sake.
var mostGroups = 1 << 31 / kernels.Threads

// inLaunches cuts a product into bands of rows that one launch can take, for a kernel
// whose groups each give groupRows × groupCols of the result.
func inLaunches(p product, groupRows, groupCols int, launch func(part product, groups int) error) (err error) {
	across := count.Groups(int(p.N), groupCols)
	band := uint64(max(mostGroups/across, 1)) * uint64(groupRows)
	for left := p.M; left > 0 && err == nil; left -= p.M {
		p.M = min(band, left)
		err = launch(p, count.Groups(int(p.M), groupRows)*across)
		p.skipRows(band)
	}
	return err
}

// multiplyThroughBLAS is for a c of float32 or of the operands' type. An old GPU's
// cuBLAS lacks BF16, and none takes sizes past 2^31.
func (s *Stream) multiplyThroughBLAS(p product) error {
	if err := s.queue.(*cuda.Queue).Gemm(p.memory, p.Product); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return s.multiplyOnOwnKernels(p)
}

// finish blends float32 sums, which have no gaps between rows, into p's c.
func (s *Stream) finish(p product, sums driver.Address) error {
	p.memory[1], p.memory[2], p.A = sums.Memory, sums.Memory, kernels.Operand{At: sums.Offset, LineStep: p.N}
	p.size = sizeOf[float32]()
	return s.launch(kernels.Finish, p)
}

// sumThenRound takes a 16-bit c that cuBLAS cannot write, in bands of rows.
func (s *Stream) sumThenRound(p product) error {
	band := min(p.M, uint64(mostScratch)/4/p.N)
	if band == 0 {
		return s.multiplyOnOwnKernels(p)
	}
	err := s.sums.grow(s.device, int(band*p.N*4))
	for left := p.M; left > 0 && err == nil; left -= p.M {
		p.M = min(band, left)
		wide := p
		wide.memory[0], wide.CAt, wide.CStride = s.sums.memory, 0, p.N
		wide.Alpha, wide.Beta = 1, 0
		wide.CKind, wide.C = kernels.Float32, kernels.Float32.Plan(half.Rounding{})
		err = s.multiplyThroughBLAS(wide)
		if err == nil {
			err = s.finish(p, driver.Address{Memory: s.sums.memory})
		}
		p.skipRows(band)
	}
	return err
}
