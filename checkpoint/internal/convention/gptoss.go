package convention

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// gptOSS has stacks of MXFP4 experts, with a last dimension for the 16 bytes of a block.
// They are N_blocks for transformers, and N.blocks in the original files.
var gptOSS = exporter{
	name:      "gpt-oss",
	methods:   []string{gptOSSMethod},
	scales:    []string{"_scales", ".scales"},
	plainName: gptOSSName,
	read:      readGPTOSS,
}

const (
	gptOSSMethod = "mxfp4"
	blockBytes   = 16
)

func gptOSSName(codes *source.Tensor) (name string, isOurs bool) {
	isNamed := strings.HasSuffix(codes.Name, "_blocks") || strings.HasSuffix(codes.Name, ".blocks")
	if !isNamed || codes.DType != safetensors.U8 || len(codes.Shape) < 3 {
		return "", false
	}
	return codes.Name[:len(codes.Name)-len("_blocks")], true
}

func readGPTOSS(l *layer, scale *source.Tensor) (*Layout, error) {
	if l.name == l.codes.Name || !hasPowersOfTwo(scale) {
		return nil, unknownConvention(l.codes, scale)
	}
	last := len(l.codes.Shape) - 1
	if l.codes.Shape[last] != blockBytes {
		return nil, misfit(scale, l.codes)
	}
	layout, err := l.packedLayout(scale, l.codes.Shape[:last], microfloat.E2M1FN, 2*blockBytes)
	if err != nil {
		return nil, err
	}
	layout.Scheme = mx.MXFP4
	layout.isTurnedFromPlain = last == 3 && strings.HasSuffix(l.codes.Name, "_blocks")
	return layout, l.fitScales(layout)
}

// GPTOSS is MXFP4 for gpt-oss, which has only its stacks of experts quantised.
var GPTOSS = &Scheme{
	Name:         MXFP4.Name,
	Blocks:       mx.MXFP4,
	Tile:         scaled.Shape{Rows: 1, Cols: 2 * blockBytes},
	StoresStacks: true,
	form:         gptOSSForm,
	settings: func(_ *Scheme, wide Wide) json.RawMessage {
		return fmt.Appendf(nil, `{"quant_method":%q,"modules_to_not_convert":%s}`, gptOSSMethod, marshal(wide.Names))
	},
}

var originalStack = regexp.MustCompile(`^block\.\d+\.mlp\.mlp[12]_weight$`)

// IsOriginalGPTOSS reports whether a tensor is a stack of experts in gpt-oss's original files.
func IsOriginalGPTOSS(name string, shape []int) bool {
	return len(shape) == 3 && originalStack.MatchString(name)
}

func gptOSSForm(s *Scheme, name string, shape []int, _ safetensors.DType) Form {
	separator := "_"
	if IsOriginalGPTOSS(name, shape) {
		separator = "."
	}
	blocks := tilesIn(shape, s.Tile)
	return Form{
		Codes: info(name+separator+"blocks", safetensors.U8, blocks[0], blocks[1], blocks[2], blockBytes),
		Scale: info(name+separator+"scales", safetensors.U8, blocks...),
	}
}
