package rewrite

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
)

// A loader takes every linear layer for quantised, unless the config lists it. It
// compares the list with its own names, which differ from the file's: it moves
// blocks about, renames layers, and has tied heads that are in no file. So besides
// their names, wide layers get patterns that outlast all that.

// anyExperts matches every module of experts, and all that is in one.
const anyExperts = `(.*\.)?experts(\..*)?$`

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
		if m.kind != kindOther || strings.HasSuffix(m.Name, ".weight") || strings.HasSuffix(m.layer, "experts") {
			wide.Names = append(wide.Names, m.layer)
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
	slices.Sort(quantised)
	wide.StartsQuantised = func(name string) bool {
		i, _ := slices.BinarySearch(quantised, name)
		return i < len(quantised) && strings.HasPrefix(quantised[i], name)
	}
	return wide
}

// patternsFor gives each wide layer, under each of its names, the loosest ending that no quantised layer has.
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

// listedName is an expert's module, since a loader makes one module of them all.
func listedName(layer string) string {
	if module, _, _, isExpert := family.SplitExpert(layer); isExpert {
		return module
	}
	return layer
}

// endingsOf yields a name from its first number on, and then with more and more of
// what comes before. Each comes first for any block, and then for just this one.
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

// patternOf also takes what is inside a module of experts, since vLLM looks there for a layer of the first.
func patternOf(ending string) string {
	pattern := `(.*\.)?` + strings.ReplaceAll(regexp.QuoteMeta(ending), family.AnyNumber, `\d+`)
	if strings.HasSuffix("."+ending, ".experts") {
		pattern += `(\..*)?`
	}
	return pattern + "$"
}
