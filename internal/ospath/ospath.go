// Package ospath builds paths that mean what the operating system takes them to
// mean. filepath's Join and Dir would clean away "link/..", which is somewhere else.
package ospath

import (
	"os"
	"path/filepath"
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
