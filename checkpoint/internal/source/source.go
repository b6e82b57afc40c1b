// Package source opens a model's files: its shards, its index and its configs.
// It knows nothing of what the tensors mean.
//
// Take a folder whose index puts a.weight in shard 1 and a.weight_scale in shard 2. Opening the
// folder gives two Shards, and both Tensors are its own. Opening shard 1 alone gives one Shard and
// the same two Tensors, but the scale is not its own and cannot be read. So a caller can tell
// that the weight has a scale, even where it cannot apply it.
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

	planned map[string][]byte // the configs of a planned model, by name
}

// A LostShardError is package safetensors' error for an index that lists a missing shard.
type LostShardError struct {
	error
	Listed Tensors // Those of the missing shard have the dtype Absent.
}

func (e *LostShardError) Unwrap() error { return e.error }

// Absent is the dtype of a tensor that an index puts in a missing shard.
const Absent safetensors.DType = "absent"

// Open reads the headers of a file, of an index and its shards, or of the checkpoint in a folder.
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

// IsNamedAsShard reports whether a file is named as one shard of several, as model-00001-of-00002.safetensors is.
func IsNamedAsShard(name string) bool { return shardName.MatchString(name) }

// openFile opens a checkpoint that is one file. If an index beside it lists it as a shard, the headers
// of the other shards are read too, since its tensors' scales may be there.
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
	s.IsLoneShard = siblings == nil && IsNamedAsShard(only.Name)
	return nil
}

// openShards opens the index and every shard. It reports whether each tensor that the index lists was found.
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

// explainBadIndex returns why a sharded checkpoint does not open, in the words of package safetensors.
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

// listedTensors returns the tensors that an index lists outside the shard named except, as headers without data.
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

// Paths returns the paths of the entry and of the shards, each once.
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
		err = errors.Join(err, shard.File.Close())
	}
	return err
}

// Notices says what lies in or beside a sharded checkpoint and is no part of it: tensors
// that the index does not list, and safetensors files that it does not name.
func (s *Source) Notices() []string {
	if s.Index == nil {
		return nil
	}
	return append(s.UnlistedNotices(), tensorfile.LeftOut(s.Entry, s.Index.Shards())...)
}

// UnlistedNotices names each tensor that is in a shard, and that the index does not list there.
func (s *Source) UnlistedNotices() (notices []string) {
	for _, shard := range s.Shards {
		for _, t := range shard.Tensors {
			if !t.IsOwn {
				notices = append(notices, fmt.Sprintf("%s is left out, since the index does not list it in %s", t.Name, shard.Path))
			}
		}
	}
	return notices
}
