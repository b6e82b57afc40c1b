package linalg

import (
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

const (
	// leastInBatch is the fewest inputs at which a group of four, even part empty, beats a pass for every two.
	leastInBatch = 3
	// batchDepth keeps the most inputs within a megabyte of scratch.
	batchDepth = 8192
	// codeRowInputs is the most inputs at which decoding a transposed weight for each beats storing it once.
	codeRowInputs = 5
)

// stripCols returns how many columns of b's codes, as they are stored, the strip kernel should take.
func (p *product) stripCols() int { return p.b.packed.StripCols(p.b.window(p.k, p.n)) }

// fusedDepth returns how much of k the fused kernels should take, where b is packed.
func (p *product) fusedDepth() int { return p.b.packed.FusedCols(p.b.window(p.k, p.n)) }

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

// multiplyByBatch is multiplyByCodes with each weight decoded once for several inputs.
func (p *product) multiplyByBatch(r region, s *scratch) {
	sums := s.sums.grid(roundUp(p.m, blockInputs), r.cols)
	fusedDepth := p.stripCols()
	for at, depth := range isa.Pieces(fusedDepth, batchDepth) {
		inputs := scaled.Batch{Count: p.m, Cols: depth, Data: s.a.take(scaled.BatchLen(p.m, depth))}
		for i := range p.m {
			input := s.stage.take(depth)
			p.a.corner(i, at).loadRow(input)
			p.b.packed.SetInput(&inputs, i, input)
		}
		partial := sums
		if at > 0 {
			partial = s.b.grid(p.m, r.cols)
		}
		window := p.b.corner(at, r.col).window(depth, r.cols)
		p.b.packed.MultiplyBatch(&scaled.Dots{Window: window, Count: p.m, Sums: partial.data, SumsPitch: partial.rowPitch}, &inputs)
		if at > 0 {
			sums.add(partial, p.m, r.cols)
		}
	}
	p.addDots(sums, r.col, r.cols, fusedDepth, s)
	p.mendSums(sums, r, s)
	p.finish(r, sums)
}

// multiplyByCodeRows is multiplyByRows straight from packed weights. Only the last region has columns left over.
func (p *product) multiplyByCodeRows(r region, s *scratch) {
	sums := s.sums.grid(p.m, r.cols)
	fusedCols := r.cols - r.cols%scaled.Step
	for at, depth := range isa.Pieces(p.k, scaled.DotLen) {
		partial := sums
		if at > 0 {
			partial = s.b.grid(p.m, fusedCols)
		}
		for i := range p.m {
			factors := s.a.take(depth)
			p.a.corner(i, at).loadRow(factors)
			p.b.packed.AddRows(partial.row(i), p.b.corner(at, r.col).window(depth, fusedCols), factors)
		}
		if at > 0 {
			sums.add(partial, p.m, fusedCols)
		}
	}
	if fusedCols < r.cols {
		p.sumRows(sums.corner(0, fusedCols), region{col: r.col + fusedCols, cols: r.cols - fusedCols}, s)
	}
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
