package convention

import (
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
)

// attachments pairs packed codes with whatever has meaning only beside them, in
// any convention, known or not. Casting either would part the numbers from their meaning.
type attachments struct {
	all     source.Tensors
	modules map[string]*module // those that hold codes, or hold a module that does

	ownerOf    map[*source.Tensor]*source.Tensor   // Each companion has its codes, or the first of several.
	companions map[*source.Tensor][]*source.Tensor // This is the reverse of ownerOf.
	isScaled   map[*source.Tensor]bool             // These codes have companions, if only in common with others.
}

type module struct {
	tensors           []*source.Tensor
	codes, codesBelow []*source.Tensor // The second are one module down.
	largest           *source.Tensor
}

// scaleWord marks the last part of the name of a scale, or of something that
// goes with scales: a zero point, bitsandbytes' tables, MLX's biases.
var scaleWord = regexp.MustCompile(`(?i)_?(scale|zero|absmax|amax|quant_map|quant_state|biases|g_idx|scb$)`)

// isCodes includes the integers that codes are packed into, and unknown dtypes.
func isCodes(t *source.Tensor) bool {
	if strings.HasSuffix(t.Name, ".qweight") || strings.HasSuffix(t.Name, "weight_packed") {
		return true
	}
	facts := t.Facts()
	return facts.Bits <= 32 && facts.Class != tensorfile.Boolean && facts.Class != tensorfile.Float
}

func leafOf(t *source.Tensor) string {
	_, leaf := source.SplitName(t.Name)
	return leaf
}

func isBias(t *source.Tensor) bool { return leafOf(t) == "bias" || strings.HasSuffix(t.Name, "_bias") }

func isMarker(t *source.Tensor) bool { return slices.Contains(markerNames, leafOf(t)) }

// parentOf takes a module as SplitName gives it.
func parentOf(module string) string {
	parent, _ := source.SplitName(source.ModuleName(module))
	return parent
}

func findAttachments(all source.Tensors) *attachments {
	a := &attachments{
		all:        all,
		modules:    map[string]*module{},
		ownerOf:    map[*source.Tensor]*source.Tensor{},
		companions: map[*source.Tensor][]*source.Tensor{},
		isScaled:   map[*source.Tensor]bool{},
	}
	for _, t := range all {
		if isCodes(t) && !isMarker(t) && !scaleWord.MatchString(leafOf(t)) {
			a.addCodes(t)
		}
	}
	for _, t := range all {
		name, _ := source.SplitName(t.Name)
		if m := a.modules[name]; m != nil {
			m.add(t)
		}
	}
	for _, t := range all {
		owners := a.ownersOf(t)
		for _, owner := range owners {
			a.isScaled[owner] = true
		}
		if len(owners) > 0 {
			a.ownerOf[t] = owners[0]
			a.companions[owners[0]] = append(a.companions[owners[0]], t)
		}
	}
	return a
}

func (a *attachments) addCodes(t *source.Tensor) {
	name, _ := source.SplitName(t.Name)
	here := a.module(name)
	here.codes = append(here.codes, t)
	if parent := parentOf(name); parent != "" {
		above := a.module(parent)
		above.codesBelow = append(above.codesBelow, t)
	}
}

func (a *attachments) module(name string) *module {
	if a.modules[name] == nil {
		a.modules[name] = new(module)
	}
	return a.modules[name]
}

// add lets codes win a tie for the largest. A scale never is, though padding may make it larger than its codes.
func (m *module) add(t *source.Tensor) {
	m.tensors = append(m.tensors, t)
	switch {
	case isCodes(t) && (isMarker(t) || scaleWord.MatchString(leafOf(t))):
	case m.largest == nil || t.Size() > m.largest.Size():
		m.largest = t
	case t.Size() == m.largest.Size() && isCodes(t) && !isCodes(m.largest):
		m.largest = t
	}
}

// takeCodes returns all the codes the first time, and then only the first, since the others need marking only once.
func (m *module) takeCodes() []*source.Tensor {
	all := m.codes
	m.codes = all[:1]
	return all
}

// ownersOf returns nothing for an ordinary weight, such as a norm's scale.
func (a *attachments) ownersOf(t *source.Tensor) []*source.Tensor {
	if isBias(t) {
		return nil
	}
	if owner := a.codesAbove(t); owner != nil {
		return []*source.Tensor{owner}
	}
	if owners := a.codesNamedBy(t); owners != nil {
		return owners
	}
	// Names are only a hint. Integer codes need more than themselves to have values,
	// and quanto keeps all the parts of one weight in a module of that name.
	name, _ := source.SplitName(t.Name)
	here := a.modules[name]
	if name == "" || here == nil || here.largest == nil || here.largest == t || !isCodes(here.largest) {
		return nil
	}
	if here.largest.Facts().Class == tensorfile.Integer || strings.HasSuffix("."+name, ".weight.") {
		return []*source.Tensor{here.largest}
	}
	return nil
}

// codesAbove returns the codes that t is named under. bitsandbytes may keep those in any dtype.
func (a *attachments) codesAbove(t *source.Tensor) *source.Tensor {
	name, _ := source.SplitName(t.Name)
	for _, above := range []string{name, parentOf(name)} {
		if above == "" {
			return nil
		}
		owner := a.all.Find(source.ModuleName(above))
		if owner != nil && (isCodes(owner) || a.hasQuantState(above)) {
			return owner
		}
	}
	return nil
}

func (a *attachments) hasQuantState(prefix string) bool {
	const state = "quant_state.bitsandbytes__"
	return a.all.Find(prefix+"absmax", prefix+"quant_map", prefix+state+"nf4", prefix+state+"fp4") != nil
}

// codesNamedBy returns the codes near a tensor that has a scaleWord.
func (a *attachments) codesNamedBy(t *source.Tensor) []*source.Tensor {
	name, leaf := source.SplitName(t.Name)
	here, above := a.modules[name], a.modules[parentOf(name)]
	if here == nil && above == nil {
		return nil
	}
	word := scaleWord.FindStringIndex(leaf)
	if word == nil {
		return nil
	}
	stem := name + leaf[:word[0]]
	for _, codes := range []string{stem, stem + "_blocks", stem + "_packed", strings.TrimSuffix(stem, "_weight")} {
		if owner := a.all.Find(codes); owner != nil && owner != t && isCodes(owner) {
			return []*source.Tensor{owner}
		}
	}
	switch {
	case here != nil && len(here.codes) > 0:
		return here.takeCodes()
	case here != nil && leaf != "scale":
		return here.codesBelow[:1]
	case above != nil && len(above.codes) > 0 && parentOf(name) != "":
		return above.takeCodes()
	}
	return nil
}
