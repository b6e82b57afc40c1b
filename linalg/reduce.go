package linalg

import (
	"math"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/mistake"
)

// Dot returns Σ x[i]·y[i]. It panics if the lengths differ.
func Dot[A, B Element](x []A, y []B) float32 {
	return reduce(products, spanOf(x), spanOf(y), len(x), len(y)).main
}

// SquaredDistance returns Σ (x[i]−y[i])². It panics if the lengths differ.
func SquaredDistance[A, B Element](x []A, y []B) float32 {
	return reduce(differences, spanOf(x), spanOf(y), len(x), len(y)).main
}

// Cosine returns the cosine similarity, x·y / (|x|·|y|). For finite elements,
// however large or small, it lies in [-1, 1], and it is 0 if either vector is
// zero. A NaN or an infinity makes it NaN. It panics if the lengths differ.
func Cosine[A, B Element](x []A, y []B) float32 {
	s := reduce(productsAndSquares, spanOf(x), spanOf(y), len(x), len(y))
	switch {
	case isSafeSumOfSquares(s.xx) && isSafeSumOfSquares(s.yy):
		return cosine(float64(s.main), float64(s.xx), float64(s.yy))
	case s.main == 0 && min(s.xx, s.yy) == 0 && min(half.MaxAbs(x), half.MaxAbs(y)) == 0:
		return 0
	}
	return cosineWide(spanOf(x), spanOf(y), len(x))
}

func cosine(xy, xx, yy float64) float32 {
	c := float32(xy / math.Sqrt(xx*yy))
	if c*c > 1 {
		return float32(math.Copysign(1, xy))
	}
	return c
}

// cosineWide sums in float64, where no product of float32s leaves the range.
func cosineWide(x, y element.Span, total int) float32 {
	var xStage, yStage [stageLen]float32
	var xy, xx, yy float64
	for at, n := range isa.Pieces(total, stageLen) {
		ys := widened(yStage[:n], y.From(at))
		for i, narrow := range widened(xStage[:n], x.From(at)) {
			u, v := float64(narrow), float64(ys[i])
			xy, xx, yy = xy+u*v, xx+u*u, yy+v*v
		}
	}
	return cosine(xy, xx, yy)
}

// A reduction says which terms to sum.
type reduction int

const (
	products           reduction = iota // main is Σxy
	differences                         // main is Σ(x-y)²
	productsAndSquares                  // main is Σxy, and xx and yy are set
)

type totals struct{ main, xx, yy float32 }

// reduce may swap x and y, since every reduction is symmetric.
func reduce(r reduction, x, y element.Span, xLen, yLen int) (t totals) {
	mistake.CheckLengths("linalg", xLen, yLen)
	if x.Kind > y.Kind {
		x, y = y, x
	}
	if xLen <= runLen {
		return reduceChunk(r, x, y, xLen)
	}
	var main, xx, yy float64
	for i, n := range isa.Pieces(xLen, runLen) {
		part := reduceChunk(r, x.From(i), y.From(i), n)
		main, xx, yy = main+float64(part.main), xx+float64(part.xx), yy+float64(part.yy)
	}
	return totals{float32(main), float32(xx), float32(yy)}
}

// A float32 stops growing once a term is less than half of its last place: at 2^24, if the terms are
// ones. Long before that it drifts, by up to 2^-25 of itself with each addition. So every long sum is
// added in pieces, and no float32 takes more than one or two thousand terms.
const (
	// runLen is the most terms that a kernel adds along a row, shared among eight or more lanes.
	runLen = 16 << 10
	// columnLen is the most that one adds down a column, where each sum has only one lane.
	columnLen = 1 << 10
	// longestSum is the most whose pieces a product adds up directly.
	longestSum = 1 << 18
)

func reduceGeneric(r reduction, x, y element.Span, total int) (t totals) {
	var xStage, yStage [stageLen]float32
	for at, n := range isa.Pieces(total, stageLen) {
		xs, ys := widened(xStage[:n], x.From(at)), widened(yStage[:n], y.From(at))
		switch r {
		case differences:
			for i, u := range xs {
				xStage[i] = u - ys[i]
			}
			xs, ys = xStage[:n], xStage[:n]
		case productsAndSquares:
			t.xx += dotFloats(xs, xs)
			t.yy += dotFloats(ys, ys)
		}
		t.main += dotFloats(xs, ys)
	}
	return t
}

// dotFloats keeps four sums, so that additions need not wait for each other.
func dotFloats(x, y []float32) float32 {
	var a, b, c, d float32
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		a, b, c, d = a+x[0]*y[0], b+x[1]*y[1], c+x[2]*y[2], d+x[3]*y[3]
	}
	for i, u := range x {
		a += u * y[i]
	}
	return (a + b) + (c + d)
}
