package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/half/half/internal/ospath"
)

// A journal lets a Set replace several files, one rename at a time.
//
// Its note is made exclusively, which keeps other Sets out. While the note has
// any text, the folder does not open. The text names the folder that takes the
// old files, and the new files that replace none: that is enough to undo any
// number of the renames, by hand or by Recover.
type journal struct {
	dir, backup string
	added       []string

	note   *os.File
	unlock func()
	isOpen bool // the note has text, and the renames are neither done nor undone
}

const (
	noteName     = "half-unfinished.txt"
	backupPrefix = "half-old-"
	noteHeading  = `A model was being replaced here. To get the old one back, move everything in the
folder named first into this one, then delete the other files named, and this note.
`
)

// IsOurs reports whether a name is a temporary file, a note, or a folder of old files.
func IsOurs(name string) bool {
	return strings.HasPrefix(name, ".half-") && strings.HasSuffix(name, ".tmp") || name == noteName || strings.HasPrefix(name, backupPrefix)
}

func begin(dir string) (*journal, error) {
	unlock, _ := lockFolder(dir, false) // tells Recover that the note's writer lives
	note, err := os.OpenFile(ospath.Join(dir, noteName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		if unlock(); errors.Is(err, fs.ErrExist) {
			err = cmp.Or(CheckFinished(dir), fmt.Errorf("another run is writing to %s; if none is, delete %s there", dir, noteName))
		}
		return nil, err
	}
	return &journal{dir: dir, note: note, unlock: unlock}, nil
}

func (j *journal) end() {
	if j.note.Close() == nil && !j.isOpen {
		_ = os.Remove(j.note.Name()) // it is empty, and so harmless if it stays
	}
	j.unlock()
}

func (j *journal) path(name string) string { return ospath.Join(j.dir, name) }

func (j *journal) replace(old, names []string, files []*File) error {
	j.backup = backupPrefix + rand.Text()[:8]
	text, sorted := fmt.Appendf([]byte(noteHeading), "%q\n", j.backup), slices.Sorted(slices.Values(old))
	for _, name := range names {
		if _, isOld := slices.BinarySearch(sorted, name); !isOld {
			j.added, text = append(j.added, name), fmt.Appendf(text, "%q\n", name)
		}
	}
	sync := func() error {
		if len(old) == 0 {
			return nil
		}
		return j.sync(slices.Concat(old, names))
	}
	steps := []func() error{
		func() error { _, err := j.note.Write(text); return err },
		func() error { return os.Mkdir(j.path(j.backup), 0o777) },
		sync,
	}
	for _, name := range old {
		steps = append(steps, func() error { return moveInto(j.path(j.backup), j.dir, name) })
	}
	steps = append(steps, sync)
	for _, file := range files {
		steps = append(steps, file.move)
	}
	// Emptying the note is the moment at which the new files stand.
	for _, step := range append(steps, sync, func() error { return j.note.Truncate(0) }) {
		if err := step(); err != nil {
			if j.isOpen = j.undo() != nil || j.note.Truncate(0) != nil; j.isOpen {
				return fmt.Errorf("%w; %w", err, j.unfinished())
			}
			return err
		}
	}
	if err := sync(); err != nil {
		return err
	}
	_ = os.RemoveAll(j.path(j.backup))
	return nil
}

// sync waits for the note, and for the folders that hold the names.
func (j *journal) sync(names []string) error {
	folders := map[string]bool{j.dir: true, j.path(j.backup): true}
	for _, name := range names {
		folders[ospath.Dir(j.path(name))] = true
	}
	err := syncFile(j.note)
	for folder := range folders {
		err = cmp.Or(err, syncFolder(folder))
	}
	return err
}

func moveInto(to, from, name string) error {
	path := ospath.Join(to, name)
	if err := os.MkdirAll(ospath.Dir(path), 0o777); err != nil {
		return err
	}
	return rename(ospath.Join(from, name), path)
}

// undo may be cut short and run again.
func (j *journal) undo() error {
	for _, name := range slices.Backward(j.added) {
		if err := os.Remove(j.path(name)); err != nil && ospath.Exists(j.path(name)) {
			return err
		}
	}
	backup := j.path(j.backup)
	if !ospath.Exists(backup) {
		return nil
	}
	err := fs.WalkDir(os.DirFS(backup), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return moveInto(j.dir, backup, name)
	})
	if err != nil {
		return err
	}
	return cmp.Or(os.RemoveAll(backup), syncFolder(j.dir))
}

func (j *journal) unfinished() error {
	return fmt.Errorf("the model in %s is partly replaced; unless a run is still at it, get the old one back by moving everything in %s into %[1]s, and deleting %[3]s and the files that it lists",
		j.dir, j.path(j.backup), j.path(noteName))
}

// readNote returns nil unless dir has a note with text.
func readNote(dir string) *journal {
	j := &journal{dir: dir}
	if stat, err := os.Lstat(j.path(noteName)); err != nil || !stat.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(j.path(noteName))
	for line := range strings.Lines(string(text)) {
		name, err := strconv.Unquote(strings.TrimSpace(line))
		switch {
		case err != nil || !filepath.IsLocal(name):
		case j.backup != "":
			j.added = append(j.added, name)
		case strings.HasPrefix(name, backupPrefix) && name == filepath.Base(name):
			j.backup = name
		}
	}
	if j.backup == "" {
		return nil
	}
	return j
}

// CheckFinished says how to get the old files back, if a Set has replaced only some of dir's.
func CheckFinished(dir string) error {
	if j := readNote(dir); j != nil {
		return j.unfinished()
	}
	return nil
}

// Recover clears away the note of a program that is known to have died. It puts
// old files back only if mayUndo, and otherwise fails as CheckFinished does.
func Recover(dir string, mayUndo bool) error {
	note := ospath.Join(dir, noteName)
	if !ospath.Exists(note) {
		return nil
	}
	unlock, isDead := lockFolder(dir, true)
	defer unlock()
	switch j := readNote(dir); {
	case j != nil && (!isDead || !mayUndo):
		return j.unfinished()
	case j != nil:
		if err := j.undo(); err != nil {
			return err
		}
	case !isDead:
		return nil
	}
	if err := os.Remove(note); ospath.Exists(note) {
		return err
	}
	return nil
}
