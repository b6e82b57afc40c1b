package checkpoint

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
)

var (
	// otherWeights would be the old model in the new one's folder.
	otherWeights = regexp.MustCompile(`(?i)\.(safetensors|bin|pth?|ckpt|h5|msgpack|gguf|onnx|onnx[._]data|ot|tflite|npz|nemo)(\.[^.]+\.index\.json|\.index(\.[^.]+)?\.json)?$`)
	// notWeights have such extensions too. So do the numbered modules of sentence-transformers, which it needs.
	notWeights = regexp.MustCompile(`^(token|vocab|training_args|\d+_[^/]+/)`)
)

// otherFiles returns the files to copy from the model's folder, and gives notice of the rest.
func (r *rewrite) otherFiles(dst *destination) (names []string, err error) {
	var own []string
	for _, s := range r.shards {
		own = append(own, s.name)
	}
	if r.index != nil || dst.isFromFolder {
		r.Notices = append(r.Notices, tensorfile.LeftOut(r.entry, own)...)
	}
	if !dst.isFromFolder || !dst.isModel {
		return nil, nil
	}
	var walk func(folder string, above []fs.FileInfo) error
	walk = func(folder string, above []fs.FileInfo) error {
		entries, err := os.ReadDir(r.beside(folder))
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			_, isOwn := slices.BinarySearch(own, name)
			stat, unread := os.Stat(r.beside(name))
			switch leaveOut := func(why string) { r.notice(fmt.Sprintf("%s is left out, since %s", r.beside(name), why)) }; {
			case isOwn || r.beside(name) == r.entry || name == configName || name == modelOptConfig && r.changesLayout:
			case atomicfile.IsOurs(entry.Name()) || entry.Name() == ".git" || entry.Name() == ".cache" || strings.HasPrefix(entry.Name(), "._"):
			case folder == "." && strings.EqualFold(path.Ext(name), ".safetensors"): // LeftOut has named it
			case unread != nil || !stat.IsDir() && !stat.Mode().IsRegular():
				leaveOut("it is a broken link or a special file")
			case stat.IsDir():
				if !slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, stat) }) {
					err = cmp.Or(err, walk(name, append(above, stat)))
				}
			case otherWeights.MatchString(name) && !notWeights.MatchString(name):
				leaveOut("it holds other weights, or lists them")
			case !ospath.Exists(dst.path(name)) || name == modelOptConfig && r.writesConfig:
				names = append(names, name)
			case folder != ".":
				dst.keptBelow = append(dst.keptBelow, name)
			}
		}
		return err
	}
	// Neither folder is entered again, whether by a link or because one is inside the other.
	var roots []fs.FileInfo
	for _, root := range []string{ospath.Dir(r.entry), dst.Dir} {
		if stat, err := os.Stat(root); err == nil {
			roots = append(roots, stat)
		}
	}
	err = walk(".", roots)
	return names, err
}
