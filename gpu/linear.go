package gpu

import (
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
	"github.com/half/half/gpu/internal/weights"
	"github.com/half/half/linalg"
)

// Linear queues dst = x·Wᵀ, with the rules of [linalg.Linear]: x has one input in each row.
// Inputs are never rounded, sums are float32, and a 16-bit dst is rounded once, to nearest even.
// The error bound is [Gemm]'s, with two more terms for the scales.
//
// It may take scratch, which the stream keeps: up to 256 MiB, and as much again as Gemm does.
func Linear[D, X linalg.Element](s *Stream, dst Matrix[D], x Matrix[X], w *Operator) error {
	checkProduct(linalg.NoTrans, linalg.Trans, x.shape(), shape{w.rows, w.cols, w.cols, w.rows * w.cols}, dst.shape())
	p := linearProduct(dst, x, w)
	return s.do("Linear", func() error { return s.linear(p, w) }, dst.Data.allocation, x.Data.allocation, w.data.allocation)
}

// linearProduct has the inputs as a, and the weights' memory as b's.
func linearProduct[D, X linalg.Element](dst Matrix[D], x Matrix[X], w *Operator) product {
	p := productInto(dst, 1, 0, w.cols)
	p.A, p.Kind, p.size = operand(x, true), kindOf[X](), sizeOf[X]()
	p.memory[1], p.memory[2] = x.Data.address().Memory, w.data.address().Memory
	return p
}

// unpackedFrom is the number of inputs from which widening the weights for cuBLAS should repay itself.
// That moves them as often as two of cuBLAS's passes would, and the kernels take a pass for 64
// inputs, at about half its rate. It is a variable for the tests' sake.
var unpackedFrom uint64 = 257

func (s *Stream) linear(p product, w *Operator) error {
	switch {
	case p.M == 0 || p.N == 0 || p.K == 0:
		return s.multiply(p)
	case !w.isForTensorCores:
		return s.linearOnAnyDevice(p, w.portable)
	case p.Kind == kernels.BF16 && p.M >= unpackedFrom && s.device.hasBLAS() && s.device.trusts(tensor.Unpacks[w.scheme]):
		return s.unpackAndMultiply(p, w)
	}
	return s.linearOnTensorCores(p, w)
}

func (s *Stream) linearOnAnyDevice(p product, w kernels.Weights) error {
	// With few inputs, Gemm's own kernels leave most of a tile empty.
	isGemm := w.Scaling == kernels.Unscaled && w.Kind == p.Kind
	if isGemm && (s.device.hasBLAS() || p.M > 2*kernels.LinearInputs) {
		p.B = kernels.Operand{LineStep: w.Pitch / uint64(p.size), DepthStep: 1}
		return s.multiply(p)
	}
	return inLaunches(p, kernels.LinearInputs, kernels.LinearRows, func(part product, groups int) error {
		job := kernels.LinearJob{Product: part.Product, Weights: w}
		return s.queue.Launch(kernels.Linear, groups, part.memory, driver.Bytes([]kernels.LinearJob{job}))
	})
}

// linearOnTensorCores reads BF16 inputs where they lie, if they are whole runs of 16 bytes.
// It splits any others into scratch, a band at a time.
func (s *Stream) linearOnTensorCores(p product, w *Operator) error {
	const run = tensor.Alignment / 2
	if p.Kind == kernels.BF16 && p.K%run == 0 && isAligned(p.memory[1], p.A) && p.A.LineStep <= tensor.MostCols {
		return s.multiplyLines(p, w, 1)
	}
	terms := tensor.Terms(p.Kind)
	pitch := count.Groups(int(p.K), run) * run
	perInput := terms * pitch * 2
	band := min(p.M, uint64(max(mostScratch/perInput, 1)))
	err := s.lines.grow(s.device, int(band)*perInput)
	for left := p.M; left > 0 && err == nil; left -= p.M {
		p.M = min(band, left)
		err = s.split(p, pitch, terms)
		lines := p
		lines.memory[1], lines.A = s.lines.memory, kernels.Operand{LineStep: uint64(pitch)}
		if err == nil {
			err = s.multiplyLines(lines, w, terms)
		}
		p.skipRows(band)
	}
	return err
}

func (s *Stream) split(p product, pitch, terms int) error {
	job := tensor.Splitting{
		XAt: p.A.At, XStride: p.A.LineStep, Kind: p.Kind,
		Cols: uint32(p.K), Pitch: uint32(pitch), Terms: uint32(terms),
	}
	groups := int(p.M) * count.Groups(pitch, tensor.Split.Threads)
	return launchTensor(s, tensor.Split, groups, [3]driver.Memory{s.lines.memory, p.memory[1]}, job)
}

// multiplyLines takes a product whose a has so many lines of BF16s for each input.
func (s *Stream) multiplyLines(p product, w *Operator, terms int) error {
	k := tensor.LinearFor(w.scheme, int(p.M)*terms)
	job := tensor.Linear{
		Weights: w.tensor,
		DstAt:   p.CAt, DstStride: p.CStride, DstKind: p.CKind,
		LinesAt: p.A.At, Pitch: uint32(p.A.LineStep), Inputs: uint32(p.M), Terms: uint32(terms),
	}
	groups := count.Groups(int(p.M), k.Rows/terms) * count.Groups(w.rows, k.Cols)
	return launchTensor(s, k, groups, p.memory, job)
}

// unpackAndMultiply widens the weights to BF16, which is exact, a band of tiles at a time.
func (s *Stream) unpackAndMultiply(p product, w *Operator) error {
	job, alpha := weights.Unpacking(w.tensor)
	kernel := tensor.Unpacks[w.scheme]
	steps, tiles := count.Groups(w.cols, tensor.Step), count.Groups(w.rows, tensor.TileRows)
	perTile := tensor.TileRows * steps * tensor.Step * 2
	band := min(tiles, max(mostScratch/perTile, 1))
	err := s.lines.grow(s.device, band*perTile)
	for first := 0; first < tiles && err == nil; first += band {
		places := min(band, tiles-first) * steps
		job.FirstTile, job.Places = uint32(first), uint32(places)
		memory := [3]driver.Memory{0: s.lines.memory, 2: p.memory[2]}
		err = launchTensor(s, kernel, count.Groups(places, kernel.Threads/32), memory, job)

		top := first * tensor.TileRows
		part := p
		part.memory[2], part.B = s.lines.memory, kernels.Operand{LineStep: uint64(steps * tensor.Step), DepthStep: 1}
		part.N, part.Alpha = uint64(min(band*tensor.TileRows, w.rows-top)), alpha
		part.CAt += uint64(top) * p.cSize()
		if err == nil {
			err = s.multiply(part)
		}
	}
	return err
}
