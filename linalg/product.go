package linalg

import (
	"fmt"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// Gemv sets y to alpha·op(a)·x + beta·y, where op is a or its transpose as t says.
//
// If beta is 0 it does not read y, and if alpha is 0 it reads neither a nor x.
// It panics unless x has an element for each column of op(a), and y for each row.
func Gemv[T Element](t Transpose, alpha float32, a Matrix[T], x []float32, beta float32, y []float32) {
	weights, rows, cols := a.view(t)
	if len(x) != cols || len(y) != rows {
		panic(vectorMismatch(rows, cols, len(x), len(y)))
	}
	gemv(alpha, weights, x, beta, y)
}

func gemv(alpha float32, weights view, x []float32, beta float32, y []float32) {
	rows, cols := len(y), len(x)
	isTiny := min(rows, cols) > 1 && rows <= tinyRows && cols <= inputLen
	if alpha != 0 && isTiny {
		gemvTiny(alpha, weights, x, beta, y)
		return
	}
	p := product{
		m: 1, n: rows, k: cols, alpha: alpha, beta: beta,
		a: plain(view{spanOf(x), cols, 1}), b: plain(weights.transposed()), c: view{spanOf(y), rows, 1},
	}
	p.compute()
}

func vectorMismatch(rows, cols, xLen, yLen int) string {
	return fmt.Sprintf("linalg: cannot multiply a %d×%d matrix by %d elements into %d", rows, cols, xLen, yLen)
}

// tinyRows is the most rows whose sums go on the stack.
const tinyRows = 32

// gemvTiny is a skinny product of one pass, which needs no scratch space.
func gemvTiny(alpha float32, weights view, x []float32, beta float32, y []float32) {
	if weights.colStep == 1 && alpha == 1 && beta == 0 && len(y)%4 == 0 {
		dotRows(y, weights, len(y), x)
		return
	}
	var room [tinyRows + 3]float32
	sums := room[:len(y)]
	if weights.colStep == 1 {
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
// It panics unless op(a) is m×k, op(b) is k×n and c is m×n.
func Gemm[A, B, C Element](tA, tB Transpose, alpha float32, a Matrix[A], b Matrix[B], beta float32, c Matrix[C]) {
	left, m, k := a.view(tA)
	right, inner, n := b.view(tB)
	out, rows, cols := c.view(NoTrans)
	checkProduct(m, k, inner, n, rows, cols)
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
// Its method and the pieces that it cuts k into depend on the shapes alone. So
// an element gets the same bits however c is shared out among goroutines.
type product struct {
	m, n, k     int
	a, b        operand // At most one is packed.
	c           view
	alpha, beta float32
	method      method
	kernels     *kernelSet
}

type method int

const (
	byTiles    method = iota // pack both operands, and multiply small tiles
	byDots                   // skinny, and b's columns lie along memory
	byRows                   // skinny, and b's rows do
	byCodes                  // byDots in the fused kernels
	byBatch                  // the same, for more inputs than those take at once
	byCodeRows               // byRows in the fused kernels
)

func (p *product) compute() {
	if p.m == 0 || p.n == 0 {
		return
	}
	if p.alpha == 0 || p.k == 0 {
		p.scaleOnly()
		return
	}
	p.kernels = kernels()
	if p.b.packed != nil {
		p.choosePackedMethod()
	} else {
		p.chooseMethod()
	}
	p.share()
}

// turned returns the same product as cᵀ = bᵀ·aᵀ.
func (p *product) turned() product {
	t := *p
	t.m, t.n = p.n, p.m
	t.a, t.b, t.c = p.b.transposed(), p.a.transposed(), p.c.transposed()
	return t
}

func (p *product) chooseMethod() {
	p.method = p.bestMethod()
	if p.method != byTiles && p.n >= p.m {
		return
	}
	// The turned product is skinny if b has few columns.
	t := p.turned()
	t.method = t.bestMethod()
	if t.method != byTiles || p.method == byTiles && p.prefersTurning() {
		*p = t
	}
}

// choosePackedMethod never needs the codes in any order but their own.
func (p *product) choosePackedMethod() {
	if p.b.hasContiguousRows() {
		p.method = p.methodDownColumns()
		return
	}
	p.method = p.methodAlongRows()
	if p.method == byTiles {
		*p = p.turned() // The rows of the left operand are packed as they lie.
	}
}

// methodAlongRows is for sums that run along the rows of codes.
func (p *product) methodAlongRows() method {
	switch {
	case p.m >= leastInBatch && p.m <= scaled.MostInBatch && p.stripCols() > 0:
		return byBatch
	case p.m < leastInBatch && p.fusedDepth() > 0:
		return byCodes
	case p.m <= min(p.kernels.dotInputs, max(1, p.k/groupLen)):
		return byDots
	}
	return byTiles
}

// methodDownColumns is for sums that run down their columns.
func (p *product) methodDownColumns() method {
	switch {
	case p.m <= codeRowInputs && p.stripCols() > 0:
		return byCodeRows
	case p.m <= rowInputs:
		return byRows
	}
	return byTiles
}

// prefersTurning reports whether b is many rows of weights for a few inputs. As the
// left operand they are packed without a transposition, and the sums come out the same.
func (p *product) prefersTurning() bool {
	return p.b.rowStep == 1 && p.m <= fewCols && p.n >= 2*fewCols && p.k >= tileDepth
}

func (p *product) bestMethod() method {
	// Short sums would not repay adding across a vector, or storing down a column.
	const shortSum = 64
	switch alongK := p.b.rowStep == 1; {
	case p.c.colStep != 1 && p.k < shortSum:
		return byTiles
	case alongK && (p.m == 1 || p.k >= shortSum && p.m <= min(p.kernels.dotInputs, p.k/groupLen)):
		return byDots
	case !alongK && (p.m == 1 || p.m <= rowInputs && p.n >= lineLen):
		return byRows
	}
	return byTiles
}

// A region is a rectangle of c.
type region struct{ row, rows, col, cols int }

func (p *product) computeRegion(r region, s *scratch) {
	switch p.method {
	case byDots:
		p.multiplyByDots(r, s)
	case byCodes:
		p.multiplyByCodes(r, s)
	case byBatch:
		p.multiplyByBatch(r, s)
	case byCodeRows:
		p.multiplyByCodeRows(r, s)
	case byRows:
		p.multiplyByRows(r, s)
	default:
		p.multiplyByTiles(r, s)
	}
}

// finish turns a region's complete sums into its part of c.
func (p *product) finish(r region, sums grid) {
	for i := range r.rows {
		row := sums.row(i)[:r.cols]
		if p.alpha != 1 {
			scale(row, p.alpha)
		}
		if p.c.colStep == 1 {
			p.blend(p.c.at(r.row+i, r.col), row)
			continue
		}
		for j := range row {
			p.blend(p.c.at(r.row+i, r.col+j), row[j:j+1])
		}
	}
}

// finishTurned is finish for a band of a c whose columns lie along memory.
func (p *product) finishTurned(r region, sums grid, stage *buffer) {
	old := stage.grid(r.rows, r.cols)
	cols := roundUp(r.cols, groupLen) // Whole groups round alike.
	if p.beta != 0 {
		pack(old, p.c.corner(r.row, r.col), r.rows, r.cols)
	}
	for i := range r.rows {
		if p.alpha != 1 {
			scale(sums.row(i)[:cols], p.alpha)
		}
		if p.beta != 0 {
			axpy(sums.row(i)[:cols], p.beta, spanOf(old.row(i)))
		}
	}
	turned := stage.grid(cols, r.rows)
	pack(turned, sums.view().transposed(), cols, r.rows)
	for j := range r.cols {
		store(p.c.at(r.row, r.col+j), turned.row(j)[:r.rows])
	}
}

func (p *product) blend(c element.Span, sums []float32) {
	if p.beta != 0 {
		axpy(sums, p.beta, c)
	}
	store(c, sums)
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
