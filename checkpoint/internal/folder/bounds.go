package folder

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/half/half/internal/ospath"
)

// This file keeps a run's writes inside its destination, and out of its source.

// checkStaysInside fails if the way to any of the names leads through a link, which may
// lead out of the destination, or through the source's folder.
func (d *Destination) checkStaysInside(names []string) error {
	isChecked := map[string]bool{".": true}
	for _, name := range names {
		for folder := path.Dir(name); !isChecked[folder]; folder = path.Dir(folder) {
			isChecked[folder] = true
			switch {
			case ospath.IsLink(d.path(folder)):
				return fmt.Errorf("%s is a link, and nothing is written through one; delete it, or write to another folder",
					d.path(folder))
			case d.ownsSourceFolder() && ospath.IsSameFile(d.path(folder), d.src.Dir()):
				return partOfInput(d.path(name))
			}
		}
	}
	return nil
}

// ownsSourceFolder reports whether all of the source's folder is the input, and not just some files in it.
func (d *Destination) ownsSourceFolder() bool { return d.isFromFolder || d.IsModel }

// checkIsOutsideSource fails if the destination is the source's folder, or lies anywhere inside it.
func (d *Destination) checkIsOutsideSource() error {
	if !d.ownsSourceFolder() {
		return nil
	}
	isInside, err := ospath.IsInside(d.set.Dir, d.src.Dir())
	if isInside {
		return fmt.Errorf("%w; write to a folder outside %s", partOfInput(d.path(d.Entry)), d.src.Dir())
	}
	return err
}

// checkSparesInput fails if any of the old files is one of the source's weights,
// or is what one of its other files links to. A plain copy or a hard link may be replaced.
func (d *Destination) checkSparesInput(old []string) error {
	inputs := fileSet{}
	for _, weights := range d.src.Paths() {
		inputs.add(weights)
	}
	for _, name := range slices.Concat(d.others, sortedKeys(d.contents.Documents), d.contents.Dropped) {
		if ospath.IsLink(d.src.Beside(name)) {
			inputs.add(d.src.Beside(name))
		}
	}
	for _, name := range old {
		if target, err := os.Stat(d.path(name)); err == nil && inputs.has(target) {
			return partOfInput(d.path(name))
		}
	}
	return nil
}

func partOfInput(path string) error {
	return fmt.Errorf("%s is part of the input, which is never written to", path)
}

// A fileSet holds files by their identity. That can only be compared, not hashed,
// so they are sorted into buckets by their size and time of change.
type fileSet map[[2]int64][]fs.FileInfo

func bucketOf(stat fs.FileInfo) [2]int64 { return [2]int64{stat.Size(), stat.ModTime().UnixNano()} }

// add adds the file that a path leads to, if there is one.
func (s fileSet) add(path string) {
	if stat, err := os.Stat(path); err == nil {
		s[bucketOf(stat)] = append(s[bucketOf(stat)], stat)
	}
}

func (s fileSet) has(stat fs.FileInfo) bool {
	return slices.ContainsFunc(s[bucketOf(stat)], func(other fs.FileInfo) bool { return os.SameFile(stat, other) })
}
