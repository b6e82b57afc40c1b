// Package values reads a weight's values a piece at a time, in memory that does
// not grow with the weight, and in whatever arrangement is wanted.
//
// A [Tensor] is a recipe, and holds no data. Llama 4 stores its experts as [experts, in, 2×out], and a loader of
// compressed-tensors wants expert 3's up_proj as a matrix of [out, in]. That is
//
//	PlainOf(w).Turned().Rows("experts.3.up_proj.weight", 3, out, out)
//
// A [Reader] that is asked for some of its values turns that into windows of the stored matrix. It loads the bytes
// and the scales of a window into a slab (slab.go), and decodes from there.
package values

import (
	"cmp"
	"slices"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/safetensors"
)

// A Tensor is values under a name and a shape: those of a stored weight, or of
// its transpose, or of a part of it, or of several joined.
type Tensor struct {
	Name   string
	Shape  []int
	Weight *convention.Weight // the one that it draws on, or the first of several

	stack    stack // nil for a plain tensor that is just as it is stored
	isTurned bool  // Its rows are stored columns.
}

// A stack is matrices of one shape.
type stack interface {
	read(r *Reader, to target, matrix int64, w scaled.Window) error
}

// A target is where a window goes. Its rows, or if isTurned its columns, lie pitch apart.
type target struct {
	data     []float32
	pitch    int
	isTurned bool
}

// from returns the target for the window from some row on.
func (t target) from(row int) target {
	if !t.isTurned {
		row *= t.pitch
	}
	t.data = t.data[row:]
	return t
}

// Of returns a weight's values in the weight's own Shape.
func Of(w *convention.Weight) Tensor {
	t := Tensor{Name: w.Name, Shape: w.Shape, Weight: w}
	if w.Layout != nil {
		t.stack = stored{w}
	}
	if w.IsStoredTurned {
		t.Shape = convention.Turned(w.Shape)
		return t.Turned()
	}
	return t
}

// PlainOf returns them as the unquantised model has them.
func PlainOf(w *convention.Weight) Tensor {
	if w.IsPlainTurned {
		return Of(w).Turned()
	}
	return Of(w)
}

// Len returns the number of values.
func (t Tensor) Len() int64 { return safetensors.Info{Shape: t.Shape}.Len() }

// IsAsStored reports whether the values are just the bytes of one plain tensor.
func (t Tensor) IsAsStored() bool { return t.stack == nil }

// BytesIn returns how many stored bytes hold n values. An unknown dtype is counted in bytes.
func (t Tensor) BytesIn(n int64) int64 {
	if l := t.Weight.Layout; l != nil {
		return n * int64(l.Format.Width()) / 8
	}
	return n * int64(cmp.Or(t.Weight.DType.Bits(), 8)) / 8
}

// IsTurned reports whether the tensor's rows are stored as columns.
func (t Tensor) IsTurned() bool { return t.isTurned }

// PieceLen returns the length of the pieces that are the quickest to read.
func (t Tensor) PieceLen() int {
	cols := convention.MatrixOf(t.Shape).Cols
	switch {
	case t.stack == nil || cols == 0 || cols > pieces.Len:
		return pieces.Len
	case t.isTurned:
		// The decoder takes 32 stored columns at a time, and 128 hide the cost of each call.
		return min(128, max(1, mostTurnedValues/cols/32)*32, mostTurnedValues/cols) * cols
	}
	return pieces.Len / cols * cols
}

// mostTurnedValues bounds a piece of a transposed weight.
const mostTurnedValues = 8 * pieces.Len

func (t Tensor) matrices() stack {
	if t.stack == nil {
		return stored{t.Weight}
	}
	return t.stack
}

// Turned returns the transpose of each matrix.
func (t Tensor) Turned() Tensor {
	t.Shape = convention.Turned(t.Shape)
	t.isTurned = !t.isTurned
	inner, isTurnedAlready := t.stack.(turned)
	switch {
	case !isTurnedAlready:
		t.stack = turned{t.matrices()}
	case inner.stack == stored{t.Weight} && t.Weight.Layout == nil:
		t.stack = nil
	default:
		t.stack = inner.stack
	}
	return t
}

type turned struct{ stack }

func (s turned) read(r *Reader, to target, matrix int64, w scaled.Window) error {
	to.isTurned = !to.isTurned
	return s.stack.read(r, to, matrix, scaled.Window{Row: w.Col, Rows: w.Cols, Col: w.Row, Cols: w.Rows})
}

// Rows returns some rows of one matrix of a stack.
func (t Tensor) Rows(name string, matrix, top, rows int) Tensor {
	t.stack = section{t.matrices(), int64(matrix), top}
	t.Name = name
	t.Shape = []int{rows, convention.MatrixOf(t.Shape).Cols}
	return t
}

type section struct {
	stack
	matrix int64
	top    int
}

func (s section) read(r *Reader, to target, _ int64, w scaled.Window) error {
	w.Row += s.top
	return s.stack.read(r, to, s.matrix, w)
}

// Stack joins matrices of one shape. Each run of perMatrix of them lies one below another.
func Stack(name string, parts []Tensor, perMatrix int) Tensor {
	each := convention.MatrixOf(parts[0].Shape)
	return Tensor{
		Name:   name,
		Shape:  []int{len(parts) / perMatrix, perMatrix * each.Rows, each.Cols},
		Weight: parts[0].Weight,
		stack:  &joined{slices.Clone(parts), perMatrix, each.Rows},
	}
}

type joined struct {
	parts               []Tensor
	perMatrix, rowsEach int
}

func (s *joined) read(r *Reader, to target, matrix int64, w scaled.Window) error {
	for done := 0; done < w.Rows; {
		row := w.Row + done
		part := s.parts[int(matrix)*s.perMatrix+row/s.rowsEach]
		first := row % s.rowsEach
		inPart := scaled.Window{Row: first, Rows: min(w.Rows-done, s.rowsEach-first), Col: w.Col, Cols: w.Cols}
		if err := part.matrices().read(r, to.from(done), 0, inPart); err != nil {
			return err
		}
		done += inPart.Rows
	}
	return nil
}
