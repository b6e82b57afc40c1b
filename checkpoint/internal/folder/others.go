package folder

import (
	"errors"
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

const (
	weightsExtension = `\.(safetensors|bin|pth?|ckpt|h5|msgpack|gguf|onnx|onnx[._]data|ot|tflite|npz|nemo)`
	indexExtension   = `(\.[^.]+\.index\.json|\.index(\.[^.]+)?\.json)`
)

var (
	// otherWeights would be the old model in the new one's folder.
	otherWeights = regexp.MustCompile(`(?i)` + weightsExtension + indexExtension + `?$`)
	// notWeights have such extensions too. So do the numbered modules of sentence-transformers, which it needs.
	notWeights = regexp.MustCompile(`^(token|vocab|training_args|\d+_[^/]+/)`)
)

// findOthers finds the files to copy from the model's folder, and gives notice of the rest.
func (d *Destination) findOthers() error {
	var shards []string
	for _, shard := range d.src.Shards {
		shards = append(shards, shard.Name)
	}
	if d.src.Index != nil || d.isFromFolder {
		d.Notices = append(d.Notices, tensorfile.LeftOut(d.src.Entry, shards)...)
	}
	if !d.isFromFolder || !d.IsModel {
		return nil
	}
	isDealtWith := map[string]bool{}
	for _, name := range slices.Concat(shards, []string{d.Entry}, sortedKeys(d.contents.Documents), d.contents.Dropped) {
		isDealtWith[name] = true
	}
	return d.walk(".", isDealtWith)
}

func (d *Destination) walk(folder string, isDealtWith map[string]bool) error {
	entries, err := os.ReadDir(d.src.Beside(folder))
	if errors.Is(err, fs.ErrPermission) && folder != "." {
		d.leaveOut(folder, "it cannot be read")
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		isNamedAlready := folder == "." && strings.EqualFold(path.Ext(name), ".safetensors") && !isHidden(name)
		if isDealtWith[name] || isNamedAlready || atomicfile.IsOurs(entry.Name()) {
			continue
		}
		switch why := d.whyLeftOut(name, entry); {
		case why != "":
			d.leaveOut(name, why)
		case !entry.IsDir():
			d.others = append(d.others, name)
		case ospath.IsSameFile(d.src.Beside(name), d.set.Dir):
			// OUT is inside IN.
		default:
			if err := d.walk(name, isDealtWith); err != nil {
				return err
			}
		}
	}
	return nil
}

// isHidden spares the file that tells Git which of a model's files are large.
func isHidden(base string) bool { return strings.HasPrefix(base, ".") && base != ".gitattributes" }

// whyLeftOut returns "" for a file to copy, or a folder to enter.
func (d *Destination) whyLeftOut(name string, entry fs.DirEntry) string {
	if isHidden(entry.Name()) {
		return "it is hidden"
	}
	if entry.IsDir() {
		return ""
	}
	switch target, err := os.Stat(d.src.Beside(name)); {
	case err == nil && target.IsDir():
		return "it is a link to a folder"
	case err != nil || !target.Mode().IsRegular():
		return "it is a broken link or a special file"
	case otherWeights.MatchString(name) && !notWeights.MatchString(name):
		return "it holds other weights, or lists them"
	}
	return ""
}

func (d *Destination) leaveOut(name, why string) {
	d.notice("%s is left out, since %s", d.src.Beside(name), why)
}
