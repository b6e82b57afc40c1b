package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// scaleWord marks the last part of the name of a scale, or of something that
// goes with scales: a zero point, bitsandbytes' tables, MLX's biases.
var scaleWord = regexp.MustCompile(`(?i)_?(scale|zero|absmax|quant_map|quant_state|biases|scb$)`)

// findScaled returns the names of the quantised tensors that have scales, and
// of those scales. Casting either would part the numbers from their meaning.
//
// A scale belongs to the quantised tensor that it is named under (w.scale) or
// after (w_scale, w_scales beside w_blocks). Failing that it belongs to all
// those in its module (input_scale). Without any it is an ordinary weight, such
// as a norm's scale.
func findScaled(infos []safetensors.Info) map[string]bool {
	var quantised []string
	inModule := map[string][]string{}
	for _, info := range infos {
		if module, leaf := splitName(info.Name); isQuantised(info.DType) && !scaleWord.MatchString(leaf) {
			quantised, inModule[module] = append(quantised, info.Name), append(inModule[module], info.Name)
		}
	}
	slices.Sort(quantised)

	scaled := map[string]bool{}
	for _, info := range infos {
		module, leaf := splitName(info.Name)
		word := scaleWord.FindStringIndex(leaf)
		if word == nil {
			continue
		}
		stem := module + leaf[:word[0]]
		owners := slices.Concat(
			named(quantised, strings.TrimSuffix(module, ".")), named(quantised, stem),
			named(quantised, stem+"_blocks"), named(quantised, stem+"_packed"))
		if len(owners) == 0 {
			owners = inModule[module]
			inModule[module] = owners[:min(1, len(owners))] // the others need marking only once
		}
		for _, owner := range owners {
			scaled[owner], scaled[info.Name] = true, true
		}
	}
	return scaled
}

// splitName splits "a.b.c" into "a.b." and "c".
func splitName(name string) (module, leaf string) {
	i := strings.LastIndexAny(name, "./") + 1
	return name[:i], name[i:]
}

// named returns name as a list, if sorted holds it.
func named(sorted []string, name string) []string {
	if i, found := slices.BinarySearch(sorted, name); found {
		return sorted[i : i+1]
	}
	return nil
}

// isQuantised includes the integers that codes are packed into, and unknown dtypes.
func isQuantised(d safetensors.DType) bool {
	facts := tensorfile.FactsOf(d)
	return facts.Bits <= 32 && facts.Class != tensorfile.Boolean && facts.Class != tensorfile.Float
}
