package source

import (
	"io/fs"
	"os"
	"time"

	"github.com/half/half/safetensors"
)

// A Shard is one file of a checkpoint, which may be its only one.
type Shard struct {
	Name, Path string
	Tensors    Tensors
	Metadata   map[string]string

	File *safetensors.File // nil for a planned shard
	Stat fs.FileInfo       // as the file was before its header was read

	read ReadFunc // only for a planned shard
}

func openShard(path, name string) (*Shard, error) {
	stat, statErr := os.Stat(path)
	file, err := safetensors.Open(path, safetensors.Options{Policy: safetensors.KeepNative})
	if err != nil {
		return nil, err
	}
	if statErr != nil {
		_ = file.Close() // It was only read.
		return nil, statErr
	}
	s := &Shard{Name: name, Path: path, Metadata: file.Metadata(), File: file, Stat: stat}
	s.setTensors(file.Infos())
	return s, nil
}

// setTensors makes the shard's tensors in one allocation, since there may be a million.
func (s *Shard) setTensors(infos []safetensors.Info) {
	all := make([]Tensor, len(infos))
	s.Tensors = make(Tensors, len(infos))
	for i, info := range infos {
		all[i] = Tensor{Info: info, Shard: s}
		s.Tensors[i] = &all[i]
	}
}

// clockTick is the longest that Linux gives all writes the same time, and a little more.
const clockTick = 11 * time.Millisecond

// Watch returns a check that no shard has been rewritten in place since it was opened.
// One that a rename has replaced is still read whole, through the open file.
func (s *Source) Watch() (checkUnchanged func() error) {
	for _, shard := range s.Shards {
		// A write within a tick of the one before it would not show.
		if age := time.Since(shard.Stat.ModTime()); age.Abs() < clockTick {
			time.Sleep(clockTick - age)
		}
	}
	return func() error {
		for _, shard := range s.Shards {
			if shard.wasRewritten() {
				return changed(shard.Path)
			}
		}
		return nil
	}
}

func (s *Shard) wasRewritten() bool {
	now, err := os.Stat(s.Path)
	if err != nil || !os.SameFile(now, s.Stat) {
		return false
	}
	return now.Size() != s.Stat.Size() || !now.ModTime().Equal(s.Stat.ModTime())
}
