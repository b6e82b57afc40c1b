// Package convention works out what a model's tensors mean, and names the tensors that quantising writes.
//
// Its classifier gives every tensor one [Role]. Take these six:
//
//	h.0.up.weight         F8_E4M3 [256 128]   Codes
//	h.0.up.weight_scale   F32 [256 1]         Part
//	h.0.up.bias           BF16 [256]          Plain
//	h.0.down._qdata       F8_E4M3 [128 256]   NotUnderstood
//	h.0.down._qscale      F32 [128 1]         Part
//	h.0.norm.scale        BF16 [128]          Plain
//
// The first two have names and shapes that an exporter knows, so they make the [Weight] h.0.up.weight,
// with a [Layout] that says how to read it. No exporter knows the second pair. But _qscale could be the scale of
// the FP8 beside it, so that weight is listed with an error in place of values. The norm's scale is learned.
//
// The steps are in classify.go. Each exporter has a file of its own, and claims a layer only if it explains
// every tensor in it and the config agrees (claim.go). Narrow tensors that none claims are plain only if nothing
// speaks against them: not the config, not their neighbours (unclaimed.go), and not their values (sample.go).
// A file of our own may have a [Manifest], which overrules all of that.
package convention

import (
	"slices"

	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/checkpoint/internal/source"
)

// exporters has a row for each convention. Of two that mark one layer, the first has it.
var exporters = []*exporter{&deepSeek, &compressedTensors, &modelOpt, &quark, &gptOSS, &comfyUI, &mlx, &mistral}

// An exporter is a way of storing quantised weights. Only name, scales and read must be set.
//
// A companion is named from its weight. A name that starts with "_" or "." follows
// the weight's whole name, and any other takes the place of the leaf "weight".
type exporter struct {
	name string

	methods       []string                             // Its values of quant_method.
	keys          []string                             // Settings with all of these are its own, whatever the method.
	documents     []string                             // Files of its settings, beside config.json.
	metadataKeys  []string                             // Its keys in a file's metadata.
	checkSettings func(settings jsonedit.Object) error // This refuses what read could not see.

	scales      []string // The companions that may be the scale.
	activations []string // Those that are no part of a weight's value.
	markers     []string // The leaves of tensors that only say how a model is quantised.

	// plainName is for codes whose name only this exporter gives. It returns the weight's.
	plainName func(codes *source.Tensor) (name string, isOurs bool)
	// marks reports whether the file itself says that a layer is this exporter's.
	marks func(l *layer) (bool, error)
	// read takes from the layer every tensor that it explains, besides the scale.
	read func(l *layer, scale *source.Tensor) (*Layout, error)
}

// ofEvery joins one list from each exporter.
func ofEvery(list func(*exporter) []string) (all []string) {
	for _, e := range exporters {
		all = append(all, list(e)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var (
	scaleNames      = ofEvery(func(e *exporter) []string { return e.scales })
	activationNames = ofEvery(func(e *exporter) []string { return e.activations })
	markerNames     = ofEvery(func(e *exporter) []string { return e.markers })
	knownMethods    = ofEvery(func(e *exporter) []string { return e.methods })
)

// MetadataKeys returns the keys of a file's metadata that say how it is quantised.
func MetadataKeys() []string {
	return append(ofEvery(func(e *exporter) []string { return e.metadataKeys }), ManifestKey)
}

// exportersFor returns the name that codes have in the unquantised model, and who could have written them.
// That is one exporter if only it gives such a name, as with x.weight_packed, and otherwise all.
func exportersFor(codes *source.Tensor) (name string, candidates []*exporter) {
	for _, e := range exporters {
		if e.plainName == nil {
			continue
		}
		if name, isOurs := e.plainName(codes); isOurs {
			return name, []*exporter{e}
		}
	}
	if module, leaf := source.SplitName(codes.Name); leaf == "qweight" {
		return module + "weight", nil // GPTQ, AWQ and FP-Quant have this name.
	}
	return codes.Name, exporters
}
