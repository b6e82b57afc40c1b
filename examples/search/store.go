package main

import (
	"slices"

	"github.com/half/half/linalg"
)

// A store is embeddings in any format, one to a row.
type store struct {
	embeddings    linalg.Operator
	norms, scores []float32
}

func newStore(embeddings linalg.Operator) store {
	rows, _ := embeddings.Dims()
	s := store{embeddings, make([]float32, rows), make([]float32, rows)}
	embeddings.RowNorms(s.norms)
	return s
}

// scan returns the n nearest rows. The query's own norm would not change their order.
func (s store) scan(query []float32, n int) []int {
	s.embeddings.MulVec(s.scores, query)
	linalg.DivTo(s.scores, s.scores, s.norms)
	return highest(s.scores, n)
}

// rerank returns the n nearest of some rows, and reads no others.
func (s store) rerank(query []float32, rows []int, n int) []int {
	scores := s.scores[:len(rows)]
	s.embeddings.MulRows(scores, rows, query)
	for i, row := range rows {
		scores[i] /= s.norms[row]
	}
	best := highest(scores, n)
	for i, place := range best {
		best[i] = rows[place]
	}
	return best
}

// highest returns the places of the n highest scores, in order.
func highest(scores []float32, n int) (best []int) {
	for i, score := range scores {
		at := len(best)
		for at > 0 && score > scores[best[at-1]] {
			at--
		}
		if at < n {
			best = slices.Insert(best[:min(len(best), n-1)], at, i)
		}
	}
	return best
}
