package convention

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
)

// A claim is what one exporter makes of a layer: a layout, or the reason why it cannot read it.
type claim struct {
	exporter    *exporter
	layout      *Layout
	taken       []*source.Tensor // the layer's tensors that the exporter has a use for
	unexplained []*source.Tensor // the rest
	err         error
}

// settle asks each candidate to read the layer, and returns the claim that stands. It fails if none can,
// or if two would give different values. members are the tensors that a claim must explain.
func (l *layer) settle(candidates []*exporter, members []*source.Tensor) (claim, error) {
	candidates, err := l.narrowToMarked(candidates)
	if err != nil {
		return claim{}, err
	}
	var standing, failed []claim
	for _, e := range candidates {
		c := l.try(e, members)
		if c.err == nil {
			c.err = l.config.checkAgrees(e)
		}
		switch {
		case c.err == nil:
			standing = append(standing, c)
		case !errors.Is(c.err, errNotOurs):
			failed = append(failed, c)
		}
	}
	if len(standing) == 0 {
		return claim{}, l.explainFailure(failed, members)
	}
	// An exporter that had to leave some tensor to the model gives way to one that did not.
	best := slices.MinFunc(standing, byUnexplained)
	for _, c := range standing {
		if byUnexplained(c, best) == 0 && !c.layout.IsReadAs(best.layout) {
			return claim{}, fault.Unsupported("%s and %s would read %v differently", best.exporter.name, c.exporter.name, l.codes)
		}
	}
	return best, nil
}

func byUnexplained(a, b claim) int { return cmp.Compare(len(a.unexplained), len(b.unexplained)) }

// narrowToMarked returns the one exporter that the file itself says the layer is of, or else all the candidates.
func (l *layer) narrowToMarked(candidates []*exporter) ([]*exporter, error) {
	for _, e := range candidates {
		if e.marks == nil {
			continue
		}
		isMarked, err := e.marks(l)
		if isMarked || err != nil {
			return []*exporter{e}, err
		}
	}
	return candidates, nil
}

// try lets one exporter read the layer. The claim fails if it leaves any of the members unexplained.
func (l *layer) try(e *exporter, members []*source.Tensor) claim {
	l.taken = nil
	scale := l.take(e.scales...)
	if scale == nil {
		return claim{err: errNotOurs}
	}
	c := claim{exporter: e}
	c.layout, c.err = e.read(l, scale)
	c.taken = l.taken
	for _, t := range members {
		if slices.Contains(c.taken, t) {
			continue
		}
		c.unexplained = append(c.unexplained, t)
		if c.err == nil && !l.isModelsOwn(t, c.layout) {
			c.err = unknownConvention(l.codes, t)
		}
		// A scale is not called missing while a tensor that may be it lies unexplained.
		if errors.Is(c.err, errMissingScale) && isNamedAsScale(t) {
			c.err = unknownConvention(l.codes, t)
		}
	}
	return c
}

// explainFailure picks the error to report where every claim has failed. It prefers that of the exporter
// that explains the most tensors, and then that of the one that the config names.
func (l *layer) explainFailure(failed []claim, members []*source.Tensor) error {
	for _, c := range failed {
		if l.config.checkAgrees(c.exporter) == nil && byUnexplained(c, slices.MinFunc(failed, byUnexplained)) == 0 {
			return c.err
		}
	}
	switch {
	case len(failed) > 0:
		return slices.MinFunc(failed, byUnexplained).err
	case len(members) == 0 || slices.Contains(members, l.find(secondaryNames...)):
		return missingScale(l.codes)
	}
	return unknownConvention(l.codes, members[0])
}

// secondaryNames are the companions that show that there should be a scale too.
var secondaryNames = []string{"_scale_2", "_global_scale", "_zero_point"}

// refusedNames are companions that change what a layer computes, in any convention.
var refusedNames = []struct{ name, cause string }{
	{"_g_idx", "its columns are grouped out of order"},
	{"pre_quant_scale", "its inputs are scaled before it"},
	{"forward_hadamard_matrix", "its weights are rotated"},
	{"biases", "it is quantised to integers, with offsets"},
}

func (l *layer) checkRefusedNames() error {
	for _, refused := range refusedNames {
		if t := l.find(refused.name); t != nil {
			return fault.Unsupported("%s: it has %.200q", refused.cause, t.Name)
		}
	}
	return nil
}

// firstCause returns the most telling reason to refuse a layer, or nil if there is none.
// unclaimed is why no exporter reads it, or nil if one does.
func (l *layer) firstCause(unclaimed error) error {
	cause := cmp.Or(l.checkRefusedNames(), unclaimed)
	// Integer layouts have such companions as a rule, so there it says more that the codes are integers.
	areIntegers := l.codes.Facts().Class == tensorfile.Integer && errors.Is(unclaimed, errors.ErrUnsupported)
	if areIntegers && l.find("forward_hadamard_matrix") == nil {
		cause = unclaimed
	}
	ofModel := l.config.Err()
	if cause != nil && ofModel != nil {
		return fmt.Errorf("%w; %w", ofModel, cause)
	}
	return cmp.Or(ofModel, cause)
}
