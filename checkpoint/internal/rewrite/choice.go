package rewrite

import (
	"cmp"
	"slices"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/checkpoint/internal/values"
)

// A choice says which of a model's tensors are quantised, and in what arrangement.
type choice struct {
	family   *family.Family
	scheme   *convention.Scheme
	matrices []*matrix

	quantised, wide []values.Tensor // as they are written
	left            []Left
	sparedByFusing  []string
}

// A matrix is a floating tensor of two dimensions or more.
type matrix struct {
	values.Tensor
	kind  kind
	layer string // or for a stack, the module that holds it
	group string // Matrices that a loader joins have the same, and share their fate.
	why   string // it stays wide, or ""
}

type kind uint8

const (
	kindOther kind = iota
	kindLayer
	kindExpert // one layer of one expert
	kindStack  // one layer of every expert
)

func (m *matrix) isOfExperts() bool { return m.kind == kindExpert || m.kind == kindStack }

const inTower = "it is part of a vision or audio tower"

// choose decides the fate of each tensor. A matrix is quantised unless its name, the user, the scheme
// or a matrix that it is fused with gives a reason to leave it wide.
func choose(all []values.Tensor, f *family.Family, to *convention.Scheme, keeps func(values.Tensor) bool) *choice {
	c := &choice{family: f, scheme: to}
	for _, t := range all {
		if len(t.Shape) < 2 || !isCastable(t) {
			c.wide = append(c.wide, t)
			continue
		}
		m := newMatrix(t)
		c.matrices = append(c.matrices, m)
		if to == convention.MXFP4 && c.isGPTOSSStack(m) {
			c.scheme = convention.GPTOSS
		}
	}
	c.judgeByNames(all)
	for _, m := range c.matrices {
		if keeps(m.Tensor) {
			m.why = "it is to be kept"
		}
		if m.why == "" {
			m.why = c.whyNotInScheme(m)
		}
	}
	c.keepGroupsTogether()
	for _, m := range c.matrices {
		c.arrange(m)
	}
	return c
}

// newMatrix works out from a matrix's name what kind it is, and which others it is loaded with.
func newMatrix(t values.Tensor) *matrix {
	layer, isLayer := family.LayerOf(t.Name)
	if !isLayer {
		layer = source.ModuleName(t.Name)
	}
	m := &matrix{Tensor: t, layer: layer, group: t.Name}
	module, _, _, isExpert := family.SplitExpert(layer)
	switch {
	case family.IsStack(t.Name, t.Shape) || convention.IsOriginalGPTOSS(t.Name, t.Shape):
		m.kind, m.group = kindStack, layer
	case !isLayer || len(t.Shape) > 2:
	case isExpert:
		m.kind, m.group = kindExpert, module
	default:
		m.kind, m.group = kindLayer, family.FusedName(layer)
	}
	return m
}

// isGPTOSSStack reports whether a matrix is a stack of gpt-oss's experts. A transposed stack
// in a model that has no type is taken for one, since only dequantising gpt-oss leaves those.
func (c *choice) isGPTOSSStack(m *matrix) bool {
	isOfNoOtherType := m.Weight.IsPlainTurned && !c.family.Experts.Has(family.Turned)
	isGPTOSS := c.family.Experts.Has(family.LoadsBlocks) || isOfNoOtherType || convention.IsOriginalGPTOSS(m.Name, m.Shape)
	return m.kind == kindStack && isGPTOSS
}

// judgeByNames leaves wide whatever is no ordinary linear layer of the model's body.
func (c *choice) judgeByNames(all []values.Tensor) {
	hasOtherParameters := map[string]bool{}
	for _, t := range all {
		if _, leaf := source.SplitName(t.Name); leaf != "weight" && leaf != "bias" {
			hasOtherParameters[source.ModuleName(t.Name)] = true
		}
	}
	var hasBlocks, hasBody bool
	traits := c.family.NewJudge()
	for _, m := range c.matrices {
		of := traits(m.layer)
		switch {
		case m.kind == kindOther && len(m.Shape) > 2:
			m.why = "it is stacked experts or a convolution"
		case m.kind == kindOther:
			m.why = "it is not a layer's weight"
		case of.WhyNotLinear != "":
			m.why = of.WhyNotLinear
		case m.kind != kindStack && hasOtherParameters[m.layer]:
			m.why = "its layer has other parameters than a linear one"
		default:
			hasBody = hasBody || of.IsInBlock && !of.IsInTower
		}
		hasBlocks = hasBlocks || of.IsInBlock
	}
	// A model that is all tower has no other body. Outside the blocks, a loader's layers
	// are heads and projections, which may be tied or renamed in ways that no file shows.
	isForLoader := c.family.Type != ""
	for _, m := range c.matrices {
		switch of := traits(m.layer); {
		case of.IsInTower && (hasBody || !isForLoader):
			m.why = inTower
		case m.why == "" && isForLoader && hasBlocks && !of.IsInBlock:
			m.why = "it is outside the numbered blocks"
		}
	}
}

// asOutIn returns a stack as [experts, out, in].
func (c *choice) asOutIn(m *matrix) values.Tensor {
	if m.kind == kindStack && (m.Weight.IsPlainTurned || c.family.Experts.Has(family.Turned)) {
		return m.Turned()
	}
	return m.Tensor
}

// mustSeparate reports whether a loader wants a layer for each expert, even a wide one.
func (c *choice) mustSeparate() bool {
	return c.family.Experts.Has(family.SeparateIfCompressed) && c.scheme.IsCompressedTensors
}

// maySeparate reports whether a loader takes a layer for each expert, in place of a stack.
func (c *choice) maySeparate() bool {
	return c.mustSeparate() || c.family.Experts.Has(family.LoadsSeparate)
}

// whyNotInScheme says why a linear layer or a stack cannot be loaded in the scheme, or returns "".
func (c *choice) whyNotInScheme(m *matrix) string {
	switch {
	case c.scheme == convention.GPTOSS && m.kind != kindStack:
		return "gpt-oss has only its experts quantised"
	case c.scheme == convention.GPTOSS:
		return c.scheme.WhyMisfit(c.asOutIn(m).Shape)
	case c.family.IsUnconverted(m.layer, c.scheme.Name):
		return "transformers cannot take this layer of " + c.family.Type + " in " + c.scheme.Name + "; it can in mxfp8"
	case m.kind == kindStack:
		return c.whyStackIsWide(m)
	case c.scheme.IsFP4() && c.family.TouchesAtLoad(m.layer):
		return "transformers reads its weight as it loads " + c.family.Type + ", which packed FP4 breaks; FP8 schemes load"
	}
	return c.scheme.WhyMisfit(m.Shape)
}

// whyStackIsWide is whyNotInScheme for a stack of experts.
func (c *choice) whyStackIsWide(m *matrix) string {
	stack := c.asOutIn(m)
	isTurned := m.Weight.IsPlainTurned || c.family.Experts.Has(family.Turned)
	isOriginal := convention.IsOriginalGPTOSS(m.Name, m.Shape)
	switch {
	case c.isGPTOSSStack(m):
		return "loaders read gpt-oss's experts only in mxfp4"
	case !c.maySeparate() && (isTurned || isOriginal || c.family.Experts.Has(family.EitherWay)):
		return "no loader reads this model's stacked experts in " + c.scheme.Name
	case !c.maySeparate() && !c.scheme.StoresStacks:
		return "loaders read this model's stacked experts only in " + convention.FP8Block.Name
	}
	// Even where the stack stays whole, a loader cuts it into these.
	layers := values.Separate(stack)
	if layers == nil {
		return "its rows cannot be shared out among its layers"
	}
	return c.scheme.WhyMisfit(layers[0].Shape)
}

// keepGroupsTogether leaves wide all that is fused with a wide matrix.
func (c *choice) keepGroupsTogether() {
	// transformers takes all of a model's separate experts to be packed, or none.
	joinsAllExperts := c.scheme == convention.MXFP4 && c.family.Type != "" && !c.mustSeparate()
	wideIn := map[string]*matrix{}
	var wideExpert *matrix
	for _, m := range c.matrices {
		if m.why != "" && m.kind != kindOther {
			wideIn[m.group] = cmp.Or(wideIn[m.group], m)
		}
		if m.why != "" && m.kind == kindExpert && joinsAllExperts {
			wideExpert = cmp.Or(wideExpert, m)
		}
	}
	for _, m := range c.matrices {
		with := wideIn[m.group]
		if m.isOfExperts() {
			with = cmp.Or(with, wideExpert)
		}
		if m.why == "" && with != nil {
			m.why = "it is loaded together with " + with.Name + ", which stays wide"
			c.sparedByFusing = append(c.sparedByFusing, m.Name)
		}
	}
}

// arrange adds the tensors that a matrix is written as.
func (c *choice) arrange(m *matrix) {
	written := []values.Tensor{m.Tensor}
	if m.kind == kindStack && m.why == "" {
		written[0] = c.asOutIn(m)
	}
	if m.kind == kindStack && (c.mustSeparate() || m.why == "" && c.maySeparate()) {
		if layers := values.Separate(c.asOutIn(m)); layers != nil {
			written = layers
		}
	}
	if m.why == "" {
		c.quantised = append(c.quantised, written...)
		return
	}
	c.wide = append(c.wide, written...)
	c.left = append(c.left, Left{m.Name, m.why})
}

func (c *choice) has(isIt func(*matrix) bool) bool { return slices.ContainsFunc(c.matrices, isIt) }

func (c *choice) quantisesExperts() bool {
	return c.has(func(m *matrix) bool { return m.why == "" && m.isOfExperts() })
}
