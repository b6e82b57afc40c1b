//go:build linux && (amd64 || arm64)

package gpu_test

import (
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/check"
	"github.com/half/half/gpu/internal/fakecuda"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
	"github.com/half/half/gpu/internal/tools"
)

func open(t *testing.T, o gpu.Options) *gpu.Device {
	t.Helper()
	d, err := gpu.Open(o)
	if errors.Is(err, gpu.ErrNoDevice) && o.Backend == gpu.OpenCL {
		tools.Need(t, err, "the tests need an OpenCL device")
	}
	require.NoError(t, err)
	t.Cleanup(func() {
		if err := d.Close(); !errors.Is(err, fs.ErrClosed) {
			assert.NoError(t, err)
		}
	})
	return d
}

// withTensorCores installs a stand-in that has them.
func withTensorCores(t *testing.T) *fakecuda.Driver {
	fake := fakecuda.Install(t)
	fake.Generation = 8
	return fake
}

// onEachBackend runs a test on OpenCL, and on the stand-in: as an old GPU, and as one
// with tensor cores, without cuBLAS and with it.
func onEachBackend(t *testing.T, workspace int64, test func(*testing.T, *gpu.Device)) {
	t.Run("OpenCL", func(t *testing.T) { test(t, open(t, gpu.Options{Backend: gpu.OpenCL, Workspace: workspace})) })
	for _, c := range []struct {
		name, blas string
		generation int32
	}{{"sm_75", "off", 7}, {"sm_80", "off", 8}, {"cuBLAS", "", 8}} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("HALF_CUBLAS", c.blas)
			fake := fakecuda.Install(t)
			fake.Generation = c.generation
			d := open(t, gpu.Options{Backend: gpu.CUDA, Workspace: workspace})
			if c.generation < 8 {
				require.ErrorIs(t, d.TensorCores(), errors.ErrUnsupported)
			} else {
				require.NoError(t, d.TensorCores())
			}
			test(t, d)
			assert.Equal(t, c.blas == "", fake.Calls["cublasGemmEx"] > 0, "cuBLAS ran")
		})
	}
}

func runSuite(t *testing.T, d *gpu.Device, effort check.Effort, pattern string) {
	cases := check.Cases
	if strings.HasSuffix(t.Name(), "/cuBLAS") || strings.HasSuffix(t.Name(), "/sm_80") {
		cases = check.Products
	}
	for _, c := range cases {
		if regexp.MustCompile(pattern).MatchString(c.Name) {
			t.Run(c.Name, func(t *testing.T) { require.NoError(t, c.Run(d, effort)) })
		}
	}
}

func TestSuite(t *testing.T) {
	onEachBackend(t, 0, func(t *testing.T, d *gpu.Device) { runSuite(t, d, check.Usual, "") })
	if strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		return // a part of the suite covers only a part
	}
	all := maps.Clone(fakecuda.Kernels(kernels.PTX))
	maps.Copy(all, fakecuda.Kernels(tensor.PTX))
	require.Len(t, all, len(kernels.Names)+len(tensor.All))
	for name, kernel := range all {
		total, missed := kernel.Coverage()
		t.Logf("%s: %d of %d instructions ran", name, total-len(missed), total)
		missed = slices.DeleteFunc(missed, regexp.MustCompile(`^(@\S+ )?bra\b`).MatchString)
		assert.Empty(t, missed, "in %s, only a branch that no job can take may be missed", name)
	}
}

func TestSuiteInPieces(t *testing.T) {
	gpu.UseSmallLimits(t)
	onEachBackend(t, 100<<10, func(t *testing.T, d *gpu.Device) {
		runSuite(t, d, check.Usual, "Recode|Domain|GemmBits|GemmHost|Linear(Bits|Views|Any)")
	})
}

// isChild runs the test again in a process with more in its environment, which a
// library reads only when it loads. There it returns true.
func isChild(t *testing.T, env ...string) bool {
	if os.Getenv("HALF_CHILD") != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), "HALF_CHILD=1", "HALF_NEED_TOOLS=1"), env...)
	assert.Equal(t, "PASS\n", tools.Run(t, cmd))
	return false
}

// Oclgrind prints each race, overrun and misuse of the API.
func TestUnderOclgrind(t *testing.T) {
	icd := tools.File(t, "/usr/lib/oclgrind/liboclgrind-rt-icd.so", "apt-get install oclgrind")
	if isChild(t, "OCL_ICD_VENDORS="+icd, "OCLGRIND_DATA_RACES=1", "OCLGRIND_CHECK_API=1") {
		d := open(t, gpu.Options{Backend: gpu.OpenCL})
		require.Contains(t, d.Info().Name, "Oclgrind")
		// It aborts if two kernels run at once, so Goroutines is left out.
		runSuite(t, d, check.Brief, "Convert|Narrow|Widen|Recode|InPlace|Domain|Gemm|Linear")
	}
}
