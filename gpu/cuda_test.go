//go:build linux && (amd64 || arm64)

package gpu_test

import (
	"errors"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/check"
	"github.com/half/half/gpu/internal/fakecuda"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

func failing(name string, status uintptr) func(string) uintptr {
	return func(call string) uintptr {
		if call == name {
			return status
		}
		return 0
	}
}

func TestOpenPrefersCUDA(t *testing.T) {
	fakecuda.Install(t)
	want := gpu.Info{Backend: gpu.CUDA, Name: "Stand-in", Memory: 1 << 30, IsGPU: true}
	all, err := gpu.Devices()
	require.NoError(t, err)
	assert.Equal(t, want, all[0])
	assert.Equal(t, want, open(t, gpu.Options{}).Info())
	_, err = gpu.Open(gpu.Options{Backend: gpu.CUDA, Index: 1})
	assert.ErrorIs(t, err, gpu.ErrNoDevice)
}

func TestOldDriver(t *testing.T) {
	open(t, gpu.Options{Backend: gpu.OpenCL})
	fakecuda.Install(t).Fail = failing("cuModuleLoadData", 222)
	_, err := gpu.Open(gpu.Options{Backend: gpu.CUDA})
	assert.ErrorIs(t, err, gpu.ErrNoDevice)
	assert.ErrorContains(t, err, "the driver is too old")
	assert.Equal(t, gpu.OpenCL, open(t, gpu.Options{}).Info().Backend)
}

func TestOpenDistrustsWrongAnswers(t *testing.T) {
	fake := fakecuda.Install(t)
	require.NoError(t, open(t, gpu.Options{}).Close())
	for lost := range fake.Calls["cuLaunchKernel"] {
		clear(fake.Calls)
		fake.Drop = func(call string) bool { return call == "cuLaunchKernel" && fake.Calls[call] == lost+1 }
		_, err := gpu.Open(gpu.Options{})
		assert.ErrorContains(t, err, "wrong answer", "launch %d", lost)
	}
}

func TestWithoutAWorkingCuBLAS(t *testing.T) {
	for call, status := range map[string]uintptr{"cublasCreate": 1, "cublasGemmEx": 15} {
		t.Run(call, func(t *testing.T) {
			fakecuda.Install(t).Fail = failing(call, status)
			runSuite(t, open(t, gpu.Options{}), check.Brief, "GemmBits")
		})
	}
	fakecuda.Install(t)
	t.Setenv("HALF_CUBLAS", "/nowhere/libcublas.so")
	_, err := gpu.Open(gpu.Options{})
	assert.ErrorContains(t, err, "HALF_CUBLAS: /nowhere/libcublas.so")
}

func TestACuBLASThatCannotMultiplyIsDropped(t *testing.T) {
	for _, status := range []uintptr{0, 1, 7, 13, 14} {
		t.Run("", func(t *testing.T) {
			fake := fakecuda.Install(t)
			fake.Fail = failing("cublasGemmEx", status)
			fake.Drop = func(call string) bool { return call == "cublasGemmEx" && status == 0 } // so that its answer is wrong
			d := open(t, gpu.Options{})
			clear(fake.Calls)
			s, a, c := newStream(t, d), alloc[float32](t, d, 4), alloc[float32](t, d, 4)
			require.NoError(t, gpu.Upload(s, a, []float32{1, 2, 3, 4}))
			require.NoError(t, gpu.Gemm(s, false, false, 1, square(a, 2), square(a, 2), 0, square(c, 2)))
			assert.Equal(t, []float32{7, 10, 15, 22}, download(t, s, c))
			assert.Zero(t, fake.Calls["cublasGemmEx"])
		})
	}
	fakecuda.Install(t).Fail = failing("cublasGemmEx", 13)
	t.Setenv("HALF_CUBLAS", "libcublas.so.13")
	_, err := gpu.Open(gpu.Options{})
	assert.ErrorContains(t, err, "cuBLAS failed, with status 13")
}

func TestABrokenDriverIsAnError(t *testing.T) {
	open(t, gpu.Options{Backend: gpu.OpenCL})
	for _, c := range []struct {
		call   string
		status uintptr
		cause  string
	}{
		{"cuInit", 802, "fabric manager"}, {"cuInit", 803, "differ in version"}, {"cuInit", 804, "forward-compatibility"},
		{"cuInit", 999, "nvidia_uvm"}, {"cuInit", 3, "CUDA error 3"}, {"cuDeviceGetCount", 999, "nvidia_uvm"},
		{"cuModuleLoadData", 223, "CUDA_DISABLE_PTX_JIT"}, {"cuModuleLoadData", 221, "PTX compiler"},
	} {
		fakecuda.Install(t).Fail = failing(c.call, c.status)
		_, err := gpu.Open(gpu.Options{})
		assert.ErrorContains(t, err, c.cause)
		assert.NotErrorIs(t, err, gpu.ErrNoDevice)
	}
	fakecuda.Install(t).Fail = failing("cuInit", 802)
	assert.Equal(t, gpu.OpenCL, open(t, gpu.Options{Backend: gpu.OpenCL}).Info().Backend)
	fakecuda.Install(t).Fail = failing("cuInit", 100) // The driver works, and sees no GPU.
	assert.Equal(t, gpu.OpenCL, open(t, gpu.Options{}).Info().Backend)
}

func TestALargeLinearTakesSeveralLaunches(t *testing.T) {
	fake := fakecuda.Install(t)
	d := open(t, gpu.Options{})
	gpu.UseSmallLimits(t)
	const inputs, rows, cols = 20, 40, 32
	w, x := quantised(mx.MXFP4, rows, cols), linalg.NewMatrix[float32](inputs, cols, nil)
	for i := range inputs {
		x.Data[i*cols+i] = 1 // Input i picks column i.
	}
	s := newStream(t, d)
	onDevice, dst := alloc[float32](t, d, len(x.Data)), alloc[float32](t, d, inputs*rows)
	require.NoError(t, gpu.Upload(s, onDevice, x.Data))
	clear(fake.Launches)
	require.NoError(t, gpu.Linear(s, gpu.Matrix[float32]{Rows: inputs, Cols: rows, Stride: rows, Data: dst},
		gpu.Matrix[float32]{Rows: inputs, Cols: cols, Stride: cols, Data: onDevice}, upload(t, s, w)))
	want := linalg.NewMatrix[float32](inputs, rows, nil)
	linalg.Linear(want, x, w)
	assert.Equal(t, want.Data, download(t, s, dst))
	assert.Equal(t, 3, fake.Launches["linear"])
}

func useEverything() error {
	d, err := gpu.Open(gpu.Options{Backend: gpu.CUDA})
	if err != nil {
		return err
	}
	s, errStream := d.NewStream()
	b, errFloats := gpu.Alloc[half.BF16](d, 4)
	bytes, errBytes := gpu.Alloc[uint8](d, 2)
	if err = errors.Join(errStream, errFloats, errBytes); err == nil {
		err = errors.Join(
			useAnOperator(s, b),
			gpu.Narrow(s, gpu.Vector{Format: microfloat.E2M1FN, Len: 4, Data: bytes}, b, nearest),
			gpu.Gemm(s, false, false, 1, square(b, 2), square(b, 2), 0, square(b, 2)),
			gpu.GemmHost(d, false, false, 1, hostSquare[float32](2), hostSquare[float32](2), 1, hostSquare[float32](2)))
	}
	return errors.Join(err, d.Close())
}

func useAnOperator(s *gpu.Stream, b gpu.Buffer[half.BF16]) error {
	w, err := gpu.NewOperator(s, window(quantised(mx.MXFP4, 2, 32), 2))
	if err != nil {
		return err
	}
	return gpu.Linear(s, square(b, 2), square(b, 2), w)
}

// Trying the tensor kernels takes too many calls to fail each, so a middle and the last one of some names fail.
func TestFailuresWithTensorCoresAreReportedAndLeakNothing(t *testing.T) {
	fake := withTensorCores(t)
	require.NoError(t, useEverything())
	for _, name := range []string{"cuDeviceGetAttribute", "cuModuleLoadData", "cuFuncSetAttribute", "cuMemAlloc", "cuLaunchKernel"} {
		for _, nth := range []int{(fake.Calls[name] + 1) / 2, fake.Calls[name]} {
			t.Run(name, func(t *testing.T) {
				fake := withTensorCores(t)
				fake.Fail = func(call string) uintptr {
					if call == name && fake.Calls[call] == nth {
						return 999
					}
					return 0
				}
				assert.ErrorContains(t, useEverything(), name)
			})
		}
	}
}

func TestEachFailureIsReportedAndLeaksNothing(t *testing.T) {
	releasesOrWaits := regexp.MustCompile("Free|Destroy|Release|Unload|Synchronize")
	total := 0
	fakecuda.Install(t).Fail = func(string) uintptr { total++; return 0 }
	require.NoError(t, useEverything())
	for nth := 1; nth <= total; nth++ {
		t.Run("", func(t *testing.T) {
			fake, calls, failed := fakecuda.Install(t), 0, ""
			fake.Fail = func(call string) uintptr {
				if calls++; calls != nth || releasesOrWaits.MatchString(call) {
					return 0
				}
				failed = call
				return 999
			}
			switch err := useEverything(); {
			case failed == "" || failed == "cublasCreate" && err == nil: // Open does without it
				assert.NoError(t, err)
			default:
				assert.ErrorContains(t, err, failed)
			}
		})
	}
}

func TestSyncReportsADeviceFault(t *testing.T) {
	fake := fakecuda.Install(t)
	d := open(t, gpu.Options{})
	s := newStream(t, d)
	fake.Fail = failing("cuStreamSynchronize", 700)
	assert.ErrorContains(t, s.Sync(), "a kernel used a bad address")
	assert.Error(t, d.Close())
}

func TestScratchIsReused(t *testing.T) {
	fake := fakecuda.Install(t)
	d := open(t, gpu.Options{})
	s, a, c := newStream(t, d), alloc[half.BF16](t, d, 25), alloc[half.Half](t, d, 25)
	clear(fake.Calls)
	for _, n := range []int{3, 3, 2, 5, 4, 5} {
		require.NoError(t, gpu.Gemm(s, false, false, 1, square(a, n), square(a, n), 0, square(c, n)))
	}
	assert.Equal(t, 2, fake.Calls["cuMemAlloc"])
	assert.Zero(t, fake.Calls["cuStreamSynchronize"])
	assert.NoError(t, s.Sync())
}

func TestCuBLASWritesItsOwnTypeWithoutScratch(t *testing.T) {
	fake := fakecuda.Install(t)
	d := open(t, gpu.Options{})
	s, a, c := newStream(t, d), alloc[half.BF16](t, d, 25), alloc[half.BF16](t, d, 25)
	clear(fake.Calls)
	require.NoError(t, gpu.Gemm(s, false, false, 1, square(a, 5), square(a, 5), 0, square(c, 5)))
	assert.Equal(t, 1, fake.Calls["cublasGemmEx"])
	assert.Zero(t, fake.Calls["cuMemAlloc"]+fake.Calls["cuLaunchKernel"])
}

func TestGemmHostKeepsToItsWorkspace(t *testing.T) {
	for _, c := range []struct{ workspace, capacity, most int }{{20 << 10, 1 << 30, 20 << 10}, {0, 2 << 20, 2 << 20}} {
		t.Run("", func(t *testing.T) {
			fake := fakecuda.Install(t)
			d := open(t, gpu.Options{Workspace: int64(c.workspace)})
			fake.Capacity, fake.Peak = c.capacity, 0
			clear(fake.Calls)
			a, product := hostSquare[half.BF16](600), hostSquare[float32](600)
			a.Cols, a.Data[0] = 1, half.BF16FromFloat32(3)
			require.NoError(t, gpu.GemmHost(d, false, true, 1, a, a, 0, product))
			assert.EqualValues(t, 9, product.Data[0])
			assert.LessOrEqual(t, fake.Peak, c.most)
			assert.Equal(t, 2, fake.Calls["cuStreamCreate"])
			assert.Zero(t, fake.Used)
		})
	}
}

// A second Device stands for the other library.
func TestWrap(t *testing.T) {
	fake := fakecuda.Install(t)
	d, other := open(t, gpu.Options{}), open(t, gpu.Options{})
	theirs, theirStream := alloc[float32](t, other, 4), newStream(t, other)
	require.NoError(t, gpu.Upload(theirStream, theirs, []float32{1, 2, 3, 4}))

	_, err := gpu.Wrap[float32](d, theirs.Slice(1, 4).Pointer(), 4)
	assert.ErrorContains(t, err, "only 12 of the 16 bytes")
	_, err = gpu.Wrap[float32](d, theirs.Pointer()+2, 1)
	assert.ErrorContains(t, err, "not aligned")
	_, err = d.WrapStream(2)
	assert.ErrorContains(t, err, "CU_STREAM_PER_THREAD")
	unknown, err := d.WrapStream(12345)
	require.NoError(t, err)
	assert.ErrorContains(t, unknown.Close(), "not one of this device's")

	ours, err := gpu.Wrap[float32](d, theirs.Slice(1, 4).Pointer(), 3)
	require.NoError(t, err)
	s, err := d.WrapStream(0)
	require.NoError(t, err)
	require.NoError(t, gpu.Convert(s, ours.Slice(0, 1), ours.Slice(2, 3), nearest))
	clear(fake.Calls)
	require.NoError(t, errors.Join(s.Close(), ours.Free()))
	assert.Equal(t, map[string]int{"cuStreamSynchronize": 1}, fake.Calls)
	assert.Equal(t, []float32{1, 4, 3, 4}, download(t, theirStream, theirs))
}
