package tensorfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsIndex reports whether a path names the index of a sharded checkpoint.
func IsIndex(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// Locate returns the file or index that stands for a model's folder. Any other
// path stands for itself.
func Locate(path string) (string, error) {
	if stat, err := os.Stat(path); err != nil || !stat.IsDir() {
		return path, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", err
	}
	var indexes, files []string
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		stem, isIndex := strings.CutSuffix(name, ".index.json")
		switch {
		case entry.IsDir() || strings.HasPrefix(name, "."): // macOS leaves a "._" twin beside each file
		case isIndex && !slices.Contains([]string{".bin", ".h5", ".msgpack"}, filepath.Ext(stem)): // other frameworks' shards
			indexes = append(indexes, entry.Name())
		case filepath.Ext(name) == ".safetensors":
			files = append(files, entry.Name())
		}
	}
	for _, choice := range []struct {
		usual string
		found []string
	}{{"model.safetensors.index.json", indexes}, {"model.safetensors", files}} {
		if slices.Contains(choice.found, choice.usual) {
			return filepath.Join(path, choice.usual), nil
		}
		if len(choice.found) == 1 {
			return filepath.Join(path, choice.found[0]), nil
		}
	}
	if candidates := slices.Concat(indexes, files); len(candidates) > 0 {
		return "", fmt.Errorf("%s holds several checkpoints; name one of %q", path, candidates)
	}
	return "", fmt.Errorf("%s holds no .safetensors file or index: %w", path, fs.ErrNotExist)
}
