package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/half/half"
	"github.com/half/half/gpu"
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
	stream  *gpu.Stream
	side    int
	isSmall bool
	pyTorch map[string]float64 // its calls a second

	host   []float32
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
func newBench(d *gpu.Device, isSmall bool) (*bench, error) {
	b := &bench{side: 8192, isSmall: isSmall}
	if isSmall {
		b.side = 256
	}
	b.stream, b.err = d.NewStream()
	b.floats, b.halves, b.bytes = alloc[float32](b, d), alloc[half.Half](b, d), alloc[uint8](b, d)
	b.brains, b.result = alloc[half.BF16](b, d), alloc[half.BF16](b, d)
	if b.err != nil {
		return nil, b.err
	}
	b.host = make([]float32, b.side*b.side)
	for i := range b.host {
		b.host[i] = float32(rand.NormFloat64())
	}
	return b, errors.Join(gpu.Upload(b.stream, b.floats, b.host), gpu.Convert(b.stream, b.brains, b.floats, half.Rounding{}))
}

func (c *checker) measure(d, withoutBLAS *gpu.Device, yardstick bare) error {
	info := d.Info()
	b, err := newBench(d, c.isQuick || !info.IsGPU)
	if err != nil {
		return err
	}
	own, err := newBench(withoutBLAS, b.isSmall)
	if err != nil {
		return err
	}
	if info.Backend == gpu.CUDA || !info.IsGPU {
		b.timePyTorch(c.python, info)
	}
	b.gemms(own, yardstick)
	b.linears(yardstick.hasBLAS)
	b.transfers(d)
	b.conversions(yardstick) // This is last, since it leaves the buffers with fewer bits.
	return errors.Join(b.err, own.err)
}

func (b *bench) timePyTorch(python string, info gpu.Info) {
	device := "cpu"
	if info.IsGPU {
		device = fmt.Sprint("cuda:", info.Index)
	}
	var err error
	b.pyTorch, err = timePyTorch(python, b.side, device)
	if err != nil {
		fmt.Printf("\nPyTorch is not timed (%v). -python may name a program that has it.\n", err)
	}
}

func (b *bench) rate(call, wait func() error) float64 {
	perSecond, err := rate(call, wait)
	b.err = cmp.Or(b.err, err)
	return perSecond
}

// An aim is a ratio to a yardstick's speed. The ratio is 0 where there is no aim, and the speed 0 if it was not timed.
type aim struct {
	ratio     float64
	yardstick string
	speed     float64
}

func printRow(name string, figure, speed float64, aims ...aim) {
	fmt.Printf("  %-34s %9.1f", name, figure)
	for _, a := range aims {
		if a.speed == 0 {
			continue
		}
		fmt.Printf("  %.2f× %s", speed/a.speed, a.yardstick)
		if a.ratio > 0 && speed/a.speed >= a.ratio {
			fmt.Printf(" (meets %g)", a.ratio)
		} else if a.ratio > 0 {
			fmt.Printf(" (MISSES %g)", a.ratio)
		}
	}
	fmt.Println()
}

func (b *bench) versusPyTorch(name string) aim { return aim{1, "PyTorch", b.pyTorch[name]} }

func (b *bench) conversions(yardstick bare) {
	s, n, r := b.stream, b.side*b.side, half.Rounding{}
	copied, err := yardstick.bandwidth(4 * n)
	b.err = cmp.Or(b.err, err)
	fmt.Printf("\nConversions of %d elements, in GB/s read and written\n", n)
	printRow("copy", copied/1e9, 0)
	row := func(name string, bits int, call func() error) {
		perSecond, size := b.rate(call, s.Sync), float64(n/8*bits)
		printRow(name, perSecond*size/1e9, perSecond, aim{0.9, "the copy", copied / size}, b.versusPyTorch(name))
	}
	row("float32 to BF16", 48, func() error { return gpu.Convert(s, b.brains, b.floats, r) })
	row("float32 to Half", 48, func() error { return gpu.Convert(s, b.halves, b.floats, r) })
	row("Half to BF16", 32, func() error { return gpu.Convert(s, b.result, b.halves, r) })
	row("BF16 to Half", 32, func() error { return gpu.Convert(s, b.halves, b.brains, r) })
	row("Half to float32", 48, func() error { return gpu.Convert(s, b.floats, b.halves, r) })
	row("BF16 to float32", 48, func() error { return gpu.Convert(s, b.floats, b.brains, r) })
	for _, f := range []*microfloat.Format{microfloat.E4M3FN, microfloat.E2M3FN, microfloat.E2M1FN} {
		v := gpu.Vector{Format: f, Len: n, Data: b.bytes.Slice(0, n/8*f.Width())}
		row(fmt.Sprint("float32 to ", f), 32+f.Width(), func() error { return gpu.Narrow(s, v, b.floats, r) })
		row(fmt.Sprint("BF16 to ", f), 16+f.Width(), func() error { return gpu.Narrow(s, v, b.brains, r) })
		row(fmt.Sprint(f, " to BF16"), 16+f.Width(), func() error { return gpu.Widen(s, b.result, v) })
		row(fmt.Sprint(f, " to float32"), 32+f.Width(), func() error { return gpu.Widen(s, b.floats, v) })
	}
}

func (b *bench) transfers(d *gpu.Device) {
	s, n := b.stream, b.side
	fmt.Printf("\nWith the host, on %d² elements, in µs\n", n)
	row := func(name string, call func() error) {
		perSecond := b.rate(call, s.Sync)
		printRow(name, 1e6/perSecond, perSecond, b.versusPyTorch(name))
	}
	operand, product := linalg.NewMatrix[half.BF16](n, n, nil), linalg.NewMatrix[half.BF16](n, n, nil)
	half.Convert(operand.Data, b.host)
	row("Upload", func() error { return gpu.Upload(s, b.floats, b.host) })
	row("Download", func() error { return gpu.Download(s, b.host, b.floats) })
	row("GemmHost", func() error { return gpu.GemmHost(d, linalg.NoTrans, linalg.Trans, 1, operand, operand, 0, product) })
	row("Convert of only 1024", func() error {
		return gpu.Convert(s, b.result.Slice(0, 1024), b.floats.Slice(0, 1024), half.Rounding{})
	})
}
