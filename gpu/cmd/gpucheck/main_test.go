//go:build linux && (amd64 || arm64)

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/fakecuda"
)

func TestOnTheStandIn(t *testing.T) {
	t.Setenv("HALF_CUBLAS", "")
	fake := fakecuda.Install(t)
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

func TestFlags(t *testing.T) {
	var c checker
	require.NoError(t, c.setBackend("CUDA"))
	assert.Equal(t, gpu.CUDA, c.options.Backend)
	assert.Error(t, c.setBackend("metal"))
	for pattern, want := range map[string]int{"none": 0, "": 168, "^bf16": 12, "E4M3FN/ToZero/true": 1} {
		require.NoError(t, c.setSweeps(pattern))
		assert.Len(t, c.sweeps, want, pattern)
	}
	assert.Error(t, c.setSweeps("E9M9"))
}
