//go:build !purego

package isa

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFeaturesAreAllThatTheCPUHas(t *testing.T) {
	// An emulator shows the host's /proc/cpuinfo, so test-cross says what to expect.
	if want := os.Getenv("HALF_FEATURES"); want != "" {
		require.Equal(t, want, Current().String())
		return
	}
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil || strings.Contains(os.Getenv("GODEBUG"), "cpu.") {
		t.Skip("needs /proc/cpuinfo, and no feature turned off")
	}
	words := strings.Fields(string(info))
	has := func(flags ...string) bool {
		return !slices.ContainsFunc(flags, func(flag string) bool { return !slices.Contains(words, flag) })
	}
	require.Equal(t, runtime.GOARCH == "arm64", Has(NEON))
	if runtime.GOARCH == "amd64" {
		require.Equal(t, has("avx2", "f16c", "fma"), Has(AVX2))
		require.Equal(t, has("avx512f", "avx512bw", "avx512dq", "avx512vl"), Has(AVX512))
		require.Equal(t, has("avx512vbmi", "avx512_vbmi2"), Has(VBMI))
		require.Equal(t, has("avx512_bf16"), Has(BF16))
	}
	if runtime.GOARCH == "arm64" {
		require.Equal(t, has("asimdhp"), Has(FP16))
		require.Equal(t, has("asimdfhm"), Has(FHM))
	}
	require.Equal(t, Current(), Available()[0])
}
