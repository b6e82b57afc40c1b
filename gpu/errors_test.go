//go:build linux && (amd64 || arm64)

package gpu_test

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/check"
	"github.com/half/half/gpu/internal/fakecuda"
	"github.com/half/half/gpu/internal/tools"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

var nearest half.Rounding

func newStream(t *testing.T, d *gpu.Device) *gpu.Stream {
	s, err := d.NewStream()
	require.NoError(t, err)
	return s
}

func alloc[T gpu.Element](t *testing.T, d *gpu.Device, n int) gpu.Buffer[T] {
	b, err := gpu.Alloc[T](d, n)
	require.NoError(t, err)
	return b
}

func download[T gpu.Element](t *testing.T, s *gpu.Stream, b gpu.Buffer[T]) []T {
	got := make([]T, b.Len())
	require.NoError(t, gpu.Download(s, got, b))
	return got
}

func square[T linalg.Element](b gpu.Buffer[T], n int) gpu.Matrix[T] {
	return gpu.Matrix[T]{Rows: n, Cols: n, Stride: n, Data: b}
}

func hostSquare[T linalg.Element](n int) linalg.Matrix[T] {
	return linalg.Matrix[T]{Rows: n, Cols: n, Stride: n, Data: make([]T, n*n)}
}

func TestMistakesPanicBeforeAnyCall(t *testing.T) {
	fake := fakecuda.Install(t)
	d, other := open(t, gpu.Options{}), open(t, gpu.Options{})
	s, b, bytes, foreign := newStream(t, d), alloc[float32](t, d, 16), alloc[uint8](t, d, 16), alloc[float32](t, other, 4)
	four, c := b.Slice(0, 4), square(b.Slice(8, 12), 2)
	fp8 := gpu.Vector{Format: microfloat.E5M2, Len: 4, Data: bytes.Slice(0, 4)}
	gemm := func(a gpu.Matrix[float32]) func() error {
		return func() error { return gpu.Gemm(s, false, false, 1, a, square(four, 2), 0, c) }
	}
	w, foreignW := upload(t, s, hostSquare[float32](2)), upload(t, newStream(t, other), hostSquare[float32](2))
	clear(fake.Calls)
	for i, mistake := range []struct {
		want string
		call func() error
	}{
		{"lengths differ", func() error { return gpu.Upload(s, b, make([]float32, 15)) }},
		{"lengths differ", func() error { return gpu.Download(s, make([]float32, 17), b) }},
		{"lengths differ", func() error { return gpu.Narrow(s, fp8, b, nearest) }},
		{"overlaps", func() error { return gpu.Convert(s, four, b.Slice(3, 7), nearest) }},
		{"overlaps", func() error {
			return gpu.Recode(s, gpu.Vector{Format: microfloat.E2M1FN, Len: 4, Data: bytes.Slice(0, 2)}, fp8, nearest)
		}},
		{"another device's", func() error { return gpu.Convert(s, four, foreign, nearest) }},
		{"another device's", gemm(square(foreign, 2))},
		{"another device's", func() error { return gpu.Linear(s, c, square(four, 2), foreignW) }},
		{"cannot multiply", func() error { return gpu.Linear(s, c, square(b, 3), w) }},
		{"cannot multiply", func() error { return gpu.Linear(s, square(b, 3), square(four, 2), w) }},
		{"invalid rounding", func() error { return gpu.Narrow(s, fp8, four, half.Rounding{Mode: 6}) }},
		{"no Format", func() error { return gpu.Widen(s, four, gpu.Vector{Len: 4}) }},
		{"cannot be 4 elements", func() error {
			return gpu.Widen(s, four, gpu.Vector{Format: microfloat.E5M2, Len: 4, Data: bytes})
		}},
		{"cannot multiply", gemm(square(b, 3))},
		{"bad matrix", gemm(square(b.Slice(0, 3), 2))},
		{"bad matrix", gemm(gpu.Matrix[float32]{Rows: 2, Cols: 2, Stride: 1, Data: b})},
		{"bad matrix", gemm(gpu.Matrix[float32]{Rows: 2, Cols: 2, Stride: math.MaxInt, Data: b})},
		{"cannot multiply", func() error {
			return gpu.GemmHost(d, false, false, 1, hostSquare[float32](2), hostSquare[float32](2), 0, hostSquare[float32](3))
		}},
		{"cannot slice", func() error { return four.Slice(1, 5).Free() }},
		{"the length is -1", func() error { _, err := gpu.Alloc[uint8](d, -1); return err }},
		{"invalid options", func() error { _, err := gpu.Open(gpu.Options{Backend: 3}); return err }},
	} {
		func() {
			defer func() { assert.Contains(t, recover(), mistake.want, "mistake %d", i) }()
			t.Errorf("mistake %d returned %v", i, mistake.call())
		}()
	}
	assert.Empty(t, fake.Calls)
}

func TestUseAfterTheEnd(t *testing.T) {
	onEachBackend(t, 0, func(t *testing.T, d *gpu.Device) {
		s, closed, b, freed := newStream(t, d), newStream(t, d), alloc[float32](t, d, 4), alloc[float32](t, d, 4)
		assert.Equal(t, make([]float32, 4), download(t, s, b), "new memory")
		w, freedW := upload(t, s, hostSquare[float32](2)), upload(t, s, hostSquare[float32](2))
		check := func(cause string, errs ...error) {
			for i, err := range errs {
				assert.ErrorIs(t, err, fs.ErrClosed, i)
				assert.ErrorContains(t, err, cause, i)
			}
		}
		use := func(s *gpu.Stream, x gpu.Buffer[float32]) []error {
			return []error{
				gpu.Upload(s, x, make([]float32, 4)), gpu.Download(s, make([]float32, 4), x),
				gpu.Convert(s, x, b, nearest), gpu.Convert(s, b, x, nearest),
				gpu.Gemm(s, false, false, 1, square(x, 2), square(b, 2), 0, square(b, 2)),
				gpu.Linear(s, square(b, 2), square(x, 2), w),
			}
		}

		require.NoError(t, gpu.Upload(s, freed, []float32{1, 2, 3, 4}))
		require.NoError(t, gpu.Convert(s, b, freed, nearest))
		require.NoError(t, freed.Slice(1, 2).Free())
		assert.Equal(t, []float32{1, 2, 3, 4}, download(t, s, b), "work that was queued before Free")
		check("buffer has been freed", append(use(s, freed), freed.Free())...)
		assert.Zero(t, freed.Pointer())

		require.NoError(t, freedW.Free())
		check("operator or buffer has been freed", gpu.Linear(s, square(b, 2), square(b, 2), freedW), freedW.Free())

		require.NoError(t, closed.Close())
		check("stream is closed", append(use(closed, b), closed.Sync(), closed.Close())...)

		require.NoError(t, d.Close())
		_, errAlloc := gpu.Alloc[uint8](d, 1)
		_, errStream := d.NewStream()
		_, errOperator := gpu.NewOperator(s, hostSquare[float32](2))
		check("device is closed", errOperator, w.Free())
		errHost := gpu.GemmHost(d, false, false, 1, hostSquare[float32](2), hostSquare[float32](2), 0, hostSquare[float32](2))
		check("device is closed", append(use(s, b), errAlloc, errStream, errHost, b.Free(), s.Sync(), s.Close(), d.Close())...)
	})
}

func TestCloseDuringUse(t *testing.T) {
	onEachBackend(t, 2<<10, func(t *testing.T, d *gpu.Device) {
		var started, finished sync.WaitGroup
		for range 4 {
			s, b := newStream(t, d), alloc[float32](t, d, 100)
			step := func() error {
				return errors.Join(gpu.Convert(s, b, b, nearest), s.Sync(),
					gpu.GemmHost(d, false, false, 1, hostSquare[half.BF16](12),
						hostSquare[half.BF16](12), 1, hostSquare[float32](12)))
			}
			started.Add(1)
			finished.Go(func() {
				err := step()
				for started.Done(); err == nil; {
					err = step()
				}
				assert.ErrorIs(t, err, fs.ErrClosed)
			})
		}
		started.Wait()
		assert.NoError(t, d.Close())
		finished.Wait()
	})
}

func TestOutOfMemory(t *testing.T) {
	onEachBackend(t, 10, func(t *testing.T, d *gpu.Device) {
		for _, n := range []int{1 << 45, math.MaxInt} {
			_, err := gpu.Alloc[float32](d, n)
			assert.ErrorIs(t, err, gpu.ErrOutOfMemory)
		}
		err := gpu.GemmHost(d, false, false, 1, hostSquare[float32](2), hostSquare[float32](2), 0, hostSquare[float32](2))
		assert.ErrorIs(t, err, gpu.ErrOutOfMemory)
		assert.Len(t, download(t, newStream(t, d), alloc[float32](t, d, 3)), 3)
	})
}

func TestOpenCLSharesNothing(t *testing.T) {
	d := open(t, gpu.Options{Backend: gpu.OpenCL})
	_, err := gpu.Wrap[uint8](d, 4096, 1)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = d.WrapStream(0)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Zero(t, alloc[uint8](t, d, 1).Pointer())
}

// A vendor's compiler may install signal handlers of its own.
func TestGoStillRecoversFromNil(t *testing.T) {
	open(t, gpu.Options{Backend: gpu.OpenCL})
	var s *gpu.Stream
	for range 2 {
		assert.Panics(t, func() { _ = s.Sync() })
	}
}

// LLVM installs its handlers only when it compiles, so the cache is empty.
func TestGoKeepsItsSignals(t *testing.T) {
	if !isChild(t, "POCL_CACHE_DIR="+t.TempDir()) {
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGQUIT)
	d := open(t, gpu.Options{Backend: gpu.OpenCL})
	runSuite(t, d, check.Brief, "Narrow")
	for _, sent := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGQUIT} {
		require.NoError(t, syscall.Kill(os.Getpid(), sent))
		select {
		case got := <-signals:
			assert.Equal(t, sent, got)
		case <-time.After(10 * time.Second):
			t.Errorf("%v was swallowed", sent)
		}
	}
}

func TestADeviceThatFlushesSubnormalsIsPassedOver(t *testing.T) {
	if !isChild(t, "POCL_EXTRA_BUILD_FLAGS=-cl-denorms-are-zero", "POCL_DEVICES=basic pthread") {
		return
	}
	_, err := gpu.Open(gpu.Options{Backend: gpu.OpenCL})
	assert.ErrorIs(t, err, gpu.ErrNoDevice)
	assert.ErrorContains(t, err, "flushes float32 subnormals")

	fake := fakecuda.Install(t)
	fake.Fail = failing("cuInit", 100)
	_, err = gpu.Open(gpu.Options{})
	assert.Equal(t, 2, strings.Count(err.Error(), "flushes"), "both devices were tried: %v", err)
}

func TestNoDevice(t *testing.T) {
	stub := tools.Toolkit(t, tools.Stubs+"/libcuda.so") // NVIDIA's own, which has every symbol
	if isChild(t, "OCL_ICD_VENDORS="+t.TempDir()) {
		_, err := purego.Dlopen(stub, purego.RTLD_NOW)
		require.NoError(t, err)
		_, errList := gpu.Devices()
		_, errOpen := gpu.Open(gpu.Options{})
		for _, err := range []error{errList, errOpen} {
			assert.ErrorIs(t, err, gpu.ErrNoDevice)
			assert.ErrorContains(t, err, "the toolkit's stub")
			assert.ErrorContains(t, err, "apt-get install pocl-opencl-icd")
		}
	}
}
