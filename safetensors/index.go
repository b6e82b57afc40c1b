package safetensors

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
)

// openIndex adds the tensors that an index lists, and opens their shards.
func (f *File) openIndex(index string, mmap bool) error {
	weights, err := readWeightMap(index)
	if err != nil {
		return err
	}
	shards := map[string]*shard{}
	for _, tensor := range slices.Sorted(maps.Keys(weights)) {
		fail := func(err error) error { return &FormatError{File: index, Tensor: tensor, Err: err} }
		name, isInside := tensorfile.ShardName(weights[tensor])
		if shards[name] == nil {
			if !isInside {
				return fail(fmt.Errorf("its shard %.200q is not inside the index's folder", weights[tensor]))
			}
			s, err := openShard(ospath.Join(ospath.Dir(index), name), name, mmap)
			if errors.Is(err, fs.ErrNotExist) {
				return fail(fmt.Errorf("its shard %.200q is missing: %w", name, fs.ErrNotExist))
			}
			if cause, is := errors.AsType[*fs.PathError](err); is {
				return fail(fmt.Errorf("its shard %.200q cannot be opened: %w", name, cause.Err))
			}
			if err != nil {
				return err
			}
			shards[name], f.shards = s, append(f.shards, s)
		}
		e := findEntry(shards[name].entries, tensor)
		if e == nil {
			return fail(fmt.Errorf("it is missing from its shard %.200q", name))
		}
		f.entries = append(f.entries, e)
	}
	slices.SortFunc(f.shards, func(a, b *shard) int { return strings.Compare(a.name, b.name) })
	return nil
}

func readWeightMap(path string) (map[string]string, error) {
	index, err := tensorfile.ReadIndex(path)
	if _, isUnread := errors.AsType[*fs.PathError](err); err == nil || isUnread {
		return index.ShardOf, err
	}
	return nil, &FormatError{File: path, Err: cmp.Or(recognize(index.Text[:min(len(index.Text), telling)]), err)}
}
