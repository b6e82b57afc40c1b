package main

import (
	"log"

	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// A cache has a layer's keys or its values: a Store for each head, with a row for each position.
type cache []*linalg.Store

// newCache has room for so many positions, and grows past them if need be.
func (m *llama) newCache(room int) cache {
	c := make(cache, m.KeyHeads)
	for i := range c {
		if m.hasFP8Cache {
			c[i] = linalg.NewScaledStore(m.HeadLen, microfloat.E2M5FN)
		} else {
			c[i] = linalg.NewStore[float32](m.HeadLen)
		}
		c[i].Grow(room)
	}
	return c
}

// add takes one position's rows, head after head.
func (c cache) add(heads []float32) {
	headLen := len(heads) / len(c)
	for i, store := range c {
		if err := store.Append(heads[i*headLen:][:headLen]); err != nil {
			log.Fatalf("the model's activations are no longer finite: %v", err)
		}
	}
}
