//go:build !purego && (amd64 || arm64)

package scaled

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

func integers(rng *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(rng.IntN(9) - 4)
	}
	return values
}

// fewBits has a matrix for each body, whose sums are exact in any order.
func fewBits(t *testing.T, rng *rand.Rand, shape Shape) map[string]*Matrix {
	all := map[string]*Matrix{}
	for scheme := mx.MXFP8E4M3; scheme <= mx.NVFP4; scheme++ {
		blocks := scheme.Make(shape.Len())
		blocks.TensorScale = 0.5
		require.NoError(t, microfloat.Narrow(blocks.Elements, integers(rng, shape.Len()), half.Rounding{}))
		scales := make([]float32, blocks.Scales.Len)
		for i := range scales {
			scales[i] = float32(int(1) << rng.IntN(3))
		}
		require.NoError(t, microfloat.Narrow(blocks.Scales, scales, half.Rounding{}))
		all[scheme.String()] = InBlocks(shape, blocks)
		if scheme == mx.NVFP4 {
			rowScales := make([]float32, shape.Rows)
			for i := range rowScales {
				rowScales[i] = float32(1+i%3) / 4
			}
			all["NVFP4 by row"] = InRowBlocks(shape, blocks, rowScales)
		}
	}
	for _, f := range []*microfloat.Format{microfloat.E4M3FN, microfloat.E5M2, microfloat.E4M3FNUZ, microfloat.E3M2FN, microfloat.E2M1FN} {
		for _, tile := range []Shape{{1, shape.Cols}, {1, 64}, {7, 128}, {5, 24}, {6, 1}} {
			codes := f.Make(shape.Len())
			require.NoError(t, microfloat.Narrow(codes, integers(rng, shape.Len()), half.Rounding{}))
			all[fmt.Sprint(f, tile)] = InTiles(shape, codes, tile, integers(rng, shape.Tiles(tile).Len()))
		}
	}
	return all
}

func dot(x, y []float32, yStep int) (sum float32) {
	for i := range x {
		sum += x[i] * y[i*yStep]
	}
	return sum
}

// A trial is a window of a matrix, with its weights widened.
type trial struct {
	*Matrix
	name    string
	rng     *rand.Rand
	window  Window
	weights []float32
	room    Room
}

func (tr *trial) pass() *Pass { return new(tr.NewPass(tr.window.InSteps(), &tr.room)) }

func (tr *trial) row(i int) []float32 { return tr.weights[i*tr.window.Cols:][:tr.window.Cols] }

// input returns small integers, and the same with the padding of a pass.
func (tr *trial) input() (x, padded []float32) {
	x, padded = integers(tr.rng, tr.window.Cols), make([]float32, tr.window.InSteps().Cols)
	copy(padded[tr.window.Col%Step:], x)
	return x, padded
}

// Callers work out again any sum that is a NaN, which would hide a kernel that gave nothing else.
func TestKernelsGiveExactSums(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, s := range []struct {
			Shape
			col int
		}{{Shape{2, 128}, 64}, {Shape{7, 32}, 0}, {Shape{bandRows + 6, 352}, 70}, {Shape{4, cachedLen + 192}, 64}} {
			for name, m := range fewBits(t, rng, s.Shape) {
				tr := &trial{Matrix: m, name: name, rng: rng, window: Window{1, s.Rows - 1, s.col, s.Cols - s.col}}
				tr.weights = make([]float32, tr.window.Rows*tr.window.Cols)
				m.WidenRows(tr.weights, tr.window.Cols, tr.window)
				require.Equal(t, isa.SIMD(), m.Fuses() || m.codec.Width() == 6 && isa.Has(isa.NEON), name)
				if m.Fuses() && m.IsOneBand(tr.window) {
					tr.checkRows(t)
					tr.checkColumns(t)
				}
				for _, count := range []int{1, 2, 3, 5, 12} {
					if m.Fuses() {
						tr.checkBatch(t, count, false)
					}
					if m.TakesPairs(count) && isa.Has(isa.BF16) {
						tr.checkBatch(t, count, true)
					}
				}
				if m.DecodesToBF16() {
					tr.checkDecode(t)
				}
			}
		}
	})
}

func (tr *trial) checkRows(t *testing.T) {
	w, pass := tr.window, tr.pass()
	x, padded := tr.input()
	picks, room := tr.rng.Perm(w.Rows), make([]float32, 2*pass.Cols)
	products, distances, squares := make([]float32, w.Rows), make([]float32, w.Rows), make([]float32, w.Rows)
	pass.MultiplyRows(products, picks, padded, room)
	pass = tr.pass()
	pass.SumDifferences(distances, picks, padded, w.Col%Step, w.Col%Step+w.Cols, room)
	pass.SumSquares(squares, w.Col%Step, w.Col%Step+w.Cols, room)
	for i, pick := range picks {
		row := tr.row(pick)
		require.Equal(t, dot(row, x, 1), products[i], tr.name)
		require.Equal(t, dot(row, row, 1)-2*dot(row, x, 1)+dot(x, x, 1), distances[i], tr.name)
		require.Equal(t, dot(row, row, 1), squares[pick], tr.name)
	}
}

func (tr *trial) checkColumns(t *testing.T) {
	w, pass := tr.window, tr.pass()
	factors, want, got := integers(tr.rng, w.Rows+Step), make([]float32, w.Cols), make([]float32, pass.Cols)
	for j := range want {
		want[j] = dot(factors[:w.Rows], tr.weights[j:], w.Cols)
	}
	pass.AddRows(got, factors)
	require.Equal(t, want, got[w.Col%Step:][:w.Cols], tr.name)
}

func (tr *trial) checkBatch(t *testing.T, count int, asPairs bool) {
	w := tr.window
	batch := Batch{Count: count, Data: make([]float32, BatchLen(count, w.InSteps().Cols)), AsPairs: asPairs}
	xs, padded := make([][]float32, count), make([][]float32, count)
	for i := range count {
		xs[i], padded[i] = tr.input()
	}
	pitch := w.Rows + 3
	sums := slices.Repeat([]float32{77}, (count+3)*pitch)
	for band := range tr.Bands(w.InSteps()) {
		pass := tr.NewPass(band, &tr.room)
		for i := range count {
			pass.SetInput(&batch, i, padded[i])
		}
		pass.Multiply(sums[band.Row-w.Row:], pitch, &batch)
	}
	for i, x := range xs {
		for j := range w.Rows {
			require.Equal(t, dot(x, tr.row(j), 1), sums[i*pitch+j], "%s by %d", tr.name, count)
		}
	}
}

func (tr *trial) checkDecode(t *testing.T) {
	w, pass := tr.window, tr.pass()
	floats, pairs := make([]float32, w.Rows*pass.Cols), make([]float32, w.Rows*pass.Cols)
	pass.Decode(floats, pass.Cols, 0, w.Rows, 0, pass.Cols, false)
	pass.Decode(pairs, pass.Cols, 0, w.Rows, 0, pass.Cols, true)
	scales, got := make([]float32, w.Rows), make([]float32, len(tr.weights))
	for j := range w.Cols {
		col := w.Col%Step + j
		pass.ScalesAt(scales, 0, col)
		for i, scale := range scales {
			value := floats[i*pass.Cols+col]
			got[i*w.Cols+j] = value * scale
			if word := math.Float32bits(pairs[i*pass.Cols+col/2]) << (col % 2 * 16) &^ 0xffff; word != math.Float32bits(value) {
				t.Fatalf("%s: (%d, %d) is %x in a pair, and %v alone", tr.name, i, j, word, value)
			}
		}
	}
	require.Equal(t, tr.weights, got, tr.name)
}
