// Package sweep drives the exhaustive tests: it spreads 2^32 inputs over every
// core, shows progress, and reports the first input that fails.
package sweep

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BlockLen is the number of consecutive inputs in a block. A block and its
// results fit the L2 cache.
const BlockLen = 1 << 14

const blocks = 1 << 32 / BlockLen

// Options is what `make test-exhaustive` was asked for.
type Options struct {
	Stride int  // one block in Stride is checked
	All    bool // every mode, policy and code path
}

// Requested returns the options, and skips the test if no sweep was asked for.
func Requested(t *testing.T) Options {
	t.Helper()
	text := os.Getenv("HALF_SWEEP_STRIDE")
	if text == "" {
		t.Skip("run by make test-exhaustive")
	}
	stride, err := strconv.Atoi(text)
	require.True(t, err == nil && stride > 0, "STRIDE must be a positive integer, not %q", text)
	return Options{Stride: stride, All: os.Getenv("HALF_SWEEP_ALL") == "1"}
}

// A Checker checks the block of inputs that starts at first.
type Checker func(first uint32) error

// Run checks the blocks, with one Checker on each core, and fails the test with
// the error of the lowest block that has one.
func (o Options) Run(t *testing.T, name string, newChecker func() Checker) {
	t.Helper()
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		mu      sync.Mutex
		failure error
		lowest  = int64(blocks)
	)
	samples, stride := int64(max(blocks/o.Stride, 1)), int64(min(o.Stride, blocks))
	start := time.Now()
	stopProgress := showProgress(name, func() int64 { return 100 * min(next.Load(), samples) / samples })
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			check := newChecker()
			for i := next.Add(1) - 1; i < samples; i = next.Add(1) - 1 {
				// Varying the place within each stride keeps a power-of-two
				// stride from seeing the same mantissa bits every time.
				block := i*stride + i%stride
				if err := check(uint32(block * BlockLen)); err != nil {
					next.Store(samples)
					mu.Lock()
					if block < lowest {
						lowest, failure = block, err
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	stopProgress()
	require.NoError(t, failure, name)
	fmt.Printf("%-52s %10d inputs ok %5.1fs\n", name, samples*BlockLen, time.Since(start).Seconds())
}

func showProgress(name string, percent func() int64) (stop func()) {
	ticker, done := time.NewTicker(5*time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				fmt.Printf("%-52s %9d%%\n", name, percent())
			case <-done:
				return
			}
		}
	}()
	return func() { ticker.Stop(); done <- struct{}{} }
}
