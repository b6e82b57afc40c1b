package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A source is a checkpoint opened file by file, so that each keeps its own
// metadata, and any tensors that the index leaves out.
type source struct {
	entry   string            // the path of the index, or of the only file
	shardOf map[string]string // the index's map; nil without an index
	shards  []sourceShard
}

type sourceShard struct {
	*safetensors.File
	name, path string
	infos      []safetensors.Info
}

func openSource(path string) (*source, error) {
	entry, err := tensorfile.Locate(path)
	if err != nil {
		return nil, err
	}
	s, names := &source{entry: entry}, []string{filepath.Base(entry)}
	if tensorfile.IsIndex(entry) {
		whole, err := safetensors.Open(entry, safetensors.Options{})
		if err != nil {
			return nil, err
		}
		s.shardOf = map[string]string{}
		for _, info := range whole.Infos() {
			s.shardOf[info.Name] = whole.Shard(info.Name)
		}
		_ = whole.Close()
		names = slices.Compact(slices.Sorted(maps.Values(s.shardOf)))
	}
	for _, name := range names {
		path := filepath.Join(filepath.Dir(entry), name)
		file, err := safetensors.Open(path, safetensors.Options{})
		if err != nil {
			s.close()
			return nil, err
		}
		s.shards = append(s.shards, sourceShard{file, name, path, file.Infos()})
	}
	return s, nil
}

func (s *source) close() {
	for _, shard := range s.shards {
		_ = shard.Close() // it was only read
	}
}

func (s *source) paths() []string {
	paths := []string{s.entry}
	for _, shard := range s.shards {
		paths = append(paths, shard.path)
	}
	return slices.Compact(paths)
}

// indexWith returns the index with a new total size, and its other fields as they were.
func (s *source) indexWith(totalSize int64) ([]byte, error) {
	text, err := os.ReadFile(s.entry)
	if err != nil {
		return nil, err
	}
	var index, metadata map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &index); err != nil {
		return nil, fmt.Errorf("%s: %w", s.entry, err)
	}
	if old := index["metadata"]; old != nil && json.Unmarshal(old, &metadata) != nil {
		return nil, fmt.Errorf("%s: metadata is not a JSON object", s.entry)
	}
	if metadata == nil {
		metadata = map[string]json.RawMessage{}
	}
	metadata["total_size"] = fmt.Append(nil, totalSize)
	if index["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	text, err = json.MarshalIndent(index, "", "  ")
	return append(text, '\n'), err
}
