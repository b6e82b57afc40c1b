package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"sync"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/checkpoint/internal/values"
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
	paired   *convention.Model
	options  safetensors.Options
	mappings source.Mappings

	inUse    sync.RWMutex // Close waits for the calls that are under way.
	isClosed bool
}

// Open reads the headers of what [safetensors.Open] takes, any config.json beside it,
// and a sample of any FP8 that has no scale. It panics if o.Policy is invalid. The options bear on [Model.Operator].
//
// A weight whose values cannot be had does not stop the model from opening:
// asking for them gives the error.
func Open(path string, o safetensors.Options) (*Model, error) { return open(path, o, false) }

// OpenUnscaled is [Open] for a model whose FP8 is known to be a plain cast. It overrules the refusals
// that rest on a tensor's neighbours, on its values or on its file's name. It does not
// overrule a config or a marker, and scales in a known layout are still applied.
func OpenUnscaled(path string, o safetensors.Options) (*Model, error) { return open(path, o, true) }

func open(path string, o safetensors.Options, isUnscaled bool) (*Model, error) {
	if o.Policy > safetensors.KeepNative {
		panic(fmt.Sprint("checkpoint: invalid Policy ", o.Policy))
	}
	paired, err := convention.Open(path, isUnscaled)
	if err != nil {
		return nil, err
	}
	return &Model{paired: paired, options: o}, nil
}

// Weights lists the weights by name, without scales and markers. A plain tensor is one too.
func (m *Model) Weights() []Weight {
	all := make([]Weight, len(m.paired.Weights))
	for i, w := range m.paired.Weights {
		all[i] = Weight{Name: w.Name, Shape: slices.Clone(w.Shape), DType: w.DType, Scaling: w.Scaling()}
	}
	return all
}

// Notices returns sentences for the user about what [Model.Weights] does not show: tensors and files
// that a sharded model's index leaves out, and FP8 that is taken at face value beside layers with scales.
func (m *Model) Notices() []string { return append(m.paired.Notices(), m.paired.UnscaledNotices()...) }

// Float32s returns a floating weight's values in new memory, with its scales
// applied in float32. FP8 without a scale is taken at face value only if nothing
// shows that it should have one: see [OpenUnscaled].
//
// The error wraps [safetensors.ErrNotFound] for an unknown name, and
// [errors.ErrUnsupported] for a way of quantising that this package does not read.
func (m *Model) Float32s(name string) ([]float32, error) {
	m.inUse.RLock()
	defer m.inUse.RUnlock()
	w, err := m.floating(name)
	if err != nil {
		return nil, fault.InTensor(name, err)
	}
	t := values.Of(w)
	if t.Len() > math.MaxInt/4 {
		return nil, fault.InTensor(name, errTooLarge)
	}
	var r values.Reader
	all := make([]float32, t.Len())
	for at, n := range pieces.OfLen(0, t.Len(), t.PieceLen()) {
		if err := r.Fill(all[at:][:n], t, at); err != nil {
			return nil, fault.InTensor(name, err)
		}
	}
	return all, nil
}

var errTooLarge = errors.New("it is too large for this host's address space")

// Close releases the files. Under Mmap, Operators must not be used after it.
// Closing again does nothing.
func (m *Model) Close() error {
	m.inUse.Lock()
	defer m.inUse.Unlock()
	m.isClosed = true
	return errors.Join(m.paired.Close(), m.mappings.Close())
}

// floating returns a weight whose values can be had. The caller holds inUse.
func (m *Model) floating(name string) (*convention.Weight, error) {
	w := m.paired.Find(name)
	switch {
	case w == nil:
		return nil, safetensors.ErrNotFound
	case m.isClosed:
		return nil, fs.ErrClosed
	}
	if err := values.Check(w); err != nil {
		return nil, err
	}
	if !w.IsFloat() {
		return nil, fault.Unsupported("its dtype %.20q is not a real floating one", w.DType)
	}
	return w, nil
}
