package checkpoint

import (
	"encoding/json"
	"fmt"

	"github.com/half/half/microfloat/mx"
)

// Scheme is a way for [Quantize] to store a linear layer.
type Scheme string

// All but FP8Block have compressed-tensors' layout and config. Those with blocks
// pick their scales by [mx.LeastError].
const (
	FP8      Scheme = "fp8"       // E4M3, with a scale for each row in the model's dtype
	FP8Block Scheme = "fp8-block" // E4M3, with an F32 scale for each tile of 128×128, as DeepSeek has it
	MXFP8    Scheme = "mxfp8"
	MXFP4    Scheme = "mxfp4"
	NVFP4    Scheme = "nvfp4"
)

type schemeFacts struct {
	unit    tile      // what must divide a matrix
	blocks  mx.Scheme // 0 for FP8 with float scales
	format  string    // compressed-tensors' name for it
	weights string    // and its settings
}

var schemes = map[Scheme]schemeFacts{
	FP8:      {tile{1, 1}, 0, "float-quantized", `"num_bits":8,"strategy":"channel"`},
	FP8Block: {unit: tile{128, 128}},
	MXFP8:    {tile{1, 32}, mx.MXFP8E4M3, "mxfp8-quantized", `"num_bits":8,"strategy":"group","group_size":32,"scale_dtype":"torch.uint8"`},
	MXFP4:    {tile{1, 32}, mx.MXFP4, "mxfp4-pack-quantized", `"num_bits":4,"strategy":"group","group_size":32,"scale_dtype":"torch.uint8"`},
	NVFP4:    {tile{1, 16}, mx.NVFP4, "nvfp4-pack-quantized", `"num_bits":4,"strategy":"tensor_group","group_size":16`},
}

func (s Scheme) isFP4() bool { return s == MXFP4 || s == NVFP4 }

// whyMisfit returns "" if the scheme's unit divides a matrix. transformers misreads short tiles.
func (s Scheme) whyMisfit(rows, cols int) string {
	switch unit := schemes[s].unit; {
	case rows == 0 || cols == 0:
		return "it is empty"
	case rows%unit.rows == 0 && cols%unit.cols == 0:
		return ""
	case unit.rows == 1:
		return fmt.Sprintf("blocks of %d do not divide its %d columns", unit.cols, cols)
	}
	return fmt.Sprintf("tiles of 128×128 do not divide %d×%d", rows, cols)
}

// config returns the quantization_config, given the layers that stay wide.
func (s Scheme) config(wide []string) json.RawMessage {
	names, _ := json.Marshal(wide) // strings always can be
	if s == FP8Block {
		return fmt.Appendf(nil, `{"quant_method":"fp8","fmt":"e4m3","activation_scheme":"dynamic","weight_block_size":[128,128],"modules_to_not_convert":%s}`, names)
	}
	return fmt.Appendf(nil, `{"quant_method":"compressed-tensors","format":%q,"quantization_status":"compressed","ignore":%s,`+
		`"config_groups":{"group_0":{"targets":["Linear"],"weights":{"type":"float","symmetric":true,%s}}}}`, schemes[s].format, names, schemes[s].weights)
}
