package rewrite

import (
	"maps"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/tensorfile"
)

// A newShard is a file to write, with the jobs whose tensors come from one shard of the source.
type newShard struct {
	name     string
	from     *source.Shard
	jobs     []*job
	metadata map[string]string
	layout   tensorfile.Layout // lay sets this.
}

// newShards returns the files to write. A shard that held only scales has none.
func (r *rewrite) newShards() (shards []*newShard) {
	jobsOf := map[*source.Shard][]*job{}
	for _, j := range r.jobs {
		from := j.Weight.Stored.Shard
		jobsOf[from] = append(jobsOf[from], j)
	}
	for _, from := range r.model.Shards {
		shard := &newShard{name: from.Name, from: from, jobs: jobsOf[from], metadata: maps.Clone(from.Metadata)}
		if r.model.Index == nil {
			shard.name = r.dst.Entry
		} else if shard.jobs == nil {
			continue
		}
		if r.changesLayout {
			r.renewMetadata(shard)
		}
		shards = append(shards, shard)
	}
	return shards
}

// renewMetadata drops the metadata that said how the source was quantised.
// It lists the stacks of experts that are transposed, where no config will tell a reader so.
func (r *rewrite) renewMetadata(shard *newShard) {
	for _, key := range convention.MetadataKeys() {
		delete(shard.metadata, key)
	}
	if _, hasConfig := r.configs[source.ConfigName]; hasConfig && r.model.Config.Family.Experts.Has(family.Turned) {
		return
	}
	turned := convention.Manifest{}
	for _, j := range shard.jobs {
		if len(j.outputs) == 1 && r.isTurnedStack(j) {
			turned[j.Name] = convention.Entry{Tensor: j.Name, Transposed: true}
		}
	}
	shard.list(turned)
}

// isTurnedStack reports whether a job writes a plain stack of experts as [experts, in, out].
func (r *rewrite) isTurnedStack(j *job) bool {
	stacksAreTurned := j.Weight.IsPlainTurned || r.model.Config.Family.Experts.Has(family.Turned)
	return stacksAreTurned && family.IsStack(j.Name, j.Shape)
}

// list adds entries to the shard's manifest, and reports whether any was new.
func (s *newShard) list(entries convention.Manifest) (hasGrown bool) {
	if len(entries) == 0 {
		return false
	}
	manifest, err := convention.ManifestIn(s.metadata)
	before := len(manifest)
	maps.Copy(manifest, entries)
	if err != nil || len(manifest) == before {
		return false // A manifest that cannot be read must stay so, for its tensors to stay refused.
	}
	if s.metadata == nil {
		s.metadata = map[string]string{"format": "pt"} // transformers refuses metadata that lacks this.
	}
	s.metadata[convention.ManifestKey] = manifest.String()
	return true
}

// outputs returns the shard's tensors, in the order of its jobs.
func (s *newShard) outputs() []*output {
	outputs := make([]*output, 0, len(s.jobs))
	for _, j := range s.jobs {
		outputs = append(outputs, j.outputs...)
	}
	return outputs
}

// lay makes a shard's header. It drops any hash of the data from the metadata, unless the data stays the same.
func (r *rewrite) lay(shard *newShard) (err error) {
	outputs := shard.outputs()
	entries := make([]tensorfile.Entry, len(outputs))
	for i, out := range outputs {
		entries[i] = out.entry()
	}
	shard.layout, err = tensorfile.Lay(entries, shard.metadata)
	hashes := dataHashes(shard.metadata)
	if err != nil || len(hashes) == 0 || shard.hasSameData() {
		return err
	}
	for _, key := range hashes {
		delete(shard.metadata, key)
		r.notice("the metadata %s is dropped from %s, since it is a hash of the old data", key, shard.name)
	}
	shard.layout, err = tensorfile.Lay(entries, shard.metadata)
	return err
}

// dataHashes returns the keys under which ModelSpec and kohya keep a hash of the file's own tensors.
func dataHashes(metadata map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(metadata)), func(key string) bool {
		return !strings.HasPrefix(key, "modelspec.hash_") && key != "sshs_model_hash" && key != "sshs_legacy_hash"
	})
}

// hasSameData reports whether the jobs only copy all of the source's shard, in the order that it has.
func (s *newShard) hasSameData() bool {
	changes := func(j *job) bool { return j.cost != nil }
	if len(s.jobs) != len(s.from.Tensors) || slices.ContainsFunc(s.jobs, changes) {
		return false
	}
	var end int64
	for _, i := range s.layout.Order {
		r, err := s.from.File.Reader(s.jobs[i].Weight.Stored.Name)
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
