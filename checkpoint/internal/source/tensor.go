package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A Tensor is one as it is stored.
type Tensor struct {
	safetensors.Info
	Shard *Shard // nil if only its header is known

	// IsOwn is false if the index leaves the tensor out, or if it is in a sibling
	// of the one shard that was opened.
	IsOwn bool
}

// Facts describes the tensor's dtype.
func (t *Tensor) Facts() tensorfile.Facts { return tensorfile.FactsOf(t.DType) }

// StoredSize is Size for an unknown dtype too.
func (t *Tensor) StoredSize() int64 {
	if t.DType.Bits() != 0 {
		return t.Size()
	}
	r, err := t.Shard.Reader(t.Name)
	if err != nil {
		return 1 // Reading that byte will give the error.
	}
	return r.Size()
}

// ReadAt fills p with the tensor's bytes from offset on.
func (t *Tensor) ReadAt(p []byte, offset int64) error {
	r, err := t.Shard.Reader(t.Name)
	if err != nil {
		return err
	}
	if err := pieces.Fill(p, r, offset); err != nil {
		return fmt.Errorf("reading %s: %w", t.Shard.Name, err)
	}
	return nil
}

// String is for errors.
func (t *Tensor) String() string {
	return fmt.Sprintf("%.200q (%.20s %.80s)", t.Name, t.DType, fmt.Sprint(t.Shape))
}

// Tensors are sorted by name.
type Tensors []*Tensor

// sorted keeps the first of two with one name.
func (all Tensors) sorted() Tensors {
	slices.SortStableFunc(all, func(a, b *Tensor) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b *Tensor) bool { return a.Name == b.Name })
}

// Find returns the tensor with the first of the names that any has, or nil.
func (all Tensors) Find(names ...string) *Tensor {
	for _, name := range names {
		i, found := slices.BinarySearchFunc(all, name, func(t *Tensor, name string) int { return strings.Compare(t.Name, name) })
		if found {
			return all[i]
		}
	}
	return nil
}

// SplitName splits "a.b.c" into the module "a.b." and the leaf "c".
func SplitName(name string) (module, leaf string) {
	i := strings.LastIndexAny(name, "./") + 1
	return name[:i], name[i:]
}

// ModuleName returns "a.b" for "a.b.c".
func ModuleName(name string) string {
	module, _ := SplitName(name)
	return module[:max(0, len(module)-1)]
}
