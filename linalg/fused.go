package linalg

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// These methods multiply by packed weights without storing them, in the kernels of package scaled. Those take whole steps of
// columns, so the inputs are padded with zeros. A sum that they could get
// wrong comes out as a NaN, and mend.go works it out again.

// sumCodes is sumDots for packed weights.
func (p *product) sumCodes(sums grid, r region, s *scratch) {
	m, stored := p.b.packed, p.b.corner(0, r.col).window(p.k, r.cols)
	padded := stored.InSteps()
	for at, n := range isa.Pieces(padded.Cols, scaled.BatchCols(p.m)) {
		partial := sums
		if at > 0 {
			partial = s.b.grid(p.m, r.cols)
		}
		from := padded.Col + at - stored.Col
		batch := scaled.Batch{Count: p.m, Data: s.a.take(scaled.BatchLen(p.m, n)), AsPairs: p.takesPairs(from, n, s)}
		for band := range m.Bands(scaled.Window{Row: stored.Row, Rows: stored.Rows, Col: padded.Col + at, Cols: n}) {
			pass := m.NewPass(band, &s.fused)
			for i := range p.m {
				pass.SetInput(&batch, i, paddedInput(p.a.at(i, 0), p.k, from, n, &s.stage))
			}
			pass.Multiply(partial.data[band.Row-stored.Row:], partial.rowPitch, &batch)
		}
		if at > 0 {
			sums.add(partial, p.m, r.cols)
		}
	}
	if !sums.isFinite(p.m, r.cols) {
		p.mendDots(sums.view(), r, s)
	}
}

// paddedInput returns n elements of an input from an index on, as float32s. They are zeros before its start and past its end.
func paddedInput(input element.Span, inputLen, from, n int, stage *buffer) []float32 {
	if input.Kind == element.Float32 && from >= 0 && from+n <= inputLen {
		return element.Slice[float32](input.From(from), n)
	}
	padded := stage.take(n)
	start, end := max(from, 0), min(from+n, inputLen)
	clear(padded[:start-from])
	load(padded[start-from:end-from], input.From(start))
	clear(padded[end-from:])
	return padded
}

// takesPairs reports whether the inputs can go to VDPBF16PS, for n of their elements from an index on, padding included.
func (p *product) takesPairs(from, n int, s *scratch) bool {
	if p.a.Kind != element.BF16 || !p.b.packed.TakesPairs(p.m) || !p.kernels.canTakePairs(p.a) {
		return false
	}
	start, end := max(from, 0), min(from+n, p.k)
	unwanted := grid{data: s.stage.take(n)} // Packing is how the smallest field is found.
	return cannotFlush(pairColumns(unwanted, p.a.view.corner(0, start), p.m, end-start), scaled.SmallestField)
}

// sumCodeRows is sumRows for packed weights.
func (p *product) sumCodeRows(sums grid, r region, s *scratch) {
	sums.clear(p.m, r.cols)
	stored := p.b.corner(0, r.col).window(p.k, r.cols)
	padded := stored.InSteps()
	for at, depth := range isa.Pieces(p.k, columnLen) {
		for band := range p.b.packed.Bands(scaled.Window{Row: stored.Row + at, Rows: depth, Col: padded.Col, Cols: padded.Cols}) {
			top := band.Row - stored.Row
			pass := p.b.packed.NewPass(band, &s.fused)
			factors := s.a.grid(p.m, roundUp(band.Rows, scaled.Step))
			pack(factors, p.a.view.corner(0, top), p.m, band.Rows)
			partial := s.b.grid(p.m, band.Cols)
			if !pass.IsOrdinary() {
				partial.clear(p.m, r.cols)
				p.addMisreadRows(partial, &pass, p.b.corner(top, r.col), factors, r.cols, s)
				sums.add(partial, p.m, r.cols)
			}
			for i := range p.m {
				pass.AddRows(partial.data, factors.row(i))
				axpy(sums.row(i)[:r.cols], 1, spanOf(partial.data[stored.Col-band.Col:]))
			}
		}
	}
	if !sums.isFinite(p.m, r.cols) {
		p.mendRows(sums, r, s)
	}
}

// addMisreadRows widens the rows that a pass cannot take, adds their multiples to the sums, and sets their factors to zero.
func (p *product) addMisreadRows(sums grid, pass *scaled.Pass, weights operand, factors grid, cols int, s *scratch) {
	for row := range pass.Rows {
		if !pass.Misreads(row) {
			continue
		}
		values := weights.corner(row, 0).elements(1, cols, &s.stage)
		for i := range p.m {
			axpy(sums.row(i)[:cols], factors.row(i)[row], values.Span)
			factors.row(i)[row] = 0
		}
	}
}
