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
	// turnedCols is its width if the weights must be transposed first. A few rows of their copy then stay in L1.
	turnedCols = 512
	// slabLen is the number of weights in a slab, unless one slabUnit has more.
	slabLen = 16 << 10
	// slabUnit is a multiple of the rows that any kernel takes together.
	slabUnit = 12
	// inputLen is how much of k one pass takes. Shorter runs of weights stream worse.
	inputLen = 4096
	// blockInputs is how many inputs dotBlock takes.
	blockInputs = 4
)

// slabRows returns how many rows of this length make a slab.
func slabRows(rowLen int) int { return max(1, slabLen/slabUnit/rowLen) * slabUnit }

// sumDots is the method byDots: it takes each sum of a region as a dot product.
func (p *product) sumDots(sums grid, r region, s *scratch) {
	passes := splitOf(p.k, inputLen, 4*groupLen)
	if !p.b.isTurned {
		passes = splitOf(p.k, turnedCols, 4*groupLen) // What is transposed stays in L1.
	}
	for pass := range passes.parts {
		at, depth := passes.part(pass)
		inputs := s.a.grid(p.m, depth)
		pack(inputs, p.a.view.corner(0, at), p.m, depth)
		partial := sums
		if at > 0 {
			partial = s.b.grid(p.m, r.cols)
		}
		for j, rows := range isa.Pieces(r.cols, slabRows(depth)) {
			slab := p.b.corner(at, r.col+j).transposed().contiguousRows(rows, depth, s)
			p.dotSlab(grid{partial.data[j:], partial.rowPitch, lineLen}, slab, rows, inputs, depth)
		}
		if at > 0 {
			sums.add(partial, p.m, r.cols)
		}
	}
}

// dotSlab sets the dot product of each input with each row of a slab of weights.
func (p *product) dotSlab(sums grid, slab view, rows int, inputs grid, depth int) {
	i := 0
	// dotBlock takes four inputs. Even for two, it is quicker than going over the weights twice.
	for ; i+2 <= p.m; i += blockInputs {
		p.kernels.dotBlock(sums.corner(i, 0), slab, rows, inputs.corner(i, 0), depth)
	}
	if i < p.m {
		dotRows(sums.row(i), slab, rows, inputs.row(i)[:depth])
	}
}

// sumRows is the method byRows: it makes the sums of a region by adding up multiples of the weights' rows.
func (p *product) sumRows(sums grid, r region, s *scratch) {
	for at, depth := range isa.Pieces(p.k, columnLen) {
		inputs := s.a.grid(p.m, depth)
		pack(inputs, p.a.view.corner(0, at), p.m, depth)
		partial := sums
		if at > 0 {
			partial = s.b.grid(p.m, r.cols)
		}
		partial.clear(p.m, r.cols)
		for top, rows := range isa.Pieces(depth, slabRows(r.cols)) {
			slab := p.b.corner(at+top, r.col).contiguousRows(rows, r.cols, s)
			for i := range p.m {
				addRows(partial.row(i)[:r.cols], inputs.row(i)[top:top+rows], slab)
			}
		}
		if at > 0 {
			sums.add(partial, p.m, r.cols)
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
