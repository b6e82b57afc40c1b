package main

import (
	"errors"
	"slices"

	"github.com/half/half/checkpoint"
	"github.com/half/half/linalg"
	"github.com/half/half/safetensors"
)

// An index is embeddings in any encoding, each with an id.
type index struct {
	embeddings *linalg.Store
	ids        []int64       // by row
	rows       map[int64]int // by id
	norms      []float32     // by row
}

func newIndex(empty *linalg.Store) *index { return &index{embeddings: empty, rows: map[int64]int{}} }

// put inserts an embedding, or updates the one that has its id.
func (x *index) put(id int64, embedding []float32) error {
	row, isThere := x.rows[id]
	if isThere {
		if err := x.embeddings.SetRow(row, embedding); err != nil {
			return err
		}
	} else {
		if err := x.embeddings.Append(embedding); err != nil {
			return err
		}
		row = len(x.ids)
		x.ids, x.norms, x.rows[id] = append(x.ids, id), append(x.norms, 0), row
	}
	x.embeddings.Slice(row, row+1).RowNorms(x.norms[row : row+1])
	return nil
}

// remove moves the last row into the place of an id, which must be there.
func (x *index) remove(id int64) {
	row, last := x.rows[id], len(x.ids)-1
	x.embeddings.CopyRow(row, last)
	x.embeddings.Truncate(last)
	x.ids[row], x.norms[row] = x.ids[last], x.norms[last]
	x.rows[x.ids[row]] = row
	x.ids, x.norms = x.ids[:last], x.norms[:last]
	delete(x.rows, id)
}

// save writes the embeddings and their ids to one file, so that a crash cannot leave them out of step.
func (x *index) save(path string) error {
	ids, err := safetensors.NewTensor("ids", []int{len(x.ids)}, x.ids)
	if err != nil {
		return err
	}
	return checkpoint.SaveWith(path, map[string]linalg.Operator{"embeddings": x.embeddings}, []safetensors.Tensor{ids}, nil)
}

// openIndex reads what save wrote. A program that only searches could skip StoreOf, and multiply by the mapped file itself.
func openIndex(path string) (_ *index, err error) {
	model, err := checkpoint.Open(path, safetensors.Options{Policy: safetensors.KeepNative, Mmap: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	mapped, err := model.Operator("embeddings")
	if err != nil {
		return nil, err
	}
	embeddings, err := linalg.StoreOf(mapped)
	if err != nil {
		return nil, err
	}
	x := newIndex(embeddings)
	if x.ids, err = readIDs(path); err != nil {
		return nil, err
	}
	for row, id := range x.ids {
		x.rows[id] = row
	}
	x.norms = make([]float32, len(x.ids))
	embeddings.RowNorms(x.norms)
	return x, nil
}

func readIDs(path string) (_ []int64, err error) {
	file, err := safetensors.Open(path, safetensors.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	ids, err := file.Load("ids")
	if err != nil {
		return nil, err
	}
	return safetensors.Values[int64](ids)
}

// scan returns the ids of the n nearest embeddings, by cosine. The query's own norm would not change their order.
func (x *index) scan(query []float32, n int) []int64 {
	scores := make([]float32, len(x.ids))
	x.embeddings.MulVec(scores, query)
	linalg.DivTo(scores, scores, x.norms)
	return highest(x.ids, scores, n)
}

// rerank returns the n nearest of some ids, and reads no other rows.
func (x *index) rerank(query []float32, ids []int64, n int) []int64 {
	rows, scores := make([]int, len(ids)), make([]float32, len(ids))
	for i, id := range ids {
		rows[i] = x.rows[id]
	}
	x.embeddings.MulRows(scores, rows, query)
	for i, row := range rows {
		scores[i] /= x.norms[row]
	}
	return highest(ids, scores, n)
}

// highest returns the ids that have the n highest scores, in order.
func highest(ids []int64, scores []float32, n int) (best []int64) {
	var bestScores []float32
	for i, score := range scores {
		at := len(best)
		for at > 0 && score > bestScores[at-1] {
			at--
		}
		if kept := min(len(best), n-1); at < n {
			best = slices.Insert(best[:kept], at, ids[i])
			bestScores = slices.Insert(bestScores[:kept], at, score)
		}
	}
	return best
}
