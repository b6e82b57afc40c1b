// Package ospath builds paths that mean what the operating system takes them to
// mean. filepath's Join and Dir would clean away "link/..", which is somewhere else.
package ospath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Join returns the path of name in dir.
func Join(dir, name string) string {
	switch {
	case dir == "" || dir == ".":
		return name
	case os.IsPathSeparator(dir[len(dir)-1]):
		return dir + name
	}
	return dir + string(filepath.Separator) + name
}

// Dir returns the folder that holds the last element of path.
func Dir(path string) string {
	dir, _ := filepath.Split(trimmed(path))
	if dir == "" {
		return "."
	}
	return trimmed(dir)
}

func trimmed(path string) string {
	for len(path) > len(filepath.VolumeName(path))+1 && os.IsPathSeparator(path[len(path)-1]) {
		path = path[:len(path)-1]
	}
	return path
}

// IsFolder follows links.
func IsFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}

// Exists is true of a broken link too.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsSameFile reports whether both paths lead to one file.
func IsSameFile(a, b string) bool {
	aStat, aErr := os.Stat(a)
	bStat, bErr := os.Stat(b)
	return aErr == nil && bErr == nil && os.SameFile(aStat, bStat)
}

// IsAbsent reports whether an error means that there is nothing at a path,
// as opposed to a failure to find out.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// IsLink reports whether the last element of path is a symbolic link, or a junction on Windows.
func IsLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// LeadsThroughLink reports whether any folder on the way from dir to a name inside it is a link.
func LeadsThroughLink(dir, name string) bool {
	for folder := filepath.Dir(name); folder != "."; folder = filepath.Dir(folder) {
		if IsLink(Join(dir, folder)) {
			return true
		}
	}
	return false
}

// IsInside reports whether path is folder or lies anywhere inside it, whatever links
// lead there. Where path does not exist yet, it goes by the part of it that does.
func IsInside(path, folder string) (bool, error) {
	outer, err := os.Stat(folder)
	if err != nil {
		return false, err
	}
	for !IsFolder(path) && path != Dir(path) {
		if filepath.Base(path) == ".." {
			return false, fmt.Errorf("%s: %w", path, fs.ErrNotExist) // Making the missing folder would move the rest.
		}
		path = Dir(path)
	}
	var below fs.FileInfo
	for ; ; path = Join(path, "..") {
		stat, err := os.Stat(path)
		// The root is its own parent. Above a folder that cannot be searched, nothing can be found out.
		if err != nil || below != nil && os.SameFile(stat, below) {
			return false, nil
		}
		if os.SameFile(stat, outer) {
			return true, nil
		}
		below = stat
	}
}
