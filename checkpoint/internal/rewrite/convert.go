package rewrite

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/safetensors"
)

// Convert casts every floating tensor that stands by itself, and copies the rest.
func Convert(ctx context.Context, to safetensors.DType, rounding half.Rounding, o Options) (*Report, error) {
	return run(ctx, o, func(r *rewrite) error { return r.planConvert(to, rounding) })
}

func (r *rewrite) planConvert(to safetensors.DType, rounding half.Rounding) error {
	all := make([]values.Tensor, 0, len(r.model.Tensors))
	for _, shard := range r.model.Shards {
		for _, t := range shard.Tensors {
			all = append(all, values.Of(convention.AsStored(t)))
		}
	}
	if err := r.checkKeep(all); err != nil {
		return err
	}
	var narrowed []string
	isMostly16 := isMostlyNarrow(all)
	for _, t := range all {
		isBound := r.model.RoleOf(t.Weight.Stored) != convention.Plain
		if isBound {
			r.Left = append(r.Left, Left{t.Name, "a quantised tensor or its scale"})
		}
		if isBound || t.Weight.DType == to || !isCastable(t) || r.keeps(t) {
			r.addCopy(t)
			continue
		}
		r.addCast(t, to, rounding)
		if isMostly16 && t.Weight.DType == safetensors.F32 {
			narrowed = append(narrowed, t.Name)
		}
	}
	slices.SortFunc(r.Left, func(a, b Left) int { return strings.Compare(a.Name, b.Name) })
	r.noticeNames("these F32 tensors of a mostly 16-bit model were narrowed, and may need their precision", narrowed)
	r.noticeCopies()
	r.isQuantised = r.model.HasScales()
	r.settings = cmp.Or(convention.SettingsOf(r.model.Config.Main.Text), convention.SettingsOf(r.model.Config.Params.Text))
	r.convertConfigs(to)
	return nil
}

// noticeCopies says why the tensors that are not plain were not cast.
func (r *rewrite) noticeCopies() {
	refused := slices.IndexFunc(r.model.Weights, func(w *convention.Weight) bool { return w.Err != nil })
	switch {
	case refused >= 0:
		w := r.model.Weights[refused]
		r.notice("quantised tensors were copied as they are, with all that may belong to them; dequantize would refuse %v",
			fault.InTensor(w.Name, w.Err))
	case len(r.Left) > 0:
		r.notice("quantised tensors were copied as they are; dequantize applies their scales")
	}
	r.Notices = append(r.Notices, r.model.UnscaledNotices()...)
}

// convertConfigs changes the configs' dtype, or says why it stays.
func (r *rewrite) convertConfigs(to safetensors.DType) {
	documents := r.documents()
	if len(documents) == 0 {
		return
	}
	name := documents[0].Name
	switch unread := cmp.Or(r.model.Config.Main.Err, r.model.Config.Params.Err); {
	case unread != nil:
		r.notice("%s is left alone: %v", name, unread)
	case len(r.Left) > 0 || r.model.Config.IsQuantised:
		r.notice("%s is left alone, since the model is quantised", name)
	case to.Bits() == 8:
		r.notice("%s is left alone, since its dtype cannot be FP8; quantize writes an FP8 model that loads", name)
	default:
		r.setDType(to)
	}
}

// isMostlyNarrow reports whether most plain floating values have 16 bits or fewer.
// Such a model has its F32 tensors on purpose.
func isMostlyNarrow(tensors []values.Tensor) bool {
	var lead float64
	for _, t := range tensors {
		switch {
		case t.Weight.Layout != nil || !t.Weight.IsFloat():
		case t.Weight.DType.Bits() <= 16:
			lead += float64(t.Len())
		default:
			lead -= float64(t.Len())
		}
	}
	return lead > 0
}
