package convention

import (
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/safetensors"
)

// This file finds the tensors near some codes that may belong to them.
// For the codes a.b.weight, these are the places:
//
//	a.b.weight_scale      named after them
//	a.b.weight.absmax     named after them too, since it is under them
//	a.b.factor            beside them, in their module a.b
//	a.b.quantizer.amax    one module down
//	a.scale               one module up

// mayBeCodes reports whether a tensor could hold codes. Its dtype nearly always tells,
// but a few exporters pack codes into the bytes of a wide one.
func (c *classifier) mayBeCodes(t *source.Tensor) bool {
	if isNarrow(t) {
		return t.DType != safetensors.F8E8M0
	}
	switch leafOf(t) {
	case "qweight", "weight_packed":
		return true
	case "weight": // bitsandbytes keeps its tables under the weight.
		return slices.ContainsFunc(c.all.WithPrefix(t.Name+"."), isNamedAsScale)
	}
	return false
}

// namesakeOf returns the tensor that t is named after, or nil: the codes that it lies under,
// or the tensor whose name it has before a word such as "scale".
func (c *classifier) namesakeOf(t *source.Tensor) *source.Tensor {
	module, leaf := source.SplitName(t.Name)
	for _, above := range []string{module, parentOf(module)} {
		if codes := c.all.Find(source.ModuleName(above)); above != "" && codes != nil && c.mayBeCodes(codes) {
			return codes
		}
	}
	word := scaleWord.FindStringIndex(leaf)
	if word == nil || word[0] < 2 || leaf[word[0]-1] != '_' {
		return nil
	}
	stem := module + leaf[:word[0]-1]
	return c.all.Find(stem, stem+"_blocks", stem+"_packed",
		strings.TrimSuffix(stem, "_weight"), strings.TrimSuffix(stem, "_global"))
}

// namedAfter returns the tensors whose namesake is codes, apart from a bias.
func (c *classifier) namedAfter(codes *source.Tensor) (found []*source.Tensor) {
	stem := strings.TrimSuffix(strings.TrimSuffix(codes.Name, "_packed"), "_blocks")
	for _, t := range slices.Concat(c.all.WithPrefix(codes.Name+"."), c.all.WithPrefix(stem+"_")) {
		if t != codes && !isBias(t) && c.namesakeOf(t) == codes {
			found = append(found, t)
		}
	}
	return found
}

// membersOf returns the tensors that an exporter must explain to claim a layer. For x.weight, that
// is all of the module x. Codes of another name share their module, and have only what starts with that name.
func (c *classifier) membersOf(l *layer) (members []*source.Tensor) {
	module, leaf := source.SplitName(l.name)
	near := c.all.WithPrefix(module)
	if leaf != "weight" {
		near = slices.Concat(c.all.WithPrefix(l.name+"."), c.all.WithPrefix(l.name+"_"))
	}
	activations := l.activations()
	for _, t := range near {
		scalesInputs := slices.Contains(activations, t) || slices.Contains(attentionNames, leafOf(t))
		isNoPartOfValue := isBias(t) || isMarker(t) || scalesInputs
		if t != l.codes && !isNoPartOfValue && c.isMember(t, l) {
			members = append(members, t)
		}
	}
	if shared := l.find(tableScale); shared != nil {
		members = append(members, shared)
	}
	return members
}

// isMember reports whether a tensor near a layer's codes is theirs, and not another layer's.
func (c *classifier) isMember(t *source.Tensor, l *layer) bool {
	module, leaf := source.SplitName(l.name)
	ownModule, ownLeaf := source.SplitName(t.Name)
	if leaf == "weight" && ownModule == module && slices.Contains(scaleLeaves, ownLeaf) {
		return true // This is the usual case, and needs no search.
	}
	if namesake := c.namesakeOf(t); namesake != nil && c.mayBeCodes(namesake) {
		return namesake == l.codes
	}
	switch {
	case leaf != "weight":
		return isNamedAsScale(t) || strings.HasPrefix(t.Name, l.name+".")
	case ownModule == module:
		return !c.mayBeCodes(t) || len(c.namedAfter(t)) == 0
	}
	return parentOf(ownModule) == module && c.isLoneScale(t)
}

// isLoneScale reports whether a tensor is named as a scale, in a module that has no weight or codes for it to be of.
func (c *classifier) isLoneScale(t *source.Tensor) bool {
	if !isNamedAsScale(t) {
		return false
	}
	module, _ := source.SplitName(t.Name)
	return !c.moduleAt(module).hasWeight
}

// A module is the tensors directly in one, sorted by what they could be to codes that no exporter claims.
// Those that something explains are in neither list: biases, learned scales, and what belongs to other codes.
type module struct {
	scales []*source.Tensor // those that are named as scales
	others []*source.Tensor

	hasWeight bool           // It holds a tensor called weight, or one that may be codes.
	largest   *source.Tensor // Scales are not counted, since padding may make one larger than its codes.

	scalesBelow     []*source.Tensor // the lone scales one module down
	hasLookedBelow  bool
	isAmongRefusals bool // Its tensors have been given their roles beside refused codes.
}

// moduleAt returns the module of a name such as "a.b.", or the top one for "".
func (c *classifier) moduleAt(name string) *module {
	if m := c.modules[name]; m != nil {
		return m
	}
	m := new(module)
	c.modules[name] = m
	for _, t := range c.all.WithPrefix(name) {
		if leaf := leafOf(t); len(name)+len(leaf) == len(t.Name) {
			c.addTo(m, t)
		}
	}
	return m
}

func (c *classifier) addTo(m *module, t *source.Tensor) {
	isScale := isNamedAsScale(t)
	if !isScale && !isMarker(t) {
		m.hasWeight = m.hasWeight || leafOf(t) == "weight" || c.mayBeCodes(t)
		winsTie := m.largest != nil && t.Size() == m.largest.Size() && isNarrow(t) && !isNarrow(m.largest)
		if m.largest == nil || t.Size() > m.largest.Size() || winsTie {
			m.largest = t
		}
	}
	switch {
	case isBias(t) || isMarker(t) || isMicrofloat(t) && !isScale:
	case isLearnedScale(t) || c.namesakeOf(t) != nil || c.isQuantised && c.isAttentionScale(t):
	case isScale:
		m.scales = append(m.scales, t)
	default:
		m.others = append(m.others, t)
	}
}

// scalesBelow returns the lone scales that lie one module down from a module other than the top one.
func (c *classifier) scalesBelow(name string) []*source.Tensor {
	m := c.moduleAt(name)
	if name == "" || m.hasLookedBelow {
		return m.scalesBelow
	}
	m.hasLookedBelow = true
	for _, t := range c.all.WithPrefix(name) {
		module, _ := source.SplitName(t.Name)
		if module != name && parentOf(module) == name && c.isLoneScale(t) && c.namesakeOf(t) == nil {
			m.scalesBelow = append(m.scalesBelow, t)
		}
	}
	return m.scalesBelow
}
