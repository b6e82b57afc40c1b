package checkpoint

import (
	"context"
	"io/fs"
	"slices"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/rewrite"
	"github.com/half/half/safetensors"
)

// Convert casts a model's floating tensors to F32, F16, BF16, F8E4M3 or F8E5M2,
// without scales. Another dtype is an [fs.ErrInvalid]. It panics for an invalid rounding.
//
// Quantised tensors are copied, with whatever has meaning only beside them. A
// value that is too large is a [strconv.ErrRange], unless r saturates.
func Convert(ctx context.Context, in, out string, to safetensors.DType, r half.Rounding, o Options) (*Report, error) {
	if err := checkDType(to, safetensors.F8E4M3, safetensors.F8E5M2); err != nil {
		return nil, err
	}
	half.From[half.Half](0, r) // This panics here, where the caller can recover, and not in a worker.
	return o.report(rewrite.Convert(ctx, to, r, o.between(in, out)))
}

// Dequantize writes the plain model in BF16, F16 or F32. Another dtype is an [fs.ErrInvalid].
// Scales are applied and dropped, experts are arranged as transformers wants
// them, and the quantisation is taken out of the config.
//
// Other floating tensors are cast too, except for the F32 ones of a model whose
// plain tensors are mostly 16-bit. It writes nothing if any weight's values
// cannot be had, or if one is too large: that is a [strconv.ErrRange].
func Dequantize(ctx context.Context, in, out string, to safetensors.DType, o Options) (*Report, error) {
	if err := checkDType(to); err != nil {
		return nil, err
	}
	return o.report(rewrite.Dequantize(ctx, to, o.between(in, out)))
}

// checkDType returns an error unless to is F32, F16, BF16 or one of the others.
func checkDType(to safetensors.DType, others ...safetensors.DType) error {
	if convention.TorchNames[to] == "" && !slices.Contains(others, to) {
		return fault.Of(fs.ErrInvalid, "the dtype %.20q cannot be written", to)
	}
	return nil
}
