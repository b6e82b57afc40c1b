package checkpoint

import (
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/rewrite"
	"github.com/half/half/safetensors"
)

// Options is for [Convert], [Quantize] and [Dequantize].
//
// All three read their input as [Open] does. If the input is one file, out is a file, or a folder
// that exists or ends in a slash. If the input is a folder or an index, out is a folder too, unless it
// ends in .safetensors or .json, and it gets the model's other files. Shards stay shards. An out that
// cannot be such a path is [fs.ErrInvalid]. Nothing is ever written outside out, or inside the input.
type Options struct {
	// Force replaces a model at out, which is otherwise [fs.ErrExist]. It overwrites the files that
	// are written, and removes the old model's safetensors files and index. It removes nothing else:
	// if a file would stay that a loader could take for part of the new model, that is an error.
	Force bool

	// Keep copies the weights whose whole name matches one of these patterns. They are [path.Match]'s,
	// except that a star also takes slashes. One that matches nothing is an error. So is one that
	// matches a quantised weight, except in Convert.
	Keep []string

	// For names the one loader that a quantised model is for. [Quantize] then writes a model that
	// the other is known to load wrongly. Without it, the model must be right in both.
	For Loader

	// Unscaled says that FP8 without a known scale is a plain cast, as for [OpenUnscaled].
	Unscaled bool

	// Measure sets the errors and counts of each [Change], which takes longer.
	Measure bool

	// Progress, if set, is called as the work goes on, by one goroutine at a time. total is the size of the
	// input's weights in bytes, and done rises from 0 to total, however often each weight is read.
	Progress func(done, total int64)

	_ struct{} // so that fields can be added
}

// Loader is a program that loads quantised models.
type Loader string

// The loaders that [Quantize] writes for.
const (
	Transformers Loader = "transformers"
	VLLM         Loader = "vllm"
)

func (o Options) between(in, out string) rewrite.Options {
	return rewrite.Options{
		In: in, Out: out, Force: o.Force, Keep: o.Keep, For: family.Loader(o.For),
		Unscaled: o.Unscaled, Measure: o.Measure, Progress: o.Progress,
	}
}

// Report says what was written.
type Report struct {
	Changed    []Change // in the order of the files
	Copied     int      // how many tensors are as they were
	Left       []Left   // by name
	OtherFiles int      // how many were copied with the model, such as its tokenizer

	// Notices are sentences for the user: what was lost, left out or replaced, and which loaders fail on the result.
	Notices []string

	Read, Written int64 // the sizes of the two checkpoints

	_ struct{}
}

// Change is a weight that was cast, quantised or dequantised. Only Clamped is
// counted without [Options.Measure].
type Change struct {
	Name                       string
	From                       safetensors.DType
	MaxAbsError, RMSError      float64
	Clamped, Underflowed, NaNs int64 // saturated; became zero; were NaN

	_ struct{}
}

// Left is a quantised tensor or scale that Convert copied, or a matrix that Quantize left wide.
type Left struct{ Name, Reason string }

// report turns the results of a rewrite that had these options into the caller's.
func (o Options) report(from *rewrite.Report, err error) (*Report, error) {
	if err != nil {
		return nil, err
	}
	r := &Report{Copied: from.Copied, OtherFiles: from.OtherFiles, Notices: from.Notices, Read: from.Read, Written: from.Written}
	r.Changed = make([]Change, len(from.Changed))
	for i, c := range from.Changed {
		change := &r.Changed[i]
		change.Name, change.From, change.Clamped = c.Name, c.From, c.Clamped
		if o.Measure {
			change.MaxAbsError, change.RMSError = c.LargestError, c.RMSError()
			change.Underflowed, change.NaNs = c.Underflowed, c.NaNs
		}
	}
	for _, left := range from.Left {
		r.Left = append(r.Left, Left(left))
	}
	return r, nil
}
