package rewrite

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/folder"
)

// contents tells the destination what will be written.
func (r *rewrite) contents(shards []*newShard) folder.Contents {
	contents := folder.Contents{Documents: map[string][]byte{}, IsQuantised: r.isQuantised, Settings: r.settings}
	for _, shard := range shards {
		contents.Shards = append(contents.Shards, shard.name)
	}
	contents.TensorNames = func(yield func(string) bool) {
		for _, shard := range shards {
			for _, out := range shard.outputs() {
				if !yield(out.Name) {
					return
				}
			}
		}
	}
	for name, text := range r.configs {
		contents.Documents[name] = text
	}
	if r.changesLayout {
		contents.Dropped = convention.SettingsFiles()
	}
	return contents
}

// write runs the jobs, and puts the new model in place. All that can be refused is, before any of the work.
func (r *rewrite) write(ctx context.Context) error {
	shards := r.newShards()
	index, err := r.newIndex()
	if err != nil {
		return err
	}
	if err := r.dst.Claim(r.contents(shards)); err != nil {
		return err
	}
	if err := r.readBack(shards); err != nil {
		return err
	}
	for _, shard := range shards {
		if err := r.lay(shard); err != nil {
			return err
		}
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

// writeFiles writes every file under a hidden name. It leaves the jobs in the order of the files, for the report.
func (r *rewrite) writeFiles(ctx context.Context, shards []*newShard, index []byte) error {
	c := newCrew(ctx, r.Progress, r.prepare, r.jobs)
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

// writeShard gives each of a shard's tensors its place in a new file, and runs the jobs that fill them.
func (r *rewrite) writeShard(c *crew, shard *newShard) error {
	outputs, layout := shard.outputs(), shard.layout
	file, err := r.dst.Create(shard.name, shard.from.Path, shard.from.Stat)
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

func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil {
			total += stat.Size()
		}
	}
	return total
}
