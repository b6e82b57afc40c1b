//go:build linux && (amd64 || arm64)

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/fakecuda"
)

func TestOnTheStandIn(t *testing.T) {
	t.Setenv("HALF_CUBLAS", "")
	fake := fakecuda.Install(t)
	fake.Generation = 8
	require.NoError(t, (&checker{isQuick: true}).run())
	assert.Positive(t, fake.Calls["cuMemcpyDtoDAsync"])
	assert.Positive(t, fake.Calls["cublasGemmEx"])
}

func TestAWrongAnswerFails(t *testing.T) {
	t.Setenv("HALF_CUBLAS", "off")
	fake := fakecuda.Install(t)
	fake.Drop = func(call string) bool { return call == "cuLaunchKernel" && fake.Calls[call] == 30 }
	assert.EqualError(t, (&checker{isQuick: true}).run(), "checks that failed: 1")
}

func TestATensorKernelThatIsDroppedFails(t *testing.T) {
	fake := fakecuda.Install(t)
	fake.Generation = 8
	fake.Edit = func(ptx string) string { return strings.ReplaceAll(ptx, ".x4.trans", ".x4") }
	d, err := gpu.Open(gpu.Options{})
	require.NoError(t, err)
	var c checker
	c.checkTensorCores(d)
	assert.Equal(t, 1, c.failures)
	require.NoError(t, d.Close())
}

func TestPyTorchsRatesAreRead(t *testing.T) {
	python := filepath.Join(t.TempDir(), "python")
	require.NoError(t, os.WriteFile(python, []byte("#!/bin/sh\nprintf 'float32 to BF16\\t%s.5\\n' $3\n"), 0o700))
	rates, err := timePyTorch(python, 64, "cuda:0")
	require.NoError(t, err)
	assert.Equal(t, map[string]float64{"float32 to BF16": 64.5}, rates)
	_, err = timePyTorch("false", 64, "cuda:0")
	assert.Error(t, err)
}

func TestFlags(t *testing.T) {
	var c checker
	require.NoError(t, c.setBackend("CUDA"))
	assert.Equal(t, gpu.CUDA, c.options.Backend)
	assert.Error(t, c.setBackend("metal"))
	for pattern, want := range map[string]int{"none": 0, "": 180, "^bf16": 12, "E4M3FN/ToZero/true": 1} {
		require.NoError(t, c.setSweeps(pattern))
		assert.Len(t, c.sweeps, want, pattern)
	}
	assert.Error(t, c.setSweeps("E9M9"))
}
