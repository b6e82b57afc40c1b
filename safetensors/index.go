package safetensors

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
		name := path.Clean(weights[tensor])
		if shards[name] == nil {
			// By spelling alone, since the Hugging Face cache is made of links that do leave.
			if !filepath.IsLocal(filepath.FromSlash(weights[tensor])) {
				return fail(fmt.Errorf("its shard %.200q is not inside the index's folder", weights[tensor]))
			}
			s, err := openShard(filepath.Join(filepath.Dir(index), name), name, mmap)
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

func readWeightMap(index string) (weights map[string]string, err error) {
	const key = "weight_map"
	size, err := sizeOfRegular(index)
	if err != nil {
		return nil, err
	}
	if size > tensorfile.MaxHeader {
		return nil, &FormatError{File: index, Err: fmt.Errorf("%d bytes is too large for an index", size)}
	}
	text, err := os.ReadFile(index)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	err = readDocument(text, "the index", func(t tokens, name string) (err error) {
		if name != key {
			return t.skip()
		}
		if weights != nil {
			return errors.New(key + " is repeated")
		}
		weights, err = t.stringMap(key)
		return err
	})
	if err == nil && weights == nil {
		err = errors.New("the index has no " + key)
	}
	if err == nil {
		return weights, nil
	}
	if other := recognize(text[:min(len(text), telling)]); other != nil {
		err = other
	}
	return nil, &FormatError{File: index, Err: err}
}
