package checkpoint

import (
	"context"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/internal/formats"
	"github.com/half/half/safetensors"
)

// Dequantize writes the plain model in BF16, F16 or F32, and panics for another
// dtype. Scales are applied and dropped, gpt-oss's experts are transposed as
// transformers wants them, and the quantisation is taken out of the config.
//
// Other floating tensors are cast too, except for the F32 ones of a model whose
// plain tensors are mostly 16-bit. It writes nothing if any weight's values
// cannot be had, or if one is too large: that is a [strconv.ErrRange].
func Dequantize(ctx context.Context, in, out string, to safetensors.DType, o Options) (*Report, error) {
	format := formatFor(to)
	return rewriteModel(ctx, in, out, o, func(r *rewrite) error {
		if err := r.startPlain(); err != nil {
			return err
		}
		if !slices.ContainsFunc(r.weights, (*weight).isQuantised) {
			r.notice("no weight has scales, so this is only a cast")
		}
		r.addPlain(r.weights, format, true)
		r.newConfig = withDType(r.newConfig, to)
		return nil
	})
}

func (w *weight) isQuantised() bool { return w.layout != nil }

// startPlain checks that every weight can be read, and drops what is not one.
func (r *rewrite) startPlain() error {
	if r.writesConfig && r.config.err != nil {
		return r.config.err
	}
	r.pair()
	for _, w := range r.weights {
		if err := w.check(); err != nil {
			return inTensor(w.Name, err)
		}
	}
	if r.config.refusal != nil {
		return r.config.refusal
	}
	if len(r.unapplied) > 0 {
		r.notice("these scales are of no quantised weight, and are dropped: " + strings.Join(r.unapplied, ", "))
	}
	for _, s := range r.shards {
		for _, t := range s.tensors {
			if !t.isOwn {
				r.notice(t.Name + " is left out, since the index does not list it in " + s.name)
			}
		}
	}
	r.changesLayout, r.newConfig = true, withoutQuantization(r.newConfig)
	return r.checkKeep(r.weights)
}

// addPlain writes weights without scales. Those of 16 bits or more are cast only if castsWide.
func (r *rewrite) addPlain(weights []*weight, to *formats.Format, castsWide bool) (wideCast int) {
	var spared []string
	sparesF32 := isMostlyNarrow(slices.DeleteFunc(slices.Clone(r.weights), (*weight).isQuantised))
	for _, w := range weights {
		isWide := w.DType.Bits() >= 16
		switch {
		case w.isQuantised():
			r.addCast(w, to, half.Rounding{})
		case w.DType == to.DType || !w.isCastable() || r.keeps(w) || isWide && !castsWide:
			r.addCopy(w)
		case w.DType == safetensors.F32 && sparesF32:
			r.addCopy(w)
			spared = append(spared, w.Name)
		default:
			if r.addCast(w, to, half.Rounding{}); isWide {
				wideCast++
			}
		}
	}
	if len(spared) > 0 {
		r.notice("these stay F32, as they were in a 16-bit model: " + strings.Join(spared, ", "))
	}
	return wideCast
}
