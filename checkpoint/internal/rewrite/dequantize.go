package rewrite

import (
	"context"
	"slices"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/safetensors"
)

// Dequantize writes the plain model.
func Dequantize(ctx context.Context, to safetensors.DType, o Options) (*Report, error) {
	return run(ctx, o, func(r *rewrite) error {
		all, err := r.startPlain()
		if err != nil {
			return err
		}
		if !r.model.HasScales() {
			r.notice("no weight has scales, so this is only a cast")
		}
		r.addPlain(all, plainRule{to: to, castsWide: true, sparesF32: isMostlyNarrow(all)})
		r.setDType(to)
		return nil
	})
}

// startPlain returns the tensors of the unquantised model, and takes the quantisation out of the configs.
func (r *rewrite) startPlain() ([]values.Tensor, error) {
	for _, d := range r.documents() {
		if d.Err != nil {
			return nil, d.Err
		}
	}
	all, err := values.Plain(r.model)
	if err != nil {
		return nil, err
	}
	r.noticeNames("these scales are of no quantised weight, and are dropped", r.model.Unapplied)
	r.Notices = slices.Concat(r.Notices, r.model.UnscaledNotices(), r.model.UnlistedNotices())
	r.changesLayout = true
	r.editConfigs(convention.WithoutSettings)
	return all, r.checkKeep(all)
}

// A plainRule says what becomes of the tensors that get no scales.
type plainRule struct {
	to        safetensors.DType // what narrow tensors become
	castsWide bool              // Those of 16 bits or more are cast too.
	sparesF32 bool              // F32 is not, since a mostly 16-bit model has it on purpose.
}

// addPlain adds a job for each tensor that gets no scales: a cast if it was quantised or the rule says so,
// and otherwise a copy. It returns how many tensors of 16 bits or more change their dtype.
func (r *rewrite) addPlain(tensors []values.Tensor, rule plainRule) (wideCast int) {
	var spared []string
	for _, t := range tensors {
		from, to := t.Weight.DType, rule.to
		isWide := from.Bits() >= 16
		switch {
		case t.Weight.Layout != nil:
		case r.keeps(t):
			to = from
		case r.isQuantised && isWide && r.model.Config.Family.NeedsFloat32(t.Name) && isCastable(t):
			to = safetensors.F32
		case from == to || !isCastable(t) || isWide && !rule.castsWide:
			to = from
		case from == safetensors.F32 && rule.sparesF32:
			to = from
			spared = append(spared, t.Name)
		case isWide:
			wideCast++
		}
		switch {
		case to == from && t.IsAsStored():
			r.addCopy(t)
		case convention.TorchNames[to] == "":
			r.addCast(t, rule.to, half.Rounding{}) // It is rearranged, and no cast writes its own dtype.
		default:
			r.addCast(t, to, half.Rounding{})
		}
	}
	r.noticeNames("these stay F32, as they were in a 16-bit model", spared)
	return wideCast
}
