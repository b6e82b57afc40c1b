package convention

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// A Weight is a tensor of the unquantised model, and how it is stored.
type Weight struct {
	Name   string
	Shape  []int             // in values; a stack of experts is [experts, out, in]
	DType  safetensors.DType // of the values
	Stored *source.Tensor    // its values, or their codes
	Layout *Layout           // nil without scales
	Err    error             // why its values cannot be had

	// These say whether the last two dimensions are the other way round from Shape:
	// in Stored, and in the unquantised model as transformers has it.
	IsStoredTurned, IsPlainTurned bool
}

// AsStored returns a tensor as a Weight, without regard to any scale.
func AsStored(t *source.Tensor) *Weight {
	return &Weight{Name: t.Name, Shape: t.Shape, DType: t.DType, Stored: t}
}

func (w *Weight) setLayout(l *Layout) {
	w.Layout = l
	w.Shape = l.Shape
	if l.Padding > 0 {
		w.Shape = []int{l.Shape[0], l.Shape[1] - l.Padding}
	}
	w.DType = dtypeOf(l.Format)
}

// dtypeOf returns the dtype that stores a format. One that safetensors lacks gets the format's own name.
func dtypeOf(f *microfloat.Format) safetensors.DType {
	if dtype := tensorfile.DTypeOf(f); dtype != "" {
		return safetensors.DType(dtype)
	}
	return safetensors.DType(f.String())
}

// turn says that the weight, whose Shape is as it is stored, stands for the transposes of its matrices.
func (w *Weight) turn() {
	w.Shape = Turned(w.Shape)
	w.IsStoredTurned = true
}

// Turned returns a shape with its last two dimensions swapped.
func Turned(shape []int) []int {
	turned := slices.Clone(shape)
	slices.Reverse(turned[len(turned)-2:])
	return turned
}

// IsFloat reports whether the values are real floating-point numbers.
func (w *Weight) IsFloat() bool { return w.Layout != nil || w.Stored.Facts().IsFloat() }

// Scaling describes for people how the weight is scaled. It is "" for a plain tensor.
func (w *Weight) Scaling() string {
	switch {
	case w.Err != nil:
		return "cannot be read"
	case w.Layout != nil:
		return w.Layout.String()
	}
	return ""
}

// A Model is a checkpoint whose weights are paired with their scales.
type Model struct {
	*source.Source
	Config  *Config
	Weights []*Weight // sorted by name

	// Activations are the scales of inputs and of attention, which are no part of any weight.
	Activations []*Weight
	// Unapplied names the dropped scales that go with no quantised weight.
	Unapplied []string

	roles map[*source.Tensor]Role // Plain tensors are left out.
}

// Open reads the headers of what safetensors.Open takes, and the configs beside it.
// isUnscaled is the user's word that FP8 is plain, unless the config or a marker says otherwise.
func Open(path string, isUnscaled bool) (*Model, error) {
	src, err := source.Open(path)
	if lost, isLost := errors.AsType[*source.LostShardError](err); isLost {
		return nil, nameLostScale(lost)
	}
	if err != nil {
		return nil, err
	}
	return Read(src, isUnscaled), nil
}

// Read works out what a source's tensors mean. What its manifests do not describe is classified.
func Read(src *source.Source, isUnscaled bool) *Model {
	m := &Model{Source: src, Config: readConfig(src), roles: map[*source.Tensor]Role{}}
	listed, rest := m.readManifests()
	m.Weights = sortWeights(append(m.classify(rest, isUnscaled), listed...))
	return m
}

// nameLostScale returns the error for a missing shard. If that held the scale of a weight in another, it names both.
func nameLostScale(lost *source.LostShardError) error {
	for _, codes := range lost.Listed {
		if codes.DType == source.Absent || !isNarrow(codes) {
			continue
		}
		name, _ := exportersFor(codes)
		l := layer{name: name, all: lost.Listed}
		if scale := l.find(scaleNames...); scale != nil && scale.DType == source.Absent {
			return fmt.Errorf("%w; %.200q is lost, and it is the scale of %.200q", lost.Unwrap(), scale.Name, codes.Name)
		}
	}
	return lost.Unwrap()
}

// sortWeights sorts weights by name. Two that stand for one name become one, which is refused.
func sortWeights(all []*Weight) []*Weight {
	slices.SortStableFunc(all, func(a, b *Weight) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(all); i++ {
		if first, twin := all[i-1], all[i]; first.Name == twin.Name {
			first.Err = fmt.Errorf("both %v and %v stand for it", first.Stored, twin.Stored)
		}
	}
	return slices.CompactFunc(all, func(a, b *Weight) bool { return a.Name == b.Name })
}

// Find returns the weight of this name, or nil.
func (m *Model) Find(name string) *Weight {
	i, found := slices.BinarySearchFunc(m.Weights, name, func(w *Weight, name string) int {
		return strings.Compare(w.Name, name)
	})
	if !found {
		return nil
	}
	return m.Weights[i]
}

// RoleOf returns what a tensor of one of the model's shards is to it.
func (m *Model) RoleOf(t *source.Tensor) Role {
	if !t.IsOwn {
		t = m.Tensors.Find(t.Name) // A copy that the index does not list goes the way of the one that it does.
	}
	return m.roles[t]
}

// UnscaledNotices names the FP8 weights that are taken at face value in a model whose other layers have scales.
func (m *Model) UnscaledNotices() []string {
	var names []string
	for _, w := range m.Weights {
		if w.Layout == nil && w.Err == nil && isMicrofloat(w.Stored) {
			names = append(names, w.Name)
		}
	}
	if len(names) == 0 || !m.HasScales() {
		return nil
	}
	return []string{"other layers have scales, but these FP8 tensors have none, and are taken to have the scale 1: " +
		strings.Join(names, ", ")}
}

// HasScales reports whether any weight is quantised, readably or not.
func (m *Model) HasScales() bool {
	return slices.ContainsFunc(m.Weights, func(w *Weight) bool { return w.Layout != nil || w.Err != nil })
}
