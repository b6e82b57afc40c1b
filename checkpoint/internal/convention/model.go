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
	w.DType = dtypeOf(l.Format)
}

// dtypeOf names a format that has no dtype after itself.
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

// Scaling is for people to read. It is "" for a plain tensor.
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

	isBound func(*source.Tensor) bool
}

// Open reads the headers of what safetensors.Open takes, and the configs beside it.
func Open(path string) (*Model, error) {
	src, err := source.Open(path)
	if lost, isLost := errors.AsType[*source.LostShardError](err); isLost {
		return nil, nameLostScale(lost)
	}
	if err != nil {
		return nil, err
	}
	m := &Model{Source: src, Config: readConfig(src)}
	listed, rest := readManifest(src)
	p := newPairing(m, rest)
	m.Weights = sortWeights(append(p.weights(), listed.weights...))
	m.isBound = func(t *source.Tensor) bool { return listed.isBound[t] || p.isBound(t) }
	return m, nil
}

// nameLostScale names a weight whose scale was in a missing shard, if there is one.
func nameLostScale(lost *source.LostShardError) error {
	for _, codes := range lost.Listed {
		if codes.DType == source.Absent || !isCodes(codes) {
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

// sortWeights makes one refused weight of two with the same name.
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

// IsBound reports whether a tensor must keep its bytes, for its own sake or another's.
func (m *Model) IsBound(t *source.Tensor) bool {
	// One that another shard's namesake hides goes the same way.
	return m.isBound(t) || !t.IsOwn && m.isBound(m.Tensors.Find(t.Name))
}

// HasScales reports whether any weight is quantised, readably or not.
func (m *Model) HasScales() bool {
	return slices.ContainsFunc(m.Weights, func(w *Weight) bool { return w.Scaling() != "" })
}
