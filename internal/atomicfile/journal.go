package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/half/half/internal/ospath"
)

// A journal lets a Set replace several files, one rename at a time.
//
// Its note is made exclusively, which keeps other Sets out. While the note names a
// folder of old files, the model does not open, and any number of the renames can
// be undone, by hand or by Recover.
type journal struct {
	note
	file    *os.File // the note's
	unlock  func()
	isStuck bool // The renames are neither done nor undone, so the note must stay.
}

func begin(dir string) (*journal, error) {
	j := &journal{note: note{dir: dir, host: thisHost()}}
	j.unlock, _ = lockFolder(dir, false) // This tells Recover that the note's writer lives.
	var err error
	j.file, err = os.OpenFile(j.path(noteName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		err = cmp.Or(CheckFinished(dir), fmt.Errorf("another run is writing to %s; if none is, delete %s there", dir, noteName))
	}
	if err != nil {
		j.unlock()
		return nil, err
	}
	if _, err := j.file.WriteString(j.firstLine()); err != nil {
		j.end()
		return nil, err
	}
	return j, nil
}

func (j *journal) end() {
	if j.file.Close() == nil && !j.isStuck {
		_ = os.Remove(j.file.Name()) // It names no renames, and so is harmless if it stays.
	}
	j.unlock()
}

// replace moves the old files away, and puts the new files at their names.
func (j *journal) replace(old, names []string, files []*File) error {
	j.backup = backupPrefix + rand.Text()[:8]
	sorted := slices.Sorted(slices.Values(old))
	for _, name := range names {
		if _, isOld := slices.BinarySearch(sorted, name); !isOld {
			j.added = append(j.added, name)
		}
	}
	touched := slices.Concat(old, names)
	if err := j.rename(old, files, touched); err != nil {
		j.isStuck = j.undo() != nil || j.finish() != nil
		if j.isStuck {
			return fmt.Errorf("%w; %w", err, j.unfinished())
		}
		return err
	}
	if err := j.sync(touched); err != nil {
		return j.unsynced(len(old) > 0, err)
	}
	_ = os.RemoveAll(j.path(j.backup)) // The next run names what is left.
	return nil
}

// unsynced says what the folder holds after the last wait for the disk has failed.
// The old files are kept, since the new ones may not last.
func (j *journal) unsynced(hasOldFiles bool, cause error) error {
	err := fmt.Errorf("%s now holds the new model, but %w: %w", j.dir, ErrUnsynced, cause)
	if !hasOldFiles {
		_ = os.Remove(j.path(j.backup)) // It is empty.
		return err
	}
	return fmt.Errorf("%w; the old model is in %s, which can be deleted once the new one is checked", err, j.path(j.backup))
}

// rename waits for the disk between its stages, so that a power cut cannot reorder them.
func (j *journal) rename(old []string, files []*File, touched []string) error {
	if _, err := j.file.Write(j.laterLines()); err != nil {
		return err
	}
	// Files of a private folder must not pass through an open one.
	if err := os.Mkdir(j.path(j.backup), ownerBits); err != nil {
		return err
	}
	if err := j.sync(nil); err != nil {
		return err
	}
	for _, name := range old {
		if err := moveInto(j.path(j.backup), j.dir, name); err != nil {
			return err
		}
	}
	if err := j.sync(old); err != nil {
		return err
	}
	for _, file := range files {
		if err := file.move(); err != nil {
			return err
		}
	}
	if err := j.sync(touched); err != nil {
		return err
	}
	return j.finish()
}

// finish cuts the renames off the note. From that moment, the files in the folder stand.
func (j *journal) finish() error { return j.file.Truncate(int64(len(j.firstLine()))) }

// sync waits for the note, and for the folders that hold the names.
func (j *journal) sync(names []string) error {
	folders := map[string]bool{j.dir: true, j.path(j.backup): true}
	for _, name := range names {
		folders[ospath.Dir(j.path(name))] = true
	}
	err := syncFile(j.file)
	for folder := range folders {
		err = cmp.Or(err, syncFolder(folder))
	}
	return err
}

func moveInto(to, from, name string) error {
	path := ospath.Join(to, name)
	if ospath.LeadsThroughLink(to, name) {
		return fmt.Errorf("%s is behind a link, and nothing is written through one", path)
	}
	if err := os.MkdirAll(ospath.Dir(path), 0o777); err != nil {
		return err
	}
	return rename(ospath.Join(from, name), path)
}

// undo may be cut short and run again.
func (n *note) undo() error {
	for _, name := range slices.Backward(n.added) {
		if err := removeIfThere(n.path(name)); err != nil {
			return err
		}
	}
	backup := n.path(n.backup)
	if !ospath.Exists(backup) {
		return nil
	}
	err := fs.WalkDir(os.DirFS(backup), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return moveInto(n.dir, backup, name)
	})
	if err != nil {
		return err
	}
	return cmp.Or(os.RemoveAll(backup), syncFolder(n.dir))
}
