//go:build linux && (amd64 || arm64)

package gpu_test

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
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

// trained returns weights like a model's, whose first row is dead.
func trained(rows, cols int) linalg.Matrix[float32] {
	m, random := linalg.NewMatrix[float32](rows, cols, nil), rand.New(rand.NewPCG(1, 2))
	for i := cols; i < len(m.Data); i++ {
		m.Data[i] = float32(random.NormFloat64()) / 50
	}
	return m
}

func quantised(scheme mx.Scheme, rows, cols int) linalg.Operator {
	blocks := scheme.Make(rows * cols)
	mx.Quantize(blocks, trained(rows, cols).Data, mx.Options{})
	return linalg.NewBlocks(rows, cols, blocks)
}

func inTiles(t *testing.T, rows, cols, tileRows, tileCols int) linalg.Operator {
	w, err := linalg.QuantizeTiles(trained(rows, cols), microfloat.E4M3FN, tileRows, tileCols)
	require.NoError(t, err)
	return w
}

// window has the first columns.
func window(w linalg.Operator, cols int) linalg.Operator { return w.T().Slice(0, cols).T() }

func upload(t *testing.T, s *gpu.Stream, w linalg.Operator) *gpu.Operator {
	o, err := gpu.NewOperator(s, w)
	require.NoError(t, err)
	return o
}

// kernelsOfLinear returns the names of those that one call launches.
func kernelsOfLinear[X linalg.Element](t *testing.T, fake *fakecuda.Driver, d *gpu.Device, w linalg.Operator, inputs int) string {
	s := newStream(t, d)
	rows, cols := w.Dims()
	x := gpu.Matrix[X]{Rows: inputs, Cols: cols, Stride: cols, Data: alloc[X](t, d, inputs*cols)}
	dst := gpu.Matrix[float32]{Rows: inputs, Cols: rows, Stride: rows, Data: alloc[float32](t, d, inputs*rows)}
	clear(fake.Launches)
	require.NoError(t, gpu.Linear(s, dst, x, upload(t, s, w)))
	return strings.Join(slices.Sorted(maps.Keys(fake.Launches)), " ")
}

func TestOrdinaryWeightsGoToTensorCores(t *testing.T) {
	fake := withTensorCores(t)
	d := open(t, gpu.Options{})
	withNaN := mx.MXFP4.Make(64)
	mx.Quantize(withNaN, slices.Repeat([]float32{float32(math.NaN())}, 64), mx.Options{})
	for i, c := range []struct {
		w      linalg.Operator
		inputs int
		want   string
	}{
		{quantised(mx.NVFP4, 20, 160), 1, "linear_NVFP4_1"},
		{quantised(mx.MXFP4, 20, 160), 16, "linear_MXFP4_2"},
		{quantised(mx.MXFP8E4M3, 20, 160), 17, "linear_MXFP8_4"},
		{quantised(mx.MXFP8E5M2, 20, 160).Slice(3, 9), 8, "linear_MXFP8_1"},
		{inTiles(t, 20, 160, 1, 160), 9, "linear_FP8_2"},
		{inTiles(t, 136, 160, 128, 128).T(), 1, "linear_FP8_1"},
		{quantised(mx.NVFP4, 20, 32), 300, "unpack_NVFP4"}, // and cuBLAS
		{trained(20, 32), 1, "linear"},
		{quantised(mx.MXFP6E2M3, 20, 32), 1, "linear"},
		{linalg.NewBlocks(2, 32, withNaN), 1, "linear"},
	} {
		assert.Equal(t, c.want, kernelsOfLinear[half.BF16](t, fake, d, c.w, c.inputs), i)
	}
	assert.Equal(t, "linear_MXFP4_1 split", kernelsOfLinear[float32](t, fake, d, quantised(mx.MXFP4, 20, 32), 2))
}

func TestWeightsTakeAboutTheirStoredSize(t *testing.T) {
	withTensorCores(t)
	s := newStream(t, open(t, gpu.Options{}))
	for i, c := range []struct {
		w    linalg.Operator
		bits float64
	}{
		{quantised(mx.NVFP4, 1000, 2880), 4.5},
		{quantised(mx.MXFP6E3M2, 1000, 2880), 6.25},
		{quantised(mx.MXFP4, 30000, 32), 4.25}, // A step would be three quarters padding.
		{quantised(mx.MXFP4, 2880, 1024).Slice(5, 1005), 4.25},
		{quantised(mx.MXFP4, 1000, 1024).T(), 4.25},
		{inTiles(t, 1000, 1024, 128, 128), 8},
		{trained(100, 1001), 32},
	} {
		o := upload(t, s, c.w)
		rows, cols := o.Dims()
		assert.InEpsilon(t, c.bits*float64(rows*cols)/8, o.Size(), 0.05, i)
	}
}

func TestNewOperatorRefuses(t *testing.T) {
	fake := fakecuda.Install(t)
	s := newStream(t, open(t, gpu.Options{}))
	_, err := gpu.NewOperator(s, struct{ linalg.Operator }{trained(2, 2)})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = gpu.NewOperator(s, linalg.Matrix[float32]{Rows: 1 << 31})
	assert.ErrorIs(t, err, errors.ErrUnsupported)

	fake.Capacity = 1000
	_, err = gpu.NewOperator(s, trained(100, 100))
	assert.ErrorIs(t, err, gpu.ErrOutOfMemory)
	assert.EqualValues(t, 64, upload(t, s, trained(2, 2)).Size())
}

// editing changes one kernel's PTX.
func editing(kernel, pattern, replacement string) func(string) string {
	body := regexp.MustCompile(`(?s)\.entry ` + kernel + `\(.*?\n\}`)
	return func(ptx string) string {
		return body.ReplaceAllStringFunc(ptx, func(old string) string {
			return regexp.MustCompile(pattern).ReplaceAllString(old, replacement)
		})
	}
}

func TestOpenDropsATensorKernelThatIsWrong(t *testing.T) {
	for fault, c := range map[string]struct{ kernel, pattern, replacement, suite string }{
		"a fragment's layout": {"linear_NVFP4_1", `\},\{(%r\d+),(%r\d+),(%r\d+),`, `},{$1,$3,$2,`, "LinearBits"},
		"a missing wait":      {"gemm_BF16_true_true", `cp.async.wait_group 1`, `cp.async.wait_group 2`, "GemmAligned"},
		"a missing barrier":   {"linear_FP8_2", `(wait_group 1;[^;]*)bar.sync\s+0;`, `$1`, "LinearBits"},
		"an empty copy":       {"linear_MXFP4_2", `(cp.async.cg.*,16,)%r\d+`, `${1}0`, "LinearBits"},
		"a transposed load":   {"gemm_HALF_false_false", `\.trans`, ``, "GemmAligned"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Setenv("HALF_CUBLAS", "off")
			fake := withTensorCores(t)
			fake.Edit = editing(c.kernel, c.pattern, c.replacement)
			d := open(t, gpu.Options{})
			require.ErrorContains(t, d.TensorCores(), "wrong answer from ["+c.kernel+"]")
			clear(fake.Launches)
			runSuite(t, d, check.Brief, c.suite)
			assert.Zero(t, fake.Launches[c.kernel])
		})
	}
}

func TestADriverThatRefusesTheTensorModule(t *testing.T) {
	fake := withTensorCores(t)
	fake.Fail = func(call string) uintptr {
		if call == "cuModuleLoadData" && fake.Calls[call] == 2 {
			return 222
		}
		return 0
	}
	d := open(t, gpu.Options{})
	assert.ErrorContains(t, d.TensorCores(), "the driver is too old")
	assert.Equal(t, "linear", kernelsOfLinear[half.BF16](t, fake, d, quantised(mx.MXFP4, 2, 32), 1))
}
