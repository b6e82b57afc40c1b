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

func TestLevelIsTheBestThatTheCPUHas(t *testing.T) {
	// An emulator shows the host's /proc/cpuinfo, so test-cross says what to expect.
	if want := os.Getenv("HALF_LEVEL"); want != "" {
		require.Equal(t, want, Current.String())
		return
	}
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil || strings.Contains(os.Getenv("GODEBUG"), "cpu.") {
		t.Skip("needs /proc/cpuinfo, and no feature turned off")
	}
	words := strings.Fields(string(info))
	has := func(flags string) bool {
		return !slices.ContainsFunc(strings.Fields(flags), func(flag string) bool { return !slices.Contains(words, flag) })
	}
	want := []Level{Generic}
	switch {
	case runtime.GOARCH == "arm64":
		want = []Level{NEON, Generic}
	case runtime.GOARCH != "amd64" || !has("avx2 f16c fma"):
	case has("avx512f avx512bw avx512dq avx512vl avx512vbmi avx512_vnni avx512_bf16"):
		want = []Level{AVX512, AVX2, Generic}
	default:
		want = []Level{AVX2, Generic}
	}
	require.Equal(t, want, Available())
	require.Equal(t, want[0], Current)
}
