package main

import (
	"context"
	"errors"
	"flag"
	"strings"

	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/formats"
	"github.com/half/half/safetensors"
)

const quantizeHelp = `Usage: half quantize -to SCHEME [flags] IN OUT

Quantises a model's linear layers and experts, and says so in its config.json.
Other matrices stay wide, and are listed with the reason. A model that
transformers or vLLM is known to load wrongly is refused, unless -for names the other.

  fp8         E4M3, with a scale for each row; the loader rounds inputs to FP8 too
  fp8-block   E4M3, with a scale for each tile of 128×128, as DeepSeek has it
  mxfp8       E4M3, with a power of two for each block of 32
  mxfp4       E2M1, likewise
  nvfp4       E2M1, with an E4M3 scale for each block of 16, and one for the matrix

` + pathsHelp + `
  half quantize -to nvfp4 model/ model-nvfp4/
  half quantize -to fp8 -keep '*down_proj*' -report model/ model-fp8/

`

const schemeNames = "fp8, fp8-block, mxfp8, mxfp4 or nvfp4"

func declareQuantize(flags *flag.FlagSet) func([]string) error {
	var to checkpoint.Scheme
	flags.Func("to", "quantise to this `scheme`: "+schemeNames, func(name string) error {
		all := []checkpoint.Scheme{checkpoint.FP8, checkpoint.FP8Block, checkpoint.MXFP8, checkpoint.MXFP4, checkpoint.NVFP4}
		for _, to = range all {
			if formats.Normalized(string(to)) == formats.Normalized(name) {
				return nil
			}
		}
		return errors.New("choose " + schemeNames)
	})
	w := declareWriter(flags, "quantize")
	flags.Func("for", "write for this `loader` alone: transformers or vllm", func(name string) error {
		w.For = checkpoint.Loader(strings.ToLower(name))
		if w.For != checkpoint.Transformers && w.For != checkpoint.VLLM {
			return errors.New("choose transformers or vllm")
		}
		return nil
	})
	return func(args []string) error {
		if to == "" {
			return usageError("-to is required: " + schemeNames)
		}
		w.done = "changed for " + string(to)
		w.left = "left wide: %s, since %s"
		w.overflowHint = "use -keep to leave the tensor as it is"
		return w.run(args, func(ctx context.Context, in, out string) (*checkpoint.Report, error) {
			return checkpoint.Quantize(ctx, in, out, to, w.Options)
		})
	}
}

const dequantizeHelp = `Usage: half dequantize [-to TYPE] [flags] IN OUT

Writes the plain model of an FP8 or FP4 one. Scales are applied and dropped, and
the quantisation is taken out of config.json. Layers that are quantised to
integers stop the run.

` + pathsHelp + `
  half dequantize model-fp8/ model/

`

func declareDequantize(flags *flag.FlagSet) func([]string) error {
	to := safetensors.BF16
	flags.Func("to", "write this `type`: bf16 (the default), f16 or f32", func(name string) error {
		f := formats.Find(name)
		if f == nil || f.DType == "" || f.Micro != nil {
			return errors.New("choose bf16, f16 or f32")
		}
		to = safetensors.DType(f.DType)
		return nil
	})
	w := declareWriter(flags, "dequantize")
	return func(args []string) error {
		w.done, w.overflowHint = "written as "+string(to), "choose a wider type with -to"
		return w.run(args, func(ctx context.Context, in, out string) (*checkpoint.Report, error) {
			return checkpoint.Dequantize(ctx, in, out, to, w.Options)
		})
	}
}
