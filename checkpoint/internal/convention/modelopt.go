package convention

import (
	"strings"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// modelOpt is NVIDIA's Model Optimizer. Its export for diffusion models has the
// config in the file's metadata, and may have the marker of another exporter too.
var modelOpt = exporter{
	name:         "ModelOpt",
	methods:      modelOptMethods,
	keys:         []string{"quant_algo"},
	documents:    []string{"hf_quant_config.json"},
	metadataKeys: []string{settingsKey},
	scales:       []string{"_scale", stackScale},
	activations:  []string{"input_scale", "input_scale_2", "output_scale", "_input_scale"},
	marks:        func(l *layer) (bool, error) { return l.config.isInMetadata, nil },
	read:         readModelOpt,
}

var modelOptMethods = []string{"modelopt", "modelopt_fp4", "modelopt_mxfp8", "modelopt_mixed"}

// stackScale is the scale of Llama 4's and gpt-oss's experts.
const stackScale = "_weight_scale"

func readModelOpt(l *layer, scale *source.Tensor) (*Layout, error) {
	if strings.TrimPrefix(scale.Name, l.name) == stackScale {
		isOneForAStack := len(l.codes.Shape) == 3 && l.codes.DType.Bits() == 8 && l.codes.Facts().IsFloat() && scale.Len() == 1
		if !isOneForAStack {
			return nil, fault.Unsupported("its scales run along the middle axis: it has %v", scale)
		}
	}
	layout, err := l.newLayout(scale, l.take("_scale_2"))
	if err != nil {
		return nil, err
	}
	if l.config.isInMetadata && layout.Scheme != 0 {
		// Such an export may swizzle its scales, and records that nowhere.
		mayBeSwizzled := layout.fitsSwizzledBlocks()
		if mayBeSwizzled && layout.fitsBlocks() {
			return nil, fault.Unsupported("ModelOpt's diffusion export does not record whether %v is swizzled, "+
				"and its shape fits both ways", scale)
		}
		layout.IsSwizzled = mayBeSwizzled
	}
	return layout, l.fitScales(layout)
}

// modelOptNVFP4 has the second scale that multiplies, as an Operator's does.
func modelOptNVFP4(name string, rows, cols int) Form {
	return Form{
		Codes:  info(name, safetensors.U8, rows, cols/2),
		Scale:  info(name+"_scale", safetensors.F8E4M3, rows, cols/mx.NVFP4.BlockLen()),
		Second: info(name+"_scale_2", safetensors.F32),
	}
}
