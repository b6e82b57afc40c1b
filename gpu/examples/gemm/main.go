// Gemm rounds two matrices to BF16 on whatever device there is, multiplies them
// there, and compares the result with the CPU's.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/linalg"
)

func main() {
	log.SetFlags(0)
	d, err := gpu.Open(gpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	n := 512
	if d.Info().IsGPU {
		n = 4096
	}
	fmt.Printf("%s, through %v\n", d.Info().Name, d.Info().Backend)
	if err := errors.Join(multiply(d, n), d.Close()); err != nil { // Close frees every stream and buffer
		log.Fatal(err)
	}
}

func multiply(d *gpu.Device, n int) error {
	values := make([]float32, 2*n*n)
	for i := range values {
		values[i] = float32(rand.NormFloat64())
	}
	s, errStream := d.NewStream()
	wide, errWide := gpu.Alloc[float32](d, len(values))
	narrow, errNarrow := gpu.Alloc[half.BF16](d, len(values))
	if err := errors.Join(errStream, errWide, errNarrow); err != nil {
		return err
	}
	if err := errors.Join(gpu.Upload(s, wide, values), gpu.Convert(s, narrow, wide, half.Rounding{}), s.Sync()); err != nil {
		return err
	}

	a := gpu.Matrix[half.BF16]{Rows: n, Cols: n, Stride: n, Data: narrow.Slice(0, n*n)}
	b := gpu.Matrix[half.BF16]{Rows: n, Cols: n, Stride: n, Data: narrow.Slice(n*n, 2*n*n)}
	c := gpu.Matrix[float32]{Rows: n, Cols: n, Stride: n, Data: wide.Slice(0, n*n)}
	var took time.Duration
	for range 2 { // the first call sets things up
		start := time.Now()
		if err := errors.Join(gpu.Gemm(s, linalg.NoTrans, linalg.NoTrans, 1, a, b, 0, c), s.Sync()); err != nil {
			return err
		}
		took = time.Since(start)
	}
	got := make([]float32, n*n)
	if err := gpu.Download(s, got, c.Data); err != nil {
		return err
	}
	fmt.Printf("%d×%d×%d in %v: %.1f GFLOP/s\n", n, n, n, took.Round(time.Microsecond),
		2*math.Pow(float64(n), 3)/float64(took.Nanoseconds()))
	fmt.Printf("largest difference from the CPU: %.2g, in results up to %.0f\n",
		differenceFromCPU(got, values, n), half.MaxAbs(got))
	return nil
}

func differenceFromCPU(got, values []float32, n int) float32 {
	narrow, c := make([]half.BF16, len(values)), linalg.NewMatrix(n, n, slices.Clone(got))
	half.Convert(narrow, values)
	linalg.Gemm(linalg.NoTrans, linalg.NoTrans, 1, linalg.NewMatrix(n, n, narrow[:n*n]),
		linalg.NewMatrix(n, n, narrow[n*n:]), -1, c)
	return half.MaxAbs(c.Data)
}
