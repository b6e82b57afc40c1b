package convention

import (
	"encoding/json"
	"iter"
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

// isPart reports whether a config's member is the config of a part of the model, such as text_config.
func isPart(key string) bool {
	return strings.HasSuffix(key, "_config") && key != settingsKey && key != "compression_config"
}

// settingsIn yields each object of settings in a config, and in its text_config.
func settingsIn(config jsonedit.Object) iter.Seq[jsonedit.Object] {
	return func(yield func(jsonedit.Object) bool) {
		for _, part := range []jsonedit.Object{config, config.Get("text_config")} {
			for key, value := range part.All() {
				if isSettings(key, value) && !yield(value) {
					return
				}
			}
		}
	}
}

// SettingsOf returns a config's quantisation without its spaces, or "" if it has none.
func SettingsOf(config jsonedit.Object) (compact string) {
	for text := range settingsIn(config) {
		compact += strings.Join(strings.Fields(string(text)), "")
	}
	return compact
}

// inEachPart changes a config, and those of its parts.
func inEachPart(config jsonedit.Object, change func(jsonedit.Object) jsonedit.Object) jsonedit.Object {
	return change(config).Map(func(key string, value jsonedit.Object) jsonedit.Object {
		if isPart(key) {
			return change(value)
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
	return inEachPart(config, func(part jsonedit.Object) jsonedit.Object {
		return part.Map(func(key string, value jsonedit.Object) jsonedit.Object {
			if (key == "dtype" || key == "torch_dtype") && value[0] == '"' {
				return jsonedit.Object(TorchNames[dtype])
			}
			return value
		})
	})
}

// WithoutSettings takes the quantisation out of a config.
func WithoutSettings(config jsonedit.Object) jsonedit.Object {
	return inEachPart(config, func(part jsonedit.Object) jsonedit.Object { return part.Delete(isSettings) })
}

// WithSettings gives a config that has no quantisation the given one.
func WithSettings(config jsonedit.Object, settings json.RawMessage) jsonedit.Object {
	// DeepSeek V4 says in expert_dtype that its experts are FP4.
	config = config.Delete(func(key string, value jsonedit.Object) bool {
		return key == settingsKey || key == "expert_dtype" && string(value) == `"fp4"`
	})
	return config.With(settingsKey, settings)
}
