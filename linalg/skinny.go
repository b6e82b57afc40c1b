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
	inputRows := roundUp(p.m, blockInputs)
	sums := s.sums.grid(inputRows, r.cols)
	weights := p.b.corner(0, r.col).transposed()
	passes := splitOf(p.k, inputLen, 4*groupLen)
	for pass := range passes.parts {
		at, depth := passes.part(pass)
		inputs, partial := s.a.grid(inputRows, depth), sums
		pack(inputs, p.a.corner(0, at), p.m, depth)
		if pass > 0 {
			partial = s.b.grid(inputRows, r.cols)
		}
		for j, rows := range isa.Pieces(r.cols, slabRows(depth)) {
			slab, i := weights.corner(j, at), 0
			// Even half empty, a block beats two passes.
			for ; i+2 <= p.m; i += blockInputs {
				dotBlock(grid{partial.row(i)[j:], partial.rowPitch, lineLen}, slab, rows, inputs.corner(i, 0), depth)
			}
			if i < p.m {
				dotRows(partial.row(i)[j:], slab, rows, inputs.row(i)[:depth])
			}
		}
		for i := 0; pass > 0 && i < p.m; i++ {
			axpy(sums.row(i)[:r.cols], 1, spanOf(partial.row(i)))
		}
	}
	p.finish(r, sums)
}

// multiplyByRows adds multiples of the weights' rows to the sums.
func (p *product) multiplyByRows(r region, s *scratch) {
	sums := s.sums.grid(p.m, r.cols)
	clear(sums.data)
	for at, depth := range isa.Pieces(p.k, inputLen) {
		inputs := s.a.grid(p.m, depth)
		pack(inputs, p.a.corner(0, at), p.m, depth)
		for top, rows := range isa.Pieces(depth, slabRows(r.cols)) {
			for i := range p.m {
				addRows(sums.row(i)[:r.cols], inputs.row(i)[top:top+rows], p.b.corner(at+top, r.col))
			}
		}
	}
	p.finish(r, sums)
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
