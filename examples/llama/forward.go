package main

import (
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/linalg"
)

// A text is what the model has seen so far: each layer's keys and values, for each head that has its own.
type text struct {
	*llama
	len          int
	keys, values []cache
}

// newText has room for so many tokens.
func (m *llama) newText(room int) *text {
	t := &text{llama: m}
	for range m.layers {
		t.keys = append(t.keys, m.newCache(room))
		t.values = append(t.values, m.newCache(room))
	}
	return t
}

// next adds a token, and returns the logits of the one after it.
func (t *text) next(token int) []float32 {
	x := make([]float32, t.Hidden)
	t.embed.Row(x, token)
	for i, l := range t.layers {
		in := t.normed(x, l.attentionNorm)
		t.keys[i].add(t.rotated(l.k.apply(in), t.len))
		t.values[i].add(l.v.apply(in))
		queries := t.rotated(l.q.apply(in), t.len)
		linalg.AddTo(x, x, l.o.apply(t.attend(queries, t.keys[i], t.values[i])))

		in = t.normed(x, l.mlpNorm)
		hidden := l.up.apply(in)
		for j, gate := range l.gate.apply(in) {
			hidden[j] *= gate / float32(1+math.Exp(-float64(gate)))
		}
		linalg.AddTo(x, x, l.down.apply(hidden))
	}
	t.len++
	return t.head.apply(t.normed(x, t.norm))
}

func (l linear) apply(x []float32) []float32 {
	rows, _ := l.Dims()
	y := make([]float32, rows)
	l.MulVec(y, x)
	if l.bias != nil {
		linalg.AddTo(y, y, l.bias)
	}
	return y
}

func (m *llama) normed(x, weights []float32) []float32 {
	y := make([]float32, len(x))
	linalg.ScaleTo(y, float32(1/math.Sqrt(float64(linalg.Dot(x, x)/float32(len(x))+m.Epsilon))), x)
	linalg.MulTo(y, y, weights)
	return y
}

// rotated pairs the two halves of each head, as transformers does.
func (m *llama) rotated(x []float32, position int) []float32 {
	for i, frequency := range m.frequencies {
		sin, cos := math.Sincos(frequency * float64(position))
		for head := range slices.Chunk(x, m.HeadLen) {
			a, b := float64(head[i]), float64(head[i+m.HeadLen/2])
			head[i], head[i+m.HeadLen/2] = float32(a*cos-b*sin), float32(b*cos+a*sin)
		}
	}
	return x
}

// attend multiplies by each cache, as it is stored: by the keys, and by the values' transpose.
func (t *text) attend(queries []float32, keys, values cache) []float32 {
	out, scores, n := make([]float32, len(queries)), make([]float32, t.len+1), t.HeadLen
	for head := range t.Heads {
		shared := head * t.KeyHeads / t.Heads
		keys[shared].MulVec(scores, queries[head*n:][:n])
		linalg.ScaleTo(scores, float32(1/math.Sqrt(float64(n))), scores)
		half.Convert(scores, softmax(scores))
		values[shared].T().MulVec(out[head*n:][:n], scores)
	}
	return out
}

func softmax(scores []float32) []float64 {
	shares, most, sum := make([]float64, len(scores)), slices.Max(scores), 0.0
	for i, score := range scores {
		shares[i] = math.Exp(float64(score - most))
		sum += shares[i]
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares
}

// generate goes on from a prompt. pick chooses each token by its logits.
func (m *llama) generate(prompt []int, n int, pick func(logits []float32) int) []int {
	t, tokens := m.newText(len(prompt)+n), slices.Clone(prompt)
	for i := 0; len(tokens) < len(prompt)+n; i++ {
		if logits := t.next(tokens[i]); i == len(tokens)-1 {
			tokens = append(tokens, pick(logits))
		}
	}
	return tokens
}

func greedy(logits []float32) int { return max(0, slices.Index(logits, slices.Max(logits))) }
