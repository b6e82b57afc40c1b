package convention

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/safetensors"
)

// deepSeek is also the convention of Qwen, and of transformers' and vLLM's "fp8".
// V4 has the scale named "scale", and FP4 experts in I8.
var deepSeek = exporter{
	name:        "DeepSeek",
	methods:     []string{"fp8", "mxfp8", "fbgemm_fp8"},
	scales:      []string{"_scale_inv", "_scale", "scale", ".scale", tableScale},
	activations: []string{"activation_scale", "_activation_scale", "input_scale", "input_scale_ub"},
	read:        readDeepSeek,
}

// tableScale is the companion that the shards of one embedding table share. Qwen stores
// such a table as t.shard_0.weight, t.shard_1.weight and so on, with one t.weight_scale.
const tableScale = "the table's weight_scale"

var tableShard = regexp.MustCompile(`\.shard_\d+\.weight$`)

// findTableScale returns the scale of the table that the layer is a shard of, or nil.
func (l *layer) findTableScale() *source.Tensor {
	if !strings.Contains(l.name, ".shard_") || !tableShard.MatchString(l.name) {
		return nil
	}
	module, _ := source.SplitName(l.name)
	table := parentOf(module)
	if l.all.Find(table+"weight") != nil {
		return nil // The scale is that weight's.
	}
	return l.all.Find(table + "weight_scale")
}

func readDeepSeek(l *layer, scale *source.Tensor) (*Layout, error) {
	if scale == l.findTableScale() && scale.Len() != 1 {
		return nil, unknownConvention(l.codes, scale)
	}
	return l.readWithOneScale(scale)
}

// deepSeekTile is the size of a tile where a config gives none.
var deepSeekTile = scaled.Shape{Rows: 128, Cols: 128}

// FP8Block has an F32 scale for each tile.
var FP8Block = &Scheme{
	Name:         "fp8-block",
	Tile:         deepSeekTile,
	StoresStacks: true,
	form:         deepSeekForm,
	settings:     deepSeekSettings,
}

func deepSeekForm(s *Scheme, name string, shape []int, _ safetensors.DType) Form {
	return Form{
		Codes: info(name, safetensors.F8E4M3, shape...),
		Scale: info(name+"_scale_inv", safetensors.F32, tilesIn(shape, s.Tile)...),
	}
}

// deepSeekSettings lists the wide layers twice. vLLM reads ignored_layers, as names.
// transformers reads modules_to_not_convert, as patterns that need match only the start of a name.
func deepSeekSettings(_ *Scheme, wide Wide) json.RawMessage {
	skipped := slices.Clone(wide.Names)
	for i, name := range skipped {
		if wide.StartsQuantised(name) {
			skipped[i] = regexp.QuoteMeta(name) + "$"
		}
	}
	return fmt.Appendf(nil, `{"quant_method":"fp8","fmt":"e4m3","activation_scheme":"dynamic","weight_block_size":[128,128],`+
		`"modules_to_not_convert":%s,"ignored_layers":%s}`, marshal(append(skipped, wide.Patterns...)), marshal(wide.ServedNames))
}
