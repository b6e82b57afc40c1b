package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A source is a checkpoint opened file by file, so that each keeps its own
// metadata, and any tensors that the index leaves out.
type source struct {
	entry  string            // the path of the index, or of the only file
	index  *tensorfile.Index // nil for a file
	shards []*shard

	// tensors is sorted by name. It has those of the checkpoint, and any others
	// that they could belong with: see isOwn.
	tensors []*tensor
}

type shard struct {
	*safetensors.File
	name, path string
	tensors    []*tensor
}

type tensor struct {
	pieces.Stored
	shard *shard

	// isOwn is false if the index leaves it out, or if it is in a sibling of the
	// one shard that was opened.
	isOwn bool
}

// absent is the dtype of a tensor that an index puts in a missing shard.
const absent safetensors.DType = "absent"

func openSource(path string) (*source, error) {
	entry, err := tensorfile.Locate(path)
	if err != nil {
		return nil, err
	}
	s := &source{entry: entry}
	if !tensorfile.IsIndex(entry) {
		only, err := openShard(entry, filepath.Base(entry))
		if err != nil {
			return nil, err
		}
		for _, t := range only.tensors {
			t.isOwn = true
		}
		s.shards, s.tensors = []*shard{only}, slices.Concat(only.tensors, siblingTensors(only))
	} else if !s.openShards() {
		_ = s.close() // they were only read
		return nil, explainBadIndex(entry)
	}
	// Of two with one name, the checkpoint's own wins.
	slices.SortStableFunc(s.tensors, func(a, b *tensor) int { return strings.Compare(a.Name, b.Name) })
	s.tensors = slices.CompactFunc(s.tensors, func(a, b *tensor) bool { return a.Name == b.Name })
	return s, nil
}

func openShard(path, name string) (*shard, error) {
	file, err := safetensors.Open(path, safetensors.Options{Policy: safetensors.KeepNative})
	if err != nil {
		return nil, err
	}
	s := &shard{File: file, name: name, path: path}
	infos := file.Infos()
	all := make([]tensor, len(infos))
	s.tensors = make([]*tensor, len(infos))
	for i, info := range infos {
		all[i], s.tensors[i] = tensor{Stored: pieces.Stored{Info: info, File: file}, shard: s}, &all[i]
	}
	return s, nil
}

func (s *source) openShards() (isWhole bool) {
	index, err := tensorfile.ReadIndex(s.entry)
	if err != nil {
		return false
	}
	s.index = &index
	var unlisted []*tensor
	for _, name := range index.Shards() {
		each, err := openShard(s.beside(name), name)
		if err != nil {
			return false
		}
		s.shards = append(s.shards, each)
		for _, t := range each.tensors {
			if listed, isInside := tensorfile.ShardName(index.ShardOf[t.Name]); isInside && listed == name {
				t.isOwn, s.tensors = true, append(s.tensors, t)
			} else {
				unlisted = append(unlisted, t)
			}
		}
	}
	isWhole, s.tensors = len(s.tensors) == len(index.ShardOf), append(s.tensors, unlisted...)
	return isWhole
}

// explainBadIndex gives package safetensors' error, and names a weight whose scale is lost.
func explainBadIndex(path string) error {
	file, err := safetensors.Open(path, safetensors.Options{})
	if err == nil {
		return cmp.Or(file.Close(), fmt.Errorf("%s changed while it was read", path))
	}
	if index, unread := tensorfile.ReadIndex(path); unread == nil && errors.Is(err, fs.ErrNotExist) {
		tensors := listedTensors(ospath.Dir(path), index, "")
		slices.SortFunc(tensors, func(a, b *tensor) int { return strings.Compare(a.Name, b.Name) })
		for _, codes := range tensors {
			if scale := findScale(tensors, codes); scale != nil && scale.DType == absent && codes.DType != absent && isCodes(codes.Info) {
				return fmt.Errorf("%w; %.200q is lost, and it is the scale of %.200q", err, scale.Name, codes.Name)
			}
		}
	}
	return err
}

// siblingTensors returns the rest of any model that an index beside a file makes it a shard of.
func siblingTensors(of *shard) (all []*tensor) {
	dir := ospath.Dir(of.path)
	found, _ := tensorfile.Survey(dir) // the file is enough, where its folder cannot be listed
	for _, name := range slices.Concat(found.Indexes, found.Variants) {
		if index, err := tensorfile.ReadIndex(ospath.Join(dir, name)); err == nil && slices.Contains(index.Shards(), of.name) {
			all = append(all, listedTensors(dir, index, of.name)...)
		}
	}
	return all
}

// listedTensors returns the headers alone of an index's tensors, but for one shard's.
func listedTensors(dir string, index tensorfile.Index, except string) (all []*tensor) {
	infos := map[string]safetensors.Info{}
	for _, name := range slices.DeleteFunc(index.Shards(), func(name string) bool { return name == except }) {
		if file, err := safetensors.Open(ospath.Join(dir, name), safetensors.Options{}); err == nil {
			for _, info := range file.Infos() {
				infos[info.Name] = info
			}
			_ = file.Close() // it was only read
		}
	}
	for name, spelt := range index.ShardOf {
		if shard, _ := tensorfile.ShardName(spelt); shard != except {
			all = append(all, &tensor{Stored: pieces.Stored{Info: safetensors.Info{Name: name, DType: cmp.Or(infos[name].DType, absent), Shape: infos[name].Shape}}})
		}
	}
	return all
}

func (s *source) beside(name string) string { return ospath.Join(ospath.Dir(s.entry), name) }

func (s *source) paths() []string {
	paths := []string{s.entry}
	for _, each := range s.shards {
		paths = append(paths, each.path)
	}
	return slices.Compact(paths)
}

func (s *source) close() (err error) {
	for _, each := range s.shards {
		err = errors.Join(err, each.Close())
	}
	return err
}

// find returns the first of the names that sorted holds, or nil.
func find(sorted []*tensor, names ...string) *tensor {
	for _, name := range names {
		if i, found := slices.BinarySearchFunc(sorted, name, func(t *tensor, name string) int { return strings.Compare(t.Name, name) }); found {
			return sorted[i]
		}
	}
	return nil
}

func (t *tensor) facts() tensorfile.Facts { return tensorfile.FactsOf(t.DType) }

// String is for errors.
func (t *tensor) String() string {
	return fmt.Sprintf("%.200q (%.20s %.80s)", t.Name, t.DType, fmt.Sprint(t.Shape))
}
