package family

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func ofType(modelType string) *Family { return Of([]byte(`{"model_type": "` + modelType + `"}`)) }

func TestWhatANameSaysOfALayer(t *testing.T) {
	for reason, layers := range map[string]string{
		"": `h.0.mlp.gate_proj h.0.attn.wk h.0.attn.indexer.wq_b h.0.mlp.down h.0.attn.kv_a_proj_with_mqa h.0.shared_mlp.w1
			h.0.conv.in_proj h.0.multihead_attn.out_proj h.0.exploration.proj h.0.attn.c_attn h.0.mamba.in_proj`,
		"output head":             "lm_head lm_heads.3 embed_out output head.dense classifier score",
		"embedding":               "model.embed_tokens h.0.pos_emb wte shared h.0.relative_attention_bias vq.codebook",
		"router":                  "h.0.mlp.gate h.0.mlp.shared_expert_gate h.0.mlp.gate.wg h.0.router h.0.router.layer h.0.indexer.weights_proj",
		"a norm or a convolution": "h.0.input_layernorm h.0.q_norm h.0.conv1d h.0.LayerNorm",
		"vLLM builds it wide":     "h.61.eh_proj h.0.self_attn.indexer.wk",
		"adapter": `h.0.q.lora_A h.0.q.lora_B.default h.0.q.lora.down lora_unet_h_0_q.lora_up h.0.qkv_lora1.down
			h.0.q.lora_linear_layer.up h.0.to_q_lora.down h.0.q.loraA`,
	} {
		for layer := range strings.FieldsSeq(layers) {
			got := ofType("llama").WhyNotLinear(layer)
			assert.Contains(t, got, reason, layer)
			assert.Equal(t, reason == "", got == "", layer)
		}
	}
}

func TestWhatATypeAddsToAName(t *testing.T) {
	assert.NotEmpty(t, ofType("gpt2").WhyNotLinear("h.0.attn.c_attn"))
	assert.Empty(t, ofType("gpt2").WhyNotLinear("h.0.attn.my_c_attn"))
	for _, layer := range []string{"in_proj", "x_proj", "dt_proj", "out_proj"} {
		assert.NotEmpty(t, ofType("jamba").WhyNotLinear("h.0.mamba."+layer))
	}
	assert.True(t, ofType("t5").IsUnconverted("h.0.wo", "fp8-block"))
	assert.False(t, ofType("t5").IsUnconverted("h.0.wo", "fp8"))
	assert.True(t, Of([]byte(`{"thinker_config": {"text_config": {"model_type": "t5"}}}`)).TouchesAtLoad("h.0.q"))
	assert.False(t, Of([]byte(`{"vision_config": {"model_type": "siglip"}}`)).TouchesAtLoad("h.0.q"))
}

func TestLayersThatAreFused(t *testing.T) {
	groups := []string{
		"q_proj k_proj v_proj", "wq wk wv", "query key value", "to_q to_k to_v", "add_q_proj add_k_proj add_v_proj",
		"gate_proj up_proj", "w1 w3", "q_a_proj kv_a_proj_with_mqa", "in_proj_qkv in_proj_z", "in_proj_b in_proj_a",
		"o_proj", "w2", "down_proj",
	}
	for _, group := range groups {
		layers := strings.Fields(group)
		for _, layer := range layers {
			assert.Equal(t, "h.7."+layers[0], FusedName("h.7."+layer))
		}
	}
}

func TestWhereALayerIs(t *testing.T) {
	traitsOf := ofType("llava").NewJudge()
	for layer, want := range map[string][2]bool{
		"model.layers.10.mlp.up":         {true, false},
		"model.layers.11.mlp.up":         {true, false},
		"0.dense":                        {true, false},
		"model.norm":                     {false, false},
		"classifier.0":                   {false, false},
		"model.vision_tower.layers.0.fc": {true, true},
		"visual.merger.mlp":              {false, true},
		"multi_modal_projector.linear_1": {false, true},
	} {
		assert.Equal(t, want, [2]bool{traitsOf(layer).IsInBlock, traitsOf(layer).IsInTower}, layer)
	}
	for name, want := range map[string]bool{
		"h.0.w": true, "0.w": true, "blocks_12_attn.w": true, "net/layer_3/kernel": true, "t5xxl.shared.w": false, "fc1.w": false,
	} {
		assert.Equal(t, want, HasNumber(name), name)
	}
}

func TestExpertsNames(t *testing.T) {
	module, number, leaf, isExpert := SplitExpert("h.0.mlp.experts.12.w1")
	assert.Equal(t, []string{"h.0.mlp.experts", "12", "w1"}, []string{module, number, leaf})
	assert.True(t, isExpert)
	for _, layer := range []string{"h.0.mlp.shared_experts.0.w1", "h.0.mlp.experts.gate_up_proj"} {
		_, _, _, isExpert = SplitExpert(layer)
		assert.False(t, isExpert, layer)
	}
	assert.True(t, IsStack("h.0.experts.down_proj", []int{2, 2, 2}))
	assert.False(t, IsStack("h.0.experts.down_proj", []int{2, 2}))
	assert.False(t, IsStack("h.0.experts.down_proj_bias", []int{2, 2, 2}))
}

func TestLoadedNames(t *testing.T) {
	assert.Equal(t, []string{"h.0.block_sparse_moe.gate", "h.0.mlp.gate", "h.0.block_sparse_moe.router", "h.0.mlp.router"},
		ofType("mixtral").LoadedNames("h.0.block_sparse_moe.gate"))
	assert.Equal(t, []string{"h.0.gate_proj"}, ofType("mixtral").LoadedNames("h.0.gate_proj"))
}

func TestEveryRowOfTheTableIsWellFormed(t *testing.T) {
	for _, row := range table {
		assert.NotPanics(t, func() { ofType(strings.Fields(row.types)[0]) }, row.types)
		assert.Equal(t, row.schemes != "", row.unconverted != "" || row.fault.Text != "", row.types)
		for pair := range strings.FieldsSeq(row.renames) {
			assert.Regexp(t, regexp.MustCompile(`^[\w.]+>[\w.]+$`), pair)
		}
	}
}
