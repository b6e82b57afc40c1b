package folder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
)

// This file refuses a run because of something in the destination that the run would leave there.

// checkWhatStays fails if a file that stays could be taken for part of the new model,
// or is part of another model that the run would change.
func (d *Destination) checkWhatStays(c change) error {
	staying := slices.DeleteFunc(slices.Clone(c.held), func(name string) bool { return c.goes[name] })
	if !d.IsModel {
		return cmp.Or(d.checkSparesOtherShards(c), d.checkNoStrayShards(staying, c), d.checkConfigStaysTrue())
	}
	return cmp.Or(d.checkSparesOtherShards(c), d.checkNoStrayShards(staying, c), d.checkSparesOtherConfigs(staying, c),
		d.checkNoStaleLoaderFiles(staying, c), d.checkOpensAsNewModel(staying))
}

func (d *Destination) wouldStay(name, why string) error {
	return fmt.Errorf("%s would stay, and %s; delete it, or write to another folder", d.path(name), why)
}

// checkSparesOtherShards refuses to write a shard of a checkpoint whose index stays. The exception is
// one file that has the tensors which that index expects of it, as a cast of the same shard has.
func (d *Destination) checkSparesOtherShards(c change) error {
	written := slices.Sorted(slices.Values(d.written()))
	for _, indexName := range sortedKeys(c.indexes) {
		index := c.indexes[indexName]
		for _, shard := range index.Shards() {
			_, isWritten := slices.BinarySearch(written, shard)
			if isWritten && !c.goes[indexName] && (d.isWholeModel || !d.isAsListed(index)) {
				return fmt.Errorf("%s goes with %s, which is another model's, and would not load after it; write to another folder",
					d.path(shard), indexName)
			}
		}
	}
	return nil
}

// isAsListed reports whether the only file that is written has just the tensors that an index lists in it.
func (d *Destination) isAsListed(index tensorfile.Index) bool {
	var listed []string
	for tensor, spelt := range index.ShardOf {
		if shard, _ := tensorfile.ShardName(spelt); shard == d.Entry {
			listed = append(listed, tensor)
		}
	}
	slices.Sort(listed)
	return slices.Equal(listed, slices.Sorted(d.contents.TensorNames))
}

// checkNoStrayShards refuses to leave shards that have the new model's stem, and that no index names.
// They cannot be shown to be the old model's, and a loader that reads every file would mix them in.
func (d *Destination) checkNoStrayShards(staying []string, c change) error {
	if source.IsNamedAsShard(d.Entry) {
		return nil // The user is writing a model one shard at a time.
	}
	for _, name := range staying {
		if !source.IsNamedAsShard(name) || stemOf(name) != stemOf(d.Entry) {
			continue
		}
		isListed := func(index string) bool { return slices.Contains(c.indexes[index].Shards(), name) }
		if !slices.ContainsFunc(sortedKeys(c.indexes), isListed) {
			return d.wouldStay(name, "is named as a shard of the new model")
		}
	}
	return nil
}

// checkNoStaleLoaderFiles refuses to leave a config or a tokenizer's file that the new model does not have.
func (d *Destination) checkNoStaleLoaderFiles(staying []string, c change) error {
	templates, err := d.namesIn(templatesFolder)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(staying, templates) {
		if !c.goes[name] && isLoadedWith(name, stemOf(d.Entry)) {
			return d.wouldStay(name, "a loader would take it for the new model's")
		}
	}
	return nil
}

// checkOpensAsNewModel refuses to leave a checkpoint that the folder would open as, in place of the new one.
// An adapter is exempt, since it is meant to lie beside its model.
func (d *Destination) checkOpensAsNewModel(staying []string) error {
	if stemOf(d.Entry) == adapterStem {
		return nil
	}
	after := tensorfile.CandidatesAmong(slices.Concat(staying, d.written()))
	alone := tensorfile.CandidatesAmong(d.written())
	if after.Choose() == alone.Choose() {
		return nil
	}
	rivals := tensorfile.CandidatesAmong(staying)
	first := slices.Concat(rivals.Indexes, rivals.Files, rivals.Variants)[0]
	return d.wouldStay(first, "the folder would not open as the new model")
}

// checkSparesOtherConfigs refuses to change a config or a tokenizer that goes with weights that stay, in any format.
func (d *Destination) checkSparesOtherConfigs(staying []string, c change) error {
	others, err := d.otherModels(staying, c)
	if err != nil {
		return err
	}
	for _, name := range c.overwritten {
		i := slices.IndexFunc(others, func(other string) bool { return isLoadedWith(name, stemOf(path.Base(other))) })
		if i >= 0 && !d.wouldStayTheSame(name) {
			return fmt.Errorf("%s would be replaced, but it goes with %s, which is another model's; write to another folder",
				d.path(name), others[i])
		}
	}
	return nil
}

// otherModels returns the weights that stay and that use the folder's configs: those in
// the folder itself, with any index first, and the exports for other runtimes, as in onnx/.
func (d *Destination) otherModels(staying []string, c change) (weights []string, err error) {
	weights = slices.Concat(sortedKeys(c.indexes), staying)
	for _, folder := range exportFolders {
		names, err := d.namesIn(folder)
		if err != nil {
			return nil, err
		}
		weights = append(weights, names...)
	}
	return slices.DeleteFunc(weights, func(name string) bool { return c.goes[name] || !holdsWeights(name) }), nil
}

// namesIn returns the paths of what a folder of the destination holds, or nothing if there is no such folder.
func (d *Destination) namesIn(folder string) (names []string, err error) {
	entries, err := os.ReadDir(d.path(folder))
	if ospath.IsAbsent(err) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, path.Join(folder, entry.Name()))
	}
	return names, err
}

// wouldStayTheSame reports whether a small file would be overwritten with the bytes that it has.
func (d *Destination) wouldStayTheSame(name string) bool {
	if stat, err := os.Stat(d.path(name)); err != nil || !stat.Mode().IsRegular() {
		return false // Reading a pipe would wait for ever.
	}
	now, err := os.ReadFile(d.path(name))
	then, isDocument := d.contents.Documents[name]
	if err == nil && !isDocument {
		then, err = os.ReadFile(d.src.Beside(name))
	}
	return err == nil && bytes.Equal(now, then)
}

// checkConfigStaysTrue is for weights that are written without their configs, under a name that a
// loader looks for. It refuses if the configs that are there give another quantisation than the weights have.
func (d *Destination) checkConfigStaysTrue() error {
	var names []string
	switch stemOf(d.Entry) {
	case usualStem, diffusersStem:
		names = append([]string{source.ConfigName}, convention.SettingsFiles()...)
	case source.MistralStem:
		names = []string{source.ParamsName}
	}
	var found, settings string
	for _, name := range names {
		config := source.ReadDocument(d.set.Dir, name)
		if isFailureToRead(config.Err) {
			return config.Err
		}
		own := convention.SettingsOf(config.Text)
		if config.Text != nil && (found == "" || settings == "" && own != "") {
			found, settings = name, own
		}
	}
	// Quantised weights that came without a config are taken to fit any that is quantised too.
	isUnknown := d.contents.IsQuantised && d.contents.Settings == ""
	if found == "" || isUnknown && settings != "" || !isUnknown && settings == d.contents.Settings {
		return nil
	}
	return fmt.Errorf("the quantisation in %s is not that of the new weights, so they would load wrongly; "+
		"give the model's folder as IN, or write to another folder", d.path(found))
}

// isFailureToRead reports whether an error is the system's, about a file that is there.
func isFailureToRead(err error) bool {
	_, isSystems := errors.AsType[*fs.PathError](err)
	return isSystems && !ospath.IsAbsent(err)
}
