package linalg

import (
	"bytes"
	"fmt"
	"math"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

func (w *weights) RowNorms(dst []float32) {
	if len(dst) != w.rows {
		panic(fmt.Sprintf("linalg: cannot put the norms of a %d×%d matrix into %d elements", w.rows, w.cols, len(dst)))
	}
	w.checkApartFrom(footprintOf(dst))
	if w.isEmpty() {
		clear(dst)
		return
	}
	s := scratchPool.Get().(*scratch)
	bands := splitOf(w.rows, longestRun-lineLen, lineLen)
	for i := range bands.parts {
		top, rows := bands.part(i)
		band := w.part(top, rows)
		band.setNorms(dst[top:][:rows], s)
	}
	scratchPool.Put(s)
}

// A sum of squares is safe within these bounds. Underflow costs it at most 2^-119 a term, which is nothing
// beside 2^-80. Below 2^126, it leaves a sum of products room for its errors.
const leastSafeSquares, mostSafeSquares = 0x1p-80, 0x1p126

// isSafeSumOfSquares reports whether a float32 sum lost nothing to the ends of the range.
func isSafeSumOfSquares(sum float32) bool { return sum >= leastSafeSquares && sum <= mostSafeSquares }

// A row whose sum is not safe is summed again, times one of these powers of two. If the sum was too small, every element is
// from 2^-149 to 2^-40, and then its square from 2^-118 to 2^100. If it was
// too large, it comes to between 2^-14 and 2^116 a term.
const gainForSmall, gainForLarge = 0x1p90, 0x1p-70

// setNorms is RowNorms for at most longestRun rows.
func (w *weights) setNorms(norms []float32, s *scratch) {
	squares := s.sums.take(w.rows)
	if w.fuses() {
		for band := range w.packed.Bands(w.window(w.rows, w.cols)) {
			part := w.part(band.Row-w.row, band.Rows)
			part.reduceCodes(differences, squares[band.Row-w.row:][:band.Rows], nil, nil, s)
		}
	} else {
		w.sumSquares(squares, nil, 1, s)
	}
	areSafe := true
	for i, sum := range squares {
		norms[i] = float32(math.Sqrt(float64(sum)))
		areSafe = areSafe && isSafeSumOfSquares(sum)
	}
	if areSafe {
		return
	}
	if w.fuses() {
		w.sumAgain(norms, squares, func(sum float32) bool { return sum != sum }, 1, s)
	}
	for i, sum := range squares {
		if sum == 0 && w.isPlainlyZero(i) {
			squares[i] = 1 // Any safe sum keeps it from being summed again.
		}
	}
	w.sumAgain(norms, squares, func(sum float32) bool { return sum < leastSafeSquares }, gainForSmall, s)
	w.sumAgain(norms, squares, func(sum float32) bool { return sum > mostSafeSquares }, gainForLarge, s)
}

// isPlainlyZero reports whether a row is all zeros, if that is quicker to see than to sum it again. Such rows are common.
func (w *weights) isPlainlyZero(row int) bool {
	switch {
	case w.isTurned:
		return false
	case w.packed != nil:
		return w.packed.HasOnlyZeroCodes(w.row+row, w.col, w.cols)
	}
	data := element.Slice[byte](w.at(row, 0), w.cols*w.Kind.Size())
	return bytes.Count(data, []byte{0}) == len(data)
}

// sumAgain sets the norm of each row whose sum of squares is wanted, from its widened elements times gain.
// With a gain of 1, it sets the sum as well.
func (w *weights) sumAgain(norms, squares []float32, isWanted func(float32) bool, gain float32, s *scratch) {
	unit := 1
	if w.sumsDownColumns() {
		unit = 4 * lineLen
	}
	for top, rows := range runsWhere(squares, unit, isWanted) {
		part, again := w.part(top, rows), s.totals.take(rows)
		part.sumSquares(again, nil, gain, s)
		for i, sum := range again {
			if !isWanted(squares[top+i]) {
				continue
			}
			norm := math.Sqrt(float64(sum)) / float64(gain)
			if math.Abs(norm/math.MaxFloat32-1) < 0x1p-10 {
				norm = w.preciseNorm(top+i, s) // The sum's rounding must not decide whether it overflows.
			}
			norms[top+i] = float32(norm)
			if gain == 1 {
				squares[top+i] = sum
			}
		}
	}
}

// preciseNorm returns the norm of a row, summed in float64.
func (w *weights) preciseNorm(row int, s *scratch) float64 {
	var squares float64
	for at, n := range isa.Pieces(w.cols, inputLen) {
		values := s.stage.take(n)
		w.corner(row, at).loadRow(values)
		squares += wideSquares(spanOf(values), n)
	}
	return math.Sqrt(squares)
}

// sumsDownColumns reports whether it is best to keep a sum in each lane of a vector, and take a column at a time.
// That reads a transpose as it lies, and spares very short rows the adding across a vector.
func (w *weights) sumsDownColumns() bool {
	return w.rows >= groupLen && (w.isTurned || w.cols < groupLen)
}

// sumSquares sets sums[i] to Σⱼ (gain×W[i,j] − centre[j])², for at most longestRun rows. A nil centre stands for zeros.
func (w *weights) sumSquares(sums, centre []float32, gain float32, s *scratch) {
	if w.cols <= columnLen {
		w.sumFewSquares(sums, centre, gain, s)
		return
	}
	var totals [longestRun]float64
	pieceLen := inputLen
	if w.isTurned {
		pieceLen = columnLen
	}
	for at, n := range isa.Pieces(w.cols, pieceLen) {
		piece := weights{w.corner(0, at), w.rows, n}
		piece.sumFewSquares(sums, centre[min(at, len(centre)):], gain, s)
		for i, sum := range sums {
			totals[i] += float64(sum)
		}
	}
	for i := range sums {
		sums[i] = float32(totals[i])
	}
}

// sumFewSquares is sumSquares for as many columns as one float32 may sum. An empty centre stands for zeros.
func (w *weights) sumFewSquares(sums, centre []float32, gain float32, s *scratch) {
	if w.sumsDownColumns() {
		w.sumSquaresDown(sums, centre, gain, s)
		return
	}
	for top, rows := range isa.Pieces(w.rows, slabRows(w.cols)) {
		slab := w.corner(top, 0).contiguousRows(rows, w.cols, s)
		for i := range rows {
			row := slab.at(i, 0)
			if gain != 1 {
				values := s.a.take(w.cols)
				load(values, row)
				scale(values, gain)
				row = spanOf(values)
			}
			if len(centre) == 0 {
				sums[top+i] = reduce(products, row, row, w.cols, w.cols).main
			} else {
				sums[top+i] = reduce(differences, row, spanOf(centre), w.cols, w.cols).main
			}
		}
	}
}

// sumSquaresDown is sumFewSquares a column at a time.
func (w *weights) sumSquaresDown(sums, centre []float32, gain float32, s *scratch) {
	const together = 4        // The kernel takes so many columns, so the last few are padded with zeros.
	const cachedLen = 6 << 10 // So many widened weights stay in L1, with the sums.
	centres := s.a.take(roundUp(w.cols, together))
	clear(centres[copy(centres[:w.cols], centre):])
	clear(sums)
	for at, n := range isa.Pieces(w.cols, max(1, cachedLen/together/w.rows)*together) {
		columns := w.corner(0, at).transposed().contiguousRows(n, w.rows, s)
		whole := n - n%together
		if whole > 0 {
			addSquares(sums, centres[at:][:whole], columns, gain)
		}
		if whole < n {
			last := s.b.grid(together, w.rows)
			last.clear(together, w.rows)
			packRows(last, columns.corner(whole, 0), n-whole, w.rows)
			addSquares(sums, centres[at+whole:][:together], last.view(), gain)
		}
	}
}

func addSquaresGeneric(sums, centres []float32, weights view, gain float32) {
	var stage [stageLen]float32
	for i, centre := range centres {
		for at, n := range isa.Pieces(len(sums), stageLen) {
			for j, x := range widened(stage[:n], weights.at(i, at)) {
				difference := gain*x - centre
				sums[at+j] += difference * difference
			}
		}
	}
}
