package convention

import (
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// This file says what one tensor could be, by its own name, dtype and shape.

var (
	// scaleWord matches the leaf of a scale, or of something that goes with scales:
	// a zero point, bitsandbytes' tables, MLX's biases, GPTQ's order of columns.
	scaleWord = regexp.MustCompile(`(?i)scal|zero|absmax|amax|quant_map|quant_state|biases|g_idx|scb$`)

	// learnedScale matches the trained parameters of plain models that have such a word too.
	learnedScale = regexp.MustCompile(`(?i)(dora|logit|layer)_?scal[^.]*$|scale_shift_table[^.]*$|(norm|\bln)[^.]*[./]scale$`)
)

// attentionNames are the leaves of the scales for attention's inputs and cache.
var attentionNames = []string{
	"q_scale", "k_scale", "v_scale", "kv_scale", "prob_scale", "q_zero_point", "k_zero_point", "v_zero_point", "qscale_act",
}

func leafOf(t *source.Tensor) string {
	_, leaf := source.SplitName(t.Name)
	return leaf
}

// parentOf returns "a." for the module "a.b.", and the top module "" for "a.".
func parentOf(module string) string {
	parent, _ := source.SplitName(source.ModuleName(module))
	return parent
}

func isBias(t *source.Tensor) bool { return leafOf(t) == "bias" || strings.HasSuffix(t.Name, "_bias") }

// isMarker reports whether a tensor is named as one that only says how a model is quantised.
func isMarker(t *source.Tensor) bool { return slices.Contains(markerNames, leafOf(t)) }

// isPackedMarker also asks for the dtype that exporters give a marker, which a plain model's namesake lacks.
func isPackedMarker(t *source.Tensor) bool { return isNarrow(t) && isMarker(t) }

// isNamedAsScale reports whether a tensor's name is one that quantisation gives to a scale or its like.
func isNamedAsScale(t *source.Tensor) bool {
	leaf := leafOf(t)
	if leaf == "weight" || leaf == "bias" {
		return false // Most tensors end here, without the cost of a pattern.
	}
	return slices.Contains(scaleLeaves, leaf) || scaleWord.MatchString(leaf) && !isLearnedScale(t)
}

// scaleLeaves are the commonest names that isNamedAsScale accepts.
var scaleLeaves = []string{"weight_scale", "weight_scale_inv", "weight_scale_2", "weight_global_scale", "input_scale"}

func isLearnedScale(t *source.Tensor) bool { return learnedScale.MatchString(t.Name) }

// isNarrow reports whether a tensor has a dtype that codes are stored in: FP8 or less,
// the integers that they are packed into, or one that we do not know.
func isNarrow(t *source.Tensor) bool {
	facts := t.Facts()
	return facts.Bits <= 32 && facts.Class != tensorfile.Boolean && facts.Class != tensorfile.Float
}

// isMicrofloat reports whether a tensor holds FP8, FP6 or FP4 values. E8M0 is only ever a scale.
func isMicrofloat(t *source.Tensor) bool {
	return t.Facts().Class == tensorfile.Microfloat && t.DType != safetensors.F8E8M0
}

// hasShapeOfScale reports whether t could hold a scale for each of some equal parts of codes:
// for the whole, for each row or column, or for each block or tile.
func hasShapeOfScale(t, codes *source.Tensor) bool {
	n := t.Len()
	switch {
	case n <= 1:
		return n == 1
	case len(t.Shape) == 1:
		tiles := MatrixOf(codes.Shape).Tiles(deepSeekTile)
		return codes.Len()%n == 0 || n == int64(tiles.Len())
	}
	// A grid may have short tiles at its edges, and one of bytes may be padded past the size of its codes.
	return n <= codes.Len() || t.DType.Bits() == 8
}
