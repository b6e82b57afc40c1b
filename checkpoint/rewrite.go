package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/jsonedit"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// Options is for [Convert], [Quantize] and [Dequantize].
//
// All three read in as [Open] does. If that is one file, out is a file, or a
// folder that exists or ends in a slash. If it is a folder, out is one too, unless
// it ends in .safetensors or .json, and gets the model's other files. Shards stay
// shards. An out that cannot be such a path is [fs.ErrInvalid].
type Options struct {
	// Force replaces a model at out, which is otherwise [fs.ErrExist]. Other files
	// there are kept. No file of the input is ever replaced.
	Force bool

	// Keep leaves alone the weights whose whole name matches one of these patterns.
	// They are [path.Match]'s, except that a star also takes slashes. One that matches
	// nothing is an error. A quantised weight is still dequantised, except by Convert.
	Keep []string

	// Measure sets the errors and counts of each [Change], which takes longer.
	Measure bool

	// Progress, if set, is called with counts of bytes read, by one goroutine at a time.
	Progress func(done, total int64)

	_ struct{} // so that fields can be added
}

// Report says what was written.
type Report struct {
	Changed []Change // in the order of the files
	Copied  int      // how many tensors are as they were
	Left    []Left   // by name

	// Notices are sentences for the user: what was lost, left out, or not made true.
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

// A rewrite makes one model of another.
type rewrite struct {
	*Model
	Options
	Report

	jobs         []*job
	prepare      []*job // these run first, and write nothing
	newConfig    jsonedit.Object
	writesConfig bool

	// changesLayout is false for Convert, whose tensors keep their names and scales.
	changesLayout bool
}

// An output is a tensor to be written, and then its place.
type output struct {
	tensorfile.Entry
	file   io.WriterAt
	offset int64
}

func newOutput(name string, dtype safetensors.DType, shape ...int) *output {
	return &output{Entry: tensorfile.Entry{Name: name, DType: string(dtype), Shape: shape, Size: safetensors.Info{DType: dtype, Shape: shape}.Size()}}
}

// rewriteModel lets plan add jobs and set the config, and then writes.
func rewriteModel(ctx context.Context, in, out string, o Options, plan func(*rewrite) error) (*Report, error) {
	m, err := openUnpaired(in)
	if err != nil {
		return nil, err
	}
	defer func() { _ = m.Close() }() // it was only read
	r := &rewrite{Model: m, Options: o, newConfig: m.config.text}
	dst, err := newDestination(m.source, in, out, o.Force)
	if err != nil {
		return nil, err
	}
	r.writesConfig = dst.isModel && (m.config.text != nil || m.config.err != nil)
	if err := plan(r); err != nil {
		return nil, err
	}
	if err := r.write(ctx, dst); err != nil {
		return nil, err
	}
	r.reportCosts()
	return &r.Report, nil
}

func (r *rewrite) notice(text string) { r.Notices = append(r.Notices, text) }

// checkKeep takes the names that the patterns are for.
func (r *rewrite) checkKeep(weights []*weight) error {
	for _, pattern := range r.Keep {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
		if !slices.ContainsFunc(weights, func(w *weight) bool { return matches(pattern, w.Name) }) {
			return fmt.Errorf("%q matches no tensor to keep; a pattern must match a whole name, as '*norm*' does", pattern)
		}
	}
	return nil
}

func (r *rewrite) keeps(w *weight) bool {
	return slices.ContainsFunc(r.Keep, func(pattern string) bool { return matches(pattern, w.Name) })
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

// asStored is a tensor without regard to any scale.
func asStored(t *tensor) *weight {
	return &weight{Weight: Weight{Name: t.Name, Shape: t.Shape, DType: t.DType}, stored: t}
}

// isCastable is false of F8_E8M0, which is only ever a scale, and of narrower codes, which always have one.
func (w *weight) isCastable() bool {
	return w.layout != nil || formats.Of(w.DType) != nil
}

// writePieces is the work of a job with one output, each piece of which is made alone.
func writePieces(bytesOf func(k *worker, w *weight, at int64, n int) ([]byte, error)) work {
	return func(j *job, k *worker, start, end int64) error {
		bits := int64(cmp.Or(safetensors.DType(j.outputs[0].DType).Bits(), 8))
		for at, n := range pieces.Of(start, end) {
			data, err := bytesOf(k, j.weight, at, n)
			if err != nil {
				return err
			}
			if err := cmp.Or(k.sinks[0].write(j.outputs[0], at*bits/8, data), k.advance(j.weight, n)); err != nil {
				return err
			}
		}
		return nil
	}
}

var copyPieces = writePieces(func(k *worker, w *weight, at int64, n int) ([]byte, error) {
	piece, err := k.plain.Read(&w.stored.Stored, at, n)
	return piece.Data, err
})

func (r *rewrite) addCopy(w *weight) {
	out := newOutput(w.Name, w.DType, w.Shape...)
	_, total := w.stored.Flat()
	out.Size = w.bytesIn(total)
	r.Copied++
	r.jobs = append(r.jobs, &job{weight: w, outputs: []*output{out}, total: total, work: copyPieces})
}

func (r *rewrite) addCast(w *weight, to *formats.Format, rounding half.Rounding) {
	c, out := cast{to, rounding, r.Measure || mayVanish(w, to)}, newOutput(w.Name, to.DType, w.plainShape()...)
	r.jobs = append(r.jobs, &job{weight: w, outputs: []*output{out}, total: w.len(), cost: new(cost), work: writePieces(c.piece)})
}

func (r *rewrite) reportCosts() {
	r.Changed = make([]Change, 0, len(r.jobs)-r.Copied)
	for _, j := range r.jobs {
		c := j.cost
		if c == nil {
			continue
		}
		change := Change{Name: j.Name, From: j.DType, Clamped: c.clamped}
		if r.Measure {
			change.MaxAbsError, change.RMSError, change.Underflowed, change.NaNs = c.largestError, c.rmsError(), c.underflowed, c.nans
		}
		r.Changed = append(r.Changed, change)
		// Quantising makes zeros by design.
		if to := safetensors.DType(j.outputs[0].DType); len(j.outputs) == 1 && 10*c.underflowed > c.nonzero {
			notice := fmt.Sprintf("%s lost %d of its %d nonzero values to zero", j.Name, c.underflowed, c.nonzero)
			if to.Bits() == 8 {
				notice += "; quantize would scale them into FP8's range"
			}
			r.notice(notice)
		}
	}
}
