package convention

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
)

// A claim is what one exporter makes of a layer.
type claim struct {
	exporter    *exporter
	layout      *Layout
	taken       []*source.Tensor
	unexplained []*source.Tensor
	err         error
}

// settle returns the claim that stands. members are the layer's tensors, besides
// its codes, its bias and what is no part of a weight's value.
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
		if byUnexplained(c, best) == 0 && !c.layout.isSameAs(best.layout) {
			return claim{}, fault.Unsupported("%s and %s would read %v differently", best.exporter.name, c.exporter.name, l.codes)
		}
	}
	return best, nil
}

func byUnexplained(a, b claim) int { return cmp.Compare(len(a.unexplained), len(b.unexplained)) }

// narrowToMarked leaves one candidate, if the file itself says whose the layer is.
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
	}
	return c
}

// explainFailure prefers the exporter that explains the most tensors, and then the one that the config names.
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

var (
	rotationWord     = regexp.MustCompile(`(?i)hadamard|rotat|transform`)
	quantisationWord = regexp.MustCompile(`(?i)scal|zero|max|quant|smooth|shift|offset|perm|idx|code|lut|svd|lora|mask|weight`)
)

// isModelsOwn reports whether a tensor that no exporter explains is a parameter of
// the model, which leaves the weight's value alone. Format version 2 has layers with
// such parameters beside their codes, so this is true only in the forms that it has.
func (l *layer) isModelsOwn(t *source.Tensor, layout *Layout) bool {
	leaf := strings.TrimPrefix(t.Name, source.ModuleName(l.name))
	if !isWrittenByQuantize(l.name, layout) || rotationWord.MatchString(leaf) || strings.HasPrefix(t.Name, l.name+"_scale") {
		return false
	}
	return l.config.isWrittenByQuantize || !quantisationWord.MatchString(leaf)
}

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

func notInThisFile(t *source.Tensor) error {
	return fmt.Errorf("%.200q belongs to it, but is in another shard or is not in the index; open the whole model", t.Name)
}
