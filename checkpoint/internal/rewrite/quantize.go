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
	chooseFor := func(scheme *convention.Scheme) *choice {
		return choose(all, r.model.Config.Family, scheme, r.keeps)
	}
	c := chooseFor(to)
	r.Left, r.scheme = c.left, c.scheme
	if len(c.quantised) == 0 {
		return c.nothingToQuantize()
	}
	loaderNotices, err := c.checkLoaders(r.For, chooseFor)
	if err != nil {
		return err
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
	r.Notices = slices.Concat(r.Notices, c.notices(), loaderNotices)
	if r.model.Config.Main.Text.Get("_diffusers_version") != nil {
		r.notice("this is a diffusers model, and diffusers 0.35 loads none of the schemes; convert -to f8_e4m3 writes a plain cast")
	}
	r.writeSettings(c)
	return nil
}

// isAdapter reports whether the model is a LoRA. It knows PEFT's files by their names, and other trainers' by their layers.
func (r *rewrite) isAdapter(all []values.Tensor) bool {
	if strings.HasPrefix(filepath.Base(r.model.Entry), "adapter_model") {
		return true
	}
	var lead int
	for _, t := range all {
		switch {
		case len(t.Shape) < 2:
		case strings.Contains(strings.ToLower(t.Name), "lora") && family.IsOfAdapter(t.Name):
			lead++
		default:
			lead -= 4 // A model with adapters built in has two or four of their matrices to each of its own.
		}
	}
	return lead > 0
}

// usualDType returns the one of BF16, F16 and F32 that most of a model's values have.
func usualDType(all []values.Tensor) safetensors.DType {
	counts := map[safetensors.DType]float64{}
	for _, t := range all {
		counts[t.Weight.DType] += float64(t.Len())
	}
	three := []safetensors.DType{safetensors.BF16, safetensors.F16, safetensors.F32}
	return slices.MaxFunc(three, func(a, b safetensors.DType) int { return cmp.Compare(counts[a], counts[b]) })
}

// writeSettings puts the chosen quantisation into config.json, if that is written.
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

// nothingToQuantize returns the error for a model whose matrices all stay wide, with the commonest reasons.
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
