package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
)

// faults returns what is known to go wrong as the chosen model is loaded.
func (c *choice) faults() (all []family.Fault) {
	for _, known := range c.family.Faults {
		if known.Scheme == c.scheme.Name {
			all = append(all, known)
		}
	}
	hasSeparateExperts := c.quantisesExperts() && !c.mustSeparate()
	hasWholeStacks := c.has(func(m *matrix) bool { return m.why == "" && m.kind == kindStack }) && !c.maySeparate()
	switch {
	case c.scheme == convention.NVFP4 && hasSeparateExperts:
		const text = "transformers 5.17 drops the second scale of experts"
		all = append(all, family.Fault{Loader: family.Transformers, IsSilent: true, Text: text})
	case c.scheme == convention.MXFP8 && hasSeparateExperts:
		const text = "transformers 5.17 cannot load experts"
		all = append(all, family.Fault{Loader: family.Transformers, Text: text})
	case c.scheme == convention.FP8Block && hasWholeStacks:
		const text = "transformers 5.17, without a GPU, drops the scales of stacked experts"
		all = append(all, family.Fault{Loader: family.Transformers, IsSilent: true, Text: text})
	}
	if layer := c.wideLayerThatVLLMMisses(); layer != "" {
		text := fmt.Sprintf("vLLM gives %s another number, misses that it is wide, and builds it without a scale", layer)
		all = append(all, family.Fault{Loader: family.VLLM, IsSilent: true, Text: text})
	}
	return all
}

// wideLayerThatVLLMMisses returns a wide layer that the config cannot name to vLLM, or "". A layer that
// vLLM renumbers can be listed only by a pattern for every block, and fp8-block's list takes no patterns.
func (c *choice) wideLayerThatVLLMMisses() string {
	for _, m := range c.matrices {
		if m.why == "" || !c.family.IsRenumbered(m.layer) {
			continue
		}
		inAnyBlock := family.WithAnyNumber(m.layer)
		isQuantisedTwin := func(other *matrix) bool { return other.why == "" && family.WithAnyNumber(other.layer) == inAnyBlock }
		if !c.scheme.IsCompressedTensors || c.has(isQuantisedTwin) {
			return m.layer
		}
	}
	return ""
}

// checkLoaders returns a notice for each known fault of a loader with the chosen model. It refuses the model if one
// of them is silent, unless the user has named another loader, or if any is of the loader that the user has named.
// chooseFor gives the choice for another scheme, so that the message can name those that serve.
func (c *choice) checkLoaders(named family.Loader, chooseFor func(*convention.Scheme) *choice) (notices []string, err error) {
	faults := c.faults()
	if len(faults) == 0 {
		return nil, nil
	}
	advice := c.adviseSchemes(chooseFor)
	for _, f := range faults {
		sentence := fmt.Sprintf("in %s, %s", c.scheme.Name, f.Text)
		if f.IsSilent {
			sentence += ", and so gives wrong results without an error"
		}
		sentence += advice
		if f.Loader != named && (!f.IsSilent || named != "") {
			notices = append(notices, sentence)
			continue
		}
		other := f.Loader.Other()
		if !slices.ContainsFunc(faults, func(f family.Fault) bool { return f.Loader == other }) {
			sentence += fmt.Sprintf("; to write it all the same, give -for %s", other)
		}
		return nil, errors.New(sentence)
	}
	return notices, nil
}

// adviseSchemes returns a clause that names the schemes in which no loader has a known fault with this model, or "".
func (c *choice) adviseSchemes(chooseFor func(*convention.Scheme) *choice) string {
	var serving []string
	for _, scheme := range convention.Schemes {
		if scheme.Name == c.scheme.Name {
			continue
		}
		other := chooseFor(scheme)
		// A scheme that leaves the experts wide is no help with them.
		if len(other.quantised) > 0 && len(other.faults()) == 0 && (other.quantisesExperts() || !c.quantisesExperts()) {
			serving = append(serving, scheme.Name)
		}
	}
	if len(serving) == 0 {
		return ""
	}
	return "; these schemes load in both transformers and vLLM: " + strings.Join(serving, ", ")
}
