// Package atomicfile writes files under hidden names and then renames them, so
// that a path never holds a part of a file, nor a folder a part of a set.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/half/half/internal/ospath"
)

// These are variables so that tests can watch them, and make them fail.
var (
	syncFile = (*os.File).Sync
	rename   = os.Rename
)

// File is a file that is not yet at its path.
type File struct {
	temp *os.File
	path string
}

// Create starts a file for path. It has no permission that access lacks, nor any that
// the file already there lacks, but to be run. If path is a symbolic link, Commit
// replaces the link and not its target.
func Create(path string, access Access) (*File, error) {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() || leadsToDescriptor(path) {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	mode := access.mode
	if old != nil {
		mode = access.replacing(path, old)
	}
	f := &File{path: path}
	// os.CreateTemp would make it private, where a new file should follow the umask.
	name := ospath.Join(ospath.Dir(path), ".half-"+rand.Text()+".tmp")
	f.temp, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, f.named(err)
	}
	if old != nil {
		_ = f.temp.Chmod(mode) // This undoes the umask. Some file systems have no permissions.
		access = access.And(AccessOf(path, old))
	}
	if err := access.settleGroup(name); err != nil {
		f.Discard()
		return nil, f.named(err)
	}
	return f, nil
}

var descriptors = regexp.MustCompile(`^/(dev|proc/\d+(/task/\d+)?)/fd$`)

// leadsToDescriptor is true of /dev/stdout, even where that is a regular file.
func leadsToDescriptor(path string) bool {
	const mostLinks = 40 // as in Linux
	for range mostLinks {
		if dir, err := filepath.EvalSymlinks(ospath.Dir(path)); err == nil && descriptors.MatchString(dir) {
			return true
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = ospath.Join(ospath.Dir(path), target)
		}
		path = target
	}
	return false
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.temp.Write(p)
	return n, f.named(err)
}

// WriteAt is safe for concurrent use.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.temp.WriteAt(p, offset)
	return n, f.named(err)
}

// Close ends the writing, and waits for the disk.
func (f *File) Close() error { return f.named(cmp.Or(syncFile(f.temp), f.temp.Close())) }

// Commit moves a closed file to its path, and waits for the disk. A power cut
// leaves the old file or the new one.
func (f *File) Commit() error {
	if err := f.move(); err != nil {
		return err
	}
	return f.syncName()
}

// syncName waits until the disk has the file under its path.
func (f *File) syncName() error {
	if err := syncFolder(ospath.Dir(f.path)); err != nil {
		return fmt.Errorf("%s is now the new file, but %w: %w", f.path, ErrUnsynced, err)
	}
	return nil
}

// ErrUnsynced is in the error of a Commit whose files are all in place, but may not outlast a power cut.
var ErrUnsynced = errors.New("the disk has not confirmed that")

// commitNew is Commit, but fails if the path is taken.
func (f *File) commitNew() error {
	switch err := os.Link(f.temp.Name(), f.path); {
	case err == nil:
		return cmp.Or(os.Remove(f.temp.Name()), f.syncName())
	case ospath.Exists(f.path):
		return &fs.PathError{Op: "create", Path: f.path, Err: fs.ErrExist}
	}
	return f.Commit() // This file system has no hard links.
}

func (f *File) move() error { return rename(f.temp.Name(), f.path) }

// syncFolder makes renames last, where the system has a way.
func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err == nil {
		err = cmp.Or(syncFile(dir), dir.Close())
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// Discard removes the file, unless it was committed.
func (f *File) Discard() {
	_ = f.temp.Close()
	_ = os.Remove(f.temp.Name())
}

// named makes an error speak of the path that the user knows.
func (f *File) named(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: e.Op, Path: f.path, Err: e.Err}
	}
	return err
}
