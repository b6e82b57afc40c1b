package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A weight is a tensor of the unquantised model.
type weight struct {
	Weight
	stored *tensor // its values, or their codes
	layout *layout // nil without scales
	err    error   // why its values cannot be had
}

// A pairing sorts tensors into weights and what belongs to them.
type pairing struct {
	*attachments
	config     *config
	companions map[*tensor][]*tensor // by their codes
	isUsed     map[*tensor]bool
	unapplied  []string // scales of weights that are not quantised, and of attention
}

func pairWeights(a *attachments, c *config) (weights []*weight, unapplied []string) {
	p := pairing{attachments: a, config: c, companions: map[*tensor][]*tensor{}, isUsed: map[*tensor]bool{}}
	for _, t := range a.sorted {
		if owner := p.ownerOf[t]; owner != nil {
			p.companions[owner] = append(p.companions[owner], t)
		}
	}
	for _, t := range a.sorted {
		weights = append(weights, p.weightOf(t))
	}
	isQuantised := c.isQuantised || len(p.isScaled) > 0
	weights = slices.DeleteFunc(weights, func(w *weight) bool {
		if _, leaf := splitName(w.Name); isQuantised && slices.Contains(attentionNames, leaf) && w.stored.isOwn {
			p.unapplied = append(p.unapplied, w.Name)
			return true
		}
		return p.isUsed[w.stored] || isMarker(w.stored) || !w.stored.isOwn
	})
	slices.SortStableFunc(weights, func(a, b *weight) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(weights); i++ {
		if first, twin := weights[i-1], weights[i]; first.Name == twin.Name {
			first.err = fmt.Errorf("both %v and %v stand for it", first.stored, twin.stored)
		}
	}
	return slices.CompactFunc(weights, func(a, b *weight) bool { return a.Name == b.Name }), p.unapplied
}

// take finds a weight's companion, which is then no weight itself.
func (p *pairing) take(w *weight, names ...string) *tensor {
	return p.use(w, beside(p.sorted, w.Name, names...))
}

func (p *pairing) use(w *weight, t *tensor) *tensor {
	if t == nil {
		return nil
	}
	if p.isUsed[t] = true; !t.isOwn {
		w.err = fmt.Errorf("%.200q belongs to it, but is in another shard or is not in the index; open the whole model", t.Name)
	}
	return t
}

func (p *pairing) weightOf(t *tensor) *weight {
	w := asStored(t)
	switch _, leaf := splitName(t.Name); {
	case p.ownerOf[t] != nil && !p.isScaled[t]:
	case isCodes(t.Info) || p.isScaled[t]:
		p.pairCodes(w)
	case leaf == "weight":
		p.pairWide(w)
	}
	return w
}

// pairWide is for a layer that was calibrated and never compressed.
func (p *pairing) pairWide(w *weight) {
	if scale := p.take(w, scaleNames...); scale != nil {
		p.unapplied = append(p.unapplied, scale.Name)
		for _, name := range slices.Concat(secondScaleNames, activationNames, []string{"_zero_point", "_g_idx"}) {
			p.take(w, name)
		}
		w.err = nil
	}
	if t := p.take(w, "pre_quant_scale"); t != nil {
		w.err = unsupported(fmt.Sprintf("its inputs are scaled before it, by %.200q", t.Name))
	}
}

func (p *pairing) pairCodes(w *weight) {
	codes, scale := w.stored, findScale(p.sorted, w.stored)
	isFloat := codes.facts().Class == tensorfile.Microfloat
	_, isBlocks := gptOssBlocks(codes)
	isBlocks = isBlocks && (scale != nil || len(codes.Shape) > 2 && codes.Shape[len(codes.Shape)-1] == 16)
	if scale == nil && !isBlocks && !strings.HasSuffix(codes.Name, "weight_packed") && (!p.isScaled[codes] || p.isTable(codes)) {
		return
	}
	w.Name = plainName(codes)
	parts := parts{codes: codes, scale: scale, second: p.take(w, secondScaleNames...), zero: p.take(w, "_zero_point")}
	for _, name := range activationNames {
		if t := beside(p.sorted, w.Name, name); t != nil {
			p.isUsed[t] = true
		}
	}
	var refusal error
	for _, r := range refusedNames {
		if t := p.take(w, r.name); t != nil {
			refusal = unsupported(fmt.Sprintf("%s: it has %.200q", r.cause, t.Name))
		}
	}
	var unrelated *tensor
	if scale != nil {
		l, err := newLayout(parts, w.Name, p.config)
		// A common name, on something that is nothing like a scale of these codes.
		if err != nil && isFloat && scale != beside(p.sorted, w.Name, scaleNames...) && scale.isOwn && len(scale.Shape) == 1 && scale.facts().Class != tensorfile.Integer && scale.DType != safetensors.F8E8M0 {
			unrelated, scale = scale, nil
		} else if p.use(w, scale); err == nil {
			w.layout, w.Shape, w.DType, w.Scaling = l, l.shape, l.dtype, l.String()
		} else if !isFloat && errors.Is(err, errors.ErrUnsupported) {
			refusal = err // being integers is the first cause
		} else {
			refusal = cmp.Or(refusal, err)
		}
	}
	// What is left in the layer is of some convention that is not known here.
	module, _ := splitName(codes.Name)
	for _, t := range p.companions[codes] {
		_, leaf := splitName(t.Name)
		if p.isUsed[t] || t == unrelated || isMarker(t) || p.isScaled[t] || slices.Contains(attentionNames, leaf) || !strings.HasPrefix(t.Name, module) {
			continue
		}
		if w.layout == nil || strings.HasPrefix(t.Name, w.Name) && leaf != "weight_shape" {
			p.use(w, t)
			refusal = cmp.Or(refusal, unknownConvention(codes, t))
		}
	}
	switch {
	case scale == nil && (!isFloat || parts.second != nil || parts.zero != nil):
		refusal = cmp.Or(refusal, fmt.Errorf("the scale of %v is missing", codes))
	case w.layout != nil:
		refusal = cmp.Or(refusal, p.config.refusal)
	}
	if w.err = cmp.Or(w.err, refusal); w.err != nil {
		w.Scaling = "cannot be read"
		p.guessShape(w, scale)
	}
}

// isTable is true of integers that are only a module's largest tensor, such as a
// router's table of tokens beside its weight.
func (p *pairing) isTable(t *tensor) bool {
	module, _ := splitName(t.Name)
	wide := find(p.sorted, module+"weight")
	return t.facts().Class == tensorfile.Integer && wide != nil && !isCodes(wide.Info) && !p.isScaled[wide]
}

func unknownConvention(codes, companion *tensor) error {
	if codes.facts().Class == tensorfile.Integer {
		return unsupported(fmt.Sprintf("it is quantised to integers, or in a way that is not known: %v with %v", codes, companion))
	}
	return unsupported(fmt.Sprintf("it is quantised in a way that is not known: %v with %v", codes, companion))
}

// guessShape counts the values of an integer layer, where the file says how many there are.
func (p *pairing) guessShape(w *weight, scale *tensor) {
	shape := beside(p.sorted, w.Name, "_shape")
	switch {
	case shape != nil && shape.isOwn && shape.Len() == 2 && shape.facts().Class == tensorfile.Integer:
		var r pieces.Reader
		if piece, err := r.Read(&shape.Stored, 0, 2); err == nil {
			if d := r.Doubles(piece); min(d[0], d[1]) >= 0 && max(d[0], d[1]) < 1<<26 {
				w.Shape = []int{int(d[0]), int(d[1])}
			}
		}
	case w.layout != nil || scale == nil || len(scale.Shape) != 2 || len(w.Shape) != 2:
	case w.DType == safetensors.U32 && p.config.groupSize > 0:
		w.Shape = []int{w.Shape[0], scale.Shape[1] * p.config.groupSize} // MLX
	case w.DType == safetensors.U8 && scale.Shape[0] == 2*w.Shape[0]:
		w.Shape = []int{scale.Shape[0], w.Shape[1]} // ModelOpt packs two rows together
	}
}
