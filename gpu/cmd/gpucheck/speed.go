package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// rate returns calls a second: the best of the batches, which double until one is long enough to time.
func rate(call, wait func() error) (best float64, err error) {
	for calls, took := 1, time.Duration(0); err == nil && (took < 50*time.Millisecond || calls <= 2); calls *= 2 {
		start := time.Now()
		for range calls {
			err = cmp.Or(err, call())
		}
		err = cmp.Or(err, wait())
		took = time.Since(start)
		best = max(best, float64(calls)/took.Seconds())
	}
	return best, err
}

// A bench has side² normal values in each buffer. It keeps its first error.
type bench struct {
	stream *gpu.Stream
	side   int
	floats gpu.Buffer[float32]
	halves gpu.Buffer[half.Half]
	brains gpu.Buffer[half.BF16]
	result gpu.Buffer[half.BF16]
	bytes  gpu.Buffer[uint8]
	err    error
}

func alloc[T gpu.Element](b *bench, d *gpu.Device) gpu.Buffer[T] {
	buffer, err := gpu.Alloc[T](d, b.side*b.side)
	b.err = cmp.Or(b.err, err)
	return buffer
}

// newBench leaves its buffers to the device's Close.
func newBench(d *gpu.Device, side int) (*bench, error) {
	b := &bench{side: side}
	b.stream, b.err = d.NewStream()
	b.floats, b.halves, b.brains, b.result, b.bytes = alloc[float32](b, d), alloc[half.Half](b, d),
		alloc[half.BF16](b, d), alloc[half.BF16](b, d), alloc[uint8](b, d)
	if b.err != nil {
		return nil, b.err
	}
	values := make([]float32, side*side)
	for i := range values {
		values[i] = float32(rand.NormFloat64())
	}
	return b, errors.Join(gpu.Upload(b.stream, b.floats, values), gpu.Convert(b.stream, b.brains, b.floats, half.Rounding{}))
}

func measure(d, withoutBLAS *gpu.Device, yardstick bare, isSmall bool) error {
	side := 8192
	if isSmall {
		side = 256
	}
	b, err := newBench(d, side)
	if err != nil {
		return err
	}
	own, err := newBench(withoutBLAS, side)
	if err != nil {
		return err
	}
	b.conversions(yardstick)
	fmt.Printf("\nBF16 products of %d³, in GFLOP/s\n", side)
	product(own, "own kernel, into float32", own.floats, nil)
	if yardstick.hasBLAS {
		cuBLAS := func(c uintptr, kind kernels.Kind) func() float64 {
			return func() float64 {
				return b.rate(func() error {
					return yardstick.square(c, b.brains.Pointer(), kind, uint64(side))
				}, yardstick.queue.Wait)
			}
		}
		product(b, "cuBLAS, into float32", b.floats, cuBLAS(b.floats.Pointer(), kernels.Float32))
		product(b, "cuBLAS, into BF16", b.result, cuBLAS(b.result.Pointer(), kernels.BF16))
	}
	return errors.Join(b.err, own.err)
}

func (b *bench) rate(call, wait func() error) float64 {
	perSecond, err := rate(call, wait)
	b.err = cmp.Or(b.err, err)
	return perSecond
}

func against(ratio, aim float64, yardstick string) string {
	verdict := "met"
	if ratio < aim {
		verdict = "missed"
	}
	return fmt.Sprintf("  %3.0f%% of %s; the aim of %.0f%% is %s", 100*ratio, yardstick, 100*aim, verdict)
}

func (b *bench) conversions(yardstick bare) {
	s, n, r := b.stream, b.side*b.side, half.Rounding{}
	copied, err := yardstick.bandwidth(4 * n)
	b.err = cmp.Or(b.err, err)
	fmt.Printf("\nConversions of %d elements, in GB/s read and written\n  %-34s %8.1f\n", n, "copy", copied/1e9)
	row := func(name string, bits int, aim float64, call func() error) {
		moved := b.rate(call, s.Sync) * float64(n/8*bits)
		fmt.Printf("  %-34s %8.1f%s\n", name, moved/1e9, against(moved/copied, aim, "the copy"))
	}
	const wideAim, narrowAim = 0.9, 0.75
	row("float32 to BF16", 48, wideAim, func() error { return gpu.Convert(s, b.brains, b.floats, r) })
	row("float32 to Half", 48, wideAim, func() error { return gpu.Convert(s, b.halves, b.floats, r) })
	row("Half to float32", 48, wideAim, func() error { return gpu.Convert(s, b.floats, b.halves, r) })
	row("BF16 to float32", 48, wideAim, func() error { return gpu.Convert(s, b.floats, b.brains, r) })
	for _, f := range []*microfloat.Format{microfloat.E4M3FN, microfloat.E2M3FN, microfloat.E2M1FN} {
		v := gpu.Vector{Format: f, Len: n, Data: b.bytes.Slice(0, n/8*f.Width())}
		row(fmt.Sprint("float32 to ", f), 32+f.Width(), narrowAim, func() error { return gpu.Narrow(s, v, b.floats, r) })
		row(fmt.Sprint("BF16 to ", f), 16+f.Width(), narrowAim, func() error { return gpu.Narrow(s, v, b.brains, r) })
		row(fmt.Sprint(f, " to BF16"), 16+f.Width(), narrowAim, func() error { return gpu.Widen(s, b.result, v) })
	}
}

func product[C linalg.Element](b *bench, name string, c gpu.Buffer[C], yardstick func() float64) {
	n := b.side
	a := gpu.Matrix[half.BF16]{Rows: n, Cols: n, Stride: n, Data: b.brains}
	perSecond := b.rate(func() error {
		return gpu.Gemm(b.stream, linalg.NoTrans, linalg.Trans, 1, a, a, 0, gpu.Matrix[C]{Rows: n, Cols: n, Stride: n, Data: c})
	}, b.stream.Sync)
	fmt.Printf("  %-34s %8.1f", name, perSecond*2*float64(n)*float64(n*n)/1e9)
	if yardstick != nil {
		fmt.Print(against(perSecond/yardstick(), 0.95, "bare cuBLAS"))
	}
	fmt.Println()
}
