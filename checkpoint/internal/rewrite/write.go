package rewrite

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/folder"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
)

// A newShard is a file to write, with the jobs whose tensors come from one shard.
type newShard struct {
	name string
	from *source.Shard
	jobs []*job
}

func (r *rewrite) newShards() (shards []newShard) {
	jobsOf := map[*source.Shard][]*job{}
	for _, j := range r.jobs {
		from := j.Weight.Stored.Shard
		jobsOf[from] = append(jobsOf[from], j)
	}
	if r.model.Index == nil {
		only := r.model.Shards[0]
		return []newShard{{r.dst.Entry, only, jobsOf[only]}}
	}
	for _, from := range r.model.Shards {
		// A shard that held only scales is gone.
		if jobs := jobsOf[from]; jobs != nil {
			shards = append(shards, newShard{from.Name, from, jobs})
		}
	}
	return shards
}

func (r *rewrite) contents(shards []newShard) folder.Contents {
	contents := folder.Contents{Documents: map[string][]byte{}, IsQuantised: r.isQuantised, Settings: r.settings}
	for _, shard := range shards {
		contents.Shards = append(contents.Shards, shard.name)
	}
	for name, text := range r.configs {
		contents.Documents[name] = text
	}
	if r.changesLayout {
		contents.Dropped = convention.SettingsFiles()
	}
	return contents
}

// write does all that can fail quickly before any of the work.
func (r *rewrite) write(ctx context.Context) error {
	shards := r.newShards()
	index, err := r.newIndex()
	if err != nil {
		return err
	}
	if err := r.dst.Claim(r.contents(shards)); err != nil {
		return err
	}
	defer r.dst.Discard()
	checkUnchanged := r.model.Watch()
	err = r.writeFiles(ctx, shards, index)
	// A source that changed is the cause of whatever else went wrong.
	if err := cmp.Or(checkUnchanged(), err, ctx.Err()); err != nil {
		return err
	}
	if err := r.dst.Commit(); err != nil {
		return err
	}
	r.Notices = append(r.Notices, r.dst.Notices...)
	r.OtherFiles = r.dst.OtherFiles()
	r.Read, r.Written = totalSize(r.model.Paths()), totalSize(r.dst.Paths())
	return nil
}

// writeFiles leaves the jobs in the order of the files.
func (r *rewrite) writeFiles(ctx context.Context, shards []newShard, index []byte) error {
	c := newCrew(ctx, r.Progress, slices.Concat(r.prepare, r.jobs))
	if err := c.run(r.prepare); err != nil {
		return err
	}
	if err := r.dst.WriteSmallFiles(ctx); err != nil {
		return err
	}
	r.jobs = r.jobs[:0]
	for _, shard := range shards {
		if err := r.writeShard(c, shard); err != nil {
			return err
		}
		r.jobs = append(r.jobs, shard.jobs...)
	}
	if index == nil {
		return nil
	}
	return r.dst.WriteFile(r.dst.Entry, r.model.Entry, index)
}

func (r *rewrite) writeShard(c *crew, shard newShard) error {
	outputs := make([]*output, 0, len(shard.jobs))
	for _, j := range shard.jobs {
		outputs = append(outputs, j.outputs...)
	}
	layout, err := r.lay(shard, outputs)
	if err != nil {
		return err
	}
	file, err := r.dst.Create(shard.name, shard.from.Stat)
	if err != nil {
		return err
	}
	offset := int64(len(layout.Header))
	for _, i := range layout.Order {
		outputs[i].file, outputs[i].offset = file, offset
		offset += outputs[i].size
	}
	slices.SortStableFunc(shard.jobs, func(a, b *job) int { return cmp.Compare(a.outputs[0].offset, b.outputs[0].offset) })
	if _, err := file.Write(layout.Header); err != nil {
		return err
	}
	if err := c.run(shard.jobs); err != nil {
		return err
	}
	return file.Close()
}

// lay makes a shard's header, with only the metadata that stays true.
func (r *rewrite) lay(shard newShard, outputs []*output) (tensorfile.Layout, error) {
	entries := make([]tensorfile.Entry, len(outputs))
	for i, out := range outputs {
		entries[i] = out.entry()
	}
	metadata := r.newMetadata(shard)
	layout, err := tensorfile.Lay(entries, metadata)
	hashes := dataHashes(metadata)
	if err != nil || len(hashes) == 0 || isSameData(shard, layout.Order) {
		return layout, err
	}
	for _, key := range hashes {
		delete(metadata, key)
		r.notice("the metadata %s is dropped from %s, since it is a hash of the old data", key, shard.name)
	}
	return tensorfile.Lay(entries, metadata)
}

func (r *rewrite) newMetadata(shard newShard) map[string]string {
	metadata := shard.from.Metadata()
	if !r.changesLayout {
		return metadata
	}
	for _, key := range convention.MetadataKeys() {
		delete(metadata, key)
	}
	manifest := r.manifest(shard)
	if len(manifest) == 0 {
		return metadata
	}
	if metadata == nil {
		metadata = map[string]string{"format": "pt"} // transformers refuses metadata that lacks this.
	}
	metadata[convention.ManifestKey] = manifest.String()
	return metadata
}

// manifest lists the plain tensors that a reader would otherwise take for something else.
func (r *rewrite) manifest(shard newShard) convention.Manifest {
	_, hasConfig := r.configs[source.ConfigName]
	typeTellsTurned := hasConfig && r.model.Config.Family.Experts.Has(family.Turned)
	manifest := convention.Manifest{}
	for _, j := range shard.jobs {
		if len(j.outputs) > 1 {
			continue
		}
		stacksAreTurned := j.Weight.IsPlainTurned || r.model.Config.Family.Experts.Has(family.Turned)
		isTurned := family.IsStack(j.Name, j.Shape) && stacksAreTurned
		if isTurned && !typeTellsTurned || r.isQuantised && convention.CouldBeTakenForCompanion(j.Name) {
			manifest[j.Name] = convention.Entry{Tensor: j.Name, Transposed: isTurned}
		}
	}
	return manifest
}

// dataHashes returns the keys of ModelSpec's and kohya's hashes of the file's own tensors.
func dataHashes(metadata map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(metadata)), func(key string) bool {
		return !strings.HasPrefix(key, "modelspec.hash_") && key != "sshs_model_hash" && key != "sshs_legacy_hash"
	})
}

// isSameData reports whether the jobs only copy all of a shard, in the order that it has.
func isSameData(shard newShard, order []int) bool {
	changes := func(j *job) bool { return j.cost != nil }
	if len(shard.jobs) != len(shard.from.Tensors) || slices.ContainsFunc(shard.jobs, changes) {
		return false
	}
	var end int64
	for _, i := range order {
		r, err := shard.from.Reader(shard.jobs[i].Weight.Stored.Name)
		if err != nil {
			return false
		}
		_, start, size := r.Outer()
		if size == 0 {
			continue
		}
		if start < end {
			return false
		}
		end = start + size
	}
	return true
}

func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil {
			total += stat.Size()
		}
	}
	return total
}
