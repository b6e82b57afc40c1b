package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/half/half/internal/ospath"
)

// A Set is files in a folder that appear together or not at all.
type Set struct {
	Dir     string
	OwnsDir bool // no other Set may commit there meanwhile, even under other names

	names   []string
	files   []*File
	created []string // folders, outermost first
}

// Create starts a file, and makes any folders that it lacks. The file by which
// readers find the others must be the last.
func (s *Set) Create(name string, access Access) (*File, error) {
	path := ospath.Join(s.Dir, name)
	if err := s.makeFolder(ospath.Dir(path), AnyFolder); err != nil {
		return nil, err
	}
	file, err := Create(path, access)
	if err == nil {
		s.names, s.files = append(s.names, name), append(s.files, file)
	}
	return file, err
}

// MakeFolder makes a folder in Dir, or Dir itself for ".", unless it exists.
func (s *Set) MakeFolder(name string, access Access) error {
	if name == "." {
		return s.makeFolder(s.Dir, access)
	}
	return s.makeFolder(ospath.Join(s.Dir, name), access)
}

// makeFolder is os.MkdirAll that remembers what it made, and waits for the disk.
func (s *Set) makeFolder(path string, access Access) error {
	parent := ospath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == parent {
		return err
	}
	if err := s.makeFolder(parent, AnyFolder); err != nil {
		return err
	}
	if err := os.Mkdir(path, access.mode); err != nil {
		if ospath.IsFolder(path) {
			return nil // Another run has just made it.
		}
		return err
	}
	s.created = append(s.created, path)
	return cmp.Or(access.settleGroup(path), syncFolder(parent))
}

// Commit puts the closed files in place of the old ones, which it asks for when
// no other Set can change them. Those must include any that have the new names,
// and start with the ones by which readers find the others.
func (s *Set) Commit(findOld func() ([]string, error)) (err error) {
	defer func() {
		if err == nil {
			s.files, s.created = nil, nil
		}
	}()
	if !s.OwnsDir && len(s.files) == 1 {
		old, err := findOld()
		if err != nil {
			return err
		}
		if s.takesOneRename(old) {
			return s.commitOnlyFile(old)
		}
	}
	j, err := begin(s.Dir)
	if err != nil {
		return err
	}
	defer j.end()
	old, err := findOld()
	switch {
	case err != nil:
		return err
	case s.takesOneRename(old):
		return s.commitOnlyFile(old)
	}
	return j.replace(old, s.names, s.files)
}

// takesOneRename reports whether the Set is one file, which replaces nothing or only its namesake. That needs no journal.
func (s *Set) takesOneRename(old []string) bool {
	return len(s.files) == 1 && (len(old) == 0 || slices.Equal(old, s.names))
}

func (s *Set) commitOnlyFile(old []string) error {
	if len(old) == 0 {
		return s.files[0].commitNew()
	}
	return s.files[0].Commit()
}

// Discard removes whatever was not committed.
func (s *Set) Discard() {
	for _, file := range s.files {
		file.Discard()
	}
	for _, path := range slices.Backward(s.created) {
		_ = os.Remove(path)
	}
}

// HasMade reports whether the Set made the folder of this name in Dir.
func (s *Set) HasMade(name string) bool { return slices.Contains(s.created, ospath.Join(s.Dir, name)) }
