package linalg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// A Store is a matrix whose rows can be added, changed and removed: a vector index, or an attention
// cache. *Store is an [Operator], with the speed of the same rows in a read-only matrix. Make one
// with [NewStore], [NewScaledStore], [NewBlockStore] or [StoreOf]. It takes any number of columns.
//
// Each row is encoded by itself, whatever the others hold, so no largest value need be known in advance.
//
// A Store is shared as a slice is. Any number of goroutines may read it, but while one writes,
// no other may call its methods. They may go on using a view that Slice or T gave them earlier,
// as long as the writer leaves the view's rows alone, as Append and Grow do.
type Store struct {
	all  weights // every row, as products read them
	rows storedRows
	held valueRange
}

// NewStore returns an empty Store of plain elements. A row is rounded as by half.Convert.
func NewStore[T Element](cols int) *Store {
	checkStoreCols(cols)
	return newStore(&plainRows[T]{Matrix[T]{Cols: cols, Stride: cols}})
}

// NewScaledStore returns an empty Store of codes in format f, with a scale for each row. A row gets
// the values that [QuantizeTiles] would give it. [microfloat.E2M5FN] suits most vectors.
func NewScaledStore(cols int, f *microfloat.Format) *Store {
	checkStoreCols(cols)
	return newStore(&packedRows{scaled.EmptyByRow(cols, f), cols})
}

// NewBlockStore returns an empty Store of blocks. A row gets the values that [mx.Quantize] would give
// that row alone, by the rule [mx.LeastError]. So in NVFP4 each row has a tensor scale of its own.
func NewBlockStore(cols int, s mx.Scheme) *Store {
	checkStoreCols(cols)
	return newStore(&packedRows{scaled.EmptyInBlocks(cols, s), cols})
}

func checkStoreCols(cols int) {
	if cols < 0 {
		panic(fmt.Sprintf("linalg: a store cannot have %d columns", cols))
	}
}

func newStore(rows storedRows) *Store { return &Store{rows.weights(), rows, rows.limits()} }

// StoreOf returns a Store with a copy of w, in w's own encoding and with exactly its values.
// It is how a Store that was saved and opened becomes writable again.
//
// The error is [errors.ErrUnsupported] if no Store has that encoding: if a row of w spans several
// tiles or starts inside a block, or if w is a transpose of codes. A type that embeds an Operator gets the same error.
func StoreOf(w Operator) (*Store, error) {
	own, err := ownWeights(w)
	switch {
	case err != nil:
		return nil, err
	case own.packed == nil:
		return newStore(copyOfPlain(own)), nil
	case own.isTurned:
		return nil, fmt.Errorf("linalg: cannot make a store of a transpose of codes: %w", errors.ErrUnsupported)
	}
	m, err := own.packed.WritableCopy(own.window(own.rows, own.cols))
	if err != nil {
		return nil, fmt.Errorf("linalg: cannot make a store of this matrix: %w", err)
	}
	return newStore(&packedRows{m, own.cols}), nil
}

// Append adds a row after the last, in amortised constant time.
//
// It returns an error, and changes nothing, if the row has a NaN, an infinity, or a value that the encoding cannot
// hold: one too large for a Half, say, or below zero in an unsigned format. It panics if the length is wrong.
func (s *Store) Append(row []float32) error {
	largest, err := s.checkRow(row)
	if err != nil {
		return err
	}
	last := s.all.rows
	s.checkRoom(1)
	s.resize(last + 1)
	s.rows.set(last, row, largest)
	return nil
}

// SetRow replaces row i. It fails as [Store.Append] does, and panics if there is no such row.
func (s *Store) SetRow(i int, row []float32) error {
	s.all.checkHasRow(i)
	largest, err := s.checkRow(row)
	if err != nil {
		return err
	}
	s.rows.set(i, row, largest)
	return nil
}

// CopyRow makes row dst the same as row src, without rounding it again.
// To delete a row, copy the last one over it, and then Truncate.
func (s *Store) CopyRow(dst, src int) {
	s.all.checkHasRow(dst)
	s.all.checkHasRow(src)
	s.rows.copyRow(dst, src)
}

// Truncate keeps only the first rows, and keeps the memory of the rest for Append to use again.
// It panics if the Store has fewer.
func (s *Store) Truncate(rows int) {
	checkSlice(s.all.rows, s.all.cols, 0, rows)
	s.resize(rows)
}

// Grow makes room for that many more rows, so that appending them allocates nothing. It panics if rows is negative.
func (s *Store) Grow(rows int) {
	s.checkRoom(rows)
	s.all.Span = s.rows.grow(rows)
}

func (s *Store) resize(rows int) {
	s.all.Span = s.rows.resize(rows)
	s.all.rows = rows
}

// checkRoom panics unless an int could count the elements, with their padding, of so many more rows.
func (s *Store) checkRoom(more int) {
	const mostPadding = 31 // one short of the longest block
	_, fits := extent(s.all.rows+more, s.all.cols+mostPadding, 0)
	if more < 0 || !fits {
		panic(fmt.Sprintf("linalg: a store of %d×%d cannot grow by %d rows", s.all.rows, s.all.cols, more))
	}
}

// checkRow returns the largest magnitude in a row, or an error that names the first element that the Store cannot hold.
func (s *Store) checkRow(row []float32) (largest float32, err error) {
	if len(row) != s.all.cols {
		panic(fmt.Sprintf("linalg: cannot put a row of %d elements into a store of %d columns", len(row), s.all.cols))
	}
	held := s.held
	least, greatest := MinMax(row)
	if least >= held.least && greatest <= held.greatest {
		return max(0, -least, greatest), nil
	}
	i := slices.IndexFunc(row, func(x float32) bool { return x != x || x < held.least || x > held.greatest })
	return 0, fmt.Errorf("linalg: element %d of the row is %v, but this store holds only %v to %v",
		i, row[i], held.least, held.greatest)
}

func (s *Store) sealed() {}

// Dims returns the number of rows so far, and the number of columns.
func (s *Store) Dims() (rows, cols int) { return s.all.Dims() }

// Row copies row i into dst, with the values that the encoding gave it.
func (s *Store) Row(dst []float32, i int) { s.all.Row(dst, i) }

// MulVec sets dst[i] to row i times x.
func (s *Store) MulVec(dst, x []float32) { s.all.MulVec(dst, x) }

// MulBatch is MulVec for each row of x, into the same row of dst.
func (s *Store) MulBatch(dst, x Matrix[float32]) { s.all.MulBatch(dst, x) }

// MulRows sets dst[i] to row rows[i] times x.
func (s *Store) MulRows(dst []float32, rows []int, x []float32) { s.all.MulRows(dst, rows, x) }

// SquaredDistances sets dst[i] to the squared Euclidean distance from row rows[i] to x.
func (s *Store) SquaredDistances(dst []float32, rows []int, x []float32) {
	s.all.SquaredDistances(dst, rows, x)
}

// RowNorms sets dst[i] to the Euclidean norm of row i.
func (s *Store) RowNorms(dst []float32) { s.all.RowNorms(dst) }

// T returns the transpose of the rows that there are now, as a view.
func (s *Store) T() Operator { return s.snapshot().T() }

// Slice returns rows i to j-1, as a view. When the Store grows it may move to new memory, as a Go slice
// does. A view keeps the old memory, and so does not see rows that are changed after that.
func (s *Store) Slice(i, j int) Operator { return s.snapshot().Slice(i, j) }

// snapshot returns the present rows in a form that appending does not touch.
func (s *Store) snapshot() *weights {
	w := s.all
	if w.packed != nil {
		w.packed = new(*w.packed)
	}
	return &w
}
