package rewrite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// This file makes sure that what a run writes will be read back as it is meant. Before anything
// is written, it gives the planned headers and configs to the classifier that will read them.

// readBack lists in each shard's manifest the plain tensors that a reader would take for something else.
// It fails if a quantised weight would be read with other values, which no manifest could tell other loaders.
func (r *rewrite) readBack(shards []*newShard) error {
	if !r.model.Config.IsQuantised && !slices.ContainsFunc(r.jobs, writesNarrow) {
		return nil
	}
	documents := r.plannedDocuments()
	for {
		planned := make([]*source.Shard, len(shards))
		for i, shard := range shards {
			planned[i] = shard.planned()
		}
		reread := convention.Read(source.Planned(r.dst.Paths()[0], planned, documents), false)
		// Listing one tensor changes what is made of its neighbours, so the rest are looked at again.
		if !r.listMisread(shards, reread) {
			return r.checkLayouts(reread)
		}
	}
}

func writesNarrow(j *job) bool {
	return slices.ContainsFunc(j.outputs, func(out *output) bool {
		return tensorfile.FactsOf(out.DType).Class != tensorfile.Float && out.DType.Bits() <= 32
	})
}

// plannedDocuments returns the configs that will be written or copied with the model, by name.
func (r *rewrite) plannedDocuments() map[string][]byte {
	documents := map[string][]byte{}
	for name, text := range r.configs {
		documents[name] = text
	}
	for _, name := range convention.SettingsFiles() {
		if d := r.model.Document(name); r.dst.IsModel && !r.changesLayout && d.Text != nil {
			documents[name] = d.Text
		}
	}
	return documents
}

// planned returns the shard as a reader will find it, without the tensors that the index leaves out.
func (s *newShard) planned() *source.Shard {
	var infos []safetensors.Info
	plain := map[string]*job{}
	for _, j := range s.jobs {
		if !j.Weight.Stored.IsOwn {
			continue
		}
		for _, out := range j.outputs {
			infos = append(infos, out.Info)
		}
		if len(j.outputs) == 1 {
			plain[j.Name] = j
		}
	}
	return source.PlannedShard(s.name, infos, s.metadata, func(name string, p []byte, offset int64) error {
		return plain[name].preview(p, offset)
	})
}

// preview fills p with some of the bytes that a copy, or a cast to FP8, will write. The classifier
// reads only markers and samples of FP8. A nil job is one that quantises, and p is then left alone.
func (j *job) preview(p []byte, offset int64) error {
	if j == nil {
		return nil
	}
	if j.cost == nil {
		return j.Weight.Stored.ReadAt(p, offset)
	}
	format := tensorfile.FactsOf(j.outputs[0].DType).Format
	if format == nil {
		return nil
	}
	var reader values.Reader
	floats, err := reader.Floats(j.Tensor, offset, len(p))
	codes := microfloat.Vector{Format: format, Len: len(p), Data: p}
	return cmp.Or(err, microfloat.Narrow(codes, floats, half.Rounding{Saturate: true}))
}

// listMisread adds each plain tensor that reread does not have as one to its shard's manifest.
// It reports whether there were any.
func (r *rewrite) listMisread(shards []*newShard, reread *convention.Model) (hasListed bool) {
	for _, shard := range shards {
		misread := convention.Manifest{}
		for _, j := range shard.jobs {
			if !r.writesPlain(j) {
				continue
			}
			w := reread.Find(j.Name)
			if w == nil || w.Layout != nil || reread.RoleOf(w.Stored) != convention.Plain {
				misread[j.Name] = convention.Entry{Tensor: j.Name, Transposed: r.isTurnedStack(j)}
			}
		}
		hasListed = shard.list(misread) || hasListed
	}
	return hasListed
}

// writesPlain reports whether a job writes a tensor of values that is a weight of the new model.
func (r *rewrite) writesPlain(j *job) bool {
	if r.changesLayout {
		return len(j.outputs) == 1
	}
	w := r.model.Find(j.Name)
	return w != nil && w.Stored == j.Weight.Stored && r.model.RoleOf(w.Stored) == convention.Plain
}

// checkLayouts fails unless reread has every quantised weight as it is meant.
func (r *rewrite) checkLayouts(reread *convention.Model) error {
	if r.changesLayout {
		return r.checkQuantised(reread)
	}
	// The cause of a refusal may lie in another shard, and then holds again once the shards are together.
	isWhole := !r.model.IsLoneShard && !slices.ContainsFunc(r.model.Tensors, func(t *source.Tensor) bool { return !t.IsOwn })
	for _, w := range r.model.Weights {
		got := reread.Find(w.Name)
		switch {
		case w.Err != nil && isWhole && (got == nil || got.Err == nil):
			return r.wouldBeMisread(w.Name, fmt.Errorf("it would no longer be refused, as it is now: %w", w.Err))
		case w.Err != nil || w.Layout == nil:
		case got != nil && got.Err != nil:
			return r.wouldBeMisread(w.Name, got.Err)
		case got == nil || got.Layout == nil || !got.Layout.IsReadAs(w.Layout) || got.IsStoredTurned != w.IsStoredTurned:
			return r.wouldBeMisread(w.Name, fmt.Errorf("only its config says that it is %v", w.Layout))
		}
	}
	return nil
}

// checkQuantised fails unless reread has each weight that the run quantises, with the tiles that it is given.
func (r *rewrite) checkQuantised(reread *convention.Model) error {
	for _, j := range r.jobs {
		if len(j.outputs) == 1 {
			continue
		}
		got := reread.Find(j.Name)
		if got != nil && got.Err != nil {
			return r.wouldBeMisread(j.Name, got.Err)
		}
		if got == nil || got.Layout == nil || got.Layout.Tile != r.scheme.TileFor(j.Shape) {
			return r.wouldBeMisread(j.Name, fmt.Errorf("it would not be taken for %s", r.scheme.Name))
		}
	}
	return nil
}

func (r *rewrite) wouldBeMisread(name string, cause error) error {
	advice := ""
	if !r.dst.IsModel {
		advice = "; give the model's folder as IN and a folder as OUT, so that its config goes with it"
	}
	return fmt.Errorf("%.200q would not be read back from %s as it is written: %w%s", name, r.dst.Paths()[0], cause, advice)
}
