package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/safetensors"
)

// Quantize writes a model whose linear layers are in a scheme.
func Quantize(ctx context.Context, to *convention.Scheme, o Options) (*Report, error) {
	return run(ctx, o, func(r *rewrite) error { return r.planQuantize(to) })
}

func (r *rewrite) planQuantize(to *convention.Scheme) error {
	all, err := r.startPlain()
	if err != nil {
		return err
	}
	if r.isAdapter(all) {
		return errors.New("this is an adapter, which PEFT would load without its scales; " +
			"merge it into its model, and quantise that")
	}
	if r.model.HasScales() {
		r.notice("the input is quantised already, so the errors add up")
	}
	c := choose(all, r.model.Config.Family, to, r.keeps)
	r.Left = c.left
	if len(c.quantised) == 0 {
		return c.nothingToQuantize()
	}
	rule := plainRule{to: usualDType(all), sparesF32: isMostlyNarrow(all)}
	if to.IsFP4() {
		rule.to, rule.castsWide = safetensors.BF16, true
		r.setDType(rule.to)
	}
	r.isQuantised = true
	r.addQuantised(c.quantised, c.scheme, rule.to)
	if r.addPlain(c.wide, rule) > 0 && to.IsFP4() {
		r.notice("the wide tensors are cast to BF16, since FP4 needs a BF16 model")
	}
	r.Notices = append(r.Notices, c.notices()...)
	r.writeSettings(c)
	return nil
}

// isAdapter knows PEFT's files by their names, and those of other trainers by their layers.
func (r *rewrite) isAdapter(all []values.Tensor) bool {
	if strings.HasPrefix(filepath.Base(r.model.Entry), "adapter_model") {
		return true
	}
	var lead int
	for _, t := range all {
		switch {
		case len(t.Shape) < 2:
		case strings.Contains(t.Name, "lora") && family.IsOfAdapter(t.Name):
			lead++
		default:
			lead -= 4 // A model with adapters built in has two or four of their matrices to each of its own.
		}
	}
	return lead > 0
}

// usualDType is the one of the three that most plain values have.
func usualDType(all []values.Tensor) safetensors.DType {
	counts := map[safetensors.DType]float64{}
	for _, t := range all {
		counts[t.Weight.DType] += float64(t.Len())
	}
	three := []safetensors.DType{safetensors.BF16, safetensors.F16, safetensors.F32}
	return slices.MaxFunc(three, func(a, b safetensors.DType) int { return cmp.Compare(counts[a], counts[b]) })
}

func (r *rewrite) writeSettings(c *choice) {
	if first := c.quantised[0]; convention.IsOriginalGPTOSS(first.Name, first.Shape) {
		r.isQuantised = false // Its loader takes no setting that it does not know, and needs none.
		return
	}
	settings := c.scheme.Settings(c.describeWide())
	r.settings = convention.SettingsOf(convention.WithSettings([]byte("{}"), settings))
	config, isWritten := r.configs[source.ConfigName]
	if !isWritten {
		r.notice("no %s was written, and transformers needs one; it comes only from a folder that has one, into a folder",
			source.ConfigName)
		return
	}
	r.configs[source.ConfigName] = convention.WithSettings(config, settings)
}

func (c *choice) nothingToQuantize() error {
	// Each reason is given once, with the last matrix that it holds for, and the commonest comes first.
	counts, last := map[string]int{}, map[string]string{}
	for _, left := range c.left {
		counts[left.Reason]++
		last[left.Reason] = left.Name
	}
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	if len(reasons) == 0 {
		return errors.New("nothing to quantise: there is no floating matrix")
	}
	reasons = reasons[:min(len(reasons), 3)]
	for i, reason := range reasons {
		reasons[i] = last[reason] + ": " + reason
	}
	return fmt.Errorf("nothing to quantise (%s)", strings.Join(reasons, "; "))
}
