package checkpoint

import (
	"context"
	"fmt"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/rewrite"
)

// Scheme is a way for [Quantize] to store a linear layer.
type Scheme string

// All but FP8Block have compressed-tensors' layout and config, except that gpt-oss has
// its own for MXFP4. Those with blocks pick their scales by mx.LeastError.
const (
	FP8      Scheme = "fp8"       // E4M3, with a scale for each row in the model's dtype
	FP8Block Scheme = "fp8-block" // E4M3, with an F32 scale for each tile of 128×128, as DeepSeek has it
	MXFP8    Scheme = "mxfp8"
	MXFP4    Scheme = "mxfp4"
	NVFP4    Scheme = "nvfp4"
)

var schemes = map[Scheme]*convention.Scheme{
	FP8:      convention.FP8,
	FP8Block: convention.FP8Block,
	MXFP8:    convention.MXFP8,
	MXFP4:    convention.MXFP4,
	NVFP4:    convention.NVFP4,
}

// Quantize writes a model whose linear layers and experts are in FP8 or FP4, with a
// config that says so. It panics for an unknown Scheme.
//
// What a loader would not take quantised stays wide, and is in [Report.Left]:
// embeddings, heads, routers, vision and audio towers, matrices that the scheme's
// blocks or tiles do not divide, and all that is fused at load with one of those.
// It is an error if that leaves nothing, if the model is an adapter, or if a weight
// to be quantised has a NaN or an infinity. Where a known loader misreads the result,
// [Report.Notices] says so.
//
// Layers that are fused at load share NVFP4's second scale. FP4 needs a BF16 model,
// so wide tensors are then cast as by [Dequantize].
func Quantize(ctx context.Context, in, out string, to Scheme, o Options) (*Report, error) {
	scheme, isKnown := schemes[to]
	if !isKnown {
		panic(fmt.Sprintf("checkpoint: unknown Scheme %q", to))
	}
	return o.report(rewrite.Quantize(ctx, scheme, o.between(in, out)))
}
