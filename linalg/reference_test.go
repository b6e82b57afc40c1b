package linalg

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

// A reference is the matrix that an Operator stands for.
type reference struct {
	name         string
	rows, cols   int
	values       []float32
	largestScale float64 // or 1, if that is larger
}

func (r reference) transposed() reference {
	values := stored[float32](fixture.As[float64](r.values), r.rows, r.cols, Trans, 0).Data
	return reference{r.name + ".T()", r.cols, r.rows, values, r.largestScale}
}

func (r reference) slice(i, j int) reference {
	return reference{fmt.Sprintf("%s.Slice(%d, %d)", r.name, i, j), j - i, r.cols, r.values[i*r.cols : j*r.cols], r.largestScale}
}

// check holds every method of w to r. The products take batches of the inputs x.
func (r reference) check(t *testing.T, w Operator, x []float64, batches ...int) {
	t.Helper()
	rows, cols := w.Dims()
	require.Equal(t, [2]int{r.rows, r.cols}, [2]int{rows, cols}, r.name)
	row := make([]float32, cols)
	for i := range rows {
		w.Row(row, i)
		kerneltest.RequireSame(t, r.values[i*cols:][:cols], row, r.name, i)
	}
	r.checkNorms(t, w)

	inputs := fixture.As[float32](x[:slices.Max(batches)*cols])
	sums, masses := shape{slices.Max(batches), rows, cols}.multiply(fixture.As[float64](inputs),
		fixture.As[float64](r.transposed().values))
	for _, m := range batches {
		out := NewMatrix(m, rows, slices.Repeat([]float32{77}, m*rows))
		if m == 1 {
			w.MulVec(out.Data, inputs[:cols])
		} else {
			w.MulBatch(out, NewMatrix(m, cols, inputs[:m*cols]))
		}
		for i, got := range out.Data {
			if !r.isWithinBound(got, sums[i], masses[i]) {
				t.Fatalf("%s, %d inputs: sum %d is %v, want %v", r.name, m, i, got, sums[i])
			}
		}
	}

	var picks []int
	for i := 0; rows > 0 && i < min(rows, 300)+3; i++ {
		picks = append(picks, (rows-1+7*i)%rows)
	}
	out := slices.Repeat([]float32{77}, len(picks))
	w.MulRows(out, picks, inputs[:cols])
	for i, row := range picks {
		if !r.isWithinBound(out[i], sums[row], masses[row]) {
			t.Fatalf("%s: gathered row %d gives %v, want %v", r.name, row, out[i], sums[row])
		}
	}
	r.checkDistances(t, w, picks, inputs[:cols])
	if rows > 0 {
		// A row is at 0 from itself, so this is only within the bound if the kernel rounds each weight as Row does.
		r.checkDistances(t, w, []int{rows / 2, 0, rows - 1}, r.values[rows/2*cols:][:cols])
	}
}

func (r reference) checkDistances(t *testing.T, w Operator, picks []int, x []float32) {
	t.Helper()
	distances := slices.Repeat([]float32{77}, len(picks))
	w.SquaredDistances(distances, picks, x)
	unscaled := reference{cols: r.cols, largestScale: 1}
	for i, row := range picks {
		var want float64
		for j, weight := range r.values[row*r.cols:][:r.cols] {
			difference := float64(weight) - float64(x[j])
			want += difference * difference
		}
		if !unscaled.isWithinBound(distances[i], want, want) || want == 0 && distances[i] != 0 {
			t.Fatalf("%s: row %d is at %v, want %v", r.name, row, distances[i], want)
		}
	}
}

func (r reference) isWithinBound(sum float32, exact, mass float64) bool {
	got := float64(sum)
	bound := float64(r.cols+2) * (0x1p-23*mass + 0x1p-149*r.largestScale)
	isSame := got == exact || math.IsNaN(got) && math.IsNaN(exact)
	mayOverflow := mass > math.MaxFloat32 && mass < inf
	return isSame || mayOverflow || math.Abs(got-exact) <= bound && bound < inf
}

func (r reference) checkNorms(t *testing.T, w Operator) {
	t.Helper()
	norms := slices.Repeat([]float32{77}, r.rows)
	w.RowNorms(norms)
	for i, norm := range norms {
		var squares float64
		for _, x := range r.values[i*r.cols:][:r.cols] {
			squares += float64(x) * float64(x)
		}
		got, want := float64(norm), float64(float32(math.Sqrt(squares)))
		isSame := got == want || math.IsNaN(got) && math.IsNaN(want)
		isClose := math.Abs(got-want) <= float64(r.cols+2)*0x1p-24*want+0x1p-149 && want < inf
		if !isSame && !isClose {
			t.Fatalf("%s: the norm of row %d is %v, want %v", r.name, i, got, want)
		}
	}
}
