package linalg

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// An encoding makes a Store, and says what values that gives a row, by way of the calls that the docs name.
type encoding struct {
	name   string
	empty  func(cols int) *Store
	values func(row []float32) []float32
}

func plainEncoding[T Element]() encoding {
	return encoding{fmt.Sprintf("%T", *new(T)), NewStore[T], func(row []float32) []float32 {
		return fixture.As[float32](fixture.As[T](row))
	}}
}

func encodings() []encoding {
	all := []encoding{plainEncoding[f16](), plainEncoding[bf16](), plainEncoding[float32]()}
	padded := func(row []float32) []float32 { return append(slices.Clone(row), make([]float32, 32-len(row)%32)...) }
	fiveBits := fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 2, MantissaBits: 2}))
	for _, f := range []*microfloat.Format{microfloat.E2M5FN, microfloat.E4M3FNUZ, microfloat.E3M2FN, microfloat.E2M1FN, fiveBits} {
		all = append(all, encoding{f.String(), func(cols int) *Store { return NewScaledStore(cols, f) }, func(row []float32) []float32 {
			values := padded(row)
			fixture.Must(QuantizeTiles(NewMatrix(1, len(values), values), f, 1, len(values))).Row(values, 0)
			return values[:len(row)]
		}})
	}
	for _, s := range schemes {
		all = append(all, encoding{s.String(), func(cols int) *Store { return NewBlockStore(cols, s) }, func(row []float32) []float32 {
			values := padded(row)
			blocks := s.Make(len(values))
			mx.Quantize(blocks, values, mx.Options{Rule: mx.LeastError})
			mx.Dequantize(values, blocks)
			return values[:len(row)]
		}})
	}
	return all
}

func rowsOf(w Operator) (values []float32) {
	rows, cols := w.Dims()
	values = make([]float32, rows*cols)
	for i := range rows {
		w.Row(values[i*cols:][:cols], i)
	}
	return values
}

func TestStoreFollowsItsEdits(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, e := range encodings() {
			for _, cols := range []int{0, 1, 7, 100, 128, 301} {
				s, want := e.empty(cols), [][]float32{}
				for range 50 {
					// Rows of very different sizes would spoil each other if they shared a scale.
					size := []float64{0, 1e-4, 1, 5000}[rng.IntN(4)]
					row := fixture.As[float32](generate(cols, func() float64 { return size * rng.NormFloat64() }))
					switch n := len(want); max(0, rng.IntN(8)-4) * min(n, 1) {
					case 0:
						require.NoError(t, s.Append(row))
						want = append(want, e.values(row))
					case 1:
						i := rng.IntN(n)
						require.NoError(t, s.SetRow(i, row))
						want[i] = e.values(row)
					case 2:
						i := rng.IntN(n)
						s.CopyRow(i, n-1)
						s.Truncate(n - 1)
						want[i] = want[n-1]
						want = want[:n-1]
					default:
						s.Grow(rng.IntN(9))
					}
				}
				r := reference{fmt.Sprint(e.name, " ", cols), len(want), cols, slices.Concat(want...), 5000}
				x := generate(26*max(cols, r.rows), rng.NormFloat64)
				r.check(t, s, x, 1, 5, 26)
				r.transposed().check(t, s.T(), x, 1, 9)
				r.slice(2, r.rows-1).check(t, fixture.Must(StoreOf(s.Slice(2, r.rows-1))), x, 1)
			}
		}
	})
}

func TestStoreRefusesWhatItCannotHold(t *testing.T) {
	small := fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 2, MantissaBits: 5, BiasOffset: 8}))
	refuse := func(s *Store, x float32) {
		t.Helper()
		row := slices.Repeat([]float32{1}, 100)
		require.NoError(t, s.Append(row))
		before := rowsOf(s)
		row[0], row[70] = 3, x
		assert.ErrorContains(t, s.Append(row), fmt.Sprintf("element 70 of the row is %v", x))
		assert.ErrorContains(t, s.SetRow(0, row), "element 70")
		assert.Equal(t, before, rowsOf(s))
	}
	for _, e := range encodings() {
		refuse(e.empty(100), float32(nan))
		refuse(e.empty(100), float32(-inf))
	}
	refuse(NewScaledStore(100, microfloat.E5M3FNU), -1e-30)
	refuse(NewScaledStore(100, small), 1e38)

	// The last float32 that rounds to a finite value is held, and the next is not.
	for midpoint, empty := range map[float32]func(int) *Store{-65520: NewStore[f16], 0x1.ffp127: NewStore[bf16]} {
		refuse(empty(100), midpoint)
		s := empty(1)
		require.NoError(t, s.Append([]float32{math.Nextafter32(midpoint, 0)}))
		assert.True(t, element.IsFinite(rowsOf(s)[0]))
	}
}

func TestStoreMistakesPanic(t *testing.T) {
	s := NewBlockStore(3, mx.NVFP4)
	require.NoError(t, s.Append([]float32{1, 2, 3}))
	before := rowsOf(s)
	for want, call := range map[string]func(){
		"cannot have -1 columns":       func() { NewStore[f16](-1) },
		"2 elements into a store of 3": func() { _ = s.Append(make([]float32, 2)) },
		"has no row 1":                 func() { _ = s.SetRow(1, make([]float32, 3)) },
		"has no row -1":                func() { s.CopyRow(0, -1) },
		"rows [0:2]":                   func() { s.Truncate(2) },
		"cannot grow by -1":            func() { s.Grow(-1) },
		"cannot grow by":               func() { s.Grow(math.MaxInt / 2) },
	} {
		func() {
			defer func() { assert.Contains(t, recover(), want) }()
			call()
		}()
	}
	assert.Equal(t, before, rowsOf(s))
}

func TestStoreOfKeepsEveryValueOrRefuses(t *testing.T) {
	rng := seeded()
	columns := func(w Operator, i, j int) Operator { return w.T().Slice(i, j).T() }
	nvfp4, tiles := inBlocks(rng, mx.NVFP4, 9, 96), inTiles(rng, microfloat.E3M2FN, 9, 96, 4, 48)
	matrix := stored[bf16](normals(rng, 9*20), 9, 20, NoTrans, 3)
	for i, w := range []Operator{
		matrix, matrix.T().Slice(1, 19), nvfp4.operator().Slice(1, 8), columns(nvfp4.operator(), 16, 51),
		columns(tiles.operator().Slice(3, 9), 49, 90), inTiles(rng, microfloat.E4M3FN, 9, 40, 9, 40).operator(),
		tiles.operator().Slice(4, 4),
	} {
		want := rowsOf(w)
		s := fixture.Must(StoreOf(w))
		rows, cols := s.Dims()
		require.NoError(t, s.Append(slices.Repeat([]float32{1e6}, cols)))
		kerneltest.RequireSame(t, want, rowsOf(s.Slice(0, rows)), i)
		s.CopyRow(0, rows)
		kerneltest.RequireSame(t, want, rowsOf(w), "the source of", i)
	}
	for _, w := range []Operator{
		tiles.operator(), nvfp4.operator().T(), columns(nvfp4.operator(), 8, 40), struct{ Operator }{matrix}, (*Store)(nil), nil,
	} {
		_, err := StoreOf(w)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
}

func TestViewsOfAStoreOutliveAppends(t *testing.T) {
	const cols = 100
	x := fixture.Normal[float32](cols, 1)
	for _, e := range encodings() {
		s := e.empty(cols)
		var readers sync.WaitGroup
		for i := range 40 {
			require.NoError(t, s.Append(fixture.Normal[float32](cols, uint64(i))))
			view, want, got := s.Slice(0, i+1), make([]float32, i+1), make([]float32, i+1)
			view.MulVec(want, x)
			readers.Go(func() {
				view.MulVec(got, x)
				assert.Equal(t, want, got, e.name)
			})
		}
		readers.Wait()
	}
}

func TestAViewKeepsTheMemoryThatAStoreOutgrew(t *testing.T) {
	const cols = 100
	for _, e := range encodings() {
		s := e.empty(cols)
		require.NoError(t, s.Append(fixture.Normal[float32](cols, 1)))
		view := s.Slice(0, 1)
		before := rowsOf(view)
		s.Grow(1000)
		require.NoError(t, s.SetRow(0, fixture.Normal[float32](cols, 2)))
		assert.Equal(t, before, rowsOf(view), e.name)
	}
}

func TestAppendAllocatesNothingAfterGrow(t *testing.T) {
	row := fixture.Normal[float32](300, 1)
	for _, e := range encodings() {
		s := e.empty(len(row))
		s.Grow(101)
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			for range 50 {
				_ = s.Append(row)
			}
		}), e.name)
	}
}

// Code that knows only NewScaled and NewBlocks must still get the right values.
func TestStorageOfAStoreOfNVFP4(t *testing.T) {
	s, rng := NewBlockStore(40, mx.NVFP4), seeded()
	for _, size := range []float64{1, 600, 0.01} {
		require.NoError(t, s.Append(fixture.As[float32](generate(40, func() float64 { return size * rng.NormFloat64() }))))
	}
	got := fixture.Must(StorageOf(s.Slice(1, 3)))
	require.Nil(t, got.Blocks)
	whole := NewScaled(got.Row+got.Rows, got.Stride, got.Codes, got.TileRows, got.TileCols, got.Scales)
	assert.Equal(t, rowsOf(s.Slice(1, 3)), rowsOf(whole.Slice(got.Row, got.Row+got.Rows).T().Slice(0, got.Cols).T()))
}

func TestOperatorOnASliceFollowsItsWhole(t *testing.T) {
	whole := mx.NVFP4.Make(128)
	w := NewBlocks(1, 64, whole.Slice(64, 128))
	mx.Quantize(whole, slices.Repeat([]float32{32}, 128), mx.Options{})
	out := []float32{0}
	w.MulVec(out, slices.Repeat([]float32{1}, 64))
	assert.InEpsilon(t, 64*32, out[0], 1e-6)
	assert.InEpsilon(t, 32, rowsOf(w)[0], 1e-6)
	assert.Equal(t, whole.TensorScale, fixture.Must(StorageOf(w)).Blocks.TensorScale)
}
