package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
)

// A destination is where a model goes, and knows what it replaces there.
type destination struct {
	atomicfile.Set
	src   *source
	entry string // the name of the index, or of the only file
	force bool

	isFromFolder bool
	isModel      bool // the folder stands for the model, and so has its config

	weights      []string // the names of the entry and the shards
	writesConfig bool
	keptBelow    []string // files in its folders that the input has too
}

func badPath(cause string) error { return classified{errors.New(cause), fs.ErrInvalid} }

// newDestination reads out as a file's name or as a folder, by the shape of in.
func newDestination(src *source, in, out string, force bool) (*destination, error) {
	d := &destination{Set: atomicfile.Set{Dir: ospath.Dir(out)}, src: src, entry: filepath.Base(out), force: force, isFromFolder: ospath.IsFolder(in)}
	isSharded, namesFile := src.index != nil, strings.EqualFold(filepath.Ext(out), ".safetensors")
	if out == "" || out == "-" {
		return nil, badPath("OUT must be a path: a model is not written to standard output")
	}
	switch intoFolder := ospath.IsFolder(out) || os.IsPathSeparator(out[len(out)-1]); {
	case !intoFolder && isSharded && namesFile:
		return nil, badPath("shards stay shards, so OUT must be a folder or an index")
	case !intoFolder && !isSharded && tensorfile.IsIndex(out):
		return nil, badPath("IN is one file, so OUT cannot be an index")
	case intoFolder || (isSharded || d.isFromFolder) && !namesFile && !tensorfile.IsIndex(out):
		d.Dir, d.entry, d.isModel = out, filepath.Base(src.entry), isSharded || d.isFromFolder
	}
	d.OwnsDir = d.isModel
	return d, nil
}

func (d *destination) path(name string) string { return ospath.Join(d.Dir, name) }

func (d *destination) paths() (all []string) {
	for _, name := range d.weights {
		all = append(all, d.path(name))
	}
	return all
}

// claim checks that the files may be written.
func (d *destination) claim(shards []string, writesConfig bool) error {
	d.weights, d.writesConfig = slices.Compact(append([]string{d.entry}, shards...)), writesConfig
	if d.isModel || d.src.index != nil {
		if err := atomicfile.Recover(d.Dir, d.force); err != nil {
			return err
		}
	}
	_, err := d.findOld()
	return err
}

// findOld returns the files that the model replaces, with its entries first. It
// fails if they may not be replaced.
func (d *destination) findOld() ([]string, error) {
	entries := []string{d.entry}
	if d.isModel {
		// These would be opened in place of the new one.
		entries = append(entries, tensorfile.UsualIndex, tensorfile.UsualFile)
		if found, _ := tensorfile.Survey(d.Dir); len(found.Indexes) == 1 && (d.src.index == nil || d.entry != tensorfile.UsualIndex) {
			entries = append(entries, found.Indexes...)
		}
	}
	names := slices.Concat(entries, d.weights)
	for _, entry := range entries {
		if tensorfile.IsIndex(entry) {
			index, _ := tensorfile.ReadIndex(d.path(entry)) // a broken one lists nothing
			names = append(names, index.Shards()...)
		}
	}
	if d.writesConfig {
		names = append(names, configName, modelOptConfig)
	}
	old, seen, inputs := []string{}, map[string]bool{}, statAll(d.src.paths())
	// A config that only links to the input's can be replaced. The other way round, it is the input's.
	for _, name := range []string{configName, modelOptConfig} {
		if _, err := os.Readlink(d.src.beside(name)); err == nil {
			inputs.add(d.src.beside(name))
		}
	}
	for _, name := range names {
		stat, err := os.Lstat(d.path(name))
		if err != nil || seen[name] || stat.IsDir() {
			continue
		}
		if target, err := os.Stat(d.path(name)); err == nil && name != configName && name != modelOptConfig {
			stat = target
		}
		if inputs.has(stat) {
			return nil, fmt.Errorf("%s is part of the input, which is never overwritten", d.path(name))
		}
		old, seen[name] = append(old, name), true
	}
	switch {
	case d.force:
		return old, nil
	case len(old) > 0:
		return nil, classified{errors.New(d.path(old[0]) + " exists"), fs.ErrExist}
	case d.isModel && slices.ContainsFunc(d.held(), func(name string) bool { return !d.HasMade(name) }):
		return nil, classified{errors.New(d.Dir + " exists"), fs.ErrExist}
	}
	return nil, nil
}

// held returns the names in the folder, but for the traces of runs.
func (d *destination) held() (names []string) {
	entries, _ := os.ReadDir(d.Dir) // it need not exist yet
	for _, entry := range entries {
		if !atomicfile.IsOurs(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// A fileSet finds a file by its identity, in constant time.
type fileSet map[[2]int64][]fs.FileInfo

func keyOf(stat fs.FileInfo) [2]int64 { return [2]int64{stat.Size(), stat.ModTime().UnixNano()} }

func statAll(paths []string) fileSet {
	s := fileSet{}
	for _, path := range paths {
		s.add(path)
	}
	return s
}

func (s fileSet) add(path string) {
	if stat, err := os.Stat(path); err == nil {
		s[keyOf(stat)] = append(s[keyOf(stat)], stat)
	}
}

func (s fileSet) has(stat fs.FileInfo) bool {
	return slices.ContainsFunc(s[keyOf(stat)], func(other fs.FileInfo) bool { return os.SameFile(stat, other) })
}

func (d *destination) writeFile(name string, text []byte) error {
	file, err := d.Create(name)
	if err == nil {
		_, err = file.Write(text)
		err = cmp.Or(err, file.Close())
	}
	return err
}

func (d *destination) copyFile(ctx context.Context, name, from string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	file, err := d.Create(name)
	for err == nil {
		_, err = io.CopyN(file, in, 16<<20)
		err = cmp.Or(err, ctx.Err())
	}
	if errors.Is(err, io.EOF) {
		return file.Close()
	}
	return err
}

// kept says what the folder holds that this run did not write.
func (d *destination) kept(copied []string) (notices []string) {
	if !d.isModel {
		return nil
	}
	isNew := map[string]bool{configName: d.writesConfig}
	for _, name := range slices.Concat(d.weights, copied) {
		top, _, _ := strings.Cut(name, "/")
		isNew[top] = true
	}
	if names := slices.DeleteFunc(d.held(), func(name string) bool { return isNew[name] }); len(names)+len(d.keptBelow) > 0 {
		notices = append(notices, fmt.Sprintf("kept what %s already had: %s", d.Dir, strings.Join(append(names, d.keptBelow...), ", ")))
	}
	if found, err := tensorfile.Locate(d.Dir); err != nil || !ospath.IsSameFile(found, d.path(d.entry)) {
		notices = append(notices, fmt.Sprintf("%s also holds another checkpoint; open this one as %s", d.Dir, d.path(d.entry)))
	}
	return notices
}
