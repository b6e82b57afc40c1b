package checkpoint_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

// These hold Quantize to what loaders need. The sweep in interop/transformers checks that with the loader itself.

type settings struct {
	Method       string   `json:"quant_method"`
	Ignore       []string `json:"ignore"`
	NotConverted []string `json:"modules_to_not_convert"`
	Ignored      []string `json:"ignored_layers"`
	Groups       map[string]struct {
		Format string          `json:"format"`
		Inputs json.RawMessage `json:"input_activations"`
	} `json:"config_groups"`
}

func settingsIn(t *testing.T, dir string) settings {
	var config struct {
		Settings settings `json:"quantization_config"`
	}
	require.NoError(t, json.Unmarshal([]byte(read(dir+"/config.json")), &config))
	return config.Settings
}

// requireIgnores reads a config's list of wide layers as transformers does.
func requireIgnores(t *testing.T, dir string, want bool, modules ...string) {
	t.Helper()
	s := settingsIn(t, dir)
	for _, module := range modules {
		starts := func(pattern string) bool { return regexp.MustCompile("^(?:" + pattern + ")").MatchString(module) }
		isListed := slices.ContainsFunc(s.NotConverted, starts) || slices.ContainsFunc(s.Ignore, func(entry string) bool {
			pattern, isPattern := strings.CutPrefix(entry, "re:")
			return entry == module || isPattern && starts(pattern)
		})
		require.Equal(t, want, isListed, "%s in %v", module, s)
	}
}

// typed makes a model of the given type, with a matrix of 128×128 for each layer.
func typed(t *testing.T, modelType string, layers ...string) string {
	var tensors []st.Tensor
	for _, layer := range layers {
		tensors = append(tensors, random[half.BF16](layer+".weight", 128, 128))
	}
	return model(t, `{"model_type": "`+modelType+`"}`, tensors...)
}

func quantisedNames(t *testing.T, dir string) (names []string) {
	for _, w := range open(t, dir, native).Weights() {
		if w.Scaling != "" {
			names = append(names, strings.TrimSuffix(w.Name, ".weight"))
		}
	}
	return names
}

func noticesOf(report *checkpoint.Report) string { return strings.Join(report.Notices, "\n") }

func keep(patterns ...string) checkpoint.Options { return checkpoint.Options{Keep: patterns} }

func TestWideLayersAreListedUnderTheNamesThatALoaderGivesThem(t *testing.T) {
	for _, c := range []struct {
		modelType       string
		layers, keep    []string
		wide, notListed []string // as the loader names them
	}{
		{
			modelType: "bert",
			layers:    []string{"bert.encoder.layer.0.output.dense", "cls.predictions.transform.dense"},
			wide:      []string{"cls.predictions.decoder", "cls.predictions.transform.dense", "proj_out", "classifier.0"},
			notListed: []string{"bert.encoder.layer.0.output.dense"},
		},
		{
			modelType: "phimoe",
			layers:    []string{"model.layers.0.block_sparse_moe.gate", "model.layers.0.self_attn.o_proj"},
			wide:      []string{"model.layers.0.mlp.router"},
			notListed: []string{"model.layers.0.self_attn.o_proj"},
		},
		{
			modelType: "llava",
			layers: []string{
				"language_model.model.layers.1.mlp.down_proj", "language_model.model.layers.10.mlp.down_proj",
				"vision_tower.vision_model.encoder.layers.10.mlp.down_proj",
			},
			keep: []string{"*layers.1.*"},
			wide: []string{"model.language_model.layers.1.mlp.down_proj",
				"model.vision_tower.encoder.layers.10.mlp.down_proj"},
			notListed: []string{"model.language_model.layers.10.mlp.down_proj"},
		},
		{
			modelType: "bart",
			layers:    []string{"model.encoder.layers.0.fc1", "model.decoder.layers.0.fc1"},
			keep:      []string{"*encoder*"},
			wide:      []string{"encoder.layers.0.fc1"},
			notListed: []string{"decoder.layers.0.fc1"},
		},
		{
			modelType: "vit",
			layers:    []string{"vit.encoder.layer.0.intermediate.dense", "vit.encoder.layer.0.output.dense"},
			keep:      []string{"*intermediate*"},
			wide:      []string{"vit.layers.0.mlp.fc1"},
			notListed: []string{"vit.layers.0.mlp.fc2"},
		},
		{
			modelType: "zamba",
			layers:    []string{"model.layers.2.shared_transf.self_attn.o_proj", "model.layers.2.linear"},
			wide:      []string{"model.layers.7.shared_transf.self_attn.o_proj"},
			notListed: []string{"model.layers.2.linear"},
		},
		{
			modelType: "qwen2_moe",
			layers:    []string{"model.layers.0.mlp.gate", "model.layers.0.mlp.gate_proj"},
			wide:      []string{"model.layers.0.mlp.gate"},
			notListed: []string{"model.layers.0.mlp.gate_proj"},
		},
	} {
		for _, scheme := range []checkpoint.Scheme{checkpoint.FP8, checkpoint.FP8Block} {
			out, _ := quantized(t, typed(t, c.modelType, c.layers...), scheme, keep(c.keep...))
			requireIgnores(t, out, true, c.wide...)
			requireIgnores(t, out, false, c.notListed...)
		}
	}
}

func TestTheConfigHasWhatEachLoaderReads(t *testing.T) {
	in := typed(t, "falcon", "transformer.h.0.mlp.dense_h_to_4h", "lm_head")
	out, _ := quantized(t, in, checkpoint.FP8, keep())
	assert.Equal(t, "float-quantized", settingsIn(t, out).Groups["group_0"].Format)
	assert.JSONEq(t, `{"num_bits": 8, "type": "float", "strategy": "token", "dynamic": true, "symmetric": true}`,
		string(settingsIn(t, out).Groups["group_0"].Inputs))
	out, _ = quantized(t, in, checkpoint.MXFP8, keep())
	assert.Nil(t, settingsIn(t, out).Groups["group_0"].Inputs)
	out, _ = quantized(t, in, checkpoint.FP8Block, forVLLM)
	assert.Equal(t, []string{"lm_head"}, settingsIn(t, out).Ignored)
}

var forVLLM, forTransformers = checkpoint.Options{For: checkpoint.VLLM}, checkpoint.Options{For: checkpoint.Transformers}

func TestWideLayersAreListedUnderVLLMsNames(t *testing.T) {
	in := model(t, `{"model_type": "granitemoehybrid"}`, random[half.BF16]("model.layers.3.mamba.out_proj.weight", 128, 128),
		random[half.BF16]("model.layers.3.mamba.in_proj.weight", 136, 128),
		random[half.BF16]("model.layers.3.block_sparse_moe.input_linear.weight", 2, 128, 128))
	out, _ := quantized(t, in, checkpoint.FP8Block, keep())
	assert.Subset(t, settingsIn(t, out).Ignored, []string{"model.layers.3.mixer.in_proj", "model.layers.3.block_sparse_moe.experts"})
	assert.NotContains(t, settingsIn(t, out).Ignored, "model.layers.3.mixer.out_proj")
	out, _ = quantized(t, in, checkpoint.FP8, keep("*in_proj*"))
	requireIgnores(t, out, true, "model.layers.3.mixer.in_proj")
	requireIgnores(t, out, false, "model.layers.3.mixer.out_proj")
}

func TestAModelThatALoaderMisreadsIsOnlyForTheOther(t *testing.T) {
	falconH1 := model(t, `{"model_type": "falcon_h1"}`, random[half.BF16]("h.0.mamba.in_proj.weight", 136, 128),
		random[half.BF16]("h.0.mamba.out_proj.weight", 128, 128), random[half.BF16]("h.1.mamba.out_proj.weight", 128, 128))
	for _, c := range []struct {
		in           string
		scheme       checkpoint.Scheme
		keep         []string
		right, wrong checkpoint.Loader
		serving      string
	}{
		{mixtral(t), checkpoint.NVFP4, nil, checkpoint.VLLM, checkpoint.Transformers, ": fp8, fp8-block, mxfp4;"},
		{typed(t, "falcon", "h.0.dense"), checkpoint.FP8Block, nil, checkpoint.VLLM, checkpoint.Transformers, ": fp8, mxfp8;"},
		{falconH1, checkpoint.FP8Block, nil, checkpoint.Transformers, checkpoint.VLLM, ": fp8, mxfp8, mxfp4, nvfp4;"},
		{falconH1, checkpoint.FP8, []string{"h.1.*"}, checkpoint.Transformers, checkpoint.VLLM, "h.1.mamba.out_proj"},
	} {
		out := t.TempDir()
		for _, loader := range []checkpoint.Loader{"", c.wrong} {
			_, err := checkpoint.Quantize(t.Context(), c.in, out, c.scheme, checkpoint.Options{For: loader, Keep: c.keep})
			assert.ErrorContains(t, err, c.serving)
			assert.ErrorContains(t, err, "give -for "+string(c.right))
		}
		assert.Empty(t, filesIn(out))
		_, report := quantized(t, c.in, c.scheme, checkpoint.Options{For: c.right, Keep: c.keep})
		assert.Contains(t, noticesOf(report), "wrong results without an error")
	}
}

func TestOnlyWhatALoaderTakesQuantisedIs(t *testing.T) {
	const other = "h.0.other"
	for _, c := range []struct {
		modelType, layer string
		scheme           checkpoint.Scheme
	}{
		{"ctrl", "transformer.w", checkpoint.FP8},
		{"imagegpt", "h.0.attn.c_attn", checkpoint.FP8},
		{"deepseek_v3", "h.1.eh_proj", checkpoint.FP8Block},
		{"deepseek_v32", "h.1.self_attn.indexer.wk", checkpoint.FP8Block},
		{"jamba", "h.1.mamba.x_proj", checkpoint.FP8},
		{"t5", "h.0.wo", checkpoint.FP8Block},
		{"mamba", "h.0.mixer.out_proj", checkpoint.NVFP4},
		{"gpt_bigcode", "h.0.mlp.c_proj", checkpoint.MXFP4},
		{"qwen2_audio", "audio_tower.layers.0.fc1", checkpoint.FP8},
		{"phi4_multimodal", "h.0.o_proj.lora_A.vision", checkpoint.FP8},
	} {
		out, _ := quantized(t, typed(t, c.modelType, c.layer, other), c.scheme, keep())
		assert.Equal(t, []string{other}, quantisedNames(t, out), c.modelType)
	}
	out, _ := quantized(t, typed(t, "mamba", "h.0.mixer.out_proj"), checkpoint.FP8, keep())
	assert.Len(t, quantisedNames(t, out), 1, "only FP4 is packed")
	out, _ = quantized(t, typed(t, "clip_vision_model", "vision_model.layers.0.fc1"), checkpoint.FP8, keep())
	assert.Len(t, quantisedNames(t, out), 1, "a model that is all tower")
}

func TestQuantizeRefusesWhatWouldNotLoad(t *testing.T) {
	peft := typed(t, "", "base_model.model.layers.0.score_head")
	require.NoError(t, os.Rename(peft+"/"+fileName, peft+"/adapter_model.safetensors"))
	for cause, in := range map[string]string{
		"packed FP4 breaks; FP8 schemes load": model(t, `{"text_config": {"model_type": "t5"}}`,
			random[half.BF16]("block.0.q.weight", 32, 32)),
		"this is an adapter": typed(t, "", "layers.0.q_proj.lora_A", "layers.0.q_proj.lora_B"),
		"PEFT would load":    peft,
		"merge it":           typed(t, "", "blocks.0.qkv_lora1.down", "blocks.0.q.lora_linear_layer.up"),
		"other parameters than a linear one": model(t, "{}", random[half.BF16]("l.weight", 32, 32),
			random[half.BF16]("l.weight_integer", 32)),
	} {
		out := t.TempDir()
		_, err := checkpoint.Quantize(t.Context(), in, out, checkpoint.NVFP4, keep())
		assert.ErrorContains(t, err, cause)
		assert.Empty(t, filesIn(out))
	}
}

func TestFusedLayersShareTheirFate(t *testing.T) {
	out, report := quantized(t, typed(t, "llama", "h.0.q_proj", "h.0.k_proj", "h.0.v_proj", "h.1.q_proj"),
		checkpoint.FP8, keep("*k_proj*"))
	assert.Equal(t, []string{"h.1.q_proj"}, quantisedNames(t, out))
	assert.Regexp(t, `(?s)fused at load.*h.0.q_proj.weight, h.0.v_proj.weight.*most of the model's bytes \(75%\) stay wide`,
		noticesOf(report))

	mla := model(t, "{}", random[half.BF16]("h.0.q_a_proj.weight", 128, 128),
		random[half.BF16]("h.0.kv_a_proj_with_mqa.weight", 192, 128),
		random[half.BF16]("h.0.o_proj.weight", 128, 128))
	out, _ = quantized(t, mla, checkpoint.FP8Block, keep())
	assert.Equal(t, []string{"h.0.o_proj"}, quantisedNames(t, out))
}

func TestFusedLayersShareASecondScale(t *testing.T) {
	groups := [][]string{{"to_q", "to_k", "to_v"}, {"in_proj_qkv", "in_proj_z"}, {"in_proj_a", "in_proj_b"}}
	var tensors []st.Tensor
	for i, layer := range slices.Concat(groups...) {
		tensors = append(tensors, floats[half.BF16]("h.0."+layer+".weight", dims(2, 16), float32(i+1)))
	}
	out, _ := quantized(t, model(t, "{}", tensors...), checkpoint.NVFP4, keep())
	for i, largest := range []float32{3, 5, 7} {
		for _, layer := range groups[i] {
			assert.InEpsilon(t, 2688/largest, stored(t, out)["h.0."+layer+".weight_global_scale"].At(0), 1e-6, layer)
		}
	}
}

// The largest value is in the first of several tasks, and then in the first of two fused layers.
func TestTheSecondScaleIsOfTheLargestValueWhereverItIs(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	long := raw("h.0.w2.weight", st.BF16, dims(1025, 4096), 0x80, 0x3f)
	long.Data[1] = 0x41 // 16, where the rest are 1
	out, _ := quantized(t, model(t, "{}", long, floats[half.BF16]("h.0.w1.weight", dims(2, 16), 8),
		floats[half.BF16]("h.0.w3.weight", dims(2, 16), 2)), checkpoint.NVFP4, keep())
	got := stored(t, out)
	for layer, largest := range map[string]float32{"w2": 16, "w1": 8, "w3": 8} {
		assert.InEpsilon(t, 2688/largest, got["h.0."+layer+".weight_global_scale"].At(0), 1e-6, layer)
	}
}

func TestAMatrixThatBecomesZeroIsNamed(t *testing.T) {
	in := model(t, "{}", floats[half.BF16]("dead.weight", dims(2, 32), 1e-37), floats[half.BF16]("zero.weight", dims(2, 32), 0),
		floats[half.BF16]("live.weight", dims(2, 32), 0, 1))
	_, report := quantized(t, in, checkpoint.NVFP4, keep())
	assert.Regexp(t, "became zero.*: dead.weight$", noticesOf(report))
}

func mixtral(t *testing.T) string {
	layers := []string{"h.0.o_proj"}
	for i := range 8 {
		layers = append(layers, fmt.Sprintf("h.%d.block_sparse_moe.experts.%d.w%d", i/4, i/2%2, 1+i%2))
	}
	return typed(t, "mixtral", layers...)
}

func TestLoadersThatFailWithAnErrorAreNamed(t *testing.T) {
	diffusers := model(t, `{"_diffusers_version": "0.35.2"}`, random[half.BF16]("blocks.0.to_q.weight", 32, 32))
	for _, c := range []struct {
		in     string
		scheme checkpoint.Scheme
		notice string
	}{
		{mixtral(t), checkpoint.MXFP8, "^in mxfp8, transformers 5.17 cannot load experts; .*: fp8, fp8-block, mxfp4$"},
		{mixtral(t), checkpoint.FP8, "^$"},
		{mixtral(t), checkpoint.FP8Block, "^$"},
		{mixtral(t), checkpoint.MXFP4, "^$"},
		{typed(t, "gpt_neox", "h.0.query_key_value"), checkpoint.NVFP4, "^in nvfp4, vLLM cannot load"},
		{typed(t, "mamba", "h.0.mixer.in_proj"), checkpoint.FP8, "^in fp8, vLLM cannot load"},
		{diffusers, checkpoint.FP8, "diffusers 0.35 loads none of the schemes"},
	} {
		_, report := quantized(t, c.in, c.scheme, keep())
		assert.Regexp(t, c.notice, noticesOf(report), c.scheme)
	}
	_, err := checkpoint.Quantize(t.Context(), mixtral(t), t.TempDir(), checkpoint.MXFP8, forTransformers)
	assert.ErrorContains(t, err, "cannot load experts")
}

func TestExpertsAreWideTogether(t *testing.T) {
	out, _ := quantized(t, mixtral(t), checkpoint.FP8, keep("h.0.*experts.1.w2.weight"))
	assert.Len(t, quantisedNames(t, out), 1+4)
	requireIgnores(t, out, true, "h.0.mlp.experts", "h.0.block_sparse_moe.experts.0.gate_proj")
	requireIgnores(t, out, false, "h.1.mlp.experts", "h.1.block_sparse_moe.experts.0.gate_proj")

	// transformers cannot mix packed and wide experts, and finds wide ones only under a group of FP8.
	out, _ = quantized(t, mixtral(t), checkpoint.MXFP4, keep("h.0.*experts.1.w2.weight"))
	assert.Equal(t, []string{"h.0.o_proj"}, quantisedNames(t, out))
	assert.Equal(t, "float-quantized", settingsIn(t, out).Groups["wide_experts"].Format)
}

// exactStack has values that every scheme holds exactly, and that differ along every axis.
func exactStack(name string, shape ...int) st.Tensor {
	levels := []float32{0, 0.5, -1, 1.5, -2, 3, -4}
	return floats[half.BF16](name, shape, each(shape[0]*shape[1]*shape[2], func(i int) float32 {
		return levels[(i%49*i/7+i/shape[2])%len(levels)]
	})...)
}

func withStacks(t *testing.T, config string, gateUp, down []int) string {
	return model(t, config, exactStack("h.0.mlp.experts.gate_up_proj", gateUp...),
		exactStack("h.0.mlp.experts.down_proj", down...),
		floats[half.BF16]("h.0.o_proj.weight", dims(128, 128), 1))
}

func dequantized(t *testing.T, in string) string {
	out := t.TempDir()
	fixture.Must(checkpoint.Dequantize(t.Context(), in, out, st.BF16, checkpoint.Options{}))
	return out
}

func TestGPTOSSGoesBackToItsOwnLayout(t *testing.T) {
	in := withStacks(t, `{"model_type": "gpt_oss"}`, dims(2, 64, 192), dims(2, 96, 64))
	out, _ := quantized(t, in, checkpoint.MXFP4, keep())
	got := stored(t, out)
	assert.Equal(t, dims(2, 192, 2, 16), got["h.0.mlp.experts.gate_up_proj_blocks"].Shape)
	assert.Equal(t, dims(2, 64, 3), got["h.0.mlp.experts.down_proj_scales"].Shape)
	assert.Equal(t, st.BF16, got["h.0.o_proj.weight"].DType)
	assert.Equal(t, "mxfp4", settingsIn(t, out).Method)
	requireEqualModels(t, in, out)
	assert.Equal(t, read(in+"/"+fileName), read(dequantized(t, out)+"/"+fileName))

	// Without a config, the plain copy itself must say which way round it is.
	bare := dequantized(t, out+"/"+fileName)
	again, _ := quantized(t, bare, checkpoint.MXFP4, keep())
	assert.ElementsMatch(t, slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(stored(t, again))))
	want := fixture.Must(open(t, out, native).Float32s("h.0.mlp.experts.down_proj"))
	for _, dir := range []string{in, bare} {
		requireValues(t, open(t, dir, native), "h.0.mlp.experts.down_proj", dims(2, 64, 96), want)
	}

	_, report := quantized(t, in, checkpoint.NVFP4, keep())
	assert.Regexp(t, "most of the model's bytes.*only in mxfp4", noticesOf(report))

	original := model(t, "{}", exactStack("block.0.mlp.mlp1_weight", 2, 3, 32))
	out, _ = quantized(t, original, checkpoint.MXFP4, keep())
	assert.Equal(t, dims(2, 3, 1, 16), stored(t, out)["block.0.mlp.mlp1_weight.blocks"].Shape)
	assert.Equal(t, "{}", read(out+"/config.json"))
}

func TestLlama4HasSeparateExpertsOnlyWhileItIsQuantised(t *testing.T) {
	in := withStacks(t, `{"text_config": {"model_type": "llama4_text"}}`, dims(3, 64, 192), dims(3, 96, 64))
	stack := fixture.Must(open(t, in, native).Float32s("h.0.mlp.experts.gate_up_proj"))
	for _, o := range []checkpoint.Options{keep(), keep("*down_proj")} {
		out, _ := quantized(t, in, checkpoint.MXFP4, o)
		requireValues(t, open(t, out, native), "h.0.mlp.experts.2.up_proj.weight", dims(96, 64), stack[5*96*64:])
		requireIgnores(t, out, len(o.Keep) > 0, "h.0.mlp.experts.2.up_proj")
		requireEqualModels(t, in, out)
		assert.Equal(t, read(in+"/"+fileName), read(dequantized(t, out)+"/"+fileName))
	}
}

func TestStacksAreQuantisedWhereALoaderReadsThem(t *testing.T) {
	in := withStacks(t, `{"model_type": "qwen3_5_moe"}`, dims(2, 256, 128), dims(2, 128, 128))
	out, _ := quantized(t, in, checkpoint.MXFP4, keep())
	stack := fixture.Must(open(t, in, native).Float32s("h.0.mlp.experts.gate_up_proj"))
	requireValues(t, open(t, out, native), "h.0.mlp.experts.1.gate_proj.weight", dims(128, 128), stack[2*128*128:][:128*128])
	assert.Len(t, quantisedNames(t, out), 1+2*3)

	write(t, in+"/config.json", `{"model_type": "mistral4"}`)
	out, report := quantized(t, in, checkpoint.FP8Block, forVLLM)
	assert.Equal(t, dims(2, 2, 1), stored(t, out)["h.0.mlp.experts.gate_up_proj_scale_inv"].Shape)
	assert.Contains(t, noticesOf(report), "without a GPU")
	for _, d := range compare(t, in, out) {
		assert.True(t, d.Within(4.0/16), "%+v", d)
	}
	_, report = quantized(t, in, checkpoint.NVFP4, keep())
	assert.Regexp(t, "most of the model's bytes.*only in fp8-block", noticesOf(report))
}

func TestNothingOfAPlainModelIsDroppedForItsName(t *testing.T) {
	const config = `{"quantization": "rvq", "compression_config": {"ratio": 2}, "expert_dtype": "bf16"}`
	one := func(name string, shape ...int) st.Tensor { return floats[half.BF16](name, shape, 1) }
	in := model(t, config, one("attn.q_proj.weight", 32, 32), one("attn.q_scale", 32), one("attn.k_scale"),
		one("bit.weight", 32, 32), one("bit.weight_scale"), one("bit.input_scale"), one("x.comfy_quant", 2))
	for _, from := range []string{in, in + "/" + fileName} {
		out, _ := quantized(t, from, checkpoint.MXFP4, keep())
		assert.Equal(t, []string{"attn.q_proj"}, quantisedNames(t, out))
		for _, plain := range []string{dequantized(t, out), dequantized(t, from)} {
			assert.Equal(t, stored(t, in), stored(t, plain))
			if from == in {
				assert.Equal(t, config, read(plain+"/config.json"))
			}
		}
	}
}

func TestAttentionThatALoaderCutsIntoLayersIsListed(t *testing.T) {
	in := model(t, `{"model_type": "tipsv2_text_model"}`,
		random[half.BF16]("transformer.resblocks.0.attn.in_proj_weight", 384, 128),
		random[half.BF16]("transformer.resblocks.0.attn.out_proj.weight", 128, 128))
	out, _ := quantized(t, in, checkpoint.FP8, keep())
	requireIgnores(t, out, true, "encoder.layers.0.self_attn.q_proj", "encoder.layers.0.self_attn.v_proj")
	requireIgnores(t, out, false, "encoder.layers.0.self_attn.out_proj")
}
