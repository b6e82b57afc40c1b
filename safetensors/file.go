package safetensors

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/half/half/internal/tensorfile"
)

// Policy says what [File.Load] does with F16 and BF16 tensors. It leaves other
// dtypes as they are stored.
type Policy uint8

// The values are bit for bit the same under both.
const (
	WidenToFloat32 Policy = iota // load them as F32
	KeepNative                   // keep their bytes, at half the memory
)

// Options says how tensors are loaded. The zero value reads and widens.
type Options struct {
	Policy Policy

	// Mmap makes tensors that need no conversion share a mapping of the file.
	// Loading one then copies nothing, but it must not be used after Close, and
	// the file must not shrink before that. The mapping is private: changes to a
	// tensor reach later Loads of it, and never the file.
	//
	// What cannot be mapped is read: misaligned tensors, a reader that is not an
	// *os.File, and files on systems without mmap.
	//
	// On Windows the whole file counts against the system's commit limit while it
	// is mapped, though only the pages that are used are read.
	Mmap bool
}

// File is an open checkpoint of one or more files. It is safe for concurrent use.
type File struct {
	policy  Policy
	entries []*entry // sorted by name
	shards  []*shard // likewise

	mutex  sync.RWMutex // keeps Close from unmapping under a Load
	closed bool
}

// Open reads the headers of a checkpoint: a file, an index whose name ends in
// .json, or a model's folder. It panics if o.Policy is invalid.
//
// In a folder it takes model.safetensors.index.json, or else the only index,
// or model.safetensors, or the only .safetensors file, or the only index of a
// variant, such as model.safetensors.index.fp16.json. An index none of whose
// shards exist gives way to model.safetensors. A sharded checkpoint holds the
// tensors that its index's weight_map lists.
func Open(path string, o Options) (*File, error) {
	f := newFile(o)
	path, err := tensorfile.Locate(path)
	if err != nil {
		return nil, prefixed(err)
	}
	if tensorfile.IsIndex(path) {
		if err := f.openIndex(path, o.Mmap); err != nil {
			_ = f.Close() // the shards so far were only read
			return nil, err
		}
		return f, nil
	}
	s, err := openShard(path, filepath.Base(path), o.Mmap)
	if err != nil {
		return nil, err
	}
	f.entries, f.shards = s.entries, []*shard{s}
	return f, nil
}

// NewFile is [Open] for one file of size bytes, which r reads. Close leaves r open.
func NewFile(r io.ReaderAt, size int64, o Options) (*File, error) {
	f, s := newFile(o), &shard{reader: r}
	if named, ok := r.(interface{ Name() string }); ok {
		s.path, s.name = named.Name(), filepath.Base(named.Name())
	}
	if err := s.readHeader(size, o.Mmap); err != nil {
		return nil, err
	}
	f.entries, f.shards = s.entries, []*shard{s}
	return f, nil
}

func newFile(o Options) *File {
	if o.Policy > KeepNative {
		panic(fmt.Sprint("safetensors: invalid Policy ", o.Policy))
	}
	return &File{policy: o.Policy}
}

// Infos describes the tensors as they are stored, sorted by name.
func (f *File) Infos() []Info {
	infos := make([]Info, len(f.entries))
	for i, e := range f.entries {
		infos[i] = e.clone()
	}
	return infos
}

// Metadata returns a copy of the header's metadata, or nil if it has none.
// Shards' metadata are merged, and the first shard by name wins.
func (f *File) Metadata() (merged map[string]string) {
	for _, s := range slices.Backward(f.shards) {
		if merged == nil {
			merged = maps.Clone(s.metadata)
		} else {
			maps.Copy(merged, s.metadata)
		}
	}
	return merged
}

// Shard returns the name of the file that holds a tensor, within the
// checkpoint's folder. It is empty if there is no such tensor, or no name.
func (f *File) Shard(name string) string {
	if e := findEntry(f.entries, name); e != nil {
		return e.shard.name
	}
	return ""
}

// Load returns a tensor under the File's [Policy]. Its Data is aligned for its
// dtype and, without [Options.Mmap], is the caller's own and outlives Close.
// After [Open], a large tensor is read on several goroutines.
func (f *File) Load(name string) (Tensor, error) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	e, err := f.find(name)
	if err != nil {
		return Tensor{}, err
	}
	t := Tensor{Info: e.clone()}
	if f.policy == WidenToFloat32 && (e.DType == F16 || e.DType == BF16) {
		t.DType = F32
		t.Data, err = e.loadWidened()
	} else {
		t.Data, err = e.loadNative()
	}
	if err != nil {
		return Tensor{}, err
	}
	return t, nil
}

// Reader returns a tensor's stored bytes, whatever the policy, to stream one
// that is too large to load. It works until Close.
func (f *File) Reader(name string) (*io.SectionReader, error) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	e, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(e.shard.reader, e.shard.dataStart+e.begin, e.end-e.begin), nil
}

// Close releases the files and their mappings. Load and Reader then return an
// error that wraps fs.ErrClosed. Closing again does nothing.
func (f *File) Close() (err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.closed {
		return nil
	}
	f.closed = true
	for _, s := range f.shards {
		err = errors.Join(err, s.close())
	}
	return err
}

func (f *File) find(name string) (*entry, error) {
	if f.closed {
		return nil, Info{Name: name}.wrap(fs.ErrClosed)
	}
	if e := findEntry(f.entries, name); e != nil {
		return e, nil
	}
	return nil, Info{Name: name}.wrap(ErrNotFound)
}
