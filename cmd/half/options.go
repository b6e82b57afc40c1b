package main

import (
	"errors"
	"flag"
	"path"
	"slices"
	"strings"

	"github.com/half/half"
)

const convertHelp = `Usage: half convert -to TYPE [flags] IN OUT

Casts a checkpoint's F64, F32, F16 and BF16 tensors, and FP8 ones that have no
scales. Other tensors and the metadata are copied. So are quantised tensors with
scales beside them, and those scales; they are listed at the end.

IN is a safetensors file, an index or a model's folder. Shards stay shards, with
a new index, in the folder OUT. A folder's other files are not copied.

A value that is too large for TYPE stops the run, unless -saturate is given. A
run that stops leaves no output.

  half convert -to bf16 model.safetensors small.safetensors
  half convert -to f8_e4m3 -keep '*norm*' -keep 'lm_head.*' -report model/ fp8/

`

const targetNames = "bf16, f16, f32, f8_e4m3 or f8_e5m2"

type options struct {
	to            *format
	rounding      half.Rounding
	keep          []string
	report, force bool
}

func declareConvert(flags *flag.FlagSet) func([]string) error {
	var o options
	flags.Func("to", "cast to this `type`: "+targetNames, o.setTarget)
	flags.Func("round", "round in this `mode`: nearest-even (the default), nearest-away, zero, away, down or up", o.setMode)
	flags.BoolVar(&o.rounding.Saturate, "saturate", false, "clamp values that are too large, and infinities, to the largest finite one")
	flags.Func("keep", "copy the tensors whose whole name matches this `pattern`, with * ? and [ ]; may be repeated", o.addKeep)
	flags.BoolVar(&o.report, "report", false, "print the error in each tensor that is cast")
	flags.BoolVar(&o.force, "force", false, "replace an existing OUT")
	return func(args []string) error {
		switch {
		case o.to == nil:
			return usageError("-to is required: " + targetNames)
		case len(args) != 2 || slices.Contains(args, ""):
			return usageError("give two paths, IN and OUT")
		}
		return convert(o, args[0], args[1])
	}
}

func (o *options) setTarget(name string) error {
	if n := normalized(name); n == "e4m3" || n == "float8e4m3" {
		name = "e4m3fn" // the only one of that name that safetensors can store
	}
	if o.to = findFormat(name); o.to == nil || o.to.dtype == "" {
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
		if slices.Contains(append(strings.Fields(spellings), normalized(o.rounding.Mode.String())), normalized(name)) {
			return nil
		}
	}
	return errors.New("choose nearest-even, nearest-away, zero, away, down or up")
}

func (o *options) addKeep(pattern string) error {
	o.keep = append(o.keep, pattern)
	_, err := path.Match(pattern, "")
	return err
}

// matches is path.Match, except that a star also takes slashes.
func matches(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
