package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/testfile"
	st "github.com/half/half/safetensors"
)

func loaded(t *testing.T, folder string) *llama {
	m := fixture.Must(load(folder))
	t.Cleanup(func() { require.NoError(t, m.file.Close()) })
	return m
}

func logitsOf(m *llama, tokens []int) (all []float32) {
	seen := m.newText(len(tokens))
	for _, token := range tokens {
		all = append(all, seen.next(token)...)
	}
	return all
}

func TestEqualsTransformers(t *testing.T) {
	folder := testfile.Corpus(t, "tiny-llama")
	m, expected := loaded(t, folder), fixture.Must(st.Open(folder+"/expected.safetensors", st.Options{}))
	defer func() { require.NoError(t, expected.Close()) }()
	tokens := func(name string) (all []int) {
		for _, token := range fixture.Must(st.Values[int32](fixture.Must(expected.Load(name)))) {
			all = append(all, int(token))
		}
		return all
	}
	prompt := tokens("prompt")
	loss := half.MeasureLoss(fixture.Must(fixture.Must(expected.Load("logits")).Float32s()), logitsOf(m, prompt))
	t.Log("largest difference:", loss.MaxAbsError)
	assert.Less(t, loss.MaxAbsError, 1e-3)
	assert.Equal(t, tokens("continuation"), m.generate(prompt, 64, greedy)[len(prompt):])
}

func TestCodesGiveTheirPlainModelsLogits(t *testing.T) {
	dir, prompt := t.TempDir(), []int{1, 7, 300}
	require.NoError(t, makeRandom(dir+"/wide"))
	fixture.Must(checkpoint.Quantize(t.Context(), dir+"/wide", dir+"/fp4", checkpoint.NVFP4, checkpoint.Options{}))
	fixture.Must(checkpoint.Dequantize(t.Context(), dir+"/fp4", dir+"/plain", st.F32, checkpoint.Options{}))
	got := logitsOf(loaded(t, dir+"/fp4"), prompt)
	assert.InDeltaSlice(t, logitsOf(loaded(t, dir+"/plain"), prompt), got, 1e-4)
	assert.InDelta(t, 0.2, half.MeasureLoss(got, logitsOf(loaded(t, dir+"/wide"), prompt)).RMSError, 0.15)
}

func TestAnFP8CacheMovesTheLogitsALittle(t *testing.T) {
	dir, prompt := t.TempDir()+"/wide", []int{1, 7, 300, 12, 5}
	require.NoError(t, makeRandom(dir))
	m := loaded(t, dir)
	want := logitsOf(m, prompt)
	m.hasFP8Cache = true
	moved := half.MeasureLoss(want, logitsOf(m, prompt)).RMSError
	assert.Positive(t, moved)
	assert.Less(t, moved, 0.1)
}
