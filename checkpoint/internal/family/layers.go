package family

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
)

// LayerOf returns "a.b" for "a.b.weight".
func LayerOf(weight string) (layer string, isLayer bool) { return strings.CutSuffix(weight, ".weight") }

// notLinear has the names that any model gives to matrices that exporters leave wide.
var notLinear = []struct {
	pattern *regexp.Regexp
	reason  string
}{
	{regexp.MustCompile(`(^|\.)(lm_heads?|embed_out|head|classifier|score)(\.|$)|^output$`), "it is the output head"},
	{regexp.MustCompile(`(?i)embed|(^|[._])(emb|embs|wte|wpe)([._]|$)`), "it is an embedding"},
	{regexp.MustCompile(`(?i)(^|\.)(shared|relative_attention_bias|codebook)$`), "it is an embedding"},
	{regexp.MustCompile(`(^|\.)(gate|shared_expert_gate|gate\.wg|weights_proj)$|(^|\.)router(\.|$)`), "it is a router"},
	{regexp.MustCompile(`(?i)(norm|conv)[^.]*$`), "it is a norm or a convolution"},
	{regexp.MustCompile(`(^|\.)eh_proj$`), "vLLM builds it wide"},
	{adapters, "it is an adapter's"},
}

var adapters = regexp.MustCompile(`(^|[._])lora[._]?(A|B|a|b|up|down|embedding_[AB])(\.|$)`)

// IsOfAdapter reports whether a layer is one of a LoRA's pair of matrices.
func IsOfAdapter(layer string) bool { return adapters.MatchString(layer) }

// WhyNotLinear returns "" for what is, by its name, an ordinary linear layer.
func (f *Family) WhyNotLinear(layer string) string {
	for _, kind := range notLinear {
		if kind.pattern.MatchString(layer) {
			return kind.reason
		}
	}
	if matchesAny(f.wide, layer) {
		return "transformers does not load it as a linear layer of " + f.Type
	}
	return ""
}

// TowerPattern matches the name of any module in a vision or audio tower. Go and Python read it alike.
const TowerPattern = `(.*\.)?(visual|vision_\w+|\w+_tower|audio_(model|encoder)|(image|audio)_embed|\w+_projector)\..*`

var towers = regexp.MustCompile(`^` + TowerPattern)

// OutsidePattern matches the name of any module that is in no numbered block. Go and Python read it alike.
const OutsidePattern = `\D[^.]*(\.\D[^.]*)*(\.\d+)?$`

var outside = regexp.MustCompile(`^` + OutsidePattern)

// AnyNumber stands in a name for the number of any block or expert.
const AnyNumber = "\x00"

// WithAnyNumber replaces each part of a name that is a number.
func WithAnyNumber(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		if part != "" && strings.Trim(part, "0123456789") == "" {
			parts[i] = AnyNumber
		}
	}
	return strings.Join(parts, ".")
}

// Traits are what a layer's name tells.
type Traits struct {
	WhyNotLinear string
	IsInTower    bool // It is part of a vision or audio tower.
	IsInBlock    bool // It is inside a numbered module, as "layers.0.mlp.up_proj" is.
}

// NewJudge returns a function that gives a layer's Traits. It remembers them for
// the other blocks and experts, of which a model may have a million.
func (f *Family) NewJudge() func(layer string) Traits {
	known := map[string]Traits{}
	return func(layer string) Traits {
		key := WithAnyNumber(layer)
		traits, isKnown := known[key]
		if !isKnown {
			traits.WhyNotLinear = f.WhyNotLinear(layer)
			traits.IsInTower = towers.MatchString(layer) || matchesAny(f.towers, layer)
			traits.IsInBlock = !outside.MatchString(layer)
			known[key] = traits
		}
		return traits
	}
}

// fusedWith names, for each layer that vLLM joins to others, the first of them.
var fusedWith = map[string]string{
	"k_proj": "q_proj", "v_proj": "q_proj",
	"wk": "wq", "wv": "wq",
	"key": "query", "value": "query",
	"to_k": "to_q", "to_v": "to_q",
	"add_k_proj": "add_q_proj", "add_v_proj": "add_q_proj",
	"up_proj": "gate_proj", "w3": "w1",
	"kv_a_proj_with_mqa": "q_a_proj",
	"in_proj_z":          "in_proj_qkv",
	"in_proj_a":          "in_proj_b",
}

// FusedName is the same for layers that become one matrix at load, with one second scale.
func FusedName(layer string) string {
	module, leaf := source.SplitName(layer)
	return module + cmp.Or(fusedWith[leaf], leaf)
}

// Experts is a set of facts about a model's stacks of experts.
type Experts uint8

// A stack is [experts, out, in] unless it is Turned.
const (
	// Turned stacks are [experts, in, out] in the unquantised model.
	Turned Experts = 1 << iota
	// LoadsSeparate says that transformers also takes one layer for each expert, such as experts.0.up_proj.
	LoadsSeparate
	// SeparateIfCompressed says that it takes those layers under compressed-tensors, and stacks otherwise.
	SeparateIfCompressed
	// LoadsBlocks says that it takes MXFP4 stacks in gpt-oss's layout.
	LoadsBlocks
	// EitherWay says that some files have the stacks turned, and some do not.
	EitherWay
)

// Has reports whether e has all of facts.
func (e Experts) Has(facts Experts) bool { return e&facts == facts }

var (
	stackName  = regexp.MustCompile(`(^|\.)experts\.(gate_up|up|down)_proj$`)
	expertName = regexp.MustCompile(`^((?:.*\.)?experts)\.(\d+)\.([^.]+)$`)
)

// IsStack reports whether a tensor is a stack of experts under transformers' own name.
func IsStack(name string, shape []int) bool { return len(shape) == 3 && stackName.MatchString(name) }

// SplitExpert splits "mlp.experts.3.up_proj" into "mlp.experts", "3" and "up_proj".
func SplitExpert(layer string) (module, number, leaf string, isExpert bool) {
	if !strings.Contains(layer, "experts.") {
		return "", "", "", false
	}
	parts := expertName.FindStringSubmatch(layer)
	if parts == nil {
		return "", "", "", false
	}
	return parts[1], parts[2], parts[3], true
}
