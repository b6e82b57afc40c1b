package checkpoint

import (
	"cmp"
	"regexp"
	"strings"
)

// A file does not say which matrices are linear layers, so their names must.
// Exporters leave these wide.
var wideLayers = []struct {
	pattern *regexp.Regexp
	reason  string
}{
	{towers, "it is part of a vision or audio tower"},
	{regexp.MustCompile(`(^|\.)(lm_head|embed_out|head|classifier|score)(\.|$)|^output$`), "it is the output head"},
	{regexp.MustCompile(`(?i)embed|(^|[._])(emb|embs|wte|wpe)([._]|$)|(^|\.)(shared|relative_attention_bias)$`), "it is an embedding"},
	{regexp.MustCompile(`(^|\.)(gate|shared_expert_gate|gate\.wg)$|(^|\.)router(\.|$)`), "it is a router"},
	{regexp.MustCompile(`(?i)(norm|conv)[^.]*$`), "it is a norm or a convolution"},
}

var towers = regexp.MustCompile(`(^|\.)(visual|vision_[a-z]+|audio_tower|multi_modal_projector|mm_projector)\.`)

// layerOf returns "a.b" for "a.b.weight".
func layerOf(w *weight) (layer string, isLayer bool) { return strings.CutSuffix(w.Name, ".weight") }

// whyNotLinear returns "" for a linear layer's weight. It takes one of two dimensions or more.
func (c *config) whyNotLinear(w *weight) string {
	layer, isLayer := layerOf(w)
	switch {
	case len(w.Shape) > 2:
		return "it is stacked experts or a convolution"
	case !isLayer:
		return "it is not a layer's weight"
	case (c.modelType == `"gpt2"` || c.modelType == `"openai-gpt"`) && strings.Contains(layer, ".c_"):
		return "it is a Conv1D"
	}
	for _, kind := range wideLayers {
		if kind.pattern.MatchString(layer) {
			return kind.reason
		}
	}
	return ""
}

// fusedWith names the first of the layers that vLLM joins with each, keeping one second scale.
var fusedWith = map[string]string{
	"k_proj": "q_proj", "v_proj": "q_proj", "wk": "wq", "wv": "wq",
	"up_proj": "gate_proj", "w3": "w1", "kv_a_proj_with_mqa": "q_a_proj",
}

// fusedName is the same for layers that are fused at load.
func fusedName(w *weight) string {
	layer, _ := layerOf(w)
	module, leaf := splitName(layer)
	return module + cmp.Or(fusedWith[leaf], leaf)
}
