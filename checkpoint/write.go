package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/half/half/internal/tensorfile"
)

// write does all that can fail quickly before any of the work.
func (r *rewrite) write(ctx context.Context, dst *destination) error {
	jobsOf := map[*shard][]*job{}
	for _, j := range r.jobs {
		jobsOf[j.stored.shard] = append(jobsOf[j.stored.shard], j)
	}
	// A shard that held only scales is gone.
	shards := slices.DeleteFunc(slices.Clone(r.shards), func(s *shard) bool { return r.index != nil && jobsOf[s] == nil })
	index, err := r.newIndex()
	if err != nil {
		return err
	}
	others, err := r.otherFiles(dst)
	if err != nil {
		return err
	}
	names := []string{dst.entry}
	if r.index != nil {
		names = nil
		for _, s := range shards {
			names = append(names, s.name)
		}
	}
	if err := dst.claim(names, r.writesConfig); err != nil {
		return err
	}

	defer dst.Discard()
	c := newCrew(ctx, r.Progress)
	for _, j := range slices.Concat(r.prepare, r.jobs) {
		c.total += j.bytesIn(j.total)
	}
	if err := c.run(r.prepare); err != nil {
		return err
	}
	for _, name := range others {
		if err := dst.copyFile(ctx, name, r.beside(name)); err != nil {
			return err
		}
	}
	if r.writesConfig {
		if err := dst.writeFile(configName, r.newConfig); err != nil {
			return err
		}
	}
	r.jobs = r.jobs[:0]
	for i, s := range shards {
		if err := r.writeShard(c, dst, names[i], s, jobsOf[s]); err != nil {
			return err
		}
	}
	if r.index != nil {
		if err := dst.writeFile(dst.entry, index); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := dst.Commit(dst.findOld); err != nil {
		return err
	}
	r.Notices = append(r.Notices, dst.kept(others)...)
	r.Read, r.Written = totalSize(r.paths()), totalSize(dst.paths())
	return nil
}

// writeShard adds the jobs to r's, in the order of the file.
func (r *rewrite) writeShard(c *crew, dst *destination, name string, s *shard, jobs []*job) error {
	outputs, entries := make([]*output, 0, len(jobs)), make([]tensorfile.Entry, 0, len(jobs))
	for _, j := range jobs {
		for _, out := range j.outputs {
			outputs, entries = append(outputs, out), append(entries, out.Entry)
		}
	}
	metadata := s.Metadata()
	if r.changesLayout {
		delete(metadata, comfyMetadataKey)
	}
	layout, err := tensorfile.Lay(entries, metadata)
	if err != nil {
		return err
	}
	if hashes := dataHashes(metadata); len(hashes) > 0 && !isSameData(s, jobs, layout.Order) {
		for _, key := range hashes {
			delete(metadata, key)
			r.notice(fmt.Sprintf("the metadata %s is dropped from %s, since it is a hash of the old data", key, name))
		}
		if layout, err = tensorfile.Lay(entries, metadata); err != nil {
			return err
		}
	}
	file, err := dst.Create(name)
	if err != nil {
		return err
	}
	offset := int64(len(layout.Header))
	for _, i := range layout.Order {
		outputs[i].file, outputs[i].offset, offset = file, offset, offset+outputs[i].Size
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.outputs[0].offset, b.outputs[0].offset) })
	r.jobs = append(r.jobs, jobs...)
	if _, err := file.Write(layout.Header); err != nil {
		return err
	}
	return cmp.Or(c.run(jobs), file.Close())
}

// dataHashes returns the keys of ModelSpec's and kohya's hashes of the file's own tensors.
func dataHashes(metadata map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(metadata)), func(key string) bool {
		return !strings.HasPrefix(key, "modelspec.hash_") && key != "sshs_model_hash" && key != "sshs_legacy_hash"
	})
}

// isSameData reports whether jobs only copy all of a shard, in the order that it has.
func isSameData(s *shard, jobs []*job, order []int) bool {
	if len(jobs) != len(s.tensors) || slices.ContainsFunc(jobs, func(j *job) bool { return j.cost != nil }) {
		return false
	}
	var end int64
	for _, i := range order {
		r, err := s.Reader(jobs[i].Name)
		if err != nil {
			return false
		}
		if _, start, size := r.Outer(); size > 0 && start < end {
			return false
		} else if size > 0 {
			end = start + size
		}
	}
	return true
}

// newIndex returns the index with a new total size and map, and its other fields as they were.
func (r *rewrite) newIndex() (text []byte, err error) {
	if r.index == nil {
		return nil, nil
	}
	var index, metadata map[string]json.RawMessage
	if err := json.Unmarshal(r.index.Text, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", r.entry, err)
	}
	if old := index["metadata"]; old != nil && json.Unmarshal(old, &metadata) != nil {
		return nil, fmt.Errorf("%s: metadata is not a JSON object", r.entry)
	}
	if metadata == nil {
		metadata = map[string]json.RawMessage{}
	}
	var size int64
	shardOf := map[string]string{}
	for _, j := range r.jobs {
		for i := 0; j.stored.isOwn && i < len(j.outputs); i++ {
			out := j.outputs[i]
			if shardOf[out.Name] != "" {
				return nil, inTensor(out.Name, errors.New("the name is repeated"))
			}
			size, shardOf[out.Name] = size+out.Size, j.stored.shard.name
		}
	}
	metadata["total_size"] = fmt.Append(nil, size)
	if index["metadata"], err = json.Marshal(metadata); err == nil && r.changesLayout {
		index["weight_map"], err = json.Marshal(shardOf)
	}
	if err != nil {
		return nil, err
	}
	text, err = json.MarshalIndent(index, "", "  ")
	return append(text, '\n'), err
}

func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil {
			total += stat.Size()
		}
	}
	return total
}
