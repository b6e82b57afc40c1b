package folder

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
)

// The files of one checkpoint share a stem, which loaders look for.
const (
	usualStem   = "model"
	adapterStem = "adapter_model"
)

var (
	shardNumber = regexp.MustCompile(`-\d+-of-\d+`)
	notOfStem   = regexp.MustCompile(shardNumber.String() + `|\.safetensors|\.index|\.json$`)
)

// stemOf is "model" for model.safetensors, for its index, and for its shards.
func stemOf(name string) string { return notOfStem.ReplaceAllString(name, "") }

// loaderFiles are the files that a loader takes for part of whichever model is in their folder.
var loaderFiles = regexp.MustCompile(`^(` +
	`(generation_|hf_quant_|quant_|quantize_|(video_)?preprocessor_|processor_|tokenizer_)?config\.json|` +
	`(tokenizer|tekken|special_tokens_map|added_tokens|vocab|chat_template)\.json|` +
	`(vocab|merges)\.txt|(tokenizer|spiece|sentencepiece(\.bpe)?)\.model(\.v\d+\w*)?|.*\.tiktoken|` +
	`chat_template\.jinja|additional_chat_templates/.*\.jinja)$`)

// ownConfigs are those that go with one stem alone.
var ownConfigs = map[string]string{adapterStem: "adapter_config.json", source.MistralStem: source.ParamsName}

// occupants are the checkpoints that are already in the folder.
type occupants struct {
	replaced []string          // the files of the one that the new model replaces, its entries first
	staying  map[string]string // each file of the others, with the name of its entry
}

// replacesStem is false where only one file is meant: one that the user named, or one shard of several.
func (d *Destination) replacesStem() bool {
	return d.IsModel || d.isFolder && !shardNumber.MatchString(d.Entry)
}

func (d *Destination) findOccupants() occupants {
	found, _ := tensorfile.Survey(d.set.Dir) // The folder need not exist yet.
	isReplaced := func(name string) bool { return name == d.Entry || d.replacesStem() && stemOf(name) == stemOf(d.Entry) }
	indexes := slices.Concat(found.Indexes, found.Variants)
	if tensorfile.IsIndex(d.Entry) && !slices.Contains(indexes, d.Entry) {
		indexes = append(indexes, d.Entry)
	}
	o := occupants{staying: map[string]string{}}
	isListed := map[string]bool{}
	var shards []string
	for _, name := range indexes {
		index, _ := tensorfile.ReadIndex(d.path(name)) // A broken one lists nothing.
		for _, shard := range index.Shards() {
			isListed[shard] = true
			if !isReplaced(name) {
				o.staying[shard] = name
			}
		}
		if isReplaced(name) {
			o.replaced = append(o.replaced, name)
			shards = append(shards, index.Shards()...)
		}
	}
	for _, name := range append(found.Files, "pytorch_model.bin", "pytorch_model.bin.index.json") {
		_, err := os.Lstat(d.path(name))
		switch {
		case err != nil:
		case isReplaced(name):
			o.replaced = append(o.replaced, name)
		case !isListed[name]:
			o.staying[name] = name
		}
	}
	o.replaced = slices.DeleteFunc(append(o.replaced, shards...), func(name string) bool { return o.staying[name] != "" })
	return o
}

// ownerOfLoaderFiles returns the entry of a checkpoint that stays, and that the
// folder's config and tokenizer are for. It returns "" if they are the replaced model's.
func (o occupants) ownerOfLoaderFiles(newStem string) (owner string) {
	for _, entry := range o.staying {
		stem := stemOf(entry)
		// The same model in PyTorch's format gives way to the new one, and an adapter has no config.json.
		isRival := stem != adapterStem && (newStem != usualStem || !strings.HasPrefix(stem, "pytorch_model"))
		if isRival && (owner == "" || entry < owner) {
			owner = entry
		}
	}
	if newStem == usualStem && len(o.replaced) > 0 {
		return ""
	}
	return owner
}

// findOld returns the files that the model replaces, with its entries first. It
// fails if they may not be replaced.
func (d *Destination) findOld() ([]string, error) {
	o := d.findOccupants()
	stem := stemOf(d.Entry)
	owner := o.ownerOfLoaderFiles(stem)
	names := slices.Concat(o.replaced, d.written())
	if d.IsModel {
		names = append(names, ownConfigs[stem])
	}
	if d.IsModel && owner == "" {
		names = append(names, d.loaderFiles()...)
	}
	old, err := d.existing(names)
	switch {
	case err != nil:
		return nil, err
	case !d.force && len(old) > 0:
		return nil, fault.Of(fs.ErrExist, "%s exists", d.path(old[0]))
	case !d.force && d.IsModel && slices.ContainsFunc(d.held(), func(name string) bool { return !d.set.HasMade(name) }):
		return nil, fault.Of(fs.ErrExist, "%s exists", d.set.Dir)
	}
	if err := d.checkNothingIsTaken(old, o, owner); err != nil {
		return nil, err
	}
	if stem == usualStem && !shardNumber.MatchString(d.Entry) && !slices.Contains(old, source.ConfigName) {
		if err := d.checkConfigStaysTrue(); err != nil {
			return nil, err
		}
	}
	written := slices.Sorted(slices.Values(d.written()))
	d.removed = slices.DeleteFunc(slices.Clone(old), func(name string) bool {
		_, isWritten := slices.BinarySearch(written, name)
		return isWritten
	})
	return old, nil
}

func (d *Destination) loaderFiles() []string {
	const templates = "additional_chat_templates"
	names := d.names()
	if stat, err := os.Lstat(d.path(templates)); err == nil && stat.IsDir() {
		entries, _ := os.ReadDir(d.path(templates)) // Those that cannot be listed cannot be loaded.
		for _, entry := range entries {
			names = append(names, templates+"/"+entry.Name())
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !loaderFiles.MatchString(name) })
}

// existing returns each of the files that is there, once. It fails if one is part of the input.
func (d *Destination) existing(names []string) (old []string, err error) {
	weights, linked := d.inputs()
	isSeen := map[string]bool{"": true}
	for _, name := range names {
		stat, err := os.Lstat(d.path(name))
		if err != nil || isSeen[name] || stat.IsDir() {
			continue
		}
		target, err := os.Stat(d.path(name))
		if err == nil && weights.has(target) || linked.has(stat) {
			return nil, fmt.Errorf("%s is part of the input, which is never overwritten", d.path(name))
		}
		isSeen[name] = true
		old = append(old, name)
	}
	return old, nil
}

// inputs returns the source's weights, and the files that its configs and other
// files only link to. A link the other way round, in OUT, can be replaced.
func (d *Destination) inputs() (weights, linked fileSet) {
	weights, linked = fileSet{}, fileSet{}
	for _, path := range d.src.Paths() {
		weights.add(path)
	}
	for _, name := range slices.Concat(d.others, sortedKeys(d.contents.Documents), d.contents.Dropped) {
		if _, err := os.Readlink(d.src.Beside(name)); err == nil {
			linked.add(d.src.Beside(name))
		}
	}
	return weights, linked
}

// checkNothingIsTaken refuses to change a file of a checkpoint that stays.
func (d *Destination) checkNothingIsTaken(old []string, o occupants, owner string) error {
	for _, name := range old {
		from := o.staying[name]
		if from == "" && loaderFiles.MatchString(name) && !d.wouldStayTheSame(name) {
			from = owner
		}
		// One file that the user named is replaced, whatever lists it.
		if from != "" && name != d.Entry {
			return fmt.Errorf("%s would be replaced, but it goes with %s, which is another model's; write to another folder",
				d.path(name), from)
		}
	}
	return nil
}

func (d *Destination) wouldStayTheSame(name string) bool {
	now, err := os.ReadFile(d.path(name))
	then, isDocument := d.contents.Documents[name]
	if err == nil && !isDocument {
		then, err = os.ReadFile(d.src.Beside(name))
	}
	return err == nil && bytes.Equal(now, then)
}

// checkConfigStaysTrue is for a config that this run neither writes nor removes.
func (d *Destination) checkConfigStaysTrue() error {
	config := source.ReadDocument(d.set.Dir, source.ConfigName)
	if config.Text == nil || config.Err != nil {
		return nil
	}
	settings := convention.SettingsOf(config.Text)
	isTrue := settings == d.contents.Settings
	if d.contents.IsQuantised && d.contents.Settings == "" {
		isTrue = settings != ""
	}
	if isTrue {
		return nil
	}
	return fmt.Errorf("the quantisation in %s is not that of the new weights, so they would load wrongly; "+
		"give the model's folder as IN, or write to another folder", d.path(source.ConfigName))
}

// A fileSet finds a file by its identity, in constant time.
type fileSet map[[2]int64][]fs.FileInfo

func keyOf(stat fs.FileInfo) [2]int64 { return [2]int64{stat.Size(), stat.ModTime().UnixNano()} }

func (s fileSet) add(path string) {
	if stat, err := os.Stat(path); err == nil {
		s[keyOf(stat)] = append(s[keyOf(stat)], stat)
	}
}

func (s fileSet) has(stat fs.FileInfo) bool {
	return slices.ContainsFunc(s[keyOf(stat)], func(other fs.FileInfo) bool { return os.SameFile(stat, other) })
}
