package scaled

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/kerneltest"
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
	}
	for _, f := range []*microfloat.Format{microfloat.E4M3FN, microfloat.E5M2, microfloat.E2M1FN} {
		for _, tile := range []Shape{{1, shape.Cols}, {1, 64}, {7, 128}} {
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

// Callers work out again any sum that is a NaN, which would hide a kernel that gave nothing else.
func TestStripsGiveExactSums(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, shape := range []Shape{{2, 128}, {bandRows + 4, 384}, {4, passLen + 192}} {
			for name, m := range fewBits(t, rng, shape) {
				w := Window{Row: 1, Rows: shape.Rows - 1, Col: 64, Cols: shape.Cols - 64}
				if m.StripCols(w) == 0 {
					continue
				}
				weights := make([]float32, w.Rows*w.Cols)
				m.WidenRows(weights, w.Cols, w)
				checkRows(t, rng, name, m, w, weights)
				for _, count := range []int{3, 5, 12} {
					checkBatch(t, rng, name, m, w, weights, count)
				}
			}
		}
	})
}

func checkRows(t *testing.T, rng *rand.Rand, name string, m *Matrix, w Window, weights []float32) {
	x, picks := integers(rng, w.Cols), rng.Perm(w.Rows)
	gathered, squares := make([]float32, w.Rows), make([]float32, w.Rows)
	m.MultiplyRows(gathered, w, picks, x, make([]float32, w.Cols))
	m.SumSquares(squares, w)
	for i, pick := range picks {
		row := weights[pick*w.Cols:][:w.Cols]
		require.Equal(t, dot(row, x, 1), gathered[i], name)
		require.Equal(t, dot(row, row, 1), squares[pick], name)
	}

	factors, want, got := integers(rng, w.Rows), make([]float32, w.Cols), make([]float32, w.Cols)
	for j := range want {
		want[j] = dot(factors, weights[j:], w.Cols)
	}
	m.AddRows(got, w, factors)
	require.Equal(t, want, got, name)
}

func checkBatch(t *testing.T, rng *rand.Rand, name string, m *Matrix, w Window, weights []float32, count int) {
	batch := Batch{Count: count, Cols: w.Cols, Data: make([]float32, BatchLen(count, w.Cols))}
	var want []float32
	for i := range count {
		x := integers(rng, w.Cols)
		m.SetInput(&batch, i, x)
		for j := range w.Rows {
			want = append(want, dot(x, weights[j*w.Cols:], 1))
		}
	}
	d := Dots{Window: w, Count: count, Sums: make([]float32, len(want)), SumsPitch: w.Rows}
	m.MultiplyBatch(&d, &batch)
	require.Equal(t, want, d.Sums, "%s by %d", name, count)
}
