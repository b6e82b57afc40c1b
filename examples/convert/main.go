// Convert takes four million float32s to Half and BF16 and back, and prints the
// speed and the error.
package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/half/half"
)

func main() {
	values := make([]float32, 4_000_000)
	for i := range values {
		values[i] = float32(rand.NormFloat64())
	}
	fmt.Printf("%d normally distributed values, kernels %v\n\n", len(values), half.Features())
	fmt.Printf("%-5s %16s %16s %10s %10s\n", "", "from float32", "to float32", "max error", "RMS error")
	roundTrip[half.Half]("Half", values)
	roundTrip[half.BF16]("BF16", values)
}

func roundTrip[T half.Any16](name string, values []float32) {
	narrow, back := make([]T, len(values)), make([]float32, len(values))
	down := fastest(func() { half.Convert(narrow, values) })
	up := fastest(func() { half.Convert(back, narrow) })
	loss := half.MeasureLoss(back, values)
	billions := float64(len(values)) / 1e9
	fmt.Printf("%-5s %5.1f G values/s %5.1f G values/s %10.2g %10.2g\n",
		name, billions/down.Seconds(), billions/up.Seconds(), loss.MaxAbsError, loss.RMSError)
}

// fastest repeats f, because its first run also pays for fresh memory.
func fastest(f func()) time.Duration {
	best := time.Hour
	for range 10 {
		start := time.Now()
		f()
		best = min(best, time.Since(start))
	}
	return best
}
