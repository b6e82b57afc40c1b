package main

import (
	"cmp"
	"fmt"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

func matrix[T linalg.Element](data gpu.Buffer[T], rows, cols int) gpu.Matrix[T] {
	return gpu.Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: data}
}

// gemms times b, which has cuBLAS if there is one, and own, which has not.
func (b *bench) gemms(own *bench, yardstick bare) {
	fmt.Printf("\nBF16 products, in GFLOP/s\n")
	for n := max(b.side/8, 128); n <= b.side; n *= 2 {
		var intoBF16, intoFloat32 float64
		if yardstick.hasBLAS {
			intoBF16 = b.bareRate(yardstick, b.result.Pointer(), kernels.BF16, n)
			intoFloat32 = b.bareRate(yardstick, b.floats.Pointer(), kernels.Float32, n)
			gemm(b, "cuBLAS, into BF16", b.result, n, aim{0.98, "bare cuBLAS", intoBF16})
			gemm(b, "cuBLAS, into float32", b.floats, n, aim{0.98, "bare cuBLAS", intoFloat32})
		}
		// Where mma is the card's best instruction, which is before sm_90, the aim is 0.9.
		gemm(own, "own kernel, into BF16", own.result, n, aim{0.6, "bare cuBLAS", intoBF16})
	}
}

func (b *bench) bareRate(yardstick bare, c uintptr, kind kernels.Kind, n int) float64 {
	return b.rate(func() error { return yardstick.square(c, b.brains.Pointer(), kind, uint64(n)) }, yardstick.queue.Wait)
}

func gemm[C linalg.Element](b *bench, name string, c gpu.Buffer[C], n int, target aim) {
	a := matrix(b.brains, n, n)
	perSecond := b.rate(func() error {
		return gpu.Gemm(b.stream, linalg.NoTrans, linalg.Trans, 1, a, a, 0, matrix(c, n, n))
	}, b.stream.Sync)
	if n < b.side {
		target.ratio = 0
	}
	printRow(fmt.Sprintf("%d³, %s", n, name), perSecond*2*float64(n)*float64(n*n)/1e9, perSecond, target)
}

// linears compares with BF16 weights on cuBLAS, if it is there.
func (b *bench) linears(hasBLAS bool) {
	n := b.side
	plain := linalg.NewMatrix[half.BF16](n, n, nil)
	half.Convert(plain.Data, b.host)
	inBlocks := func(scheme mx.Scheme) linalg.Operator {
		blocks := scheme.Make(n * n)
		mx.Quantize(blocks, b.host, mx.Options{})
		return linalg.NewBlocks(n, n, blocks)
	}
	inTiles, err := linalg.QuantizeTiles(plain, microfloat.E4M3FN, 128, 128)
	b.err = cmp.Or(b.err, err)
	counts := []int{1, 8, 16, 64, 256, 1024}
	if b.isSmall {
		counts = counts[:1]
	}

	fmt.Printf("\nLinear of %d² weights by BF16 inputs, in µs\n", n)
	peer := make([]float64, len(counts))
	for _, w := range []struct {
		name    string
		weights linalg.Operator
		ratio   float64
	}{
		{"BF16", plain, 0}, {"FP8 in tiles", inTiles, 1.7}, {"MXFP8", inBlocks(mx.MXFP8E4M3), 1.7},
		{"MXFP4", inBlocks(mx.MXFP4), 3}, {"NVFP4", inBlocks(mx.NVFP4), 3},
	} {
		for i, perSecond := range b.linearRates(w.weights, counts) {
			target := aim{w.ratio, "cuBLAS on BF16", peer[i]}
			if counts[i] > 16 {
				target.ratio = 0
			}
			printRow(fmt.Sprintf("%s by %d", w.name, counts[i]), 1e6/perSecond, perSecond, target)
			if w.name == "BF16" && hasBLAS {
				peer[i] = perSecond
			}
		}
	}
}

// linearRates takes copies of the weights in turn, as a model takes its layers, so that L2 holds none of them.
func (b *bench) linearRates(w linalg.Operator, counts []int) (rates []float64) {
	const severalL2s = 400 << 20
	var copies []*gpu.Operator
	defer func() {
		for _, o := range copies {
			b.err = cmp.Or(b.err, o.Free())
		}
	}()
	for size := int64(0); size == 0 || size < severalL2s && !b.isSmall; {
		o, err := gpu.NewOperator(b.stream, w)
		if err != nil {
			b.err = cmp.Or(b.err, err)
			return nil
		}
		copies = append(copies, o)
		size += o.Size()
	}
	turn := 0
	for _, inputs := range counts {
		x, dst := matrix(b.brains, inputs, b.side), matrix(b.result, inputs, b.side)
		rates = append(rates, b.rate(func() error {
			turn++
			return gpu.Linear(b.stream, dst, x, copies[turn%len(copies)])
		}, b.stream.Sync))
	}
	return rates
}
