package convention

import (
	"bytes"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/jsonedit"
)

// quark is AMD's exporter. It has ModelOpt's names for FP8 and MX.
var quark = exporter{
	name:        "Quark",
	methods:     []string{"quark"},
	scales:      []string{"_scale"},
	activations: []string{"input_scale", "output_scale"},
	checkSettings: func(settings jsonedit.Object) error {
		algorithms := bytes.ToLower(settings.Get("algo_config"))
		if bytes.Contains(algorithms, []byte(`"rotation"`)) || bytes.Contains(algorithms, []byte(`"quarot"`)) {
			return fault.Unsupported("the model's weights are rotated: its algo_config says so")
		}
		return nil
	},
	read: (*layer).readWithOneScale,
}
