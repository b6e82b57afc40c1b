package linalg

import "github.com/half/half/internal/isa"

// In a skinny product, a is a few inputs and b is the weights. Memory sets its
// speed, so the kernels read the weights where they lie. They take a slab at a
// time, which stays in cache while every input passes over it.
const (
	// rowInputs is the most inputs at which adding up rows beats packing.
	rowInputs = 8
	// skinnyCols is a region's width: one input's sums then fill half of L1.
	skinnyCols = 4096
	// slabLen is the number of weights in a slab, unless one slabUnit has more.
	slabLen = 16 << 10
	// slabUnit is a multiple of the rows that any kernel takes together.
	slabUnit = 12
	// inputLen is how much of k one pass takes. Shorter runs of weights stream worse.
	inputLen = 4096
	// blockInputs is how many inputs dotBlock takes.
	blockInputs = 4
)

func slabRows(rowLen int) int { return max(1, slabLen/slabUnit/rowLen) * slabUnit }

// multiplyByDots takes each sum as a dot product.
func (p *product) multiplyByDots(r region, s *scratch) {
	sums := s.sums.grid(roundUp(p.m, blockInputs), r.cols)
	p.addDots(sums, r.col, r.cols, 0, s)
	p.finish(r, sums)
}

// addDots adds the terms from start on to the sums of some columns of c. If
// start is 0, it sets them.
func (p *product) addDots(sums grid, col, cols, start int, s *scratch) {
	inputRows := roundUp(p.m, blockInputs)
	passes := splitOf(p.k-start, inputLen, 4*groupLen)
	for pass := range passes.parts {
		at, depth := passes.part(pass)
		at += start
		inputs := s.a.grid(inputRows, depth)
		pack(inputs, p.a.view.corner(0, at), p.m, depth)
		partial := sums
		if at > 0 {
			partial = s.b.grid(inputRows, cols)
		}
		for j, rows := range isa.Pieces(cols, slabRows(depth)) {
			slab := p.b.corner(at, col+j).elements(depth, rows, &s.stage).transposed()
			p.dotSlab(grid{partial.data[j:], partial.rowPitch, lineLen}, slab, rows, inputs, depth)
		}
		if at > 0 {
			sums.add(partial, p.m, cols)
		}
	}
}

// dotSlab sets each input's sums with some rows of weights.
func (p *product) dotSlab(sums grid, slab view, rows int, inputs grid, depth int) {
	i := 0
	// Even half empty, a block beats two passes.
	for ; i+2 <= p.m; i += blockInputs {
		p.kernels.dotBlock(sums.corner(i, 0), slab, rows, inputs.corner(i, 0), depth)
	}
	if i < p.m {
		dotRows(sums.row(i), slab, rows, inputs.row(i)[:depth])
	}
}

// multiplyByRows adds multiples of the weights' rows to the sums.
func (p *product) multiplyByRows(r region, s *scratch) {
	sums := s.sums.grid(p.m, r.cols)
	p.sumRows(sums, r, s)
	p.finish(r, sums)
}

func (p *product) sumRows(sums grid, r region, s *scratch) {
	for i := range p.m {
		clear(sums.row(i)[:r.cols])
	}
	for at, depth := range isa.Pieces(p.k, inputLen) {
		inputs := s.a.grid(p.m, depth)
		pack(inputs, p.a.view.corner(0, at), p.m, depth)
		for top, rows := range isa.Pieces(depth, slabRows(r.cols)) {
			slab := p.b.corner(at+top, r.col).elements(rows, r.cols, &s.stage)
			for i := range p.m {
				addRows(sums.row(i)[:r.cols], inputs.row(i)[top:top+rows], slab)
			}
		}
	}
}

func dotRowsGeneric(sums []float32, weights view, rows int, input []float32) {
	for j := range rows {
		sums[j] = reduceGeneric(products, weights.at(j, 0), spanOf(input), len(input)).main
	}
}

func dotBlockGeneric(sums grid, weights view, rows int, inputs grid, depth int) {
	for i := range blockInputs {
		dotRowsGeneric(sums.row(i), weights, rows, inputs.row(i)[:depth])
	}
}

func addRowsGeneric(sums, factors []float32, weights view) {
	for i, factor := range factors {
		axpy(sums, factor, weights.at(i, 0))
	}
}
