package checkpoint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/internal/formats"
	"github.com/half/half/safetensors"
)

// Convert casts a model's floating tensors to F32, F16, BF16, F8E4M3 or F8E5M2,
// without scales. It panics for another dtype, or an invalid rounding.
//
// Quantised tensors are copied, with whatever has meaning only beside them. A
// value that is too large is a [strconv.ErrRange], unless r saturates.
func Convert(ctx context.Context, in, out string, to safetensors.DType, r half.Rounding, o Options) (*Report, error) {
	format := formatFor(to, safetensors.F8E4M3, safetensors.F8E5M2)
	half.From[half.Half](0, r) // panics here, where the caller can recover
	return rewriteModel(ctx, in, out, o, func(w *rewrite) error { return w.planConvert(format, r) })
}

// formatFor panics unless to is F32, F16, BF16 or one of the others.
func formatFor(to safetensors.DType, others ...safetensors.DType) *formats.Format {
	if torchNames[to] == "" && !slices.Contains(others, to) {
		panic(fmt.Sprintf("checkpoint: cannot write %q", to))
	}
	return formats.Of(to)
}

func (r *rewrite) planConvert(to *formats.Format, rounding half.Rounding) error {
	all := make([]*weight, 0, len(r.tensors))
	for _, s := range r.shards {
		for _, t := range s.tensors {
			all = append(all, asStored(t))
		}
	}
	if err := r.checkKeep(all); err != nil {
		return err
	}
	var narrowed []string
	r.jobs = make([]*job, 0, len(all))
	isMostly16 := isMostlyNarrow(all)
	for _, w := range all {
		// One that another shard's namesake hides goes the same way.
		isBound := r.attachments.isBound(w.stored) || !w.stored.isOwn && r.attachments.isBound(find(r.tensors, w.Name))
		if isBound {
			r.Left = append(r.Left, Left{w.Name, "a quantised tensor or its scale"})
		}
		if isBound || w.DType == to.DType || !w.isCastable() || r.keeps(w) {
			r.addCopy(w)
			continue
		}
		if r.addCast(w, to, rounding); isMostly16 && w.DType == safetensors.F32 {
			narrowed = append(narrowed, w.Name)
		}
	}
	slices.SortFunc(r.Left, func(a, b Left) int { return strings.Compare(a.Name, b.Name) })
	if len(narrowed) > 0 {
		r.notice("these F32 tensors of a mostly 16-bit model were narrowed, and may need their precision: " + strings.Join(narrowed, ", "))
	}
	if len(r.Left) > 0 {
		r.notice("quantised tensors were copied as they are; dequantize applies their scales")
	}
	switch {
	case !r.writesConfig:
	case r.config.text == nil:
		return r.config.err
	case r.config.err != nil:
		r.notice(fmt.Sprintf("%s is left alone: %v", configName, r.config.err))
	case len(r.Left) > 0 || r.config.isQuantised:
		r.notice(configName + " is left alone, since the model is quantised")
	case to.Micro != nil:
		r.notice(configName + " is left alone, since its dtype cannot be FP8; quantize writes an FP8 model that loads")
	default:
		r.newConfig = withDType(r.newConfig, to.DType)
	}
	return nil
}

// isMostlyNarrow reports whether most floating values have 16 bits or fewer.
// Such a model has its F32 tensors on purpose.
func isMostlyNarrow(weights []*weight) bool {
	var lead float64
	for _, w := range weights {
		if w.isFloat() && w.DType.Bits() <= 16 {
			lead += float64(w.len())
		} else if w.isFloat() {
			lead -= float64(w.len())
		}
	}
	return lead > 0
}
