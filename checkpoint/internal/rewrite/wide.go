package rewrite

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/source"
)

// A loader takes every linear layer for quantised, unless the config lists it. It
// compares the list with its own names, which differ from the file's: it moves
// blocks about, renames layers, and has tied heads that are in no file. So besides
// their names, wide layers get patterns that outlast all that.

// anyExperts matches every module of experts, and all that is in one.
const anyExperts = `(.*\.)?experts(\..*)?$`

// describeWide returns what the config must say of the layers that stay wide.
func (c *choice) describeWide() convention.Wide {
	wide := convention.Wide{Names: []string{"lm_head"}}
	var quantised, inBlocks []string
	var hasTower, hasStackedLeft, quantisesOutside bool
	quantisesExperts, traits := c.quantisesExperts(), c.family.NewJudge()
	for _, m := range c.matrices {
		isInBlock := traits(m.layer).IsInBlock
		if m.why == "" {
			quantised = append(quantised, m.layer)
			quantisesOutside = quantisesOutside || !isInBlock
			continue
		}
		if m.kind != kindOther || strings.HasSuffix(m.Name, ".weight") || strings.Contains(m.layer, "experts") {
			wide.Names = append(wide.Names, m.layer)
			wide.ServedNames = append(wide.ServedNames, servedNames(m)...)
		}
		wide.HasAllExperts = wide.HasAllExperts || m.kind == kindExpert && !quantisesExperts
		switch {
		case m.why == inTower:
			hasTower = true
		case !quantisesExperts && (m.isOfExperts() || len(m.Shape) == 3):
			hasStackedLeft = true
		case isInBlock && m.kind != kindOther:
			inBlocks = append(inBlocks, m.layer)
		case isInBlock && strings.HasSuffix(m.Name, ".in_proj_weight"):
			// This is PyTorch's MultiheadAttention, which some loaders cut into three layers.
			inBlocks = append(inBlocks, m.layer+".q_proj", m.layer+".k_proj", m.layer+".v_proj")
		}
	}
	if !quantisesOutside {
		wide.Patterns = append(wide.Patterns, family.OutsidePattern)
	}
	if hasTower {
		wide.Patterns = append(wide.Patterns, family.TowerPattern)
	}
	if hasStackedLeft {
		wide.Patterns = append(wide.Patterns, anyExperts)
	}
	wide.Patterns = append(wide.Patterns, c.patternsFor(inBlocks, quantised)...)
	slices.Sort(wide.Names)
	wide.Names = slices.Compact(wide.Names)
	wide.ServedNames = slices.Compact(slices.Sorted(slices.Values(slices.Concat(wide.Names, wide.ServedNames))))
	slices.Sort(quantised)
	wide.StartsQuantised = func(name string) bool {
		i, _ := slices.BinarySearch(quantised, name)
		return i < len(quantised) && strings.HasPrefix(quantised[i], name)
	}
	return wide
}

// servedNames returns the names that vLLM may give a wide matrix in place of its own. vLLM compares
// whole names with fp8-block's list, and builds a layer that it does not find there in FP8, without an error.
func servedNames(m *matrix) (names []string) {
	if before, after, isMamba := strings.Cut(m.layer, ".mamba."); isMamba {
		names = append(names, before+".mixer."+after)
	}
	// Whatever a model calls its stacks, such as Granite's input_linear, they are one module called experts there.
	if len(m.Shape) == 3 && !strings.Contains(m.layer, "experts") && !strings.Contains(m.layer, "conv") {
		names = append(names, source.ModuleName(m.layer)+".experts", m.layer+".experts")
	}
	return names
}

// patternsFor returns patterns that match the wide layers under every name that a loader gives them, and match
// no quantised layer. Each is the loosest ending that does so: `\d+.mlp.gate` if all of those are wide, and `3.mlp.gate` if not.
func (c *choice) patternsFor(wide, quantised []string) (patterns []string) {
	var names []string
	for _, layer := range wide {
		names = append(names, c.family.LoadedNames(listedName(layer))...)
	}
	names = slices.Compact(names)
	isTaken := map[string]bool{}
	for _, name := range names {
		for ending := range endingsOf(name) {
			isTaken[ending] = false
		}
	}
	for _, layer := range quantised {
		for _, name := range c.family.LoadedNames(listedName(layer)) {
			markEndings(isTaken, name)
		}
	}
	for _, name := range names {
		for ending := range endingsOf(name) {
			if !isTaken[ending] {
				patterns = append(patterns, patternOf(ending))
				break
			}
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// listedName returns the name under which a layer is listed. For an expert's
// that is the module of them all, which a loader makes one.
func listedName(layer string) string {
	if module, _, _, isExpert := family.SplitExpert(layer); isExpert {
		return module
	}
	return layer
}

// endingsOf yields the endings of a name, loosest first. For a.b.3.up they are N.up, 3.up,
// b.N.up, b.3.up, a.b.N.up and a.b.3.up, where N is family.AnyNumber.
func endingsOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		exact, general := strings.Split(name, "."), strings.Split(family.WithAnyNumber(name), ".")
		for from := slices.Index(general, family.AnyNumber); from >= 0; from-- {
			if !yield(strings.Join(general[from:], ".")) || !yield(strings.Join(exact[from:], ".")) {
				return
			}
		}
	}
}

// markEndings sets those entries of isTaken that name ends with.
func markEndings(isTaken map[string]bool, name string) {
	for _, ending := range []string{name, family.WithAnyNumber(name)} {
		for hasMore := true; hasMore; _, ending, hasMore = strings.Cut(ending, ".") {
			if _, isWanted := isTaken[ending]; isWanted {
				isTaken[ending] = true
			}
		}
	}
}

// patternOf returns the pattern for names with an ending. For a module of experts it also
// takes what is inside, since vLLM looks there for a layer of the first expert.
func patternOf(ending string) string {
	pattern := `(.*\.)?` + strings.ReplaceAll(regexp.QuoteMeta(ending), family.AnyNumber, `\d+`)
	if strings.HasSuffix("."+ending, ".experts") {
		pattern += `(\..*)?`
	}
	return pattern + "$"
}
