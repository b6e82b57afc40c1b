// Package family knows what a file does not say: which of a model's matrices are
// linear layers, and what loaders do with them as they load.
//
// Most of that follows from a layer's name, in any model (layers.go). Of these three, the first is a router
// and stays wide, and vLLM joins the other two into one matrix, so they are quantised together or not at all:
//
//	model.layers.0.mlp.gate
//	model.layers.0.mlp.gate_proj
//	model.layers.0.mlp.up_proj
//
// The rest is a table of facts by the config's model_type (table.go). It says, for one, that GPT-2's
// h.0.attn.c_attn is no linear layer, though nothing in the name shows that.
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

	// Faults are those that loaders have with this type of model, whatever its layers.
	Faults []Fault

	wide, touched, towers, inFloat32, renumbered []*regexp.Regexp
	unconverted                                  map[string][]*regexp.Regexp // by scheme
	renames                                      []rename
}

// A Loader is a program that loads models, by the name that users give it.
type Loader string

// The loaders that Quantize writes for.
const (
	Transformers Loader = "transformers"
	VLLM         Loader = "vllm"
)

// Other returns the one of the two loaders that l is not.
func (l Loader) Other() Loader {
	if l == Transformers {
		return VLLM
	}
	return Transformers
}

// A Fault is a way in which a loader goes wrong on a model that is rightly written in a scheme.
type Fault struct {
	Loader   Loader
	Scheme   string
	IsSilent bool   // The model loads without an error, and computes something else.
	Text     string // a clause that starts with the loader's name
}

// A rename is a part of a layer's name in a file, and what a loader makes of it.
type rename struct{ stored, loaded string }

// partKeys name the configs of the parts whose layers are quantised. A tower's type does not count.
var partKeys = []string{
	"text_config", "llm_config", "language_config", "thinker_config", "vlm_config", "backbone_config", "encoder", "decoder",
}

// Of returns what is known of the model that has this config.json, which may be nil.
func Of(config jsonedit.Object) *Family {
	types := typesIn(config, 3)
	f := &Family{renames: slices.Clone(usualRenames), unconverted: map[string][]*regexp.Regexp{}}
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

// learn adds one row of the table to what is known of the model.
func (f *Family) learn(row facts) {
	f.Experts |= row.experts
	for scheme := range strings.FieldsSeq(row.schemes) {
		f.unconverted[scheme] = appendPattern(f.unconverted[scheme], row.unconverted)
		if fault := row.fault; fault.Loader != "" {
			fault.Scheme = scheme
			f.Faults = append(f.Faults, fault)
		}
	}
	f.renumbered = appendPattern(f.renumbered, row.renumbered)
	f.inFloat32 = appendPattern(f.inFloat32, row.inFloat32)
	f.wide = appendPattern(f.wide, row.wide)
	f.touched = appendPattern(f.touched, row.touched)
	f.towers = appendPattern(f.towers, row.towers)
	for pair := range strings.FieldsSeq(row.renames) {
		stored, loaded, _ := strings.Cut(pair, ">")
		f.renames = append(f.renames, rename{stored, loaded})
	}
}

// appendPattern adds a pattern of the table, unless it is empty. It will match whole parts at the end of a name.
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

// IsUnconverted reports whether transformers cannot take a layer of this model in a scheme, whatever the config says.
func (f *Family) IsUnconverted(layer, scheme string) bool {
	return matchesAny(f.unconverted[scheme], layer)
}

// IsRenumbered reports whether vLLM gives a layer the number of another block than the file does.
func (f *Family) IsRenumbered(layer string) bool { return matchesAny(f.renumbered, layer) }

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
