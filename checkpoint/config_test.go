package checkpoint_test

import (
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/sweep"
	st "github.com/half/half/safetensors"
)

// These are about what a config says of the tensors, and about outputs that could not be read as they are meant.

// inTwoTiles is a layer of four rows, whose values show the height of its first tile: 1 in that, and 2 below.
func inTwoTiles(layer string) []st.Tensor {
	return []st.Tensor{raw(layer+".weight", st.F8E4M3, dims(4, 1), 0x38), floats[float32](layer+".weight_scale", dims(2, 1), 1, 2)}
}

func TestOfOverlappingPatternsTheFirstAsAStringCounts(t *testing.T) {
	const group = `"%s": {"targets": [%s], "weights": {"block_structure": [%d, 4]}}`
	config := quantisedBy(`"config_groups": {` + fmt.Sprintf(group, "a", `"re:.*mlp.*"`, 2) + "," +
		fmt.Sprintf(group, "b", `"re:z", "re:.*down$"`, 3) + "}")
	m := open(t, model(t, config, append(inTwoTiles("mlp.down"), inTwoTiles("mlp.up")...)...), native)
	requireValues(t, m, "mlp.down.weight", dims(4, 1), []float32{1, 1, 1, 2})
	requireValues(t, m, "mlp.up.weight", dims(4, 1), []float32{1, 1, 2, 2})
}

func TestOnlyRotationsThatAreFoldedIntoTheWeightsAreRead(t *testing.T) {
	rotatedAt := func(location string) string {
		return model(t, quantisedBy(`"weight_block_size": [3, 4], "transform_config": {"config_groups": {
			"R1": {"apply": [{"location": "weight_output"}, {"location": "`+location+`"}, {"location": "weight_input"}]}}}`),
			inTwoTiles("l")...)
	}
	requireValues(t, open(t, rotatedAt("weight_input"), native), "l.weight", dims(4, 1), []float32{1, 1, 1, 2})
	for _, location := range []string{"input", "output", "k_cache", "q_attn", ""} {
		requireRefused(t, rotatedAt(location), "rotated")
	}
}

func TestAScaleOfAnUnknownNameIsNotCalledMissing(t *testing.T) {
	path := model(t, "", raw("w", st.U8, dims(2, 4, 16), 0x22), raw("w.scale", st.F8E4M3, dims(2, 4, 2), 0x38),
		floats[float32]("w.scale2", dims(2), 1))
	assert.Regexp(t, `not known.*"w.scale2"`, valuesError(t, path, "w").Error())
}

func TestThePartsOfAConfigAreReadAndChanged(t *testing.T) {
	for _, nest := range []string{`{"llm_config": {%s}}`, `{"thinker_config": {"text_config": {%s}}}`, `{"decoder": {"model_type": "x", %s}}`} {
		const settings = `"quantization_config": {"quant_method": "fp8", "weight_block_size": [3, 4]}, "expert_dtype": "fp4", `
		in := model(t, fmt.Sprintf(nest, settings+`"dtype": "float32", "cache": {"dtype": "float32"}`), inTwoTiles("l")...)
		requireValues(t, open(t, in, native), "l.weight", dims(4, 1), []float32{1, 1, 1, 2})
		assert.JSONEq(t, fmt.Sprintf(nest, `"dtype": "bfloat16", "cache": {"dtype": "float32"}`), read(dequantized(t, in)+"/config.json"))
	}
}

func TestOurOwnConfigIsKnownInAnyOrder(t *testing.T) {
	const sorted = `"config_groups": {"group_0": {"targets": ["Linear"], "weights": {"num_bits": 8, "strategy": "channel"}}},
		"format": "float-quantized", "ignore": [], "quant_method": "compressed-tensors", "quantization_status": "compressed"`
	layer := []st.Tensor{
		raw("l.weight", st.F8E4M3, dims(2, 2), 0x38), floats[half.BF16]("l.weight_scale", dims(2, 1), 2), number("l.weight_integer"),
	}
	requireValues(t, open(t, model(t, quantisedBy(sorted), layer...), native), "l.weight", dims(2, 2), []float32{2, 2, 2, 2})
	layer[2] = number("l.gain")
	requireRefused(t, model(t, quantisedBy(sorted+`, "version": "0.18"`), layer...), "l.gain")
}

func TestWhatOnlyAConfigCanSayIsNotWrittenWithoutIt(t *testing.T) {
	tiled := []st.Tensor{raw("l.weight", st.F8E4M3, dims(192, 192), 0x38), floats[float32]("l.weight_scale_inv", dims(2, 2), 1, 2, 3, 4)}
	for cause, in := range map[string]string{
		"tiles of 96×96":       model(t, quantisedBy(`"weight_block_size": [96, 96]`), tiled...),
		"does not fit":         model(t, quantisedBy(`"weight_block_size": [3, 4]`), inTwoTiles("l")...),
		"no longer be refused": model(t, quantisedBy(`"hadamard_group_size": 16`), tiled...),
	} {
		out := t.TempDir()
		assert.ErrorContains(t, failedConvert(t.Context(), in, out+"/lone.safetensors", force), cause)
		assert.Empty(t, filesIn(out))
		convert(t, in, out, st.F16, force)
	}
	usual, lone := model(t, quantisedBy(`"weight_block_size": [128, 128]`), tiled...), t.TempDir()+"/lone.safetensors"
	convert(t, usual, lone, st.F16, force)
	requireEqualModels(t, usual, lone)

	// A reader takes the config beside a file for that file's own.
	other := model(t, quantisedBy(`"quant_method": "fp8", "weight_block_size": [200, 200]`), number("w"))
	_, err := checkpoint.Quantize(t.Context(), model(t, "", random[half.BF16]("l.weight", 256, 256))+"/"+fileName,
		other+"/new.safetensors", checkpoint.FP8Block, force)
	assert.ErrorContains(t, err, "would not be read back")
}

// This makes an index of 100 MB, so it goes with the sweeps.
func TestExhaustiveIndexPastOurOwnLimitIsRefusedFirst(t *testing.T) {
	sweep.Requested(t)
	if runtime.GOOS != "linux" {
		t.Skip("needs paths as long as Linux allows")
	}
	// Each layer's three tensors repeat the shard's long name.
	shard := strings.Repeat("d/", 1500) + "a.safetensors"
	var tensors []st.Tensor
	var entries []string
	for i := range 11_200 {
		tensors = append(tensors, raw(fmt.Sprint(i, ".weight"), st.BF16, dims(1, 16), 0))
		entries = append(entries, fmt.Sprintf("%q: %q", tensors[i].Name, shard))
	}
	in, out := t.TempDir(), t.TempDir()
	write(t, in+"/"+shard, "")
	require.NoError(t, st.Save(in+"/"+shard, tensors, nil))
	write(t, in+"/"+indexName, `{"weight_map": {`+strings.Join(entries, ",")+"}}")
	_, err := checkpoint.Quantize(t.Context(), in, out, checkpoint.NVFP4, checkpoint.Options{Progress: func(_, _ int64) { t.Error("work began") }})
	assert.ErrorContains(t, err, "the index of the new model's 33600 tensors")
}

func TestWhatCannotBeWrittenIsAnInvalidArgument(t *testing.T) {
	in, out := typed(t, "llama", "h.0.o_proj"), t.TempDir()
	for _, name := range []string{"o.gguf", "o.BIN", "o.pt", "o.onnx", "config.json", "tokenizer.model"} {
		assert.ErrorIs(t, failedConvert(t.Context(), in, out+"/"+name, force), fs.ErrInvalid, name)
		assert.ErrorIs(t, failedConvert(t.Context(), in+"/"+fileName, out+"/"+name, force), fs.ErrInvalid, name)
	}
	_, badScheme := checkpoint.Quantize(t.Context(), in, out, "int4", force)
	_, badLoader := checkpoint.Quantize(t.Context(), in, out, checkpoint.FP8, checkpoint.Options{For: "sglang"})
	_, badCast := checkpoint.Convert(t.Context(), in, out, st.I8, half.Rounding{}, force)
	_, badType := checkpoint.Dequantize(t.Context(), in, out, st.F8E4M3, force)
	for _, err := range []error{badScheme, badLoader, badCast, badType} {
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
	assert.Empty(t, filesIn(out))
	convert(t, in, out+"/llama-3.1", st.F16, force)
}

func TestKeepCopiesOrIsRefused(t *testing.T) {
	small, _ := quantized(t, typed(t, "llama", "h.0.o_proj", "h.0.down_proj"), checkpoint.FP8, keep())
	out := t.TempDir()
	_, err := checkpoint.Quantize(t.Context(), small, out, checkpoint.MXFP4, keep("*down_proj*"))
	assert.ErrorContains(t, err, "cannot be kept as it is")
	_, err = checkpoint.Dequantize(t.Context(), small, out, st.BF16, keep("*down_proj*"))
	assert.ErrorContains(t, err, "cannot be kept as it is")

	// This type of model has its sinks widened to F32, unless they are kept.
	in := model(t, `{"model_type": "hy_v4"}`, random[half.BF16]("h.0.o_proj.weight", 32, 32), random[half.BF16]("h.0.sinks", 4))
	fixture.Must(checkpoint.Quantize(t.Context(), in, out, checkpoint.MXFP8, keep("*sinks")))
	assert.Equal(t, stored(t, in)["h.0.sinks"], stored(t, out)["h.0.sinks"])
}
