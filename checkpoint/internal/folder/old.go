package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A change is what a run would do to the files that are in its destination already.
type change struct {
	overwritten []string // They have the names of files that the run writes.
	removed     []string // These are the rest of the old model's weights, with its index first.

	held    []string                    // the names in the folder, but for the traces of runs
	indexes map[string]tensorfile.Index // those that stay, by name
	goes    map[string]bool             // all that is overwritten or removed
}

// findOld returns the files that the new model takes the place of, with those that readers
// start from first. It fails if they may not be replaced, or if something else may not stay.
func (d *Destination) findOld() ([]string, error) {
	c, err := d.findChange()
	if err != nil {
		return nil, err
	}
	old := slices.Concat(c.removed, c.overwritten)
	if err := d.checkSparesInput(old); err != nil {
		return nil, err
	}
	if !d.force {
		if err := d.checkIsFree(c); err != nil {
			return nil, err
		}
	}
	if err := d.checkWhatStays(c); err != nil {
		return nil, err
	}
	d.change = c
	isStart := func(name string) bool { return name == d.Entry || tensorfile.IsIndex(name) && holdsWeights(name) }
	rest := slices.DeleteFunc(slices.Clone(old), isStart)
	starts := slices.DeleteFunc(old, func(name string) bool { return !isStart(name) })
	return append(starts, rest...), nil
}

// findChange looks at the destination as it is now.
func (d *Destination) findChange() (c change, err error) {
	c = change{indexes: map[string]tensorfile.Index{}, goes: map[string]bool{}}
	c.held, err = d.held()
	if err != nil {
		return c, err
	}
	oldWeights, err := d.findOldWeights(c.indexes)
	if err != nil {
		return c, err
	}
	written := d.written()
	if err := d.checkStaysInside(slices.Concat(written, oldWeights)); err != nil {
		return c, err
	}
	c.overwritten, err = d.existing(written, c.goes)
	if err != nil {
		return c, err
	}
	c.removed, err = d.existing(oldWeights, c.goes)
	return c, err
}

// findOldWeights returns the files of the checkpoint that the new one replaces. That is the one with the same
// stem, whether it is one file, or an index and the shards that this names. Every other index goes into staying.
func (d *Destination) findOldWeights(staying map[string]tensorfile.Index) (names []string, err error) {
	found, err := tensorfile.Survey(d.set.Dir)
	if isFailureToRead(err) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	isReplaced := func(name string) bool {
		isShard := source.IsNamedAsShard(name) || source.IsNamedAsShard(d.Entry)
		return name == d.Entry || stemOf(name) == stemOf(d.Entry) && !isShard
	}
	indexes := slices.Concat(found.Indexes, found.Variants)
	if tensorfile.IsIndex(d.Entry) && !slices.Contains(indexes, d.Entry) {
		indexes = append(indexes, d.Entry)
	}
	var shards []string
	for _, name := range indexes {
		// A broken index lists nothing, but one that cannot be read may list anything.
		index, err := tensorfile.ReadIndex(d.path(name))
		if isFailureToRead(err) {
			return nil, err
		}
		if !isReplaced(name) {
			staying[name] = index
			continue
		}
		names = append(names, name)
		shards = append(shards, slices.DeleteFunc(index.Shards(), d.isNotSafetensors)...)
	}
	for _, name := range found.Files {
		if isReplaced(name) {
			shards = append(shards, name)
		}
	}
	// Two indexes may share a shard.
	for _, index := range staying {
		needed := index.Shards()
		shards = slices.DeleteFunc(shards, func(name string) bool {
			_, isNeeded := slices.BinarySearch(needed, name)
			return isNeeded
		})
	}
	return append(names, shards...), nil
}

// isNotSafetensors reports whether a file that an index names is something else, which no run should remove.
func (d *Destination) isNotSafetensors(name string) bool {
	if strings.EqualFold(path.Ext(name), ".safetensors") {
		return false
	}
	file, err := safetensors.Open(d.path(name), safetensors.Options{})
	return err != nil || file.Close() != nil
}

// existing returns those of the names that are files or links in the destination, and adds them to isSeen.
// It passes over those that are in isSeen already.
func (d *Destination) existing(names []string, isSeen map[string]bool) (found []string, err error) {
	for _, name := range names {
		stat, err := os.Lstat(d.path(name))
		switch {
		case ospath.IsAbsent(err):
		case err != nil:
			return nil, err
		case !isSeen[name] && !stat.IsDir():
			isSeen[name] = true
			found = append(found, name)
		}
	}
	return found, nil
}

// checkIsFree is the check without Force. Its error names all that Force would change.
func (d *Destination) checkIsFree(c change) error {
	if d.replacesOnlyItsFile(c) {
		return fault.Of(fs.ErrExist, "%s exists", d.path(d.Entry))
	}
	var effects []string
	if len(c.overwritten) > 0 {
		effects = append(effects, "overwrite "+strings.Join(c.overwritten, ", "))
	}
	if len(c.removed) > 0 {
		effects = append(effects, "remove "+strings.Join(c.removed, ", "))
	}
	if effects != nil {
		return fault.Of(fs.ErrExist, "%s exists, and the run would %s", d.set.Dir, strings.Join(effects, ", and "))
	}
	if d.IsModel && slices.ContainsFunc(c.held, func(name string) bool { return !d.set.HasMade(name) }) {
		return fault.Of(fs.ErrExist, "%s exists, and is not empty", d.set.Dir)
	}
	return nil
}

// replacesOnlyItsFile reports whether all that changes is the one file that the user named.
func (d *Destination) replacesOnlyItsFile(c change) bool {
	return !d.isFolder && len(c.removed) == 0 && slices.Equal(c.overwritten, []string{d.Entry})
}
