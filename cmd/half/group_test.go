package main

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

func TestNaturalOrder(t *testing.T) {
	want := []string{"", "0", "a", "a.1", "a.2", "a.2.b", "a.010", "a.10", "a.10.2", "a.10.11", "a.99999999999999999999999", "a1", "w2", "w10"}
	for i, a := range want {
		for j, b := range want {
			assert.Equal(t, min(max(i-j, -1), 1), compareNaturally(a, b), "%q and %q", a, b)
		}
	}
}

func TestRanges(t *testing.T) {
	assert.Equal(t, "0-2,5,7-8", rangesOf([]int{0, 1, 2, 5, 7, 8}))
	assert.Equal(t, "0,2,4,…,12", rangesOf([]int{0, 2, 4, 6, 8, 10, 12}))
}

// savedExperts saves three layers of twelve experts. Expert 10 of layer 1 has the largest values, and expert 3 another shape.
func savedExperts(t *testing.T) {
	t.Chdir(t.TempDir())
	var tensors []st.Tensor
	for i := range 36 {
		shape, values := []int{2, 32}, slices.Repeat([]float32{1.25, -3}, 32)
		switch i {
		case 12 + 10:
			values = slices.Repeat([]float32{10, -24}, 32)
		case 12 + 3:
			shape = []int{1, 64}
		}
		name := fmt.Sprintf("layers.%d.experts.%d.w2.weight", i/12, i%12)
		tensors = append(tensors, fixture.Must(st.NewTensor(name, shape, fixture.As[half.BF16](values))))
	}
	require.NoError(t, os.Mkdir("model", 0o777))
	require.NoError(t, st.Save("model/model.safetensors", tensors, nil))
	require.NoError(t, os.WriteFile("model/config.json", []byte("{}"), 0o666))
}

func TestAlikeTensorsShareALine(t *testing.T) {
	savedExperts(t)
	const most, odd = "layers.{0-2}.experts.{0-11}.w2.weight", "layers.1.experts.3.w2.weight"
	assert.Subset(t, squeezed(invoke(t, 0, "quantize", "-to", "mxfp4", "-report", "model", "fp4")),
		[]string{most + " ×36 BF16 2 1.41 0 0 0 worst at 1, 10", errorsDoNotRank})
	assert.Equal(t, []string{
		"WEIGHT MAX ERROR RMS ERROR", most + " ×35 2 1.41 differs; worst at 1, 10", odd + " 0.25 0.177 differs",
		errorsDoNotRank, "36 weights compared: 36 different; 0 in only one",
	}, squeezed(invoke(t, 1, "diff", "model", "fp4")))
	assert.Subset(t, squeezed(invoke(t, 0, "inspect", "-stats", "fp4")), []string{
		most + "_packed ×35 U8 [2 16] 1.1 KiB - - - - -",
		most + " ×35 F4 [2 32] MXFP4, blocks of 32 -24 8 0 0 f16 f8_e5m2 f8_e4m3",
		odd + " F4 [1 64] MXFP4, blocks of 32 -3 1 0 0 f16 f8_e5m2 f8_e4m3",
	})

	for _, args := range [][]string{{"inspect", "model"}, {"diff", "model", "model"}, {"convert", "-to", "f32", "-report", "model", "wide"}} {
		lines := squeezed(invoke(t, 0, append(args, "-all")...))
		for i, line := range lines[1:37] {
			assert.Contains(t, line, fmt.Sprintf("layers.%d.experts.%d.w2.weight ", i/12, i%12), args)
		}
	}
}

func TestVersionAndSuggestions(t *testing.T) {
	assert.Regexp(t, `^half \S+ go1\S+ .*kernels \w+`, invoke(t, 0, "version"))
	assert.Contains(t, invoke(t, 2, "quantise", "-to", "fp8"), "did you mean 'half quantize'?")
	for typed, want := range map[string]string{
		"dequantise": "dequantize", "Inspect": "inspect", "conver": "convert", "quant": "quantize", "dif": "diff", "ls": "", "serve": "", "": "",
	} {
		assert.Equal(t, want, nearestCommand(typed), typed)
	}
}
