package atomicfile

import (
	"io/fs"
	"os"
)

// Access is who may use a new file or folder, before the umask.
type Access struct {
	mode     fs.FileMode
	group    int // The mode's bits for a group are meant for this one, if hasGroup.
	hasGroup bool
}

// The Access of a file, and of a folder, that has no source.
var (
	AnyFile   = Access{mode: 0o666}
	AnyFolder = Access{mode: 0o777}
)

const ownerBits, groupBits, otherBits fs.FileMode = 0o700, 0o070, 0o007

// AccessOf returns the Access for a copy of the file or folder at path, which source describes.
func AccessOf(path string, source fs.FileInfo) Access {
	a := Access{mode: withinACL(path, source.Mode().Perm()) | 0o600}
	if source.IsDir() {
		a.mode |= ownerBits
	}
	a.group, a.hasGroup = groupOf(source)
	return a
}

// And returns what both allow.
func (a Access) And(b Access) Access {
	if a.hasGroup && b.hasGroup && a.group != b.group {
		b.mode = withoutGroup(b.mode)
	}
	if !a.hasGroup {
		a.group, a.hasGroup = b.group, b.hasGroup
	}
	a.mode &= b.mode | ownerBits
	return a
}

// Behind takes away from a file's Access whoever cannot enter a folder.
func (a Access) Behind(folder Access) Access {
	for _, class := range []fs.FileMode{groupBits, otherBits} {
		if folder.mode&class&0o111 == 0 {
			folder.mode &^= class
		} else {
			folder.mode |= class
		}
	}
	return a.And(folder)
}

// AdmitsNoMoreThan compares the Access of two folders.
func (a Access) AdmitsNoMoreThan(b Access) bool { return a.Behind(b).mode == a.mode }

// replacing returns the mode of a file that takes the place of old, at path.
func (a Access) replacing(path string, old fs.FileInfo) fs.FileMode {
	if a == AnyFile {
		return withinACL(path, old.Mode().Perm())
	}
	mode := a.And(AccessOf(path, old)).mode & old.Mode().Perm()
	mayRun := mode & 0o444 >> 2 // Whoever may read a script may run it, if the source allows that.
	return mode | a.mode&mayRun
}

// withoutGroup makes a mode safe for any group: all get only what both the group and the others had.
func withoutGroup(mode fs.FileMode) fs.FileMode {
	both := mode >> 3 & mode & otherBits
	return mode&ownerBits | both<<3 | both
}

// settleGroup gives a new file or folder the group that its mode is meant for.
// Where that is not allowed, it takes away what the mode gives only to that group.
func (a Access) settleGroup(path string) error {
	if !a.hasGroup || withoutGroup(a.mode) == a.mode {
		return nil
	}
	stat, err := os.Stat(path)
	if err != nil {
		return err
	}
	if group, _ := groupOf(stat); group == a.group || os.Chown(path, -1, a.group) == nil {
		return nil
	}
	return os.Chmod(path, withoutGroup(stat.Mode().Perm()))
}
