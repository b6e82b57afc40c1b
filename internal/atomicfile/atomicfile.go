// Package atomicfile writes a file under a hidden name and then renames it, so
// that its path never holds a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// syncFile is a variable so that a test can see when it runs.
var syncFile = (*os.File).Sync

// File is a file that is not yet at its path.
type File struct {
	temp     *os.File
	path     string
	replaces bool
}

// Create starts a file for path, with the permissions of the one already there.
// If path is a symbolic link, Commit replaces the link and not its target.
func Create(path string) (*File, error) {
	old, err := os.Stat(path)
	f := &File{path: path, replaces: err == nil}
	if f.replaces && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	// os.CreateTemp would make it private, where a new file should follow the umask.
	name := filepath.Join(filepath.Dir(path), ".half-"+rand.Text()+".tmp")
	if f.temp, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, f.named(err)
	}
	if f.replaces {
		_ = f.temp.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	return f, nil
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.temp.Write(p)
	return n, f.named(err)
}

// Close ends the writing. If an old file is at stake it waits for the disk, so
// that a power cut leaves one of the two.
func (f *File) Close() error {
	if f.replaces {
		if err := syncFile(f.temp); err != nil {
			return f.named(err)
		}
	}
	return f.named(f.temp.Close())
}

// Commit moves a closed file to its path.
func (f *File) Commit() error { return os.Rename(f.temp.Name(), f.path) }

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
