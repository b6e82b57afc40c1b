package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/tensorfile"
)

// An output is files that appear together or not at all.
type output struct {
	entry  string   // where the index goes, or the only file
	shards []string // where each of the source's shards goes
	folder string   // set if OUT stands for a whole checkpoint's folder

	staged  []*atomicfile.File
	created []string // folders, outermost first
}

// planOutput reads OUT as a file's name or as a folder, by the shape of IN.
func planOutput(src *source, in, out string, force bool) (*output, error) {
	o, sharded := &output{entry: out}, src.shardOf != nil
	namesFile := strings.EqualFold(filepath.Ext(out), ".safetensors")
	switch intoFolder := isFolder(out) || os.IsPathSeparator(out[len(out)-1]); {
	case !intoFolder && sharded && namesFile:
		return nil, usageError("shards stay shards, so OUT must be a folder or an index")
	case !intoFolder && !sharded && tensorfile.IsIndex(out):
		return nil, usageError("IN is one file, so OUT cannot be an index")
	case intoFolder || (sharded || isFolder(in)) && !namesFile && !tensorfile.IsIndex(out):
		o.entry = filepath.Join(out, filepath.Base(src.entry))
		if sharded || isFolder(in) {
			o.folder = out
		}
	}
	o.shards = []string{o.entry}
	if sharded {
		o.shards = nil
		for _, shard := range src.shards {
			o.shards = append(o.shards, filepath.Join(filepath.Dir(o.entry), shard.name))
		}
	}
	return o, o.checkFree(src.paths(), force)
}

func (o *output) checkFree(inputs []string, force bool) error {
	var taken string
	if held, _ := os.ReadDir(o.folder); len(held) > 0 {
		taken = o.folder
	}
	for _, path := range append([]string{o.entry}, o.shards...) {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if slices.ContainsFunc(inputs, func(input string) bool { return isSameFile(input, path) }) {
			return fmt.Errorf("%s is part of the input, which is never overwritten", path)
		}
		taken = path
	}
	if taken != "" && !force {
		return fmt.Errorf("%s exists; use -force to write there", taken)
	}
	return nil
}

// stage writes a file under a hidden name.
func (o *output) stage(path string, write func(io.Writer) error) error {
	if err := o.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	o.staged = append(o.staged, file)
	if err := writeBehind(file, write); err != nil {
		return err
	}
	return file.Close()
}

// makeFolder is os.MkdirAll that remembers what it made.
func (o *output) makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := o.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	o.created = append(o.created, path)
	return nil
}

func (o *output) commit() error {
	for _, file := range o.staged {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	o.staged, o.created = nil, nil
	return nil
}

func (o *output) discard() {
	for _, file := range o.staged {
		file.Discard()
	}
	for _, path := range slices.Backward(o.created) {
		_ = os.Remove(path)
	}
}

// isShadowed reports whether opening the folder finds something else that was already there.
func (o *output) isShadowed() bool {
	found, err := tensorfile.Locate(o.folder)
	return o.folder != "" && (err != nil || !isSameFile(found, o.entry))
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}

func isSameFile(a, b string) bool {
	aStat, aErr := os.Stat(a)
	bStat, bErr := os.Stat(b)
	return aErr == nil && bErr == nil && os.SameFile(aStat, bStat)
}

func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil {
			total += stat.Size()
		}
	}
	return total
}
