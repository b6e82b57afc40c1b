package convention

import (
	"encoding/json"
	"strings"

	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/safetensors"
)

// isSettings reports whether a config's member holds its quantisation. A plain model
// may have other things under the less usual names.
func isSettings(key string, value jsonedit.Object) bool {
	switch {
	case !value.IsObject():
		return false
	case key == "compression_config":
		return methodOf(value) != "" || value.Get("config_groups") != nil || value.Get("sparsity_config") != nil
	case key == "quantization":
		return methodOf(value) != ""
	}
	return key == settingsKey
}

// isPart reports whether a config's member is the config of a part of the model, such as its text_config.
func isPart(key string, value jsonedit.Object) bool {
	if !value.IsObject() || key == settingsKey || key == "compression_config" {
		return false
	}
	return strings.HasSuffix(key, "_config") || value.Get("model_type") != nil
}

// deepestPart is how far down the parts of parts are followed. Real models go two deep, as thinker_config.text_config does.
const deepestPart = 4

// settingsIn returns each object of settings in a config, and in those of its parts.
func settingsIn(config jsonedit.Object) (all []jsonedit.Object) {
	inEachPart(config, deepestPart, func(part jsonedit.Object) jsonedit.Object {
		for key, value := range part.All() {
			if isSettings(key, value) {
				all = append(all, value)
			}
		}
		return part
	})
	return all
}

// SettingsOf returns a config's quantisation in a form that can be compared, or "" if it has none.
func SettingsOf(config jsonedit.Object) (canonical string) {
	for _, settings := range settingsIn(config) {
		canonical += settings.Canonical()
	}
	return canonical
}

// inEachPart returns a config with change applied to it, and to the configs of its parts down to some depth.
func inEachPart(config jsonedit.Object, depth int, change func(jsonedit.Object) jsonedit.Object) jsonedit.Object {
	return change(config).Map(func(key string, value jsonedit.Object) jsonedit.Object {
		if depth > 0 && isPart(key, value) {
			return inEachPart(value, depth-1, change)
		}
		return value
	})
}

// TorchNames has the dtypes that a config can name.
var TorchNames = map[safetensors.DType]string{
	safetensors.BF16: `"bfloat16"`,
	safetensors.F16:  `"float16"`,
	safetensors.F32:  `"float32"`,
}

// WithDType changes every dtype that a config names.
func WithDType(config jsonedit.Object, dtype safetensors.DType) jsonedit.Object {
	return inEachPart(config, deepestPart, func(part jsonedit.Object) jsonedit.Object {
		return part.Map(func(key string, value jsonedit.Object) jsonedit.Object {
			if (key == "dtype" || key == "torch_dtype") && value[0] == '"' {
				return jsonedit.Object(TorchNames[dtype])
			}
			return value
		})
	})
}

// WithoutSettings takes the quantisation out of a config and its parts.
func WithoutSettings(config jsonedit.Object) jsonedit.Object {
	return inEachPart(config, deepestPart, func(part jsonedit.Object) jsonedit.Object {
		return part.Delete(func(key string, value jsonedit.Object) bool {
			// DeepSeek V4 says in expert_dtype, outside its settings, that its experts are FP4 or FP8.
			areNarrowExperts := key == "expert_dtype" && (string(value) == `"fp4"` || string(value) == `"fp8"`)
			return areNarrowExperts || isSettings(key, value)
		})
	})
}

// WithSettings gives a config that has no quantisation the given one.
func WithSettings(config jsonedit.Object, settings json.RawMessage) jsonedit.Object {
	return config.Without(settingsKey).With(settingsKey, settings) // It may have the key, with null.
}
