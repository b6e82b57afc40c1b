package atomicfile

import (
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

// Create starts a file, and makes its folders. The file by which readers find the others must be the last.
func (s *Set) Create(name string) (*File, error) {
	path := ospath.Join(s.Dir, name)
	if err := s.makeFolder(ospath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := Create(path)
	if err == nil {
		s.names, s.files = append(s.names, name), append(s.files, file)
	}
	return file, err
}

// makeFolder is os.MkdirAll that remembers what it made.
func (s *Set) makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == ospath.Dir(path) {
		return err
	}
	if err := s.makeFolder(ospath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err == nil {
		s.created = append(s.created, path)
	} else if !ospath.IsFolder(path) {
		return err
	}
	return nil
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
	var j *journal
	if s.OwnsDir || len(s.files) > 1 {
		if j, err = begin(s.Dir); err != nil {
			return err
		}
		defer j.end()
	}
	old, err := findOld()
	switch {
	case err != nil:
		return err
	case len(s.files) == 1 && len(old) == 0:
		return s.files[0].commitNew()
	case j == nil || len(s.files) == 1 && slices.Equal(old, s.names):
		return s.files[0].Commit()
	}
	for i := 0; len(old) > 0 && i < len(s.files); i++ {
		if err := s.files[i].settle(); err != nil {
			return err
		}
	}
	return j.replace(old, s.names, s.files)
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
