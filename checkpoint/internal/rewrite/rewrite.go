// Package rewrite makes one model of another, and compares two.
//
// A run first makes a plan: a job for each tensor. Quantising a model of two tensors to NVFP4 gives
//
//	h.0.up.weight   quantise, into weight_packed, weight_scale and weight_global_scale
//	norm.weight     copy
//
// convert.go, dequantize.go and quantize.go each make such a plan, the last with the help of choice.go,
// wide.go and loaders.go. The plan fixes every header, so readback.go can check that the result will be read
// as it is meant, and each tensor has its place in a file before any work starts. Then a crew of workers
// runs the jobs a piece at a time, straight into the new files (crew.go, write.go).
package rewrite

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/folder"
	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/safetensors"
)

// Options are those of package checkpoint, with the two paths.
type Options struct {
	In, Out  string
	Force    bool
	Keep     []string
	Measure  bool
	Unscaled bool
	For      family.Loader // or "" for both
	Progress func(done, total int64)
}

// A Report is that of package checkpoint.
type Report struct {
	Changed            []Change
	Copied, OtherFiles int
	Left               []Left
	Notices            []string
	Read, Written      int64
}

// A Change is a tensor that was cast, quantised or dequantised.
type Change struct {
	Name string
	From safetensors.DType
	*Cost
}

// Left is a tensor that was left as it is, for a reason.
type Left struct{ Name, Reason string }

// A rewrite is one run.
type rewrite struct {
	Options
	Report
	model *convention.Model
	dst   *folder.Destination

	jobs    []*job
	prepare []*job // These run first, and write nothing.

	// configs has the new text of config.json and params.json, if they are written.
	configs map[string]jsonedit.Object
	// settings is the new model's quantisation, as convention.SettingsOf gives it.
	settings    string
	isQuantised bool
	scheme      *convention.Scheme // the one that Quantize writes
	// changesLayout is false for Convert, whose tensors keep their names and scales.
	changesLayout bool
}

// run lets plan add jobs and change the configs, and then writes.
func run(ctx context.Context, o Options, plan func(*rewrite) error) (*Report, error) {
	m, err := convention.Open(o.In, o.Unscaled)
	if err != nil {
		return nil, err
	}
	defer func() { _ = m.Close() }() // It was only read.
	r := &rewrite{Options: o, model: m, configs: map[string]jsonedit.Object{}}
	r.dst, err = folder.New(m.Source, o.In, o.Out, o.Force)
	if err != nil {
		return nil, err
	}
	for _, d := range r.documents() {
		if d.Text == nil {
			return nil, d.Err
		}
		r.configs[d.Name] = d.Text
	}
	if err := plan(r); err != nil {
		return nil, err
	}
	if err := r.write(ctx); err != nil {
		return nil, err
	}
	r.reportCosts()
	return &r.Report, nil
}

// documents returns the configs that go with the new model.
func (r *rewrite) documents() []source.Document {
	if !r.dst.IsModel {
		return nil
	}
	both := []source.Document{r.model.Config.Main, r.model.Config.Params}
	return slices.DeleteFunc(both, func(d source.Document) bool { return !d.Exists() })
}

func (r *rewrite) editConfigs(edit func(jsonedit.Object) jsonedit.Object) {
	for name, text := range r.configs {
		r.configs[name] = edit(text)
	}
}

func (r *rewrite) setDType(dtype safetensors.DType) {
	r.editConfigs(func(text jsonedit.Object) jsonedit.Object { return convention.WithDType(text, dtype) })
}

func (r *rewrite) notice(format string, args ...any) {
	r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
}

// noticeNames adds a notice of a sentence and the names that it is about, if there are any.
func (r *rewrite) noticeNames(sentence string, names []string) {
	if len(names) > 0 {
		r.notice("%s: %s", sentence, strings.Join(names, ", "))
	}
}

// checkKeep fails if a pattern of Keep is malformed, matches none of the tensors, or matches
// a quantised weight that the run would have to widen.
func (r *rewrite) checkKeep(tensors []values.Tensor) error {
	for _, pattern := range r.Keep {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
		if !slices.ContainsFunc(tensors, func(t values.Tensor) bool { return matches(pattern, t) }) {
			return fmt.Errorf("%q matches no tensor to keep; a pattern must match a whole name, as '*norm*' does", pattern)
		}
	}
	for _, t := range tensors {
		if t.Weight.Layout != nil && r.keeps(t) {
			return fmt.Errorf("%.200q cannot be kept as it is, since it is quantised, and the new config would be false of it; "+
				"to keep it wide, dequantize the model first", t.Name)
		}
	}
	return nil
}

func (r *rewrite) keeps(t values.Tensor) bool {
	return slices.ContainsFunc(r.Keep, func(pattern string) bool { return matches(pattern, t) })
}

// matches reports whether a pattern matches a tensor's own name, or that of the stored weight that it comes from.
// A star takes slashes too, since they are only separators in some frameworks' names.
func matches(pattern string, t values.Tensor) bool {
	hideSlashes := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	isMatch := func(name string) bool {
		matched, _ := path.Match(hideSlashes(pattern), hideSlashes(name)) // checkKeep has given any error.
		return matched
	}
	return isMatch(t.Name) || t.Weight.Name != t.Name && isMatch(t.Weight.Name)
}

// reportCosts fills in the report's changes, and gives notice of tensors that lost many values to zero.
func (r *rewrite) reportCosts() {
	r.Changed = make([]Change, 0, len(r.jobs)-r.Copied)
	var vanished []string
	for _, j := range r.jobs {
		c := j.cost
		if c == nil {
			continue
		}
		r.Changed = append(r.Changed, Change{j.Name, j.Weight.DType, c})
		isCast := len(j.outputs) == 1
		switch {
		case !isCast && c.hadNonzero && !c.keptNonzero:
			vanished = append(vanished, j.Name)
		case isCast && 10*c.Underflowed > c.nonzero:
			r.noticeUnderflow(j)
		}
	}
	r.noticeNames("these became zero throughout, since their values are too small for the scheme's scales", vanished)
}

func (r *rewrite) noticeUnderflow(j *job) {
	hint := ""
	if j.outputs[0].DType.Bits() == 8 {
		hint = "; quantize would scale them into FP8's range"
	}
	r.notice("%s lost %d of its %d nonzero values to zero%s", j.Name, j.cost.Underflowed, j.cost.nonzero, hint)
}
