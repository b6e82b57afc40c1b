package linalg

import (
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// fusedDepth returns how much of k the fused kernels should take, where b is packed.
func (p *product) fusedDepth() int { return p.b.packed.FusedCols(p.b.window(p.k, p.n), p.m) }

// multiplyByCodes takes dot products straight from packed weights, and widens
// only what the fused kernels cannot do.
func (p *product) multiplyByCodes(r region, s *scratch) {
	sums := s.sums.grid(roundUp(p.m, blockInputs), r.cols)
	fusedDepth := p.fusedDepth()
	for at, depth := range isa.Pieces(fusedDepth, scaled.DotLen) {
		inputs := grid{s.a.take(p.m * scaled.DotPitch), scaled.DotPitch, lineLen}
		pack(inputs, p.a.view.corner(0, at), p.m, depth)
		for i := range p.m {
			p.b.packed.Arrange(inputs.row(i)[:depth])
		}
		partial := sums
		if at > 0 {
			partial = s.b.grid(p.m, r.cols)
		}
		p.b.packed.Multiply(&scaled.Dots{
			Window:    p.b.corner(at, r.col).window(depth, r.cols),
			Count:     p.m,
			Inputs:    inputs.data,
			Sums:      partial.data,
			SumsPitch: partial.rowPitch,
		})
		if at > 0 {
			sums.add(partial, p.m, r.cols)
		}
	}
	p.addDots(sums, r.col, r.cols, fusedDepth, s)
	p.mendSums(sums, r, s)
	p.finish(r, sums)
}

// mendSums replaces each sum that is not finite with the one that the widened matrix gives.
func (p *product) mendSums(sums grid, r region, s *scratch) {
	for i := range p.m {
		for j, sum := range sums.row(i)[:r.cols] {
			if sum-sum != 0 {
				w := weights{p.b.transposed(), p.n, p.k}
				sums.row(i)[j] = w.dotRow(r.col+j, p.a.at(i, 0), s)
			}
		}
	}
}
