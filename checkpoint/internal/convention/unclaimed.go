package convention

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
)

// This file judges the narrow tensors that no exporter claims. One is plain only if nothing
// speaks against it: not the config, its marker, its file's name, its neighbours or its values.

// overrule ends the refusals that rest on a likelihood.
const overrule = "; if it is a plain cast, say so with -unscaled"

// A suspicion is why some codes are not taken at face value.
type suspicion struct {
	layer *layer
	cause error
	scale *source.Tensor // a neighbour that may be their scale, or nil if there is none
}

// judgeUnclaimed refuses each of the tensors that something speaks against.
// It looks at them all before it gives any a role, since several may share one scale.
func (c *classifier) judgeUnclaimed(unclaimed []*source.Tensor) {
	var suspicions []suspicion
	var cleared []*source.Tensor
	for _, t := range unclaimed {
		if s := c.suspect(t); s.cause != nil {
			suspicions = append(suspicions, s)
		} else if isMicrofloat(t) {
			cleared = append(cleared, t)
		}
	}
	if cause := c.checkValues(cleared); cause != nil {
		for _, t := range cleared {
			l, _ := c.layerOf(t)
			suspicions = append(suspicions, suspicion{layer: l, cause: cause})
		}
	}
	var lost []*source.Tensor
	for _, s := range suspicions {
		if c.model.roles[s.layer.codes] == Part {
			continue // It is packed itself, as GPTQ's zero points are.
		}
		c.refuse(s.layer, nil, s.cause)
		c.keepNeighboursWith(s)
		if s.scale == nil && isMicrofloat(s.layer.codes) && !c.model.IsLoneShard {
			lost = append(lost, s.layer.codes)
		}
	}
	c.protectPossibleScales(lost)
}

// suspect returns a suspicion without a cause if nothing in the headers or the config speaks against codes.
func (c *classifier) suspect(codes *source.Tensor) suspicion {
	l, _ := c.layerOf(codes)
	s := suspicion{layer: l, cause: l.checkNotCalledQuantised()}
	if c.isUnscaled && isMicrofloat(codes) && s.cause == nil {
		return s
	}
	if isMicrofloat(codes) {
		s.scale = c.scaleNearFloats(codes)
	} else {
		s.scale = c.scaleNearIntegers(codes)
	}
	switch {
	case s.scale != nil && s.cause == nil && isMicrofloat(codes):
		s.cause = fmt.Errorf("%w"+overrule, l.firstCause(unknownConvention(codes, s.scale)))
	case s.scale != nil:
		s.cause = l.firstCause(unknownConvention(codes, s.scale))
	case s.cause != nil || c.isUnscaled:
	case isMicrofloat(codes) && c.model.IsLoneShard:
		s.cause = fmt.Errorf("%v has no scale in this file, which is one shard of several; open the whole model, or"+
			overrule[1:], codes)
	case isIntegerLayer(codes):
		s.cause = fault.Unsupported("%v is a layer of integers, and no scale for it was found", codes)
	}
	return s
}

// isIntegerLayer reports whether a tensor is the weight of a layer in a numbered block, and is bytes. No model trains those.
func isIntegerLayer(t *source.Tensor) bool {
	return !t.Facts().IsFloat() && t.DType.Bits() == 8 && len(t.Shape) >= 2 && leafOf(t) == "weight" && family.HasNumber(t.Name)
}

// checkNotCalledQuantised returns an error if a marker or the config says that the layer has a scale,
// or says something that we do not understand, which may be that.
func (l *layer) checkNotCalledQuantised() error {
	if len(l.codes.Shape) >= 2 {
		if _, err := l.narrowToMarked(exporters); err != nil {
			return err
		}
	}
	if !isMicrofloat(l.codes) {
		return nil
	}
	isClaimed, err := l.config.claims(l.name, l.codes.Shape)
	if isClaimed {
		err = fmt.Errorf("%w, and the config says that the layer is quantised", missingScale(l.codes))
	}
	return cmp.Or(l.config.Err(), err, l.config.unknownKey)
}

// scaleNearFloats returns a neighbour that could be the scale of FP8, or nil. It must have a scale's shape.
// It must have a scale's name too, unless the codes' own values show that they were scaled.
func (c *classifier) scaleNearFloats(codes *source.Tensor) *source.Tensor {
	name, _ := source.SplitName(codes.Name)
	here, above := c.moduleAt(name), c.moduleAt(parentOf(name))
	var doubtful *source.Tensor
	for _, near := range [][]*source.Tensor{c.namedAfter(codes), here.scales, c.scalesBelow(name), above.scales} {
		// A cast of a whole model makes FP8 of its learned parameters, and no scale of FP8 is FP8 itself.
		if scale := c.firstThatFits(near, codes, false); scale != nil {
			return scale
		}
		doubtful = cmp.Or(doubtful, c.firstThatFits(near, codes, true))
	}
	doubtful = cmp.Or(doubtful, c.firstThatFits(here.others, codes, false))
	if parentOf(name) != "" {
		doubtful = cmp.Or(doubtful, c.firstThatFits(above.others, codes, false))
	}
	if doubtful == nil || len(codes.Shape) < 2 { // A trained vector may have values of any size.
		return nil
	}
	if isFull, err := fillsRange(codes); !isFull && err == nil {
		return nil
	}
	return doubtful
}

// firstThatFits returns the first of some tensors that nothing has claimed, and that has the shape
// of a scale of codes, among those that are FP8 or those that are not.
func (c *classifier) firstThatFits(near []*source.Tensor, codes *source.Tensor, wantsFP8 bool) *source.Tensor {
	// A module may hold a million tensors. Past this many, one is taken to fit, so that the search stays linear.
	const mostTried = 256
	for i, t := range near {
		isCandidate := t != codes && c.isPlain(t) && isMicrofloat(t) == wantsFP8
		if isCandidate && (i >= mostTried || hasShapeOfScale(t, codes)) {
			return t
		}
		if i >= 2*mostTried {
			break
		}
	}
	return nil
}

// scaleNearIntegers returns a neighbour that shows integers to be codes, or nil. Shapes tell nothing here,
// since the packing is unknown. Integers that are the largest tensor of a module are what it is for,
// so all that lies beside them is taken to serve them.
func (c *classifier) scaleNearIntegers(codes *source.Tensor) *source.Tensor {
	name, _ := source.SplitName(codes.Name)
	here := c.moduleAt(name)
	places := [][]*source.Tensor{c.namedAfter(codes)}
	wide := c.all.Find(name + "weight")
	isTable := wide != nil && !c.mayBeCodes(wide) // such as a router's table of tokens, beside its weight
	if !isTable {
		places = append(places, here.scales, c.scalesBelow(name))
	}
	if !isTable && parentOf(name) != "" {
		places = append(places, c.moduleAt(parentOf(name)).scales)
	}
	if !isTable && name != "" && here.largest == codes && isNarrow(codes) {
		places = append(places, here.others)
	}
	for _, near := range places {
		for _, t := range near {
			if t != codes && c.isPlain(t) {
				return t
			}
		}
	}
	return nil
}

// keepNeighboursWith gives roles to all that may belong to refused codes, so that nothing casts it:
// what is named after them, the rest of their module, and the rest of the module that has their scale.
func (c *classifier) keepNeighboursWith(s suspicion) {
	for _, t := range c.namedAfter(s.layer.codes) {
		c.model.roles[t] = Part
	}
	for _, member := range []*source.Tensor{s.layer.codes, s.scale} {
		if member == nil {
			continue
		}
		name, _ := source.SplitName(member.Name)
		m := c.moduleAt(name)
		if m.isAmongRefusals {
			continue
		}
		m.isAmongRefusals = true
		c.giveRole(Part, m.scales)
		c.giveRole(NotUnderstood, m.others)
	}
}

// giveRole gives a role to those of the tensors that have none yet.
func (c *classifier) giveRole(role Role, tensors []*source.Tensor) {
	for _, t := range tensors {
		if c.isPlain(t) {
			c.model.roles[t] = role
		}
	}
}

// protectPossibleScales is for FP8 whose scales are nowhere near it, and so may be anywhere, under any name.
// It keeps a cast away from every tensor but biases, and the weights that are too large to be a scale.
func (c *classifier) protectPossibleScales(lost []*source.Tensor) {
	if len(lost) == 0 {
		return
	}
	// No layout has more than one scale for 16 codes, but for those with one in each short row.
	const fewestCodesPerScale = 16
	largest := slices.MaxFunc(lost, func(a, b *source.Tensor) int { return cmp.Compare(a.Len(), b.Len()) })
	for _, t := range c.all {
		matrix := MatrixOf(t.Shape)
		isLayer := leafOf(t) == "weight" && min(matrix.Rows, matrix.Cols) > 1 && t.Len() > largest.Len()/fewestCodesPerScale
		if c.isPlain(t) && !isBias(t) && !isLayer {
			c.model.roles[t] = NotUnderstood
		}
	}
}
