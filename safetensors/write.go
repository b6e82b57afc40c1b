package safetensors

import (
	"fmt"
	"io"

	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/tensorfile"
)

// Write writes a file of the given tensors, in any order, and of the metadata
// unless that is nil.
//
// Before writing anything, it refuses what could not be read back: a repeated
// name, the name "__metadata__", invalid UTF-8, or Data of the wrong size.
func Write(w io.Writer, tensors []Tensor, metadata map[string]string) error {
	entries := make([]tensorfile.Entry, len(tensors))
	for i, t := range tensors {
		entries[i] = t.entry(int64(len(t.Data)))
	}
	return prefixed(tensorfile.Write(w, entries, metadata, func(i int, w io.Writer) error {
		_, err := w.Write(tensors[i].Data)
		return err
	}))
}

// WriteFunc is [Write] for files larger than memory. It calls fill once for
// each tensor, in file order, to write exactly its Size in bytes. The dtypes
// must therefore be known ones.
func WriteFunc(w io.Writer, infos []Info, metadata map[string]string, fill func(Info, io.Writer) error) error {
	entries := make([]tensorfile.Entry, len(infos))
	for i, info := range infos {
		if info.DType.Bits() == 0 {
			return info.wrap(fmt.Errorf("its dtype %q is unknown, and so is its size; use Write", info.DType))
		}
		entries[i] = info.entry(info.Size())
	}
	return prefixed(tensorfile.Write(w, entries, metadata, func(i int, w io.Writer) error { return fill(infos[i], w) }))
}

// Save is [Write] to a path, atomically: after a failure or a kill the old file is
// still whole, and after success the new one is on the disk. The tensors may come
// from a mapping of that file, except on Windows, which cannot replace a mapped file.
//
// It writes a hidden file beside the path, and renames that. It stays behind
// only if the program ends first, as on a signal or a power cut. The old file's
// permissions are kept. A symbolic link is replaced and its target left alone,
// since a model cache shares those. A link to a descriptor, such as /dev/stdout,
// is refused: use Write.
func Save(path string, tensors []Tensor, metadata map[string]string) error {
	file, err := atomicfile.Create(path, atomicfile.AnyFile)
	if err != nil {
		return prefixed(err)
	}
	defer file.Discard()
	if err := Write(file, tensors, metadata); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return prefixed(err)
	}
	return prefixed(file.Commit())
}

func (i Info) entry(size int64) tensorfile.Entry {
	return tensorfile.Entry{Name: i.Name, DType: string(i.DType), Shape: i.Shape, Size: size}
}
