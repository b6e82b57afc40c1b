package convention

import (
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/safetensors"
)

// This file has all that is needed only to read what earlier releases wrote.
//
// The release at commit cd0d13c quantised any matrix called weight, even in a module with other
// parameters, such as x.gain beside x.weight. A layer with a tensor that its exporter does not explain
// is otherwise refused. So the rule is relaxed, for just the tensors and the configs that that release wrote.

// quantisationWord matches the names that could be a quantiser's rather than a model's.
var quantisationWord = regexp.MustCompile(`(?i)scal|zero|max|quant|smooth|shift|offset|perm|idx|code|lut|svd|lora|mask|weight`)

// isModelsOwn reports whether a tensor that no exporter explains is a parameter of the model,
// which leaves the weight's value alone. Without a config to show who wrote the file, its name must say so.
func (l *layer) isModelsOwn(t *source.Tensor, layout *Layout) bool {
	leaf := strings.TrimPrefix(t.Name, source.ModuleName(l.name))
	if !hasReleasedForm(l.name, layout) || rotationWord.MatchString(leaf) || strings.HasPrefix(t.Name, l.name+"_scale") {
		return false
	}
	if l.config.IsQuantised {
		return l.config.hasReleasedSettings
	}
	return !quantisationWord.MatchString(leaf)
}

// hasReleasedForm reports whether a layer has just the codes and the scale that one of that release's schemes gave it.
func hasReleasedForm(name string, l *Layout) bool {
	isSame := func(want, got safetensors.Info) bool {
		return want.Name == got.Name && want.DType == got.DType && slices.Equal(want.Shape, got.Shape)
	}
	return len(l.Shape) == 2 && slices.ContainsFunc([]*Scheme{FP8, FP8Block, MXFP8, MXFP4, NVFP4}, func(s *Scheme) bool {
		form := s.Form(name, l.Shape, l.Scale.DType)
		return isSame(form.Codes, l.Codes.Info) && isSame(form.Scale, l.Scale.Info)
	})
}

// areReleasedSettings reports whether a quantization_config has just the keys that that release gave it, in any order.
func areReleasedSettings(settings jsonedit.Object) bool {
	var keys []string
	for key := range settings.All() {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.Equal(keys, []string{"config_groups", "format", "ignore", "quant_method", "quantization_status"}) ||
		slices.Equal(keys, []string{"activation_scheme", "fmt", "modules_to_not_convert", "quant_method", "weight_block_size"})
}
