package checkpoint

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/half/half/internal/mmap"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/safetensors"
)

// Weight describes a tensor of the model, whatever its storage.
type Weight struct {
	Name    string            // as in the unquantised model: x.weight, never x.weight_packed
	Shape   []int             // in values, not packed bytes; stacked experts are [experts, out, in]
	DType   safetensors.DType // of the values: F4 even where they are stored in U8
	Scaling string            // for people to read; "" if there is none
}

// Model is an open checkpoint whose weights are paired with their scales. It is
// safe for concurrent use.
type Model struct {
	*source
	options     safetensors.Options
	config      *config
	weights     []*weight // sorted by name
	unapplied   []string
	attachments *attachments

	mutex    sync.Mutex
	mappings map[*shard][]byte // nil after Close
}

// Open reads the headers of what [safetensors.Open] takes, and any config.json
// beside it. It panics if o.Policy is invalid. The options bear on [Model.Operator].
//
// A weight whose values cannot be had does not stop the model from opening:
// asking for them gives the error.
func Open(path string, o safetensors.Options) (*Model, error) {
	if o.Policy > safetensors.KeepNative {
		panic(fmt.Sprint("checkpoint: invalid Policy ", o.Policy))
	}
	m, err := openUnpaired(path)
	if err == nil {
		m.options = o
		m.pair()
	}
	return m, err
}

func openUnpaired(path string) (*Model, error) {
	src, err := openSource(path)
	if err != nil {
		return nil, err
	}
	return &Model{source: src, config: readConfig(src), attachments: findAttachments(src.tensors), mappings: map[*shard][]byte{}}, nil
}

func (m *Model) pair() {
	m.weights, m.unapplied = pairWeights(m.attachments, m.config)
}

// Weights lists the weights by name, without scales and markers. A plain tensor is one too.
func (m *Model) Weights() []Weight {
	all := make([]Weight, len(m.weights))
	for i, w := range m.weights {
		all[i] = w.Weight
		all[i].Shape = slices.Clone(w.Shape)
	}
	return all
}

// Float32s returns a floating weight's values in new memory, with its scales
// applied in float32. FP8 without a scale has the scale 1.
//
// The error wraps [safetensors.ErrNotFound] for an unknown name, and
// [errors.ErrUnsupported] for a way of quantising that this package does not read.
func (m *Model) Float32s(name string) ([]float32, error) {
	w, err := m.floating(name)
	if err != nil {
		return nil, err
	}
	if w.len() > math.MaxInt/4 {
		return nil, inTensor(name, errTooLarge)
	}
	var r reader
	values := make([]float32, w.len())
	for at, n := range pieces.Of(0, w.len()) {
		piece, err := r.stored(w, at, n)
		if err != nil {
			return nil, inTensor(name, err)
		}
		copy(values[at:], piece)
	}
	return values, nil
}

var errTooLarge = errors.New("it is too large for this host's address space")

// Close releases the files. Under Mmap, Operators must not be used after it.
// Closing again does nothing.
func (m *Model) Close() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	err := m.close()
	for _, mapping := range m.mappings {
		if mapping != nil {
			err = errors.Join(err, mmap.Unmap(mapping))
		}
	}
	m.mappings = nil
	return err
}

func (m *Model) find(name string) *weight {
	if i, found := slices.BinarySearchFunc(m.weights, name, func(w *weight, name string) int { return strings.Compare(w.Name, name) }); found {
		return m.weights[i]
	}
	return nil
}

func (m *Model) floating(name string) (*weight, error) {
	w := m.find(name)
	if w == nil {
		return nil, inTensor(name, safetensors.ErrNotFound)
	}
	err := w.check()
	if err == nil && !w.isFloat() {
		err = unsupported(fmt.Sprintf("its dtype %.20q is not a real floating one", w.DType))
	}
	return w, inTensor(name, err)
}
