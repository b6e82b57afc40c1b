package source

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A Tensor is one entry of a file's header, with the way to its bytes.
type Tensor struct {
	safetensors.Info
	Shard *Shard // nil if only its header is known

	// IsOwn is false if the index leaves the tensor out, or if it is in a sibling
	// of the one shard that was opened.
	IsOwn bool
}

// Facts describes the tensor's dtype.
func (t *Tensor) Facts() tensorfile.Facts { return tensorfile.FactsOf(t.DType) }

// StoredSize returns how many bytes the tensor takes in its file. Unlike Size, it works for an unknown dtype.
func (t *Tensor) StoredSize() int64 {
	if t.DType.Bits() != 0 || t.Shard.File == nil {
		return t.Size()
	}
	r, err := t.Shard.File.Reader(t.Name)
	if err != nil {
		return 1 // Reading that byte will give the error.
	}
	return r.Size()
}

// ReadAt fills p with the tensor's bytes from offset on.
func (t *Tensor) ReadAt(p []byte, offset int64) error {
	if t.Shard.File == nil {
		return t.Shard.read(t.Name, p, offset)
	}
	r, err := t.Shard.File.Reader(t.Name)
	if err != nil {
		return err
	}
	if err := pieces.Fill(p, r, offset); err != nil {
		return fmt.Errorf("reading %s: %w", t.Shard.Name, err)
	}
	return nil
}

// String gives the name, dtype and shape, for error messages. Each is cut short, since a file may be hostile.
func (t *Tensor) String() string {
	return fmt.Sprintf("%.200q (%.20s %.80s)", t.Name, t.DType, fmt.Sprint(t.Shape))
}

// Tensors are sorted by name.
type Tensors []*Tensor

// sorted sorts the tensors by name, in place. Of two with one name it keeps the first.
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

// WithPrefix returns the tensors whose names start with prefix. The result shares all's memory.
func (all Tensors) WithPrefix(prefix string) Tensors {
	start := sort.Search(len(all), func(i int) bool { return all[i].Name >= prefix })
	rest := all[start:]
	// Most modules are small, so the end is sought in steps that double.
	end := 1
	for end < len(rest) && strings.HasPrefix(rest[end-1].Name, prefix) {
		end *= 2
	}
	end = sort.Search(min(end, len(rest)), func(i int) bool { return !strings.HasPrefix(rest[i].Name, prefix) })
	return rest[:end:end]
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
