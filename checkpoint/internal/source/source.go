// Package source opens a model's files: its shards, its index and its configs.
// It knows nothing of what the tensors mean.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A Source is a checkpoint opened file by file, so that each keeps its own
// metadata, and any tensors that the index leaves out.
type Source struct {
	Entry  string            // the path of the index, or of the only file
	Index  *tensorfile.Index // nil for a file
	Shards []*Shard

	// Tensors has those of the checkpoint, and any others that they could belong with.
	Tensors Tensors

	// IsLoneShard says that the file is named as one shard of several, and that no index says what the others hold.
	IsLoneShard bool
}

// A LostShardError is package safetensors' error for an index that lists a missing shard.
type LostShardError struct {
	error
	Listed Tensors // Those of the missing shard have the dtype Absent.
}

func (e *LostShardError) Unwrap() error { return e.error }

// Absent is the dtype of a tensor that an index puts in a missing shard.
const Absent safetensors.DType = "absent"

// Open takes what safetensors.Open takes.
func Open(path string) (*Source, error) {
	entry, err := tensorfile.Locate(path)
	if err != nil {
		return nil, err
	}
	s := &Source{Entry: entry}
	if !tensorfile.IsIndex(entry) {
		err = s.openFile()
	} else if !s.openShards() {
		err = explainBadIndex(entry)
	}
	if err != nil {
		_ = s.Close() // The files were only read.
		return nil, err
	}
	s.Tensors = s.Tensors.sorted()
	return s, nil
}

// shardName is how transformers names one shard of two or more.
var shardName = regexp.MustCompile(`-\d+-of-0*([2-9]|[1-9]\d+)\b`)

func (s *Source) openFile() error {
	only, err := openShard(s.Entry, filepath.Base(s.Entry))
	if err != nil {
		return err
	}
	for _, t := range only.Tensors {
		t.IsOwn = true
	}
	siblings := siblingTensors(only)
	s.Shards = []*Shard{only}
	s.Tensors = slices.Concat(only.Tensors, siblings)
	s.IsLoneShard = siblings == nil && shardName.MatchString(only.Name)
	return nil
}

func (s *Source) openShards() (isWhole bool) {
	index, err := tensorfile.ReadIndex(s.Entry)
	if err != nil {
		return false
	}
	s.Index = &index
	var unlisted Tensors
	for _, name := range index.Shards() {
		shard, err := openShard(s.Beside(name), name)
		if err != nil {
			return false
		}
		s.Shards = append(s.Shards, shard)
		for _, t := range shard.Tensors {
			listedIn, isInside := tensorfile.ShardName(index.ShardOf[t.Name])
			t.IsOwn = isInside && listedIn == name
			if t.IsOwn {
				s.Tensors = append(s.Tensors, t)
			} else {
				unlisted = append(unlisted, t)
			}
		}
	}
	isWhole = len(s.Tensors) == len(index.ShardOf)
	s.Tensors = append(s.Tensors, unlisted...)
	return isWhole
}

// explainBadIndex leaves the wording to package safetensors.
func explainBadIndex(path string) error {
	file, err := safetensors.Open(path, safetensors.Options{})
	if err == nil {
		return cmp.Or(file.Close(), changed(path))
	}
	index, unread := tensorfile.ReadIndex(path)
	if unread != nil || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &LostShardError{err, listedTensors(ospath.Dir(path), index, "").sorted()}
}

func changed(path string) error { return fmt.Errorf("%s changed while it was read", path) }

// siblingTensors returns the rest of any model that an index beside a file makes it a shard of.
func siblingTensors(of *Shard) (all Tensors) {
	dir := ospath.Dir(of.Path)
	found, _ := tensorfile.Survey(dir) // The file is enough, where its folder cannot be listed.
	for _, name := range slices.Concat(found.Indexes, found.Variants) {
		index, err := tensorfile.ReadIndex(ospath.Join(dir, name))
		if err == nil && slices.Contains(index.Shards(), of.Name) {
			all = append(all, listedTensors(dir, index, of.Name)...)
		}
	}
	return all
}

// listedTensors returns the headers alone of an index's tensors, but for one shard's.
func listedTensors(dir string, index tensorfile.Index, except string) (all Tensors) {
	infos := map[string]safetensors.Info{}
	for _, name := range index.Shards() {
		if name == except {
			continue
		}
		file, err := safetensors.Open(ospath.Join(dir, name), safetensors.Options{})
		if err != nil {
			continue
		}
		for _, info := range file.Infos() {
			infos[info.Name] = info
		}
		_ = file.Close() // It was only read.
	}
	for name, spelt := range index.ShardOf {
		if shard, _ := tensorfile.ShardName(spelt); shard == except {
			continue
		}
		info, isThere := infos[name]
		if !isThere {
			info = safetensors.Info{Name: name, DType: Absent}
		}
		all = append(all, &Tensor{Info: info})
	}
	return all
}

// Dir returns the folder that holds the entry.
func (s *Source) Dir() string { return ospath.Dir(s.Entry) }

// Beside returns the path of a name in that folder.
func (s *Source) Beside(name string) string { return ospath.Join(s.Dir(), name) }

// Paths returns those of the entry and of the shards.
func (s *Source) Paths() []string {
	paths := []string{s.Entry}
	for _, shard := range s.Shards {
		paths = append(paths, shard.Path)
	}
	return slices.Compact(paths)
}

// Close closes every shard.
func (s *Source) Close() (err error) {
	for _, shard := range s.Shards {
		err = errors.Join(err, shard.Close())
	}
	return err
}
