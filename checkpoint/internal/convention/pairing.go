package convention

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A pairing sorts a model's tensors into weights and what belongs to them.
type pairing struct {
	*attachments
	model *Model

	isOfCodes   map[*source.Tensor]bool // These are part of a quantised layer.
	isDropped   map[*source.Tensor]bool // These are scales of no quantised weight.
	isQuantised bool                    // The config or some layer shows that the model is.
}

func newPairing(m *Model, tensors source.Tensors) *pairing {
	return &pairing{
		attachments: findAttachments(tensors),
		model:       m,
		isOfCodes:   map[*source.Tensor]bool{},
		isDropped:   map[*source.Tensor]bool{},
		isQuantised: m.Config.IsQuantised,
	}
}

func (p *pairing) layerOf(name string, codes *source.Tensor) *layer {
	return &layer{name: name, codes: codes, all: p.all, config: p.model.Config}
}

func (p *pairing) weights() []*Weight {
	weights := make([]*Weight, len(p.all))
	for i, t := range p.all {
		weights[i] = AsStored(t)
		isCompanion := p.ownerOf[t] != nil && !p.isScaled[t]
		switch {
		case isMarker(t):
			p.isQuantised = p.isQuantised || isCodes(t)
		case !isCompanion && (isCodes(t) || p.isScaled[t]):
			p.pairCodes(weights[i])
		}
	}
	// Nothing of a plain model is dropped for its name.
	for _, w := range weights {
		if p.isQuantised && !p.isOfCodes[w.Stored] {
			p.dropUnapplied(w)
		}
	}
	weights = slices.DeleteFunc(weights, p.isNoWeight)
	for _, w := range weights {
		p.orient(w)
	}
	return weights
}

func (p *pairing) isNoWeight(w *Weight) bool {
	t := w.Stored
	isCompanion := p.isOfCodes[t] && w.Layout == nil && w.Err == nil
	return !t.IsOwn || isCompanion || p.isDropped[t] || p.isQuantised && isMarker(t)
}

func (p *pairing) isBound(t *source.Tensor) bool {
	if p.isScaled[t] || p.ownerOf[t] != nil || p.isOfCodes[t] {
		return true
	}
	if p.model.IsLoneShard && isNamedAsScale(t.Name) {
		return true // Its codes may be in another shard.
	}
	return p.isQuantised && (isMarker(t) || slices.Contains(attentionNames, leafOf(t)))
}

// pairCodes leaves a weight as it is stored, if it turns out to be no quantised layer.
func (p *pairing) pairCodes(w *Weight) {
	name, candidates := exportersFor(w.Stored)
	l := p.layerOf(name, w.Stored)
	members := p.membersOf(l)
	if !p.showsQuantisation(l, members) {
		w.Err = p.checkUnscaled(l)
		p.isOfCodes[l.codes] = w.Err != nil
		return
	}
	c, err := l.settle(candidates, members)
	if err != nil && p.hasOnlyUnrelatedScale(l, members) {
		w.Err = p.checkUnscaled(l)
		return
	}
	w.Name = name
	w.Err = p.firstCause(l, err)
	if w.Err == nil {
		w.setLayout(c.layout)
		members = c.taken
	} else {
		w.Shape = p.countValues(l, c.layout)
	}
	p.isQuantised = true
	p.isOfCodes[l.codes] = true
	for _, t := range members {
		p.isOfCodes[t] = true
		if !t.IsOwn {
			w.Err = notInThisFile(t)
		}
	}
	for _, t := range l.activations() {
		p.isOfCodes[t] = true
		p.addActivation(t)
	}
}

func (p *pairing) addActivation(t *source.Tensor) {
	if t.IsOwn {
		p.model.Activations = append(p.model.Activations, AsStored(t))
	}
}

func (l *layer) activations() (found []*source.Tensor) {
	for _, name := range activationNames {
		if t := l.find(name); t != nil && !slices.Contains(found, t) {
			found = append(found, t)
		}
	}
	return found
}

// membersOf returns what an exporter must explain to claim a layer.
func (p *pairing) membersOf(l *layer) []*source.Tensor {
	module, leaf := source.SplitName(l.name)
	near := p.companions[l.codes]
	prefix := l.name
	if m := p.modules[module]; leaf == "weight" && m != nil {
		prefix = module
		isElsewhere := func(t *source.Tensor) bool { return len(t.Name)-len(leafOf(t)) != len(module) }
		near = slices.DeleteFunc(slices.Clone(near), func(t *source.Tensor) bool { return !isElsewhere(t) })
		near = append(near, m.tensors...)
	}
	activations := l.activations()
	var members []*source.Tensor
	for _, t := range near {
		isAnothers := p.isScaled[t] || p.ownerOf[t] != nil && p.ownerOf[t] != l.codes
		scalesActivations := slices.Contains(attentionNames, leafOf(t)) || slices.Contains(activations, t)
		isNoPartOfValue := isBias(t) || isMarker(t) || scalesActivations
		if t != l.codes && strings.HasPrefix(t.Name, prefix) && !isAnothers && !isNoPartOfValue {
			members = append(members, t)
		}
	}
	return members
}

// showsQuantisation is false of a plain cast to FP8, and of a table of integers.
func (p *pairing) showsQuantisation(l *layer, members []*source.Tensor) bool {
	switch {
	case l.find(scaleNames...) != nil:
		return true
	case l.name != l.codes.Name:
		return p.isScaled[l.codes] || !strings.HasSuffix(l.codes.Name, "qweight")
	case p.isTable(l.codes):
		return false
	case !l.codes.Facts().IsFloat():
		return p.isScaled[l.codes]
	}
	return slices.ContainsFunc(members, func(t *source.Tensor) bool { return p.ownerOf[t] == l.codes })
}

// isTable is true of integers that are only a module's largest tensor, such as a
// router's table of tokens beside its weight.
func (p *pairing) isTable(t *source.Tensor) bool {
	module, _ := source.SplitName(t.Name)
	wide := p.all.Find(module + "weight")
	return t.Facts().Class == tensorfile.Integer && wide != nil && !isCodes(wide) && !p.isScaled[wide]
}

// hasOnlyUnrelatedScale is for FP8 whose one companion has a common name, and is
// nothing like a scale of those codes.
func (p *pairing) hasOnlyUnrelatedScale(l *layer, members []*source.Tensor) bool {
	scale := l.find("scale", "scales", ".scale")
	if scale == nil || !scale.IsOwn || !l.codes.Facts().IsFloat() {
		return false
	}
	isOtherCompanion := func(t *source.Tensor) bool { return t != scale && p.ownerOf[t] == l.codes }
	couldFit := scale.Len() == 1 || scale.Len() == int64(MatrixOf(l.codes.Shape).Rows)
	isVector := len(scale.Shape) == 1 && scale.Facts().IsFloat() && scale.DType != safetensors.F8E8M0
	return isVector && !couldFit && !slices.ContainsFunc(members, isOtherCompanion)
}

// checkUnscaled refuses codes without a scale, if anything shows that they should have one.
func (p *pairing) checkUnscaled(l *layer) error {
	if _, err := l.narrowToMarked(exporters); err != nil && len(l.codes.Shape) >= 2 {
		return err
	}
	if l.codes.Facts().Class != tensorfile.Microfloat {
		return nil
	}
	if p.model.IsLoneShard {
		return fmt.Errorf("%v has no scale in this file, which is one shard of several; open the whole model", l.codes)
	}
	isClaimed, err := p.model.Config.claims(l.name, l.codes.Shape)
	if isClaimed {
		err = fmt.Errorf("%w, and the config says that the layer is quantised", missingScale(l.codes))
	}
	return cmp.Or(err, p.model.Config.unread)
}

// firstCause returns the most telling reason to refuse a layer, or nil. unclaimed is why no exporter has it.
func (p *pairing) firstCause(l *layer, unclaimed error) error {
	cause := cmp.Or(l.checkRefusedNames(), unclaimed)
	areIntegers := l.codes.Facts().Class == tensorfile.Integer && errors.Is(unclaimed, errors.ErrUnsupported)
	if areIntegers && l.find("forward_hadamard_matrix") == nil {
		cause = unclaimed
	}
	ofModel := p.model.Config.Err()
	if cause != nil && ofModel != nil {
		return fmt.Errorf("%w; %w", ofModel, cause)
	}
	return cmp.Or(ofModel, cause)
}

// attentionNames are the leaves of the scales for attention's inputs and cache.
var attentionNames = []string{
	"q_scale", "k_scale", "v_scale", "kv_scale", "prob_scale", "q_zero_point", "k_zero_point", "v_zero_point", "qscale_act",
}

// dropUnapplied is for a tensor of a quantised model that is in no quantised layer.
func (p *pairing) dropUnapplied(w *Weight) {
	t := w.Stored
	// A learned scale has a value for each channel, where a cache's has one, or else the config says so.
	if slices.Contains(attentionNames, leafOf(t)) && (t.Len() == 1 || p.model.Config.scalesCache) && t.IsOwn {
		p.isDropped[t] = true
		p.model.Unapplied = append(p.model.Unapplied, t.Name)
		p.addActivation(t)
	}
	if leafOf(t) != "weight" || isCodes(t) {
		return
	}
	// A layer may have been calibrated, and never compressed.
	l := p.layerOf(t.Name, t)
	if scale := l.take("_scale", "_scale_inv", "scale_weight", "qscale_weight"); scale != nil {
		p.model.Unapplied = append(p.model.Unapplied, scale.Name)
		for _, name := range slices.Concat(secondaryNames, activationNames, []string{"_g_idx"}) {
			l.take(name)
		}
	}
	for _, each := range l.taken {
		p.isDropped[each] = true
	}
	if before := l.find("pre_quant_scale"); before != nil {
		p.isDropped[before] = true
		w.Err = fault.Unsupported("its inputs are scaled before it, by %.200q", before.Name)
	}
}

// isNamedAsScale is true of a name that only quantisation gives.
func isNamedAsScale(name string) bool {
	_, leaf := source.SplitName(name)
	return strings.Contains(leaf, "_") && scaleWord.MatchString(leaf) || leaf == "scales"
}

// CouldBeTakenForCompanion reports whether a reader of a quantised model might drop
// a plain tensor of this name, or take it for part of a layer.
func CouldBeTakenForCompanion(name string) bool {
	_, leaf := source.SplitName(name)
	known := [][]string{attentionNames, activationNames, markerNames, scaleNames}
	isKnown := slices.ContainsFunc(known, func(names []string) bool { return slices.Contains(names, leaf) })
	return isKnown && leaf != "scale" || strings.HasPrefix(leaf, "weight_") || leaf == "pre_quant_scale"
}

// orient gives a stack of experts the shape [experts, out, in], however it is stored.
func (p *pairing) orient(w *Weight) {
	switch {
	case w.Layout != nil && w.Layout.isTurnedFromPlain:
		w.IsPlainTurned = true
	case !p.model.Config.Family.Experts.Has(family.Turned) || !family.IsStack(w.Name, w.Shape):
	case w.Layout != nil && w.Layout.Scheme != 0:
		w.Err = fault.Unsupported("%s has its experts as [experts, in, out], so the blocks of %v could run along either axis",
			p.model.Config.Family.Type, w.Stored)
	default:
		w.turn()
		w.IsPlainTurned = true
	}
}
