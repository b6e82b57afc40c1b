package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/linalg"
	"github.com/half/half/safetensors"
)

// stats describes some values, for inspect -stats. The JSON names are a promise to scripts.
type stats struct {
	Min  *float64 `json:"min"` // of the finite elements; nil without any
	Max  *float64 `json:"max"`
	NaNs int64    `json:"nans"`
	Infs int64    `json:"infs"`
	Fits []string `json:"fits"`
}

// A tally gathers stats.
type tally struct {
	low, high  float64
	nans, infs int64
}

func newTally() *tally { return &tally{low: math.Inf(1), high: math.Inf(-1)} }

func addValues[T float32 | float64](t *tally, values []T) {
	for _, value := range values {
		switch x := float64(value); {
		case x >= t.low && x <= t.high:
		case math.IsNaN(x):
			t.nans++
		case math.IsInf(x, 0):
			t.infs++
		default:
			t.low, t.high = min(t.low, x), max(t.high, x)
		}
	}
}

func (t *tally) stats() *stats {
	s, largest := &stats{NaNs: t.nans, Infs: t.infs, Fits: []string{}}, 0.0
	if t.low <= t.high {
		s.Min, s.Max, largest = &t.low, &t.high, max(-t.low, t.high)
	}
	for _, name := range []string{"f16", "f8_e5m2", "f8_e4m3"} {
		if f := formats.Find(name); !f.Overflows(largest, half.ToNearestEven) && (s.Infs == 0 || f.HasInf()) {
			s.Fits = append(s.Fits, name)
		}
	}
	return s
}

type statsBuffers struct {
	data   pieces.Buffer[byte]
	values pieces.Buffer[float64]
}

// measure returns the stats of a tensor's elements, as they are stored.
func (b *statsBuffers) measure(t safetensors.Info, from io.ReaderAt) (*stats, error) {
	all, dtype := newTally(), tensorfile.FactsOf(t.DType)
	for at, n := range pieces.Of(0, t.Len()) {
		data, values := b.data.Take(n*dtype.Bits/8), b.values.Take(n)
		if err := pieces.Fill(data, from, at*int64(dtype.Bits)/8); err != nil {
			return nil, err
		}
		pieces.DecodeReal(values, data, dtype)
		addValues(all, values)
	}
	return all.stats(), nil
}

// measureWeight returns the stats of a quantised weight's values. It holds the codes of one matrix at a time.
func measureWeight(m *checkpoint.Model, w checkpoint.Weight) (*stats, error) {
	all := newTally()
	if len(w.Shape) < 2 || slices.Contains(w.Shape, 0) {
		values, err := m.Float32s(w.Name)
		if err != nil {
			return nil, err
		}
		addValues(all, values)
		return all.stats(), nil
	}
	stack := w.Shape[:len(w.Shape)-2]
	index := make([]int, len(stack))
	for number := range (safetensors.Info{Shape: stack}).Len() {
		for i := len(stack) - 1; i >= 0; i-- {
			index[i], number = int(number%int64(stack[i])), number/int64(stack[i])
		}
		matrix, err := m.Operator(w.Name, index...)
		if err != nil {
			return nil, err
		}
		all.addMatrix(matrix)
	}
	return all.stats(), nil
}

func (t *tally) addMatrix(matrix linalg.Operator) {
	if stored, _ := linalg.StorageOf(matrix); stored.Transposed {
		matrix = matrix.T() // Stored rows are far quicker to read.
	}
	rows, cols := matrix.Dims()
	row := make([]float32, cols)
	for i := range rows {
		matrix.Row(row, i)
		addValues(t, row)
	}
}

var statsHeading = []string{"MIN", "MAX", "NANS", "INFS", "FITS"}

// statsCells returns the cells for all the values in a group. They are dashes if a member has no stats.
func statsCells[T tableItem](g *group[T], statsOf func(T) *stats) []string {
	cells, all := []string{"-", "-", "-", "-", "-"}, newTally()
	for _, member := range g.members {
		s := statsOf(member)
		if s == nil {
			return cells
		}
		all.nans, all.infs = all.nans+s.NaNs, all.infs+s.Infs
		if s.Min != nil {
			addValues(all, []float64{*s.Min, *s.Max})
		}
	}
	s := all.stats()
	if s.Min != nil {
		cells[0], cells[1] = fmt.Sprintf("%.6g", *s.Min), fmt.Sprintf("%.6g", *s.Max)
	}
	cells[2], cells[3], cells[4] = fmt.Sprint(s.NaNs), fmt.Sprint(s.Infs), cmp.Or(strings.Join(s.Fits, " "), "none")
	return cells
}
