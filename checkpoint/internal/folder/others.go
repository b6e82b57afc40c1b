package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/half/half/internal/atomicfile"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// findOthers finds the files to copy from the model's folder, and gives notice of the rest.
// A file is copied unless there is a reason not to, so that whatever a loader needs comes along.
func (d *Destination) findOthers() error {
	var shards []string
	for _, shard := range d.src.Shards {
		shards = append(shards, shard.Name)
	}
	if !d.IsModel {
		if d.isWholeModel {
			d.Notices = append(d.Notices, tensorfile.LeftOut(d.src.Entry, shards)...)
		}
		return nil
	}
	isDealtWith := map[string]bool{}
	for _, name := range slices.Concat(shards, []string{d.Entry}, sortedKeys(d.contents.Documents), d.contents.Dropped) {
		isDealtWith[name] = true
	}
	if err := d.walk(".", isDealtWith); err != nil {
		return err
	}
	d.noticeFolders()
	return nil
}

// walk adds the files to copy from one folder of the source, and from those inside it.
func (d *Destination) walk(folder string, isDealtWith map[string]bool) error {
	entries, err := os.ReadDir(d.src.Beside(folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if isDealtWith[name] {
			continue
		}
		why, err := d.whyLeftOut(name, entry)
		switch {
		case err != nil:
		case why != "":
			d.notice("%s is left out, since %s", d.src.Beside(name), why)
		case entry.IsDir():
			err = d.walk(name, isDealtWith)
		default:
			d.others = append(d.others, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// whyLeftOut returns "" for a file to copy or a folder to enter. It fails if it cannot find out.
func (d *Destination) whyLeftOut(name string, entry fs.DirEntry) (string, error) {
	stem := stemOf(d.Entry)
	switch base := entry.Name(); {
	case isHidden(base):
		return "it is hidden", nil
	case atomicfile.IsOurs(base) || name == "lost+found":
		return "a run that was killed, or the file system, left it", nil
	case isFromTraining(base):
		return "training left it", nil
	case entry.IsDir():
		return "", nil
	case name == tensorfile.UsualFile && d.src.Index != nil:
		return "it is no part of " + d.Entry + "; transformers would load it instead", nil
	case isCopyOfModel(name, stem):
		return "it is another copy of the weights, or lists one", nil
	}
	target, err := os.Stat(d.src.Beside(name))
	isBrokenLink := entry.Type() == fs.ModeSymlink && (ospath.IsAbsent(err) || errors.Is(err, syscall.ELOOP))
	switch {
	case isBrokenLink && !isLoadedWith(name, stem):
		return "it is a broken link", nil
	case err != nil:
		return "", err
	case target.IsDir():
		return "it is a link to a folder", nil
	case !target.Mode().IsRegular():
		return "it is a special file", nil
	case path.Dir(name) == "." && strings.EqualFold(path.Ext(name), ".safetensors"):
		return d.whyNotSideWeights(name)
	}
	return "", nil
}

// whyNotSideWeights returns "" if a safetensors file beside the model has tensors that the model lacks.
func (d *Destination) whyNotSideWeights(name string) (string, error) {
	file, err := safetensors.Open(d.src.Beside(name), safetensors.Options{})
	if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable {
		return "", err
	}
	if err != nil {
		return fmt.Sprintf("it is no part of %s, and nothing could load it: %v", d.Entry, err), nil
	}
	isNew := func(info safetensors.Info) bool { return d.src.Tensors.Find(info.Name) == nil }
	why := "it is another copy of the weights"
	if slices.ContainsFunc(file.Infos(), isNew) {
		why = ""
	}
	return why, file.Close()
}

// noticeFolders names every folder that is copied, since one may be large, or private.
func (d *Destination) noticeFolders() {
	var folders []string
	for _, name := range d.others {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			folders = append(folders, folder+"/")
		}
	}
	if len(folders) > 0 {
		slices.Sort(folders)
		d.notice("these folders are copied with the model: %s", strings.Join(slices.Compact(folders), ", "))
	}
}
