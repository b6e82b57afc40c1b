package main

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

func TestInspect(t *testing.T) {
	long := make([]float32, pieces.Len+1)
	long[0], long[pieces.Len] = -500, float32(math.NaN())
	saved(t, tensor("long", long...), tensor("mask", 1, math.Inf(-1)), tensor[int32]("ids", 7, 1e5),
		tensor("\x1b[2J\n\t\u009b", true), coded("q", "Q3", 1, 2), tensor[float32]("none"))

	assert.Equal(t, []string{
		"NAME DTYPE SHAPE SIZE MIN MAX NANS INFS FITS",
		`\x1b[2J\n\t\u009b BOOL [1] 1 B - - - - -`,
		"ids I32 [2] 8 B 7 100000 0 0 none",
		"long F32 [65537] 256.0 KiB -500 0 1 0 f16 f8_e5m2",
		"mask F64 [2] 16 B 1 1 0 1 f16 f8_e5m2",
		"none F32 [0] 0 B - - 0 0 f16 f8_e5m2 f8_e4m3",
		"q Q3 [2] 2 B - - - - -",
		"",
		"metadata format: pt",
		"total: 6 tensors, 65544 elements, 256.0 KiB, BOOL 1 B, F32 256.0 KiB, F64 16 B, I32 8 B, Q3 2 B",
	}, squeezed(invoke(t, 0, "inspect", "in", "-stats")))
	assert.Contains(t, squeezed(invoke(t, 0, "inspect", "in")), "ids I32 [2] 8 B")
}

func TestInspectAsJSON(t *testing.T) {
	saved(t, tensor("a\u009b", -1, 2, math.NaN()))
	text := invoke(t, 0, "inspect", "-json", "-stats", "in")
	assert.NotContains(t, text, "\u009b")
	assert.JSONEq(t, `{"elements": 3, "bytes": 24, "metadata": {"format": "pt"}, "tensors": [
		{"name": "a\u009b", "dtype": "F64", "shape": [3], "elements": 3, "bytes": 24, "shard": "in",
		 "stats": {"min": -1, "max": 2, "nans": 1, "infs": 0, "fits": ["f16", "f8_e5m2", "f8_e4m3"]}}]}`, text)
}

func TestOddNamesStayHarmless(t *testing.T) {
	tensors := []st.Tensor{tensor(strings.Repeat("x", 10_000), true), tensor("\u202e\U000e0001", true)}
	for i := range 100 {
		tensors = append(tensors, tensor(strconv.Itoa(i), true))
	}
	saved(t, tensors...)
	assert.Less(t, len(invoke(t, 0, "inspect", "in")), 20_000)
	assert.Contains(t, invoke(t, 0, "inspect", "-json", "in"), `"\u202e\udb40\udc01"`)
}

func TestBadInput(t *testing.T) {
	saved(t, tensor("a", 1.0))
	require.NoError(t, os.Truncate("in", fixture.Must(os.Stat("in")).Size()-3))
	assert.Contains(t, invoke(t, 1, "inspect", "in"), "3 bytes are missing")
	assert.Contains(t, invoke(t, 1, "convert", "-to", "f16", "in", "out"), "3 bytes are missing")
	assert.Contains(t, invoke(t, 1, "inspect", "--", "-absent"), "-absent")
}
