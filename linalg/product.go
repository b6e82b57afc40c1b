package linalg

import (
	"fmt"

	"github.com/half/half/internal/isa"
)

// Gemv sets y to alpha·op(a)·x + beta·y, where op is a or its transpose as t says.
//
// If beta is 0 it does not read y, and if alpha is 0 it reads neither a nor x.
// It panics unless x has an element for each column of op(a), and y for each row.
// It also panics if y shares memory with a or x.
func Gemv[T Element](t Transpose, alpha float32, a Matrix[T], x []float32, beta float32, y []float32) {
	weights, rows, cols := a.view(t)
	if len(x) != cols || len(y) != rows {
		panic(vectorMismatch(rows, cols, len(x), len(y)))
	}
	checkApart(y, x)
	if overlap(y, a.Data) {
		footprintOf(y).checkApartFrom(weights.footprint(rows, cols))
	}
	gemv(alpha, weights, x, beta, y)
}

func gemv(alpha float32, weights view, x []float32, beta float32, y []float32) {
	rows, cols := len(y), len(x)
	if alpha != 0 && isTiny(weights, rows, cols) {
		gemvTiny(alpha, weights, x, beta, y)
		return
	}
	p := product{
		m: 1, n: rows, k: cols, alpha: alpha, beta: beta,
		a: plain(rowsAt(spanOf(x), cols)), b: plain(weights.transposed()), c: rowsAt(spanOf(y), rows),
	}
	p.compute()
}

func vectorMismatch(rows, cols, xLen, yLen int) string {
	return fmt.Sprintf("linalg: cannot multiply a %d×%d matrix by %d elements into %d", rows, cols, xLen, yLen)
}

// tinyRows is the most rows whose sums go on the stack.
const tinyRows = 32

// isTiny reports whether gemvTiny suits a matrix. Stored rows that are too short for the kernels suit it only if they are few.
func isTiny(weights view, rows, cols int) bool {
	const fewRows = 8
	if min(rows, cols) <= 1 || rows > tinyRows {
		return false
	}
	if weights.isTurned {
		return cols <= fewRows || rows >= groupLen && cols <= columnLen
	}
	return cols <= inputLen && (rows <= fewRows || cols >= groupLen)
}

// gemvTiny is a skinny product of one pass, which needs no scratch space.
func gemvTiny(alpha float32, weights view, x []float32, beta float32, y []float32) {
	if !weights.isTurned && alpha == 1 && beta == 0 && len(y)%4 == 0 {
		dotRows(y, weights, len(y), x)
		return
	}
	var room [tinyRows + 3]float32
	sums := room[:len(y)]
	if !weights.isTurned {
		dotRows(sums, weights, len(y), x)
	} else {
		addRows(sums, x, weights.transposed())
	}
	if alpha != 1 {
		scale(sums, alpha)
	}
	if beta != 0 {
		axpy(sums, beta, spanOf(y))
	}
	copy(y, sums)
}

// Gemm sets c to alpha·op(a)·op(b) + beta·c, where each op is the matrix or its
// transpose as tA and tB say.
//
// If beta is 0 it does not read c, and if alpha is 0 it reads neither a nor b.
// It panics unless op(a) is m×k, op(b) is k×n and c is m×n. It also panics if c shares an element with a or b.
func Gemm[A, B, C Element](tA, tB Transpose, alpha float32, a Matrix[A], b Matrix[B], beta float32, c Matrix[C]) {
	left, m, k := a.view(tA)
	right, inner, n := b.view(tB)
	out, rows, cols := c.view(NoTrans)
	checkProduct(m, k, inner, n, rows, cols)
	written := out.footprint(m, n)
	written.checkApartFrom(left.footprint(m, k))
	written.checkApartFrom(right.footprint(k, n))
	p := product{m: m, n: n, k: k, alpha: alpha, beta: beta, a: plain(left), b: plain(right), c: out}
	p.compute()
}

func checkProduct(m, k, inner, n, rows, cols int) {
	if inner != k || rows != m || cols != n {
		panic(fmt.Sprintf("linalg: cannot multiply %d×%d by %d×%d into %d×%d", m, k, inner, n, rows, cols))
	}
}

// A product is c = alpha·a·b + beta·c, where a is m×k and b is k×n.
//
// Its method and the pieces that it cuts k into depend on the shapes, and on which operands are transposes.
// So an element gets the same bits whatever the strides are, and however c is shared out among goroutines.
type product struct {
	m, n, k     int
	a, b        operand // At most one is packed.
	c           view
	alpha, beta float32
	method      method
	kernels     *kernelSet
}

func (p *product) compute() {
	if p.m == 0 || p.n == 0 {
		return
	}
	if p.alpha == 0 || p.k == 0 {
		p.scaleOnly()
		return
	}
	p.kernels = kernels()
	p.chooseMethod()
	p.share()
}

// turned returns the same product as cᵀ = bᵀ·aᵀ.
func (p *product) turned() product {
	t := *p
	t.m, t.n = p.n, p.m
	t.a, t.b, t.c = p.b.transposed(), p.a.transposed(), p.c.transposed()
	return t
}

// A region is a rectangle of c.
type region struct{ row, rows, col, cols int }

// computeRegion sets a region of c. A very long sum is computed as several products, which are added up in float32.
func (p *product) computeRegion(r region, s *scratch) {
	if p.k <= longestSum {
		p.multiplyRegion(r, s)
		return
	}
	totals := s.totals.grid(r.rows, r.cols)
	part := product{m: r.rows, n: r.cols, alpha: 1, c: totals.view(), method: p.method, kernels: p.kernels}
	for at, depth := range isa.Pieces(p.k, longestSum) {
		part.k, part.a, part.b = depth, p.a.corner(r.row, at), p.b.corner(at, r.col)
		part.multiplyRegion(region{rows: r.rows, cols: r.cols}, s)
		part.beta = 1
	}
	p.finish(r, totals, &s.stage)
}

func (p *product) multiplyRegion(r region, s *scratch) {
	if p.method == byTiles {
		p.multiplyByTiles(r, s)
		return
	}
	sums := s.sums.grid(p.m, r.cols)
	switch p.method {
	case byDots:
		p.sumDots(sums, r, s)
	case byRows:
		p.sumRows(sums, r, s)
	case byCodes:
		p.sumCodes(sums, r, s)
	default:
		p.sumCodeRows(sums, r, s)
	}
	p.finish(r, sums, &s.stage)
}

// finish turns a region's complete sums into its part of c.
func (p *product) finish(r region, sums grid, stage *buffer) {
	if p.c.isTurned {
		const mostCols = 512 // These stay in the cache between the steps.
		for j, cols := range isa.Pieces(r.cols, mostCols) {
			p.finishTurned(region{r.row, r.rows, r.col + j, cols}, sums.corner(0, j), stage)
		}
		return
	}
	for i := range r.rows {
		row, out := sums.row(i)[:r.cols], p.c.at(r.row+i, r.col)
		if p.alpha != 1 {
			scale(row, p.alpha)
		}
		if p.beta != 0 {
			axpy(row, p.beta, out)
		}
		store(out, row)
	}
}

// finishTurned is finish for a c whose columns lie along memory.
func (p *product) finishTurned(r region, sums grid, stage *buffer) {
	out := p.c.corner(r.row, r.col)
	cols := roundUp(r.cols, groupLen) // Whole groups round alike.
	for i := 0; p.alpha != 1 && i < r.rows; i++ {
		scale(sums.row(i)[:cols], p.alpha)
	}
	if p.beta != 0 {
		old := stage.grid(r.rows, r.cols)
		pack(old, out, r.rows, r.cols)
		for i := range r.rows {
			axpy(sums.row(i)[:cols], p.beta, spanOf(old.row(i)))
		}
	}
	turned := sums.data
	if r.rows > 1 {
		turned = stage.take(cols*r.rows + groupLen)
		pack(grid{turned, r.rows, lineLen}, sums.view().transposed(), cols, r.rows)
	}
	storeRows(out.transposed(), turned, r.cols, r.rows)
}

// scaleOnly sets c to beta·c.
func (p *product) scaleOnly() {
	if p.beta == 1 {
		return
	}
	var stage [stageLen]float32
	for i := range p.m {
		for j, n := range isa.Pieces(p.n, stageLen) {
			if p.beta != 0 {
				load(stage[:n], p.c.at(i, j))
				scale(stage[:n], p.beta)
			}
			store(p.c.at(i, j), stage[:n])
		}
	}
}
