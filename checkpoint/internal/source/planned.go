package source

import (
	"github.com/half/half/internal/ospath"
	"github.com/half/half/safetensors"
)

// A ReadFunc fills p with the bytes of the named tensor, from offset on.
type ReadFunc func(name string, p []byte, offset int64) error

// PlannedShard returns a shard that is not yet on the disk. read gives the bytes that it will hold.
func PlannedShard(name string, infos []safetensors.Info, metadata map[string]string, read ReadFunc) *Shard {
	s := &Shard{Name: name, Path: name, Metadata: metadata, read: read}
	s.setTensors(infos)
	for _, t := range s.Tensors {
		t.IsOwn = true
	}
	return s
}

// Planned returns a model as it will be once it is written at entry, so that a writer can
// see what a reader will make of it. documents are the configs that will be written with it,
// by name. Any others are those that lie beside entry already.
func Planned(entry string, shards []*Shard, documents map[string][]byte) *Source {
	s := &Source{Entry: entry, Shards: shards, planned: documents}
	for _, shard := range shards {
		s.Tensors = append(s.Tensors, shard.Tensors...)
	}
	s.Tensors = s.Tensors.sorted()
	s.IsLoneShard = len(shards) == 1 && ospath.Join(s.Dir(), shards[0].Name) == entry && IsNamedAsShard(shards[0].Name)
	return s
}
