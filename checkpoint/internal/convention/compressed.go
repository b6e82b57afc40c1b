package convention

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// compressedTensors is what llm-compressor writes.
var compressedTensors = exporter{
	name:        "compressed-tensors",
	methods:     []string{"compressed-tensors", "compressed_tensors"},
	scales:      []string{"_scale"},
	activations: []string{"input_scale", "input_global_scale", "input_zero_point", "output_scale", "output_zero_point"},
	plainName: func(codes *source.Tensor) (string, bool) {
		_, leaf := source.SplitName(codes.Name)
		return strings.TrimSuffix(codes.Name, "_packed"), leaf == "weight_packed"
	},
	read: readCompressed,
}

func readCompressed(l *layer, scale *source.Tensor) (*Layout, error) {
	l.take("_shape")
	zero := l.take("_zero_point")
	layout, err := l.readWithTwoScales(scale, l.take("_global_scale"))
	if err != nil {
		return nil, err
	}
	layout.DividesBySecond = layout.Second != nil
	layout.Zero = zero
	return layout, l.config.groups.checkAllow(l.name, layout)
}

// isFoldedIntoWeights reports whether every rotation in a transform_config was applied to the weights before
// they were stored. Those leave an ordinary model. Any other turns a layer's inputs as it runs.
func isFoldedIntoWeights(transforms jsonedit.Object) bool {
	var config struct {
		Groups map[string]struct {
			Apply []struct {
				Location string `json:"location"`
			} `json:"apply"`
		} `json:"config_groups"`
	}
	if json.Unmarshal(transforms.Standard(), &config) != nil || config.Groups == nil {
		return false
	}
	for _, group := range config.Groups {
		if group.Apply == nil {
			return false
		}
		for _, apply := range group.Apply {
			if apply.Location != "weight_input" && apply.Location != "weight_output" {
				return false
			}
		}
	}
	return true
}

// The schemes in the layout of compressed-tensors.
var (
	FP8   = compressedScheme("fp8", 0, "float-quantized", `"num_bits":8,"strategy":"channel"`)
	MXFP8 = compressedScheme("mxfp8", mx.MXFP8E4M3, "mxfp8-quantized", `"num_bits":8,`+mxWeights)
	MXFP4 = compressedScheme("mxfp4", mx.MXFP4, "mxfp4-pack-quantized", `"num_bits":4,`+mxWeights)
	NVFP4 = compressedScheme("nvfp4", mx.NVFP4, "nvfp4-pack-quantized", `"num_bits":4,"strategy":"tensor_group","group_size":16`)
)

const mxWeights = `"strategy":"group","group_size":32,"scale_dtype":"torch.uint8"`

func compressedScheme(name string, blocks mx.Scheme, format, weights string) *Scheme {
	s := &Scheme{Name: name, Blocks: blocks, Tile: scaled.Shape{Rows: 1}, IsCompressedTensors: true, form: compressedForm}
	if blocks != 0 {
		s.Tile.Cols = blocks.BlockLen()
	}
	s.settings = func(s *Scheme, wide Wide) json.RawMessage { return compressedSettings(s, format, weights, wide) }
	return s
}

// compressedForm returns the tensors of a weight in this layout. MX scales are U8, since transformers loads F8_E8M0 as zeros.
func compressedForm(s *Scheme, name string, shape []int, scaleType safetensors.DType) Form {
	form := Form{Codes: info(name, safetensors.F8E4M3, shape...)}
	if s.IsFP4() {
		form.Codes = info(name+"_packed", safetensors.U8, shape[0], shape[1]/2)
	}
	switch {
	case s.Blocks == mx.NVFP4:
		scaleType = safetensors.F8E4M3
		form.Second = info(name+"_global_scale", safetensors.F32, 1)
	case s.Blocks != 0:
		scaleType = safetensors.U8
	}
	form.Scale = info(name+"_scale", scaleType, tilesIn(shape, s.TileFor(shape))...)
	return form
}

// dynamicInputs asks the loader to round each token's inputs to FP8 as it runs. No tensor depends on that,
// but vLLM has no kernel for FP8 experts without it, and SGLang none for any FP8 layer.
const dynamicInputs = `,"input_activations":{"num_bits":8,"type":"float","strategy":"token","dynamic":true,"symmetric":true}`

// compressedSettings returns the quantization_config of a scheme. It repeats the format
// in the group, which a subclass of Linear needs.
func compressedSettings(s *Scheme, format, weights string, wide Wide) json.RawMessage {
	const group = `{"targets":[%q],"format":%q,"weights":{"type":"float","symmetric":true,%s}%s}`
	inputs := ""
	if s.Blocks == 0 {
		inputs = dynamicInputs
	}
	groups := fmt.Sprintf(`"group_0":`+group, "Linear", format, weights, inputs)
	if s.IsFP4() && wide.HasAllExperts {
		// transformers looks only for packed experts if their group is FP4, and then misses wide
		// ones. So they get a group of FP8, which holds no layer, since all of them are ignored.
		groups += fmt.Sprintf(`,"wide_experts":`+group,
			`re:.*\.experts\.\d+\..*`, "float-quantized", `"num_bits":8,"strategy":"channel"`, "")
	}
	ignore := slices.Clone(wide.Names)
	for _, pattern := range wide.Patterns {
		ignore = append(ignore, patternPrefix+pattern)
	}
	return fmt.Appendf(nil, `{"quant_method":"compressed-tensors","format":%q,"quantization_status":"compressed",`+
		`"ignore":%s,"config_groups":{%s}}`, format, marshal(ignore), groups)
}
