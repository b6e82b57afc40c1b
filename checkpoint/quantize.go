package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/internal/formats"
	"github.com/half/half/safetensors"
)

// Quantize writes a model whose linear layers are in FP8 or FP4, with a config
// that says so. It panics for an unknown Scheme.
//
// Embeddings, the output head, routers, vision towers, stacked experts, and
// matrices that the scheme's blocks or tiles do not divide stay wide, and are in
// [Report.Left]. It is an error if that leaves nothing, or if a weight to be
// quantised has a NaN or an infinity. Layers that are fused at load share NVFP4's
// second scale. FP4 needs a BF16 model, so wide tensors are then cast as by [Dequantize].
func Quantize(ctx context.Context, in, out string, to Scheme, o Options) (*Report, error) {
	if _, isKnown := schemes[to]; !isKnown {
		panic(fmt.Sprintf("checkpoint: unknown Scheme %q", to))
	}
	return rewriteModel(ctx, in, out, o, func(r *rewrite) error { return r.planQuantize(to) })
}

func (r *rewrite) planQuantize(to Scheme) error {
	if err := r.startPlain(); err != nil {
		return err
	}
	if slices.ContainsFunc(r.weights, (*weight).isQuantised) {
		r.notice("the input is quantised already, so the errors add up")
	}
	dtype := r.usualDType()
	if to.isFP4() {
		dtype, r.newConfig = safetensors.BF16, withDType(r.newConfig, safetensors.BF16)
	}
	var wide []*weight
	largest := map[string]*float32{}
	for _, w := range r.weights {
		switch why := r.whyWide(w, to); {
		case len(w.Shape) < 2 || !w.isCastable():
			wide = append(wide, w)
		case why != "":
			wide, r.Left = append(wide, w), append(r.Left, Left{w.Name, why})
		case schemes[to].blocks == 0:
			r.addTiles(w, to, dtype)
		default:
			if largest[fusedName(w)] == nil {
				largest[fusedName(w)] = new(float32)
			}
			r.addBlocks(w, to, largest[fusedName(w)])
		}
	}
	if len(r.jobs) == 0 {
		return r.nothingToQuantize()
	}
	if r.addPlain(wide, formats.Of(dtype), to.isFP4()) > 0 && to.isFP4() {
		r.notice("the wide tensors are cast to BF16, since FP4 needs a BF16 model")
	}
	if !r.writesConfig {
		r.notice("no " + configName + " was written, and transformers needs one; it comes only from a folder that has one, into a folder")
		return nil
	}
	// DeepSeek V4 says there that its experts are FP4.
	r.newConfig = r.newConfig.Without("expert_dtype").With(quantizationKey, to.config(r.wideLayers(to)))
	return nil
}

func (r *rewrite) whyWide(w *weight, to Scheme) string {
	if len(w.Shape) < 2 {
		return "it is no matrix"
	}
	if r.keeps(w) {
		return "it is to be kept"
	}
	return cmp.Or(r.config.whyNotLinear(w), to.whyMisfit(matrixOf(w.Shape)))
}

// usualDType is the one of the three that most plain values have.
func (r *rewrite) usualDType() safetensors.DType {
	counts := map[safetensors.DType]float64{}
	for _, w := range r.weights {
		counts[w.DType] += float64(w.len())
	}
	return slices.MaxFunc([]safetensors.DType{safetensors.BF16, safetensors.F16, safetensors.F32}, func(a, b safetensors.DType) int {
		return cmp.Compare(counts[a], counts[b])
	})
}

func (r *rewrite) nothingToQuantize() error {
	var reasons []string
	for _, left := range r.Left[max(0, len(r.Left)-3):] {
		reasons = append(reasons, left.Name+": "+left.Reason)
	}
	if len(reasons) == 0 {
		return errors.New("nothing to quantise: there is no floating matrix")
	}
	return fmt.Errorf("nothing to quantise (%s)", strings.Join(reasons, "; "))
}

// wideLayers names them for the config, with lm_head even if that is tied, and so not stored.
func (r *rewrite) wideLayers(to Scheme) []string {
	layers := []string{"lm_head"}
	for _, left := range r.Left {
		layer, isLayer := strings.CutSuffix(left.Name, ".weight")
		if !isLayer {
			module, _ := splitName(left.Name)
			if layer = withoutDot(module); !strings.HasSuffix(layer, "experts") {
				continue
			}
		}
		// transformers moves a tower within the model as it loads it.
		if tower := towers.FindStringSubmatch(layer); tower != nil && to != FP8Block {
			layers = append(layers, `re:(.*\.)?`+tower[2]+`\..*`)
		}
		layers = append(layers, layer)
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}
