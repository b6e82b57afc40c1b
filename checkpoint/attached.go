package checkpoint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/internal/tensorfile"
)

// scaleWord marks the last part of the name of a scale, or of something that
// goes with scales: a zero point, bitsandbytes' tables, MLX's biases.
var scaleWord = regexp.MustCompile(`(?i)_?(scale|zero|absmax|amax|quant_map|quant_state|biases|g_idx|scb$)`)

// attachments pairs packed codes with whatever has meaning only beside them, in
// any convention, known or not. Casting either would part the numbers from their meaning.
type attachments struct {
	sorted  []*tensor
	modules map[string]*module

	ownerOf  map[*tensor]*tensor // of each companion: its codes, or the first of several
	isScaled map[*tensor]bool    // the codes that have companions
}

type module struct {
	codes, codesBelow []*tensor // in it, and one module down
	largest           *tensor
}

func findAttachments(sorted []*tensor) *attachments {
	a := &attachments{sorted, map[string]*module{}, map[*tensor]*tensor{}, map[*tensor]bool{}}
	for _, t := range sorted {
		if name, leaf := splitName(t.Name); isCodes(t.Info) && !isMarker(t) && !scaleWord.MatchString(leaf) {
			a.module(name).codes = append(a.module(name).codes, t)
			if parent := parentOf(name); parent != "" {
				a.module(parent).codesBelow = append(a.module(parent).codesBelow, t)
			}
		}
	}
	for _, t := range sorted {
		name, _ := splitName(t.Name)
		if m := a.modules[name]; m != nil && (m.largest == nil || t.Size() > m.largest.Size() || t.Size() == m.largest.Size() && isCodes(t.Info) && !isCodes(m.largest.Info)) {
			m.largest = t
		}
	}
	for _, t := range sorted {
		owners := a.ownersOf(t)
		for _, owner := range owners {
			a.ownerOf[t], a.isScaled[owner] = owners[0], true
		}
	}
	return a
}

func (a *attachments) module(name string) *module {
	if a.modules[name] == nil {
		a.modules[name] = new(module)
	}
	return a.modules[name]
}

// ownersOf returns nothing for an ordinary weight, such as a norm's scale.
func (a *attachments) ownersOf(t *tensor) []*tensor {
	name, leaf := splitName(t.Name)
	if leaf == "bias" || strings.HasSuffix(leaf, "_bias") {
		return nil
	}
	// Named under its codes. bitsandbytes may keep those in any dtype.
	for _, above := range []string{name, parentOf(name)} {
		if above == "" {
			break
		}
		if owner := find(a.sorted, withoutDot(above)); owner != nil && (isCodes(owner.Info) || a.hasQuantState(above)) {
			return []*tensor{owner}
		}
	}
	here, up := a.modules[name], a.modules[parentOf(name)]
	if here == nil && up == nil {
		return nil
	}
	if word := scaleWord.FindStringIndex(leaf); word != nil {
		stem := name + leaf[:word[0]]
		for _, codes := range []string{stem, stem + "_blocks", stem + "_packed"} {
			if owner := find(a.sorted, codes); owner != nil && owner != t && isCodes(owner.Info) {
				return []*tensor{owner}
			}
		}
		switch {
		case here != nil && len(here.codes) > 0:
			return once(&here.codes)
		case here != nil && leaf != "scale":
			return here.codesBelow[:1]
		case up != nil && len(up.codes) > 0 && parentOf(name) != "":
			return once(&up.codes)
		}
	}
	// Names are only a hint.
	if here != nil && name != "" && here.largest != t && isCodes(here.largest.Info) && here.largest.facts().Class == tensorfile.Integer {
		return []*tensor{here.largest}
	}
	return nil
}

func (a *attachments) hasQuantState(prefix string) bool {
	return find(a.sorted, prefix+"absmax", prefix+"quant_map", prefix+"quant_state.bitsandbytes__nf4", prefix+"quant_state.bitsandbytes__fp4") != nil
}

// once returns all the codes the first time, and then only the first: the others need marking only once.
func once(codes *[]*tensor) []*tensor {
	all := *codes
	*codes = all[:1]
	return all
}

// isBound reports whether t must stay as it is, for its own sake or another's.
func (a *attachments) isBound(t *tensor) bool {
	_, leaf := splitName(t.Name)
	return a.isScaled[t] || a.ownerOf[t] != nil || isMarker(t) || len(a.isScaled) > 0 && slices.Contains(attentionNames, leaf)
}
