package family

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
)

// LayerOf returns "a.b" for "a.b.weight".
func LayerOf(weight string) (layer string, isLayer bool) { return strings.CutSuffix(weight, ".weight") }

var (
	embedding = regexp.MustCompile(`(?i)embed|(^|[._])(emb|embs|wte|wpe)([._]|$)|(^|\.)(shared|relative_attention_bias|codebook)$`)

	// adapter matches one of a LoRA's pair of matrices. Trainers put "lora" anywhere in the module's
	// name, and then tell the two apart as A and B, or as down and up.
	adapter = regexp.MustCompile(`(?i)lora[^.]*[._](a|b|up|down)(\.|$)|lora(a|b|up|down)(\.|$)`)
)

// notLinear has the names that any model gives to matrices that exporters leave wide.
var notLinear = []struct {
	pattern *regexp.Regexp
	reason  string
}{
	{regexp.MustCompile(`(^|\.)(lm_heads?|embed_out|head|classifier|score)(\.|$)|^output$`), "it is the output head"},
	{embedding, "it is an embedding"},
	{regexp.MustCompile(`(^|\.)(gate|shared_expert_gate|gate\.wg|weights_proj)$|(^|\.)router(\.|$)`), "it is a router"},
	{regexp.MustCompile(`(?i)(norm|conv)[^.]*$`), "it is a norm or a convolution"},
	{regexp.MustCompile(`(^|\.)(eh_proj|indexer\.wk)$`), "vLLM builds it wide"},
	{adapter, "it is an adapter's"},
}

// IsEmbedding reports whether a layer is named as a table of embeddings.
func IsEmbedding(layer string) bool { return embedding.MatchString(layer) }

// IsOfAdapter reports whether a layer is one of a LoRA's pair of matrices.
func IsOfAdapter(layer string) bool { return adapter.MatchString(layer) }

// WhyNotLinear says why a layer is not an ordinary linear one, or returns "" if its name gives no reason.
func (f *Family) WhyNotLinear(layer string) string {
	for _, kind := range notLinear {
		if kind.pattern.MatchString(layer) {
			return kind.reason
		}
	}
	if matchesAny(f.wide, layer) {
		return "a loader does not take it for a linear layer of " + f.Type
	}
	return ""
}

var number = regexp.MustCompile(`(^|[._/])\d+[._/]`)

// HasNumber reports whether a tensor's name has the number of a block in it,
// set apart by dots as PyTorch has it, or by underscores or slashes.
func HasNumber(tensor string) bool { return number.MatchString(tensor) }

// TowerPattern matches the name of any module in a vision or audio tower. Go and Python read it alike.
const TowerPattern = `(.*\.)?(visual|vision_\w+|\w+_tower|audio_(model|encoder)|(image|audio)_embed|\w+_projector)\..*`

var towers = regexp.MustCompile(`^` + TowerPattern)

// OutsidePattern matches the name of any module that is in no numbered block. Go and Python read it alike.
const OutsidePattern = `\D[^.]*(\.\D[^.]*)*(\.\d+)?$`

var outside = regexp.MustCompile(`^` + OutsidePattern)

// AnyNumber stands in a name for the number of any block or expert.
const AnyNumber = "\x00"

// WithAnyNumber puts AnyNumber in place of each part of a name that is a
// number, so that a layer has the same name in every block.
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

// FusedName returns a name that is the same for the layers that become one matrix at load:
// x.q_proj for each of x.q_proj, x.k_proj and x.v_proj. A layer that joins no other keeps its own.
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
