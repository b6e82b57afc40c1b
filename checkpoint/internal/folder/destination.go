// Package folder puts a model at its destination: the files that are written for it, and its other files.
//
// Say that IN has model.safetensors, config.json, tokenizer.json and optimizer.pt, and that OUT has
// an older model in two shards, with its index, its config.json and a notes.txt. Then a run with Force
//
//   - writes model.safetensors, copies tokenizer.json, and leaves optimizer.pt behind (others.go),
//   - overwrites config.json, and removes the old index and the shards that it names (old.go),
//   - keeps notes.txt, and names all of these (notices.go).
//
// It removes nothing else. So if OUT also had a merges.txt, which a loader would take for part of the new
// tokenizer, the run would be refused (stays.go). So would one that had to write through a link,
// or inside IN (bounds.go). The files appear together or not at all, through package atomicfile.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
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
	isFromFolder bool // The user named the source's folder.
	isWholeModel bool // The source is a folder or an index, and not one file.
	isFolder     bool // The user named the destination's folder, and not the entry.

	contents Contents
	others   []string                     // the model's other files
	limits   map[string]atomicfile.Access // by folder: who may use what is put there
	change   change                       // as it was last found
}

// Contents is what is written for a model, besides the files that are only copied.
type Contents struct {
	Shards      []string          // without an index, just the entry
	TensorNames iter.Seq[string]  // those in all the shards
	Documents   map[string][]byte // its configs
	Dropped     []string          // files of the source that would be false of it

	IsQuantised bool
	Settings    string // as convention.SettingsOf gives them, or "" if they are not known
}

// New returns the destination that out stands for. Whether that is a file or a folder follows from in:
// a folder comes out as a folder, unless out is named as a file.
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
	d.isWholeModel = isSharded || d.isFromFolder
	namesFile := strings.EqualFold(filepath.Ext(out), ".safetensors")
	switch {
	case ospath.IsFolder(out) || os.IsPathSeparator(out[len(out)-1]):
		d.isFolder = true
	case weightsFile.MatchString(out) && !namesFile && !tensorfile.IsIndex(out):
		return nil, fault.Of(fs.ErrInvalid, "only safetensors is written, so OUT cannot end in %s", filepath.Ext(out))
	case loaderFile.MatchString(filepath.Base(out)):
		return nil, fault.Of(fs.ErrInvalid,
			"a loader would not take %s for weights, so OUT cannot have that name", filepath.Base(out))
	case isSharded && namesFile:
		return nil, fault.Of(fs.ErrInvalid, "shards stay shards, so OUT must be a folder or an index")
	case !isSharded && tensorfile.IsIndex(out):
		return nil, fault.Of(fs.ErrInvalid, "IN is one file, so OUT cannot be an index")
	default:
		d.isFolder = d.isWholeModel && !namesFile && !tensorfile.IsIndex(out)
	}
	d.set.Dir, d.Entry = ospath.Dir(out), filepath.Base(out)
	if d.isFolder {
		d.set.Dir, d.Entry = out, filepath.Base(src.Entry)
	}
	d.IsModel = d.isFolder && d.isWholeModel
	d.set.OwnsDir = d.IsModel
	return d, d.checkIsOutsideSource()
}

func (d *Destination) path(name string) string { return ospath.Join(d.set.Dir, name) }

// weights returns the names of the entry and of the shards.
func (d *Destination) weights() []string {
	return slices.Compact(append([]string{d.Entry}, d.contents.Shards...))
}

// Paths returns the paths of the entry and then of the shards.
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
	if err := atomicfile.Recover(d.set.Dir, d.force); err != nil {
		return err
	}
	if err := d.findOthers(); err != nil {
		return err
	}
	_, err := d.findOld()
	if traces := d.describeTraces(); err != nil && traces != "" {
		return fmt.Errorf("%w; %s", err, traces)
	}
	return err
}

// Create starts a file that is open to no more people than the one at the path from, which stat describes.
func (d *Destination) Create(name, from string, stat fs.FileInfo) (*atomicfile.File, error) {
	limit, err := d.makeFolder(path.Dir(name))
	if err != nil {
		return nil, err
	}
	return d.set.Create(name, atomicfile.AccessOf(from, stat).Behind(limit))
}

// makeFolder makes a folder like the source's of that name. If one is there already,
// and is more open, it returns who may use what goes into it.
func (d *Destination) makeFolder(name string) (limit atomicfile.Access, err error) {
	if limit, isMade := d.limits[name]; isMade {
		return limit, nil
	}
	limit = atomicfile.AnyFolder
	if name == "." && !d.isWholeModel {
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
	access := atomicfile.AccessOf(d.src.Beside(name), from).Behind(limit)
	there, err := os.Stat(d.path(name))
	if err == nil && !atomicfile.AccessOf(d.path(name), there).AdmitsNoMoreThan(access) {
		limit = access
	}
	d.limits[name] = limit
	return limit, d.set.MakeFolder(name, access)
}

// WriteFile writes a file with the given text, which is open to no more people than the one at the path from.
func (d *Destination) WriteFile(name, from string, text []byte) error {
	stat, err := os.Stat(from)
	if err != nil {
		return err
	}
	file, err := d.Create(name, from, stat)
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
	file, err := d.Create(name, in.Name(), stat)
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
	err := d.set.Commit(d.findOld)
	if change := d.describeChange(); errors.Is(err, atomicfile.ErrUnsynced) && change != "" {
		return fmt.Errorf("%w; the run %s", err, change)
	}
	if err != nil {
		return err
	}
	for _, notice := range []string{d.describeChange(), d.describeTraces(), d.describeKept()} {
		if notice != "" {
			d.Notices = append(d.Notices, notice)
		}
	}
	return nil
}

// Discard removes whatever was not committed.
func (d *Destination) Discard() { d.set.Discard() }

// written returns the name of every file of the new model, the entry first.
func (d *Destination) written() []string {
	return slices.Concat(d.weights(), sortedKeys(d.contents.Documents), d.others)
}

// held returns the names in the folder, but for the traces of runs. The folder need not exist yet.
func (d *Destination) held() ([]string, error) {
	names, err := d.namesIn(".")
	if errors.Is(err, fs.ErrPermission) && !d.isFolder {
		return nil, nil // One file may be put in a folder that cannot be listed.
	}
	return slices.DeleteFunc(names, atomicfile.IsOurs), err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
