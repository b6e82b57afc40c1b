// Package folder puts a model at its destination: the files that are written for
// it, and its other files, in place of whatever is part of an old model there.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
)

// A Destination is where a model goes. Nothing shows there before Commit.
type Destination struct {
	// Entry is the name of the index, or of the only file.
	Entry string
	// IsModel says that the folder stands for the model, and so has its configs.
	IsModel bool
	// Notices are sentences for the user.
	Notices []string

	set          atomicfile.Set
	src          *source.Source
	force        bool
	isFromFolder bool
	isFolder     bool // The user named the folder, and not the entry.

	contents Contents
	others   []string                     // the model's other files
	limits   map[string]atomicfile.Access // by folder: who may use what is put there
	removed  []string
}

// Contents is what is written for a model, besides the files that are only copied.
type Contents struct {
	Shards    []string          // without an index, just the entry
	Documents map[string][]byte // its configs
	Dropped   []string          // files of the source that would be false of it

	IsQuantised bool
	Settings    string // as convention.SettingsOf gives them, or "" if they are not known
}

// New reads out as a file's name or as a folder, by the shape of in.
func New(src *source.Source, in, out string, force bool) (*Destination, error) {
	if out == "" || out == "-" {
		return nil, fault.Of(fs.ErrInvalid, "OUT must be a path: a model is not written to standard output")
	}
	d := &Destination{src: src, force: force, isFromFolder: ospath.IsFolder(in), limits: map[string]atomicfile.Access{}}
	if d.isFromFolder {
		if err := tensorfile.CheckNotPipeline(in); err != nil {
			return nil, err
		}
	}
	isSharded := src.Index != nil
	isWholeModel := isSharded || d.isFromFolder
	namesFile := strings.EqualFold(filepath.Ext(out), ".safetensors")
	switch {
	case ospath.IsFolder(out) || os.IsPathSeparator(out[len(out)-1]):
		d.isFolder = true
	case isSharded && namesFile:
		return nil, fault.Of(fs.ErrInvalid, "shards stay shards, so OUT must be a folder or an index")
	case !isSharded && tensorfile.IsIndex(out):
		return nil, fault.Of(fs.ErrInvalid, "IN is one file, so OUT cannot be an index")
	default:
		d.isFolder = isWholeModel && !namesFile && !tensorfile.IsIndex(out)
	}
	d.set.Dir, d.Entry = ospath.Dir(out), filepath.Base(out)
	if d.isFolder {
		d.set.Dir, d.Entry = out, filepath.Base(src.Entry)
	}
	d.IsModel = d.isFolder && isWholeModel
	d.set.OwnsDir = d.IsModel
	return d, nil
}

func (d *Destination) path(name string) string { return ospath.Join(d.set.Dir, name) }

func (d *Destination) notice(format string, args ...any) {
	d.Notices = append(d.Notices, fmt.Sprintf(format, args...))
}

// weights returns the names of the entry and of the shards.
func (d *Destination) weights() []string {
	return slices.Compact(append([]string{d.Entry}, d.contents.Shards...))
}

// Paths returns those of the entry and of the shards.
func (d *Destination) Paths() (paths []string) {
	for _, name := range d.weights() {
		paths = append(paths, d.path(name))
	}
	return paths
}

// OtherFiles returns how many files are copied as they are.
func (d *Destination) OtherFiles() int { return len(d.others) }

// Claim checks that the model may be written, and finds its other files.
func (d *Destination) Claim(contents Contents) error {
	d.contents = contents
	if d.isFolder || d.src.Index != nil {
		if err := atomicfile.Recover(d.set.Dir, d.force); err != nil {
			return err
		}
	}
	if err := d.findOthers(); err != nil {
		return err
	}
	_, err := d.findOld()
	if backups := d.backups(); err != nil && backups != "" {
		return fmt.Errorf("%w; %s", err, backups)
	}
	return err
}

// Create starts a file that is open to no more people than the one that it comes from.
func (d *Destination) Create(name string, from fs.FileInfo) (*atomicfile.File, error) {
	limit, err := d.makeFolder(path.Dir(name))
	if err != nil {
		return nil, err
	}
	return d.set.Create(name, atomicfile.AccessOf(from).Behind(limit))
}

// makeFolder makes a folder like the source's of that name. If one is there already,
// and is more open, it returns who may use what goes into it.
func (d *Destination) makeFolder(name string) (limit atomicfile.Access, err error) {
	if limit, isMade := d.limits[name]; isMade {
		return limit, nil
	}
	limit = atomicfile.AnyFolder
	if name == "." && !d.isFromFolder && d.src.Index == nil {
		return limit, nil
	}
	if name != "." {
		limit, err = d.makeFolder(path.Dir(name))
		if err != nil {
			return limit, err
		}
	}
	from, err := os.Stat(d.src.Beside(name))
	if err != nil {
		return limit, err
	}
	access := atomicfile.AccessOf(from).Behind(limit)
	there, err := os.Stat(d.path(name))
	if err == nil && !atomicfile.AccessOf(there).AdmitsNoMoreThan(access) {
		limit = access
	}
	d.limits[name] = limit
	return limit, d.set.MakeFolder(name, access)
}

// WriteFile writes text in place of the source's file at from.
func (d *Destination) WriteFile(name, from string, text []byte) error {
	stat, err := os.Stat(from)
	if err != nil {
		return err
	}
	file, err := d.Create(name, stat)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Close())
}

// WriteSmallFiles writes the configs, and copies the model's other files.
func (d *Destination) WriteSmallFiles(ctx context.Context) error {
	for _, name := range d.others {
		if err := d.copyFile(ctx, name); err != nil {
			return err
		}
	}
	for _, name := range sortedKeys(d.contents.Documents) {
		if err := d.WriteFile(name, d.src.Beside(name), d.contents.Documents[name]); err != nil {
			return err
		}
	}
	return nil
}

func (d *Destination) copyFile(ctx context.Context, name string) error {
	in, err := os.Open(d.src.Beside(name))
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // It was only read.
	stat, err := in.Stat()
	if err != nil {
		return err
	}
	file, err := d.Create(name, stat)
	for err == nil {
		const step = 16 << 20 // A run that is cancelled stops within this.
		_, err = io.CopyN(file, in, step)
		err = cmp.Or(err, ctx.Err())
	}
	if errors.Is(err, io.EOF) {
		return file.Close()
	}
	return err
}

// Commit puts the model in place, and waits for the disk.
func (d *Destination) Commit() error {
	if err := d.set.Commit(d.findOld); err != nil {
		return err
	}
	d.noticeTheRest()
	return nil
}

// Discard removes whatever was not committed.
func (d *Destination) Discard() { d.set.Discard() }

// noticeTheRest says what went from the folder, and what it holds that this run did not write.
func (d *Destination) noticeTheRest() {
	if len(d.removed) > 0 {
		d.notice("removed the rest of the old model from %s: %s", d.set.Dir, strings.Join(d.removed, ", "))
	}
	if backups := d.backups(); backups != "" {
		d.notice("%s", backups)
	}
	if !d.IsModel {
		return
	}
	isNew := map[string]bool{}
	for _, name := range d.written() {
		top, _, _ := strings.Cut(name, "/")
		isNew[top] = true
	}
	if kept := slices.DeleteFunc(d.held(), func(name string) bool { return isNew[name] }); len(kept) > 0 {
		d.notice("kept what %s already had: %s", d.set.Dir, strings.Join(kept, ", "))
	}
	if found, err := tensorfile.Locate(d.set.Dir); err != nil || !ospath.IsSameFile(found, d.path(d.Entry)) {
		d.notice("%s also holds another checkpoint; open this one as %s", d.set.Dir, d.path(d.Entry))
	}
}

// written returns the name of every file of the new model, the entry first.
func (d *Destination) written() []string {
	return slices.Concat(d.weights(), sortedKeys(d.contents.Documents), d.others)
}

func (d *Destination) names() (all []string) {
	entries, _ := os.ReadDir(d.set.Dir) // The folder need not exist yet.
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

// held returns the names in the folder, but for the traces of runs.
func (d *Destination) held() []string { return slices.DeleteFunc(d.names(), atomicfile.IsOurs) }

// backups names the old models that killed runs have left, or returns "".
func (d *Destination) backups() string {
	found := slices.DeleteFunc(d.names(), func(name string) bool { return !atomicfile.IsBackup(name) })
	if len(found) == 0 || atomicfile.CheckFinished(d.set.Dir) != nil {
		return ""
	}
	return fmt.Sprintf("a run that was killed left an old model in %s, which can be deleted: %s",
		d.set.Dir, strings.Join(found, ", "))
}

func sortedKeys(m map[string][]byte) []string { return slices.Sorted(maps.Keys(m)) }
