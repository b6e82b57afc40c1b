package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
	"github.com/half/half/gpu/internal/weights"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// Each tensor kernel is tried on a whole tile, deep enough to reuse every buffer, and with a
// ragged end. The values have few bits, so that every sum is exact in any order.

// raggedEnd is the columns after the last whole step: a block of any scheme.
const raggedEnd = 32

func (d *Device) tryTensorKernels() error {
	d.trusted = map[*tensor.Kernel]bool{}
	var wrong []string
	for _, k := range tensor.All {
		t := &trial{stream: d.own, random: rand.New(rand.NewPCG(1, 2))}
		t.tryTensorKernel(k)
		err := t.end()
		if errors.Is(err, errWrongAnswer) {
			wrong = append(wrong, k.Name)
		} else if err != nil {
			return err
		}
		d.trusted[k] = err == nil
	}
	if wrong != nil {
		d.whyNoTensorCores = fmt.Errorf("%w from %v", errWrongAnswer, wrong)
	}
	return nil
}

func (t *trial) tryTensorKernel(k *tensor.Kernel) {
	if k == tensor.Split {
		t.split()
	}
	for scheme := range tensor.Schemes {
		if slices.Contains(tensor.Linears[scheme], k) {
			t.linear(scheme, k.Rows, k.Cols, k.Depth+raggedEnd, (*Stream).linearOnTensorCores)
		}
		if tensor.Unpacks[scheme] == k {
			t.linear(scheme, 16, 2*tensor.TileRows, tensor.Step+raggedEnd, (*Stream).unpackAndMultiply)
		}
	}
	for layout, gemm := range tensor.Gemms {
		if gemm == k && layout.Kind == kernels.BF16 {
			tryGemm[half.BF16](t, k, layout)
		} else if gemm == k {
			tryGemm[half.Half](t, k, layout)
		}
	}
}

// split has inputs with all 24 bits, which a matrix of ones on its diagonal must give back.
func (t *trial) split() {
	const n = 32
	x, ones := linalg.NewMatrix[float32](2, n, nil), linalg.NewMatrix[float32](n, n, nil)
	for i := range x.Data {
		x.Data[i] = t.random.Float32() - 0.5
		ones.Data[i%n*(n+1)] = 1
	}
	blocks := mx.MXFP4.Make(n * n)
	mx.Quantize(blocks, ones.Data, mx.Options{})
	tryLinear(t, x, linalg.NewBlocks(n, n, blocks), (*Stream).linearOnTensorCores)
}

// smallIntegers returns a matrix of -2 to 2.
func smallIntegers[T linalg.Element](t *trial, rows, cols int) linalg.Matrix[T] {
	values, m := make([]float32, rows*cols), linalg.NewMatrix[T](rows, cols, nil)
	for i := range values {
		values[i] = float32(t.random.IntN(5) - 2)
	}
	half.Convert(m.Data, values)
	return m
}

// linear has codes from 2^-9 to 6, subnormal ones too, and scales of 1 and 2. So a term is a
// multiple of 2^-9, and any sum that random signs give is far below 2^15.
func (t *trial) linear(scheme tensor.Scheme, inputs, rows, cols int, run func(*Stream, product, *Operator) error) {
	blocks := [...]mx.Scheme{mx.NVFP4, mx.MXFP4, mx.MXFP8E4M3, mx.MXFP8E4M3}[scheme].Make(rows * cols)
	blocks.TensorScale = 0x1p-8
	for i := range blocks.Elements.Data {
		blocks.Elements.Data[i] = uint8(t.random.Uint32())
		if scheme.Width() == 8 {
			blocks.Elements.Data[i] &^= 0x40 // This leaves values below 2.
		}
	}
	scales := make([]float32, blocks.Scales.Len)
	for i := range scales {
		scales[i] = float32(1 + t.random.IntN(2))
	}
	t.err = cmp.Or(t.err, microfloat.Narrow(blocks.Scales, scales, half.Rounding{}))
	w := linalg.NewBlocks(rows, cols, blocks)
	if scheme == tensor.FP8 {
		w = linalg.NewScaled(rows, cols, blocks.Elements, 1, tensor.Step, scales[:rows*count.Groups(cols, tensor.Step)])
	}
	tryLinear(t, smallIntegers[half.BF16](t, inputs, cols), w, run)
}

func tryLinear[X linalg.Element](t *trial, x linalg.Matrix[X], w linalg.Operator, run func(*Stream, product, *Operator) error) {
	stored, _ := linalg.StorageOf(w) // It is of linalg's own type.
	packed := weights.NewPacked(stored)
	scheme, _ := packed.SchemeOnTensorCores()
	laid := packed.ForTensorCores(scheme)
	o := &Operator{rows: stored.Rows, cols: stored.Cols, data: put(t, laid.Data), scheme: scheme, tensor: laid.Weights}

	want := linalg.NewMatrix[float32](x.Rows, o.rows, nil)
	dst := putMatrix(t, want)
	p := linearProduct(dst, putMatrix(t, x), o)
	linalg.Linear(want, x, w)
	expect(t, "Linear", t.queue(func() error { return run(t.stream, p, o) }), dst.Data, want.Data)
}

func tryGemm[T linalg.Element](t *trial, k *tensor.Kernel, layout tensor.Layout) {
	operand := func(lines int, isAlongK bool) linalg.Matrix[T] {
		if isAlongK {
			return smallIntegers[T](t, lines, k.Depth+raggedEnd)
		}
		return smallIntegers[T](t, k.Depth+raggedEnd, lines)
	}
	a, b := operand(k.Rows, layout.AAlongK), operand(k.Cols, layout.BAlongK)
	tA, tB := linalg.Transpose(!layout.AAlongK), linalg.Transpose(layout.BAlongK)
	want := smallIntegers[float32](t, k.Rows, k.Cols)
	c := putMatrix(t, want)
	const alpha, beta = 2, 0.5
	linalg.Gemm(tA, tB, alpha, a, b, beta, want)
	onA, onB := putMatrix(t, a), putMatrix(t, b)
	run := func() error { return t.stream.gemmOnTensorCores(k, newProduct(tA, tB, alpha, onA, onB, beta, c)) }
	expect(t, "Gemm", t.queue(run), c.Data, want.Data)
}
