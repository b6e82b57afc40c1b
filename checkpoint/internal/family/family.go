// Package family knows what a file does not say: which of a model's matrices are
// linear layers, and what loaders do with them as they load. It goes by the layers'
// names, and by a table of facts about particular model types.
package family

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/jsonedit"
)

// A Family is what is known of one model.
type Family struct {
	// Type is the config's model_type, or "" if it has none.
	Type string

	// Experts says how the model's stacks of experts are stored and loaded.
	Experts Experts

	// Quirks are faults of transformers 5.17 with the model.
	Quirks Quirks

	wide, touched, towers, unconverted, inFloat32 []*regexp.Regexp
	renames                                       []rename
}

// Quirks is a set of them.
type Quirks uint8

// The first two are for fp8-block, which transformers loads in one way with a GPU and in another without.
const (
	FailsOnGPU Quirks = 1 << iota
	FailsOnCPU
	// WidensRowScales says that it makes F32 of every tensor with "scale" in its name, and so of the weights too.
	WidensRowScales
)

// Has reports whether q has a quirk.
func (q Quirks) Has(quirk Quirks) bool { return q&quirk != 0 }

// A rename is a part of a layer's name in a file, and what transformers makes of it.
type rename struct{ stored, loaded string }

// partKeys name the configs of the parts whose layers are quantised. A tower's type does not count.
var partKeys = []string{
	"text_config", "llm_config", "language_config", "thinker_config", "vlm_config", "backbone_config", "encoder", "decoder",
}

// Of takes a model's config.json, which may be nil.
func Of(config jsonedit.Object) *Family {
	types := typesIn(config, 3)
	f := &Family{renames: slices.Clone(usualRenames)}
	if len(types) > 0 {
		f.Type = types[0]
	}
	for _, row := range table {
		isOfRow := func(name string) bool { return slices.Contains(strings.Fields(row.types), name) }
		if slices.ContainsFunc(types, isOfRow) {
			f.learn(row)
		}
	}
	return f
}

// typesIn returns the model types of a config and of its parts, down to some depth.
func typesIn(config jsonedit.Object, depth int) (types []string) {
	var parts []string
	for key, value := range config.All() {
		var name string
		switch {
		case key == "model_type" && json.Unmarshal(value, &name) == nil:
			types = append(types, name)
		case depth > 0 && slices.Contains(partKeys, key):
			parts = append(parts, typesIn(value, depth-1)...)
		}
	}
	return append(types, parts...)
}

func (f *Family) learn(row facts) {
	f.Experts |= row.experts
	f.Quirks |= row.quirks
	f.unconverted = appendPattern(f.unconverted, row.unconverted)
	f.inFloat32 = appendPattern(f.inFloat32, row.inFloat32)
	f.wide = appendPattern(f.wide, row.wide)
	f.touched = appendPattern(f.touched, row.touched)
	f.towers = appendPattern(f.towers, row.towers)
	for pair := range strings.FieldsSeq(row.renames) {
		stored, loaded, _ := strings.Cut(pair, ">")
		f.renames = append(f.renames, rename{stored, loaded})
	}
}

func appendPattern(patterns []*regexp.Regexp, text string) []*regexp.Regexp {
	if text == "" {
		return patterns
	}
	return append(patterns, regexp.MustCompile(`(^|\.)(`+text+`)$`))
}

func matchesAny(patterns []*regexp.Regexp, layer string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(layer) })
}

// TouchesAtLoad reports whether the model reads a layer's weight while transformers
// loads it. A layer of packed FP4 has no tensor of that name.
func (f *Family) TouchesAtLoad(layer string) bool { return matchesAny(f.touched, layer) }

// IsUnconverted reports whether the FP8 kernels of transformers leave a layer wide, whatever the config says.
func (f *Family) IsUnconverted(layer string) bool { return matchesAny(f.unconverted, layer) }

// NeedsFloat32 reports whether a quantised model must store a tensor in F32, to compute as the plain one does.
func (f *Family) NeedsFloat32(tensor string) bool { return matchesAny(f.inFloat32, tensor) }

// LoadedNames returns a layer's name, and any others that it may have once it is loaded.
func (f *Family) LoadedNames(layer string) []string {
	names := []string{layer}
	for _, r := range f.renames {
		if !strings.Contains(layer, r.stored) {
			continue
		}
		for _, name := range names {
			renamed := strings.Replace("."+name+".", "."+r.stored+".", "."+r.loaded+".", 1)
			renamed = renamed[1 : len(renamed)-1]
			if !slices.Contains(names, renamed) {
				names = append(names, renamed)
			}
		}
	}
	return names
}
