package checkpoint

import (
	"context"
	"io/fs"
	"slices"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/rewrite"
)

// Scheme is a way for [Quantize] to store a linear layer.
type Scheme string

// All but FP8Block have compressed-tensors' layout and config, except that gpt-oss has
// its own for MXFP4. Those with blocks pick their scales by mx.LeastError.
const (
	FP8      Scheme = "fp8"       // E4M3, with a scale for each row in the model's dtype; the loader rounds inputs to FP8
	FP8Block Scheme = "fp8-block" // E4M3, with an F32 scale for each tile of 128×128, as DeepSeek has it
	MXFP8    Scheme = "mxfp8"
	MXFP4    Scheme = "mxfp4"
	NVFP4    Scheme = "nvfp4"
)

// Quantize writes a model whose linear layers and experts are in FP8 or FP4, with a
// config that says so. An unknown Scheme or [Loader] is an [fs.ErrInvalid].
//
// What a loader would not take quantised stays wide, and is in [Report.Left]:
// embeddings, heads, routers, vision and audio towers, matrices that the scheme's
// blocks or tiles do not divide, and all that is fused at load with one of those.
// It is an error if that leaves nothing, if the model is an adapter, or if a weight
// to be quantised has a NaN or an infinity.
//
// It is an error too if transformers or vLLM is known to load the result wrongly and say nothing,
// unless [Options.For] names the other. Where one fails with an error, [Report.Notices] says so.
//
// Layers that are fused at load share NVFP4's tensor scale. FP4 needs a BF16 model,
// so wide tensors are then cast as by [Dequantize].
func Quantize(ctx context.Context, in, out string, to Scheme, o Options) (*Report, error) {
	i := slices.IndexFunc(convention.Schemes, func(s *convention.Scheme) bool { return s.Name == string(to) })
	if i < 0 {
		return nil, fault.Of(fs.ErrInvalid, "the scheme %.50q is not one of fp8, fp8-block, mxfp8, mxfp4 and nvfp4", to)
	}
	if o.For != "" && o.For != Transformers && o.For != VLLM {
		return nil, fault.Of(fs.ErrInvalid, "the loader %.50q is neither transformers nor vllm", o.For)
	}
	return o.report(rewrite.Quantize(ctx, convention.Schemes[i], o.between(in, out)))
}
