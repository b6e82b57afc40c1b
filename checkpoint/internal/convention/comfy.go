package convention

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/half/half/checkpoint/internal/fault"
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

type comfyMarker struct {
	Format string `json:"format"`
}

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

func marksComfy(l *layer) (bool, error) {
	name, err := comfyFormatOf(l)
	if name == "" || err != nil {
		return false, err
	}
	format, isKnown := comfyFormats[name]
	switch {
	case !isKnown:
		return true, fault.Unsupported("ComfyUI's format %.50q is of integers, or is not known", name)
	case l.find("scale_weight", "_scale") == nil && (format.blocks != 0 || !l.codes.Facts().IsFloat()):
		return true, missingScale(l.codes)
	}
	return true, nil
}

// comfyFormatOf returns "" for a layer without a marker.
func comfyFormatOf(l *layer) (string, error) {
	if t := l.find("comfy_quant"); t != nil {
		const longest = 1 << 16
		var marker comfyMarker
		text := make([]byte, min(t.Size(), longest))
		if !t.IsOwn || t.ReadAt(text, 0) != nil || json.Unmarshal(text, &marker) != nil || marker.Format == "" {
			return "", fmt.Errorf("its marker %v names no format, or is in another shard", t)
		}
		return marker.Format, nil
	}
	markers, err := l.config.comfyMarkers()
	// The metadata may leave out a prefix, such as model.diffusion_model.
	const mostPrefixParts = 3
	name := source.ModuleName(l.name)
	for range mostPrefixParts + 1 {
		if marker, isThere := markers[name]; isThere {
			return marker.Format, nil
		}
		_, name, _ = strings.Cut(name, ".")
	}
	return "", err
}

// readComfyMarkers returns the markers in the metadata, by layer.
func readComfyMarkers(src *source.Source) (map[string]comfyMarker, error) {
	var all struct {
		Layers map[string]comfyMarker `json:"layers"`
	}
	for _, shard := range src.Shards {
		text, isThere := shard.Metadata()[comfyMetadataKey]
		if isThere && json.Unmarshal([]byte(text), &all) != nil {
			return nil, fmt.Errorf("%s: the metadata %s is not the JSON that ComfyUI writes", shard.Path, comfyMetadataKey)
		}
	}
	return all.Layers, nil
}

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
