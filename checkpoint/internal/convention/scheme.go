package convention

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// A Scheme is a way to quantise a weight, and the convention in which it is then stored.
type Scheme struct {
	Name   string
	Blocks mx.Scheme    // 0 for E4M3FN with a number for each tile
	Tile   scaled.Shape // It must divide a matrix. Without columns, it is as wide as the matrix.

	StoresStacks        bool // The convention has a form for stacks of experts.
	IsCompressedTensors bool

	form     func(s *Scheme, name string, shape []int, scaleType safetensors.DType) Form
	settings func(s *Scheme, wide Wide) json.RawMessage
}

// Schemes lists those that a user can ask for.
var Schemes = []*Scheme{FP8, FP8Block, MXFP8, MXFP4, NVFP4}

// A Form is the tensors that hold a quantised weight. Second has no name if there is none.
type Form struct{ Codes, Scale, Second safetensors.Info }

// Wide tells a config which layers are not quantised.
type Wide struct {
	Names       []string // as they are in the files
	ServedNames []string // those, and the other names that vLLM gives them
	Patterns    []string // These match those layers under any name that a loader gives them.

	HasAllExperts   bool                   // The model has experts, and they are all wide.
	StartsQuantised func(name string) bool // This reports whether a name is the start of a quantised layer's.
}

func info(name string, dtype safetensors.DType, shape ...int) safetensors.Info {
	return safetensors.Info{Name: name, DType: dtype, Shape: shape}
}

func marshal(names []string) []byte {
	text, _ := json.Marshal(append([]string{}, names...)) // Strings always can be.
	return text
}

// Form returns the tensors for a weight. Scales that are numbers have scaleType, unless the convention fixes theirs.
func (s *Scheme) Form(name string, shape []int, scaleType safetensors.DType) Form {
	return s.form(s, name, shape, scaleType)
}

// Settings returns the quantization_config.
func (s *Scheme) Settings(wide Wide) json.RawMessage { return s.settings(s, wide) }

// IsFP4 reports whether the codes have four bits.
func (s *Scheme) IsFP4() bool { return s.Blocks == mx.MXFP4 || s.Blocks == mx.NVFP4 }

// TileFor returns the tile for the matrices of a weight.
func (s *Scheme) TileFor(shape []int) scaled.Shape {
	if s.Tile.Cols == 0 {
		return scaled.Shape{Rows: s.Tile.Rows, Cols: max(1, MatrixOf(shape).Cols)}
	}
	return s.Tile
}

// WhyMisfit says why the scheme's tiles do not divide a weight's matrices, or returns "" if they do.
// Short tiles are never written, since transformers misreads them.
func (s *Scheme) WhyMisfit(shape []int) string {
	matrix, tile := MatrixOf(shape), s.TileFor(shape)
	switch {
	case slices.Contains(shape, 0):
		return "it is empty"
	case matrix.Rows%tile.Rows == 0 && matrix.Cols%tile.Cols == 0:
		return ""
	case tile.Rows == 1:
		return fmt.Sprintf("blocks of %d do not divide its %d columns", tile.Cols, matrix.Cols)
	}
	return fmt.Sprintf("tiles of %d×%d do not divide %d×%d", tile.Rows, tile.Cols, matrix.Rows, matrix.Cols)
}
