package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/half/half/checkpoint"
	"github.com/half/half/linalg"
	"github.com/half/half/safetensors"
)

type config struct {
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	KeyHeads     int     `json:"num_key_value_heads"`
	HeadLen      int     `json:"head_dim"`
	Vocabulary   int     `json:"vocab_size"`
	Epsilon      float32 `json:"rms_norm_eps"`
	Theta        float64 `json:"rope_theta"`
	Rope         *rope   `json:"rope_parameters,omitempty"`
	OldRope      *rope   `json:"rope_scaling,omitempty"`
	Type         string  `json:"model_type"`
}

type rope struct {
	Type    string  `json:"rope_type"`
	OldType string  `json:"type"`
	Theta   float64 `json:"rope_theta"`
	Factor  float64 `json:"factor"`
	Low     float64 `json:"low_freq_factor"`
	High    float64 `json:"high_freq_factor"`
	Trained float64 `json:"original_max_position_embeddings"`
}

// A llama has its weights as they are stored, whatever their format.
type llama struct {
	config
	file        *checkpoint.Model
	embed, head linear
	norm        []float32
	layers      []layer
	frequencies []float64
	hasFP8Cache bool
	err         error // the first in loading
}

type layer struct {
	q, k, v, o, gate, up, down linear
	attentionNorm, mlpNorm     []float32
}

type linear struct {
	linalg.Operator
	bias []float32 // may be nil
}

func load(folder string) (*llama, error) {
	m := new(llama)
	text, err := os.ReadFile(folder + "/config.json")
	if err == nil {
		err = cmp.Or(json.Unmarshal(text, &m.config), m.finishConfig())
	}
	if err == nil {
		m.file, err = checkpoint.Open(folder, safetensors.Options{Policy: safetensors.KeepNative, Mmap: true})
	}
	if err != nil {
		return nil, err
	}
	m.embed, m.norm = m.linear("model.embed_tokens", m.Vocabulary, m.Hidden), m.vector("model.norm.weight", m.Hidden)
	m.head = m.embed
	if m.has("lm_head.weight") {
		m.head = m.linear("lm_head", m.Vocabulary, m.Hidden)
	}
	queries, keys := m.Heads*m.HeadLen, m.KeyHeads*m.HeadLen
	for i := 0; i < m.Layers && m.err == nil; i++ {
		name := fmt.Sprint("model.layers.", i, ".")
		m.layers = append(m.layers, layer{
			m.linear(name+"self_attn.q_proj", queries, m.Hidden), m.linear(name+"self_attn.k_proj", keys, m.Hidden),
			m.linear(name+"self_attn.v_proj", keys, m.Hidden), m.linear(name+"self_attn.o_proj", m.Hidden, queries),
			m.linear(name+"mlp.gate_proj", m.Intermediate, m.Hidden), m.linear(name+"mlp.up_proj", m.Intermediate, m.Hidden),
			m.linear(name+"mlp.down_proj", m.Hidden, m.Intermediate),
			m.vector(name+"input_layernorm.weight", m.Hidden), m.vector(name+"post_attention_layernorm.weight", m.Hidden),
		})
	}
	if m.err != nil {
		return nil, errors.Join(m.err, m.file.Close())
	}
	return m, nil
}

func (m *llama) finishConfig() error {
	if m.Type != "llama" || min(m.Hidden, m.Heads, m.Vocabulary) < 1 {
		return fmt.Errorf("config.json is not a Llama's: its model_type is %q", m.Type)
	}
	m.KeyHeads, m.HeadLen, m.Epsilon = cmp.Or(m.KeyHeads, m.Heads), cmp.Or(m.HeadLen, m.Hidden/m.Heads), cmp.Or(m.Epsilon, 1e-6)
	r := cmp.Or(m.Rope, m.OldRope, new(rope))
	for i := range m.HeadLen / 2 {
		f := math.Pow(cmp.Or(r.Theta, m.Theta, 10_000), -2*float64(i)/float64(m.HeadLen))
		switch kind := cmp.Or(r.Type, r.OldType, "default"); kind {
		case "default":
		case "llama3": // slow turns get slower, and fast ones stay
			kept := min(max((r.Trained*f/(2*math.Pi)-r.Low)/(r.High-r.Low), 0), 1)
			f *= kept + (1-kept)/r.Factor
		default:
			return fmt.Errorf("this example has no rope_type %q", kind)
		}
		m.frequencies = append(m.frequencies, f)
	}
	return nil
}

func (m *llama) has(name string) bool {
	return slices.ContainsFunc(m.file.Weights(), func(w checkpoint.Weight) bool { return w.Name == name })
}

func (m *llama) linear(name string, rows, cols int) (l linear) {
	var err error
	if l.Operator, err = m.file.Operator(name + ".weight"); err == nil {
		if r, c := l.Dims(); r != rows || c != cols {
			err = fmt.Errorf("%s is %d×%d, and the config says %d×%d", name, r, c, rows, cols)
		}
	}
	m.err = cmp.Or(m.err, err)
	if m.has(name + ".bias") {
		l.bias = m.vector(name+".bias", rows)
	}
	return l
}

func (m *llama) vector(name string, n int) []float32 {
	values, err := m.file.Float32s(name)
	if err == nil && len(values) != n {
		err = fmt.Errorf("%s has %d values, and the config says %d", name, len(values), n)
	}
	m.err = cmp.Or(m.err, err)
	return values
}
