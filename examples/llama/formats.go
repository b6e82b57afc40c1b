package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/safetensors"
)

// compareFormats measures each scheme on texts that the model itself samples.
func compareFormats(m *llama, folder, scratch string, prompt []int) error {
	const texts, length = 8, 128
	rng := rand.New(rand.NewPCG(1, 2))
	var samples [][]int
	var truth [][]float32 // the logits before each sampled token
	for range texts {
		samples = append(samples, m.generate(prompt, length, func(logits []float32) int {
			truth = append(truth, logits)
			left := rng.Float64()
			for token, share := range softmax(logits) {
				left -= share
				if left < 0 {
					return token
				}
			}
			return 0
		}))
	}
	fmt.Printf("\n%-10s %12s %12s %14s\n", "", "bytes", "ms a token", "KL divergence")
	schemes := []checkpoint.Scheme{checkpoint.FP8, checkpoint.FP8Block, checkpoint.MXFP8, checkpoint.NVFP4, checkpoint.MXFP4}
	for _, scheme := range schemes {
		out := scratch + "/quantised"
		report, err := checkpoint.Quantize(context.Background(), folder, out, scheme, checkpoint.Options{Force: true})
		if err != nil {
			fmt.Printf("%-10s %.60v\n", scheme, err)
			continue
		}
		small, err := load(out)
		if err != nil {
			return err
		}
		var got [][]float32
		start := time.Now()
		for _, sample := range samples {
			small.generate(prompt, length, func(logits []float32) int {
				got = append(got, logits)
				return sample[len(prompt)+(len(got)-1)%length]
			})
		}
		each := time.Since(start).Seconds() / float64(texts*len(samples[0]))
		fmt.Printf("%-10s %12d %12.3g %14.4f\n", scheme, report.Written, 1e3*each, divergence(truth, got))
		if err := small.file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// divergence is the mean over the positions, in nats.
func divergence(truth, got [][]float32) (mean float64) {
	for i := range truth {
		q := softmax(got[i])
		for token, p := range softmax(truth[i]) {
			if p > 0 {
				mean += p * math.Log(p/q[token]) / float64(len(truth))
			}
		}
	}
	return mean
}

func makeRandom(folder string) error {
	c := config{Type: "llama", Hidden: 256, Intermediate: 768, Layers: 2, Heads: 4, KeyHeads: 2, HeadLen: 64, Vocabulary: 512}
	shapes := map[string][]int{
		"model.embed_tokens": {c.Vocabulary, c.Hidden},
		"lm_head":            {c.Vocabulary, c.Hidden},
		"model.norm":         {c.Hidden},
	}
	for i := range c.Layers {
		keys := c.KeyHeads * c.HeadLen
		for name, shape := range map[string][]int{
			"self_attn.q_proj":         {c.Hidden, c.Hidden},
			"self_attn.k_proj":         {keys, c.Hidden},
			"self_attn.v_proj":         {keys, c.Hidden},
			"self_attn.o_proj":         {c.Hidden, c.Hidden},
			"mlp.gate_proj":            {c.Intermediate, c.Hidden},
			"mlp.up_proj":              {c.Intermediate, c.Hidden},
			"mlp.down_proj":            {c.Hidden, c.Intermediate},
			"input_layernorm":          {c.Hidden},
			"post_attention_layernorm": {c.Hidden},
		} {
			shapes[fmt.Sprint("model.layers.", i, ".", name)] = shape
		}
	}
	var tensors []safetensors.Tensor
	rng := rand.New(rand.NewPCG(3, 4))
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		shape := shapes[name]
		values := make([]half.BF16, safetensors.Info{Shape: shape}.Len())
		for i := range values {
			values[i] = half.BF16FromFloat32(1)
			if len(shape) == 2 {
				values[i] = half.BF16FromFloat64(rng.NormFloat64() / math.Sqrt(float64(shape[1])))
			}
		}
		tensor, err := safetensors.NewTensor(name+".weight", shape, values)
		if err != nil {
			return err
		}
		tensors = append(tensors, tensor)
	}
	text, err := json.Marshal(c)
	return errors.Join(err, os.Mkdir(folder, 0o777), os.WriteFile(folder+"/config.json", text, 0o666),
		safetensors.Save(folder+"/model.safetensors", tensors, nil))
}
