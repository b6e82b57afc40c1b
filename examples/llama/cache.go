package main

import (
	"github.com/half/half"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// A cache has one head's keys or values, a row for each position.
type cache struct {
	linalg.Operator
	set func(position int, row []float32)
}

func (m *llama) newCaches(room int) []cache {
	caches := make([]cache, m.KeyHeads)
	for i := range caches {
		if m.hasFP8Cache {
			caches[i] = newFP8Cache(room, m.HeadLen)
		} else {
			caches[i] = newWideCache(room, m.HeadLen)
		}
	}
	return caches
}

func newWideCache(rows, cols int) cache {
	m := linalg.NewMatrix[float32](rows, cols, nil)
	return cache{m, func(i int, row []float32) { copy(m.Data[i*cols:], row) }}
}

// newFP8Cache gives each row its own scale. The Operator shares the codes and scales, so it sees each new row.
func newFP8Cache(rows, cols int) cache {
	format := microfloat.E4M3FN
	codes, scales := format.Make(rows*cols), make([]float32, rows)
	return cache{linalg.NewScaled(rows, cols, codes, 1, cols, scales), func(i int, row []float32) {
		scales[i] = format.Scale(half.MaxAbs(row))
		_ = microfloat.NarrowScaled(codes.Slice(i*cols, (i+1)*cols), row, scales[i]) // E4M3FN has a code for every value.
	}}
}
