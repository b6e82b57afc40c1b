package main

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	st "github.com/half/half/safetensors"
)

func savedModel(t *testing.T) {
	t.Chdir(t.TempDir())
	tensors := []st.Tensor{in[half.BF16]("norm.weight", 1)}
	for _, name := range []string{"embed_tokens.weight", "up_proj.weight", "down_proj.weight"} {
		w := in[half.BF16](name, slices.Repeat([]float64{6, 1.25}, 32)...)
		w.Shape = []int{2, 32}
		tensors = append(tensors, w)
	}
	require.NoError(t, os.Mkdir("model", 0o777))
	require.NoError(t, st.Save("model/model.safetensors", tensors, metadata))
	require.NoError(t, os.WriteFile("model/config.json", []byte(`{"dtype": "bfloat16"}`), 0o666))
}

func TestQuantizeInspectDiffAndDequantize(t *testing.T) {
	savedModel(t)
	quantize := commandFor("quantize", "-to", "MXFP4", "-keep", "down*", "-report", "model", "fp4")
	// 1.25 lies between 1 and 1.5.
	assert.Subset(t, squeezed(finish(t, 0, quantize, "most of the model's bytes (67%) stay wide; the largest part is down_proj.weight, since it is to be kept")), []string{
		"up_proj.weight BF16 0.25 0.177 0 0 0", "left wide: down_proj.weight, since it is to be kept",
		"left wide: embed_tokens.weight, since it is an embedding",
	})
	assert.Subset(t, squeezed(invoke(t, 0, "inspect", "fp4")),
		[]string{"up_proj.weight F4 [2 32] MXFP4, blocks of 32", "without scales: 4 weights, 193 values"})
	assert.Contains(t, invoke(t, 0, "inspect", "-json", "fp4"), `"values": 193`)

	assert.Subset(t, squeezed(invoke(t, 1, "diff", "model", "fp4")),
		[]string{"norm.weight 0 0", "up_proj.weight 0.25 0.177 differs"})
	invoke(t, 1, "diff", "-tolerance", "0.24", "model", "fp4")
	invoke(t, 0, "diff", "-tolerance", "0.25", "model", "fp4")
	assert.Contains(t, invoke(t, 0, "dequantize", "-to", "float32", "fp4", "plain"), "4 tensors written as F32")
	invoke(t, 0, "diff", "plain", "fp4")
	assert.Contains(t, invoke(t, 1, "dequantize", "fp4", "plain"), "-force")
	assert.Contains(t, invoke(t, 2, "dequantize", "fp4", "-"), "standard output")
}

func TestDiffAsJSON(t *testing.T) {
	saved(t, tensor("a", 1.0), tensor("nan", math.NaN(), 1), tensor("shape", 1.0))
	require.NoError(t, st.Save("other", []st.Tensor{tensor("b", 1.0), tensor("nan", 0.0, 3), tensor("shape", 1.0, 2)}, nil))
	assert.JSONEq(t, `{"equal": false, "only_in_a": ["a"], "only_in_b": ["b"], "weights": [
		{"name": "nan", "equal": false, "shape_a": [2], "shape_b": [2], "max_error": 2, "rms_error": 2, "unequal": 1},
		{"name": "shape", "equal": false, "shape_a": [1], "shape_b": [2], "max_error": null, "rms_error": null, "unequal": 0}]}`,
		invoke(t, 1, "diff", "-json", "in", "other"))
}

func TestTheHelpsExamplesWork(t *testing.T) {
	for _, c := range commands {
		for line := range strings.Lines(c.help) {
			if example, is := strings.CutPrefix(line, "  half "); is && strings.Contains(example, " model/ ") &&
				!strings.HasPrefix(example, "diff") {
				savedModel(t)
				invoke(t, 0, "-h") // skips the test if the program cannot run here
				output, err := commandFor(strings.Fields(strings.ReplaceAll(example, "'", ""))...).CombinedOutput()
				assert.NoError(t, err, "%s%s", example, output)
			}
		}
	}
}

func TestDiffCountsEveryWeight(t *testing.T) {
	saved(t, tensor("a", 1.0), tensor("b", 2.0), tensor("c", 3.0))
	require.NoError(t, st.Save("other", []st.Tensor{tensor("a", 1.0), tensor("b", 2.5), tensor("c", 3.0)}, nil))
	assert.Contains(t, invoke(t, 1, "diff", "in", "other"), "1 different")
}

func TestDiffSaysWhatAnIndexLeavesOut(t *testing.T) {
	saved(t, tensor("a", 1.0))
	require.NoError(t, os.Mkdir("model", 0o777))
	require.NoError(t, st.Save("model/1", []st.Tensor{tensor("a", 1.0), tensor("unlisted", 2.0)}, nil))
	require.NoError(t, os.WriteFile("model/model.safetensors.index.json", []byte(`{"weight_map": {"a": "1"}}`), 0o666))
	finish(t, 0, commandFor("diff", "in", "model"), "unlisted is left out, since the index does not list it")
}

func TestEverySubcommandTakesUnscaled(t *testing.T) {
	codes := coded("h.0.up.weight", st.F8E4M3, slices.Repeat([]byte{0x70}, 64)...)
	codes.Shape = []int{2, 32}
	saved(t, codes)
	assert.Contains(t, invoke(t, 0, "inspect", "in"), "cannot be read")
	assert.NotContains(t, invoke(t, 0, "inspect", "-unscaled", "in"), "cannot be read")
	assert.Contains(t, invoke(t, 2, "diff", "in", "in"), "-unscaled")
	assert.Contains(t, invoke(t, 1, "dequantize", "in", "out"), "-unscaled")
	assert.Contains(t, invoke(t, 1, "quantize", "-to", "mxfp8", "in", "out"), "-unscaled")
	assert.Contains(t, converted(t, 0, "-to f16 in copied", "-unscaled"), "0 tensors cast")
	assert.Contains(t, converted(t, 0, "-to f16 -unscaled in cast"), "1 tensor cast")
	finish(t, 0, commandFor("quantize", "-to", "mxfp8", "-unscaled", "-for", "vLLM", "in", "out"), "no config.json")
	invoke(t, 0, "diff", "-unscaled", "in", "out")
	assert.Contains(t, invoke(t, 2, "quantize", "-to", "fp8", "-for", "sglang", "in", "out"), "choose transformers or vllm")
}
