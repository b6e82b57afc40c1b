package linalg

import (
	"fmt"
	"math"

	"github.com/half/half/internal/isa"
)

func (w *weights) RowNorms(dst []float32) {
	if len(dst) != w.rows {
		panic(fmt.Sprintf("linalg: cannot put the norms of a %d×%d matrix into %d elements", w.rows, w.cols, len(dst)))
	}
	clear(dst)
	s := scratchPool.Get().(*scratch)
	rest := *w
	if fused := w.stripCols(); fused > 0 {
		w.packed.SumSquares(dst, w.window(w.rows, fused))
		rest = w.from(fused)
	}
	for top, rows := range isa.Pieces(w.rows, normRows) {
		rest.sumSquares(dst[top:top+rows], top, s)
	}
	for i, squares := range dst {
		if isSafeSumOfSquares(squares) {
			dst[i] = float32(math.Sqrt(float64(squares)))
		} else {
			dst[i] = w.wideNorm(i, s)
		}
	}
	scratchPool.Put(s)
}

// A piece of normRows×normCols float32s stays in L2, and its transpose has whole cache lines.
const normRows, normCols = 32, 1024

// sumSquares adds to sums the squares in each row from top on.
func (w *weights) sumSquares(sums []float32, top int, s *scratch) {
	for at, n := range isa.Pieces(w.cols, normCols) {
		piece := w.corner(top, at).elements(len(sums), n, &s.stage)
		if piece.colStep != 1 {
			turned := s.a.grid(len(sums), n)
			pack(turned, piece, len(sums), n)
			piece = turned.view()
		}
		for i := range sums {
			sums[i] += total(piece.at(i, 0), n, ofSquares)
		}
	}
}

// isSafeSumOfSquares reports whether a float32 sum lost nothing to the ends of the
// range. Underflow costs it at most 2^-150 a term, which is nothing beside 2^-80.
// Below 2^126, it leaves a sum of products room for its errors.
func isSafeSumOfSquares(sum float32) bool { return sum >= 0x1p-80 && sum <= 0x1p126 }

func (w *weights) wideNorm(row int, s *scratch) float32 {
	var squares float64
	for at, n := range isa.Pieces(w.cols, inputLen) {
		values := s.stage.take(n)
		w.corner(row, at).loadRow(values)
		squares += wideSquares(spanOf(values), n)
	}
	return float32(math.Sqrt(squares))
}
