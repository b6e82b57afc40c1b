package checkpoint

import (
	"slices"
	"strings"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// splitName splits "a.b.c" into the module "a.b." and the leaf "c".
func splitName(name string) (module, leaf string) {
	i := max(strings.LastIndexByte(name, '.'), strings.LastIndexByte(name, '/')) + 1
	return name[:i], name[i:]
}

// withoutDot makes a module's own name of its prefix.
func withoutDot(module string) string { return module[:max(0, len(module)-1)] }

func parentOf(module string) string {
	parent, _ := splitName(withoutDot(module))
	return parent
}

// isCodes includes the integers that codes are packed into, and unknown dtypes.
func isCodes(t safetensors.Info) bool {
	facts := tensorfile.FactsOf(t.DType)
	return facts.Bits <= 32 && facts.Class != tensorfile.Boolean && facts.Class != tensorfile.Float ||
		strings.HasSuffix(t.Name, ".qweight") || strings.HasSuffix(t.Name, "weight_packed")
}

// gptOssBlocks returns the N of gpt-oss's N_blocks or N.blocks.
func gptOssBlocks(t *tensor) (name string, is bool) {
	is = t.DType == safetensors.U8 && (strings.HasSuffix(t.Name, "_blocks") || strings.HasSuffix(t.Name, ".blocks"))
	return t.Name[:max(0, len(t.Name)-len("_blocks"))], is
}

// plainName returns the name that codes have in the unquantised model.
func plainName(codes *tensor) string {
	if name, is := gptOssBlocks(codes); is {
		return name
	}
	switch module, leaf := splitName(codes.Name); leaf {
	case "weight_packed", "qweight":
		return module + "weight"
	}
	return codes.Name
}

// What exporters put beside a weight. A name that starts with "_" or "." follows
// the weight's own, and another follows its module's.
var (
	scaleNames       = []string{"_scale_inv", "_scale", "scale_weight", "qscale_weight"}
	commonScaleNames = []string{"scale", "scales", ".scale"} // other things have these too
	secondScaleNames = []string{"_scale_2", "_global_scale"}
	activationNames  = []string{
		"input_scale", "input_scale_2", "input_global_scale", "input_zero_point", "activation_scale", "scale_input", "qscale_act",
		"output_scale", "_input_scale", "_activation_scale",
	}
	refusedNames = []struct{ name, cause string }{
		{"_g_idx", "its columns are grouped out of order"},
		{"pre_quant_scale", "its inputs are scaled before it"},
		{"_weight_scale", "its scales run along the middle axis"},
		{"biases", "it is quantised to integers, with offsets"},
	}
	attentionNames = []string{"k_scale", "v_scale", "q_scale", "kv_scale", "prob_scale", "k_zero_point", "v_zero_point", "q_zero_point"}
)

// beside returns the first that there is of a weight's companions, or nil.
func beside(sorted []*tensor, weight string, companions ...string) *tensor {
	module, leaf := splitName(weight)
	for _, name := range companions {
		switch {
		case name[0] == '_' || name[0] == '.':
			name = weight + name
		case leaf == "weight":
			name = module + name
		default:
			continue
		}
		if t := find(sorted, name); t != nil {
			return t
		}
	}
	return nil
}

// findScale goes by names alone.
func findScale(sorted []*tensor, codes *tensor) *tensor {
	if _, is := gptOssBlocks(codes); is {
		return find(sorted, strings.TrimSuffix(codes.Name, "blocks")+"scales")
	}
	return beside(sorted, plainName(codes), slices.Concat(scaleNames, commonScaleNames)...)
}

func isMarker(t *tensor) bool {
	_, leaf := splitName(t.Name)
	return leaf == "comfy_quant" || leaf == "scaled_fp8" && t.Len() <= 2
}
