package main

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/formats"
	"github.com/half/half/safetensors"
)

const convertHelp = `Usage: half convert -to TYPE [flags] IN OUT

Casts a checkpoint's F64, F32, F16 and BF16 tensors, and FP8 ones that have no
scales. Other tensors and the metadata are copied. So are quantised tensors with
scales beside them, and those scales; they are listed at the end. To apply or to
compute scales, use dequantize or quantize.

` + pathsHelp + `
A value that is too large for TYPE stops the run, unless -saturate is given.

  half convert -to bf16 model.safetensors small.safetensors
  half convert -to f8_e4m3 -keep '*norm*' -report model/ fp8/

`

const targetNames = "bf16, f16, f32, f8_e4m3 or f8_e5m2"

type options struct {
	to       *formats.Format
	rounding half.Rounding
}

func declareConvert(flags *flag.FlagSet) func([]string) error {
	var o options
	flags.Func("to", "cast to this `type`: "+targetNames, o.setTarget)
	flags.Func("round", "round in this `mode`: nearest-even (the default), nearest-away, zero, away, down or up", o.setMode)
	flags.BoolVar(&o.rounding.Saturate, "saturate", false,
		"clamp values that are too large, and infinities, to the largest finite one")
	w := declareWriter(flags, "convert")
	return func(args []string) error {
		if o.to == nil {
			return usageError("-to is required: " + targetNames)
		}
		w.done = "cast to " + o.to.DType
		w.left = "left untouched, as %[2]s: %[1]s"
		w.overflowHint = "use -saturate to clamp it, or -keep to leave the tensor as it is"
		return w.run(args, func(ctx context.Context, in, out string) (*checkpoint.Report, error) {
			return checkpoint.Convert(ctx, in, out, safetensors.DType(o.to.DType), o.rounding, w.Options)
		})
	}
}

func (o *options) setTarget(name string) error {
	if n := formats.Normalized(name); n == "e4m3" || n == "float8e4m3" {
		name = "e4m3fn" // the only one of that name that safetensors can store
	}
	o.to = formats.Find(name)
	if o.to == nil || o.to.DType == "" {
		return errors.New("choose " + targetNames)
	}
	return nil
}

func (o *options) setMode(name string) error {
	for mode, spellings := range [...]string{
		half.ToNearestEven: "nearesteven nearest even",
		half.ToNearestAway: "nearestaway",
		half.ToZero:        "zero towardzero truncate",
		half.AwayFromZero:  "away",
		half.ToNegativeInf: "down floor",
		half.ToPositiveInf: "up ceil",
	} {
		o.rounding.Mode = half.RoundingMode(mode)
		names := append(strings.Fields(spellings), formats.Normalized(o.rounding.Mode.String()))
		if slices.Contains(names, formats.Normalized(name)) {
			return nil
		}
	}
	return errors.New("choose nearest-even, nearest-away, zero, away, down or up")
}
