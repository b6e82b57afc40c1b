package linalg

import (
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/isa"
)

// multiplyByCodes takes dot products straight from packed weights, and widens
// only what the fused kernels cannot do.
func (p *product) multiplyByCodes(r region, s *scratch) {
	sums, fusedCols := s.sums.grid(roundUp(p.m, blockInputs), r.cols), p.packed.DotCols()
	for at, depth := range isa.Pieces(fusedCols, codec.DotLen) {
		inputs, partial := grid{s.a.take(p.m * codec.DotPitch), codec.DotPitch, lineLen}, sums
		pack(inputs, p.a.corner(0, at), p.m, depth)
		for i := range p.m {
			p.packed.Arrange(inputs.row(i)[:depth])
		}
		if at > 0 {
			partial = s.b.grid(p.m, r.cols)
		}
		p.packed.Multiply(&codec.Dots{
			Inputs: inputs.data, Sums: partial.data, SumsPitch: partial.rowPitch,
			Count: p.m, Row: r.col, Rows: r.cols, Col: at, Cols: depth,
		})
		for i := 0; at > 0 && i < p.m; i++ {
			axpy(sums.row(i)[:r.cols], 1, spanOf(partial.row(i)))
		}
	}
	p.addDots(sums, r.col, r.cols, fusedCols, s)
	for i := range p.m {
		for j, sum := range sums.row(i)[:r.cols] {
			if sum-sum != 0 {
				sums.row(i)[j] = p.widenedDot(i, r.col+j, s)
			}
		}
	}
	p.finish(r, sums)
}

// widenedDot returns element (i, j) of the product, as the widened matrix gives it.
func (p *product) widenedDot(i, j int, s *scratch) float32 {
	var sums [blockInputs * lineLen]float32
	one := *p
	one.m, one.a = 1, p.a.corner(i, 0)
	one.addDots(grid{sums[:], lineLen, lineLen}, j, 1, 0, s)
	return sums[0]
}
