package convention

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// comfyUI has ModelOpt's names and often its shapes, with swizzled scales, and with
// the high nibble first. Only a marker tells them apart. Its old files have none,
// and name the scale of their FP8 scale_weight.
var comfyUI = exporter{
	name:         "ComfyUI",
	metadataKeys: []string{comfyMetadataKey},
	scales:       []string{"scale_weight", "_scale"},
	activations:  []string{"scale_input", "input_scale"},
	markers:      []string{"comfy_quant", "scaled_fp8"},
	marks:        marksComfy,
	read:         readComfy,
}

const comfyMetadataKey = "_quantization_metadata"

// comfyKeys are the keys of a marker that leave a layer's values alone. Any other may not:
// convrot, for one, says that the weights are rotated.
var comfyKeys = []string{"format", "full_precision_matrix_mult", "group_size", "orig_dtype", "orig_shape"}

// comfyFormats has what each marker says of the codes, even where they are stored as U8.
var comfyFormats = map[string]struct {
	codes  *microfloat.Format
	blocks mx.Scheme
}{
	"float8_e4m3fn": {codes: microfloat.E4M3FN},
	"float8_e5m2":   {codes: microfloat.E5M2},
	"mxfp8":         {microfloat.E4M3FN, mx.MXFP8E4M3},
	"nvfp4":         {microfloat.E2M1FN, mx.NVFP4},
}

// marksComfy reports whether a layer has ComfyUI's marker. It fails if the marker cannot be followed.
func marksComfy(l *layer) (bool, error) {
	name, err := comfyFormatOf(l)
	if name == "" || err != nil {
		return false, err
	}
	if _, isKnown := comfyFormats[name]; !isKnown {
		return true, fault.Unsupported("ComfyUI's format %.50q is of integers, or is not known", name)
	}
	if l.find("scale_weight", "_scale") == nil {
		return true, fmt.Errorf("%w, and its marker says that the layer is quantised", missingScale(l.codes))
	}
	return true, nil
}

// comfyFormatOf returns the format that a layer's marker names, or "" if it has no marker.
func comfyFormatOf(l *layer) (format string, err error) {
	marker, err := comfyMarkerOf(l)
	if marker == nil || err != nil {
		return "", err
	}
	if marker.Check() != nil || json.Unmarshal(marker.Get("format"), &format) != nil || format == "" {
		return "", fmt.Errorf("the marker of %v names no format", l.codes)
	}
	for key, value := range marker.All() {
		_, isKnown := comfyFormats[format]
		if isKnown && !slices.Contains(comfyKeys, key) && !isUnset(value) {
			return "", fault.Unsupported("the marker of %v has the key %.50q, which is not known", l.codes, key)
		}
	}
	return format, nil
}

// comfyMarkerOf returns a layer's marker, from its comfy_quant tensor or from the metadata, or nil.
func comfyMarkerOf(l *layer) (jsonedit.Object, error) {
	if t := l.find("comfy_quant"); t != nil {
		if !t.IsOwn {
			return nil, notInThisFile(t)
		}
		const longest = 1 << 16 // Real ones are a few dozen bytes.
		text := make([]byte, min(t.Size(), longest))
		return text, t.ReadAt(text, 0)
	}
	markers, err := l.config.comfyMarkers()
	// The metadata may leave out a prefix, such as model.diffusion_model.
	const mostPrefixParts = 3
	name := source.ModuleName(l.name)
	for range mostPrefixParts + 1 {
		if marker, isThere := markers[name]; isThere {
			return jsonedit.Object(marker), nil
		}
		_, name, _ = strings.Cut(name, ".")
	}
	return nil, err
}

// readComfyMarkers returns the markers in the metadata, by layer.
func readComfyMarkers(src *source.Source) (map[string]json.RawMessage, error) {
	var all struct {
		Layers map[string]json.RawMessage `json:"layers"`
	}
	for _, shard := range src.Shards {
		text, isThere := shard.Metadata[comfyMetadataKey]
		if isThere && json.Unmarshal([]byte(text), &all) != nil {
			return nil, fmt.Errorf("%s: the metadata %s is not the JSON that ComfyUI writes", shard.Path, comfyMetadataKey)
		}
	}
	return all.Layers, nil
}

// readComfy reads a layer as its marker says. One without a marker can only be the old FP8.
func readComfy(l *layer, scale *source.Tensor) (*Layout, error) {
	name, _ := comfyFormatOf(l) // marksComfy has given any error.
	format, isMarked := comfyFormats[name]
	switch stored := l.codes.Facts(); {
	case !isMarked && stored.IsFloat() && !hasPowersOfTwo(scale):
		return l.readWithOneScale(scale)
	case !isMarked:
		return nil, errNotOurs
	case stored.Bits != 8 || stored.IsFloat() && stored.Format != format.codes:
		return nil, fmt.Errorf("its marker says %s, and it is %v", name, l.codes)
	}
	layout, err := l.packedLayout(scale, l.codes.Shape, format.codes, 8/format.codes.Width())
	if err != nil {
		return nil, err
	}
	layout.Scheme = format.blocks
	layout.IsSwizzled = format.blocks != 0
	if format.blocks == mx.NVFP4 {
		layout.Second = l.take("_scale_2")
		layout.IsHighNibbleFirst = true
		if layout.Second == nil {
			return nil, missingSecondScale(layout)
		}
	}
	return layout, l.fitScales(layout)
}
