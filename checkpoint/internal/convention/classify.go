package convention

import (
	"fmt"
	"slices"

	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
)

// A Role is what one stored tensor is to its model. Every tensor has exactly one.
type Role uint8

const (
	// Plain is a tensor whose elements are its values. Only these may be cast.
	Plain Role = iota
	// Codes give a weight's values once they are scaled, in a layout that we know.
	Codes
	// Part is a tensor that serves codes, such as a scale or a marker. It is no weight itself.
	Part
	// NotUnderstood is codes whose values we cannot give, or a tensor that may belong to such codes.
	NotUnderstood
)

// A classifier gives each tensor of a model its Role.
type classifier struct {
	model *Model
	all   source.Tensors // those that no manifest describes

	// isUnscaled is the user's word that FP8 is plain, unless a config or a marker says otherwise.
	isUnscaled bool
	// isQuantised says that the config, a marker or some layer has shown that the model is.
	isQuantised bool

	weights map[*source.Tensor]*Weight // Codes and refused tensors have theirs here.
	modules map[string]*module         // moduleAt fills this as it is asked.
}

// classify sets the roles of tensors, and returns the weights among them.
// It goes from the surest evidence to the weakest.
func (m *Model) classify(tensors source.Tensors, isUnscaled bool) []*Weight {
	c := &classifier{
		model:       m,
		all:         tensors,
		isUnscaled:  isUnscaled,
		isQuantised: m.Config.IsQuantised || slices.ContainsFunc(tensors, isPackedMarker),
		weights:     map[*source.Tensor]*Weight{},
		modules:     map[string]*module{},
	}
	unclaimed := c.claimKnownLayouts()
	c.judgeUnclaimed(unclaimed)
	if c.isQuantised {
		c.setAsideLeftovers()
	}
	if c.isQuantised || m.IsLoneShard {
		c.protectStrayScales()
	}
	return c.listWeights()
}

func (c *classifier) isPlain(t *source.Tensor) bool { return c.model.roles[t] == Plain }

// claimKnownLayouts offers every tensor that may be codes to the exporters,
// and returns those that none of them recognises.
func (c *classifier) claimKnownLayouts() (unclaimed []*source.Tensor) {
	// A scale may have a narrow dtype too. So what is named as one waits, to be taken by its codes.
	var namedAsScales []*source.Tensor
	for _, t := range c.all {
		switch {
		case isMarker(t) || !c.mayBeCodes(t):
		case isNamedAsScale(t):
			namedAsScales = append(namedAsScales, t)
		case c.isPlain(t) && !c.claim(t):
			unclaimed = append(unclaimed, t)
		}
	}
	isTaken := func(t *source.Tensor) bool { return !c.isPlain(t) }
	return slices.DeleteFunc(append(unclaimed, namedAsScales...), isTaken)
}

// claim reports whether codes have the names of a known layout. If so, it either reads
// the layout or refuses the layer, and gives the layer's other tensors their roles.
func (c *classifier) claim(codes *source.Tensor) bool {
	l, candidates := c.layerOf(codes)
	scale := l.find(scaleNames...)
	hasExportersName := len(candidates) == 1 // such as weight_packed
	if scale == nil && !hasExportersName {
		return false
	}
	members := c.membersOf(l)
	accepted, err := l.settle(candidates, members)
	if err != nil && c.isCoincidence(l, scale) {
		return false
	}
	err = l.firstCause(err)
	if err == nil {
		members = accepted.taken // The rest are parameters of the model.
	}
	for _, t := range members {
		c.model.roles[t] = Part
		if !t.IsOwn {
			err = notInThisFile(t)
		}
	}
	for _, t := range l.activations() {
		c.addActivation(t)
	}
	if err != nil {
		c.refuse(l, accepted.layout, err)
		return true
	}
	w := AsStored(codes)
	w.Name = l.name
	w.setLayout(accepted.layout)
	c.weights[codes] = w
	c.model.roles[codes] = Codes
	c.isQuantised = true
	return true
}

// layerOf returns the layer that codes stand for, and the exporters that could have written it.
func (c *classifier) layerOf(codes *source.Tensor) (*layer, []*exporter) {
	name, candidates := exportersFor(codes)
	return &layer{name: name, codes: codes, all: c.all, config: c.model.Config}, candidates
}

// isCoincidence reports whether FP8 that no exporter can read only happens to lie beside
// a tensor called "scale", as a learned parameter may be.
func (c *classifier) isCoincidence(l *layer, scale *source.Tensor) bool {
	if scale == nil || scale != l.find("scale", "scales", ".scale") || !scale.IsOwn || !isMicrofloat(l.codes) {
		return false
	}
	return c.isUnscaled || isMicrofloat(scale) || !hasShapeOfScale(scale, l.codes)
}

// refuse lists a layer as a weight whose values cannot be had. layout may be nil.
func (c *classifier) refuse(l *layer, layout *Layout, cause error) {
	w := AsStored(l.codes)
	w.Name = l.name
	w.Shape = l.trueShape(layout)
	w.Err = cause
	c.weights[l.codes] = w
	c.model.roles[l.codes] = NotUnderstood
	c.isQuantised = true
}

// addActivation takes a scale of a layer's inputs or of attention, which is no part of any weight's value.
func (c *classifier) addActivation(t *source.Tensor) {
	c.model.roles[t] = Part
	if t.IsOwn {
		c.model.Activations = append(c.model.Activations, AsStored(t))
	}
}

// setAsideLeftovers finds what quantisation leaves outside the quantised layers: markers, the scales of
// attention, and those of layers that were never compressed. A plain model loses nothing for its name,
// so this is only for a quantised one.
func (c *classifier) setAsideLeftovers() {
	for _, t := range c.all {
		switch {
		case !c.isPlain(t):
		case isMarker(t):
			c.model.roles[t] = Part
		case c.isAttentionScale(t):
			c.addActivation(t)
			if t.IsOwn {
				c.model.Unapplied = append(c.model.Unapplied, t.Name)
			}
		case leafOf(t) == "weight" && !isNarrow(t):
			c.setAsideCalibration(t)
		}
	}
}

// isAttentionScale reports whether a tensor of a quantised model scales attention's inputs or cache.
// Those have one value, unless the config says otherwise. A learned k_scale has one for each channel.
func (c *classifier) isAttentionScale(t *source.Tensor) bool {
	return slices.Contains(attentionNames, leafOf(t)) && (t.Len() == 1 || c.model.Config.scalesCache)
}

// setAsideCalibration drops the scales of a weight that was calibrated and then left wide. They were never applied to it.
func (c *classifier) setAsideCalibration(weight *source.Tensor) {
	l, _ := c.layerOf(weight)
	if scale := l.take("_scale", "_scale_inv", "scale_weight", "qscale_weight"); scale != nil {
		c.model.Unapplied = append(c.model.Unapplied, scale.Name)
		for _, name := range slices.Concat(secondaryNames, activationNames, []string{"_g_idx"}) {
			l.take(name)
		}
	}
	for _, t := range l.taken {
		c.weights[t] = nil
	}
	if before := l.find("pre_quant_scale"); before != nil {
		c.model.roles[before] = Part
		c.refuse(l, nil, fault.Unsupported("its inputs are scaled before it, by %.200q", before.Name))
	}
}

// protectStrayScales keeps a cast away from whatever is named as a scale, and is of nothing that we found.
// Its codes may be in another shard, or it may serve a layer in a way that we do not know.
func (c *classifier) protectStrayScales() {
	for _, t := range c.all {
		if c.isPlain(t) && isNamedAsScale(t) && c.namesakeOf(t) == nil {
			c.model.roles[t] = NotUnderstood
		}
	}
}

// listWeights returns a Weight for each of the checkpoint's own tensors that is no part of another.
func (c *classifier) listWeights() (all []*Weight) {
	for _, t := range c.all {
		w, isDecided := c.weights[t]
		if !t.IsOwn || c.model.roles[t] == Part || isDecided && w == nil {
			continue
		}
		if !isDecided {
			w = AsStored(t)
		}
		w.orient(c.model.Config.Family)
		all = append(all, w)
	}
	return all
}

// orient gives a stack of experts the shape [experts, out, in], however it is stored.
func (w *Weight) orient(f *family.Family) {
	switch {
	case w.Layout != nil && w.Layout.isTurnedFromPlain:
		w.IsPlainTurned = true
	case !f.Experts.Has(family.Turned) || !family.IsStack(w.Name, w.Shape):
	case w.Layout != nil && w.Layout.Scheme != 0:
		w.Err = fault.Unsupported("%s has its experts as [experts, in, out], so the blocks of %v could run along either axis",
			f.Type, w.Stored)
	default:
		w.turn()
		w.IsPlainTurned = true
	}
}

func notInThisFile(t *source.Tensor) error {
	return fmt.Errorf("%.200q belongs to it, but is in another shard or is not in the index; open the whole model", t.Name)
}
