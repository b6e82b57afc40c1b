package tensorfile

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/ospath"
)

// The names that transformers looks for.
const (
	UsualFile  = "model.safetensors"
	UsualIndex = UsualFile + ".index.json"
)

// Candidates are the names in a folder that could stand for a checkpoint.
type Candidates struct {
	Indexes, Files []string
	Variants       []string // indexes such as model.safetensors.index.fp16.json
}

var variantIndex = regexp.MustCompile(`\.safetensors\.index\.[^.]+\.json$`)

// Survey lists a folder's Candidates.
func Survey(folder string) (Candidates, error) {
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return CandidatesAmong(names), err
}

// CandidatesAmong returns the Candidates of a folder that holds files of these names.
func CandidatesAmong(names []string) (c Candidates) {
	for _, spelt := range names {
		name := strings.ToLower(spelt)
		stem, isIndex := strings.CutSuffix(name, ".index.json")
		switch {
		case strings.HasPrefix(name, ".") || strings.Contains(name, "/"): // macOS leaves a "._" twin beside each file
		case isIndex && !slices.Contains([]string{".bin", ".h5", ".msgpack"}, filepath.Ext(stem)): // other frameworks' shards
			c.Indexes = append(c.Indexes, spelt)
		case filepath.Ext(name) == ".safetensors":
			c.Files = append(c.Files, spelt)
		case variantIndex.MatchString(name):
			c.Variants = append(c.Variants, spelt)
		}
	}
	return c
}

// Choose returns the name that the folder opens as, or "" if there is none or several.
func (c Candidates) Choose() string {
	return cmp.Or(choose(c.Indexes, UsualIndex), choose(c.Files, UsualFile), choose(c.Variants, ""))
}

// Locate returns the file or index that stands for a model's folder. Any other
// path stands for itself. It refuses a model that is partly replaced.
func Locate(path string) (string, error) {
	if stat, err := os.Stat(path); err != nil || !stat.IsDir() {
		if err != nil || IsIndex(path) {
			err = cmp.Or(atomicfile.CheckFinished(ospath.Dir(path)), err)
		}
		return path, err
	}
	c, err := Survey(path)
	if err := cmp.Or(atomicfile.CheckFinished(path), err); err != nil {
		return "", err
	}
	index := choose(c.Indexes, UsualIndex)
	// save_pretrained leaves an old index behind when a model shrinks to one file.
	if index != "" && slices.Contains(c.Files, UsualFile) && isStale(path, index) {
		c.Indexes = nil
	}
	if name := c.Choose(); name != "" {
		return ospath.Join(path, name), nil
	}
	if all := slices.Concat(c.Indexes, c.Variants, c.Files); len(all) > 0 {
		return "", fmt.Errorf("%s holds several checkpoints; name one of %q", path, all)
	}
	if err := CheckNotPipeline(path); err != nil {
		return "", fmt.Errorf("%w: %w", err, fs.ErrNotExist)
	}
	return "", fmt.Errorf("%s holds no .safetensors file or index: %w", path, fs.ErrNotExist)
}

// CheckNotPipeline refuses a diffusers folder, which is several models.
func CheckNotPipeline(folder string) error {
	if !ospath.Exists(ospath.Join(folder, "model_index.json")) {
		return nil
	}
	return fmt.Errorf("%s is a diffusers pipeline; "+
		"convert each component, such as its transformer or vae folder, by itself", folder)
}

func choose(found []string, usual string) string {
	switch {
	case slices.Contains(found, usual):
		return usual
	case len(found) == 1:
		return found[0]
	}
	return ""
}

func isStale(folder, name string) bool {
	index, err := ReadIndex(ospath.Join(folder, name))
	shards := index.Shards()
	exists := func(shard string) bool { return ospath.Exists(ospath.Join(folder, shard)) }
	return err == nil && len(shards) > 0 && !slices.ContainsFunc(shards, exists)
}

// LeftOut says which safetensors files lie beside a checkpoint's entry, and are none of its files.
func LeftOut(entry string, files []string) (notices []string) {
	dir := ospath.Dir(entry)
	c, _ := Survey(dir) // the checkpoint is enough, where its folder cannot be listed
	for _, name := range c.Files {
		if _, isPart := slices.BinarySearch(files, name); isPart {
			continue
		}
		notice := ospath.Join(dir, name) + " is left out, since it is no part of " + filepath.Base(entry)
		if name == UsualFile {
			notice += "; transformers would load it instead"
		}
		notices = append(notices, notice)
	}
	return notices
}
