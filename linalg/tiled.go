package linalg

import "github.com/half/half/internal/isa"

// multiplyByTiles keeps the region's sums in float32 until k is done.
func (p *product) multiplyByTiles(r region, s *scratch) {
	// With one pass, every band can use the same sums, which stay in cache.
	size := sizes()
	band := min(size.bandRows, roundUp(r.rows, size.tileRows))
	sumRows := band
	if p.k > tileDepth {
		sumRows = roundUp(r.rows, band)
	}
	sums, a := s.sums.grid(sumRows, r.cols), s.a.grid(band, tileDepth)
	panels := roundUp(r.cols, size.tileCols) / lineLen
	for at, depth := range isa.Pieces(p.k, tileDepth) {
		// A panel is a line's columns of b, row after row, and one spare line.
		panelLen := (depth + 1) * lineLen
		b := grid{s.b.take(panels * panelLen), lineLen, panelLen}
		pack(b, p.b.corner(at, r.col), depth, r.cols)
		for top, rows := range isa.Pieces(r.rows, band) {
			pack(a, p.a.corner(r.row+top, at), rows, depth)
			bandSums := sums.corner(top%sumRows, 0)
			next, later := p.bandAfter(r, top+rows, at, depth), lookahead{}
			if at+depth == p.k {
				later = lookaheadOf(p.c.corner(r.row+top, r.col), rows, r.cols)
			}
			for i := 0; i < rows; i += size.tileRows {
				if next.runs <= 0 {
					next, later = later, lookahead{}
				}
				multiplyTiles(bandSums.corner(i, 0), a.row(i), b, panels, depth, at > 0, &next)
			}
			if at+depth == p.k {
				p.finish(region{r.row + top, rows, r.col, r.cols}, bandSums)
			}
		}
	}
}

// A lookahead is runs of memory for the micro-kernel to prefetch, one run a
// tile. Packing a and storing c would otherwise spend most of their time waiting.
type lookahead struct {
	address             uintptr // never read through, so it may go stale
	runs, runLen, pitch int     // the last two in bytes
}

// bandAfter returns the part of a that is packed next, when the region is done
// down to the given row in the pass that starts at column at.
func (p *product) bandAfter(r region, row, at, depth int) lookahead {
	if row == r.rows {
		row, at = 0, at+depth
	}
	if at == p.k {
		return lookahead{}
	}
	return lookaheadOf(p.a.corner(r.row+row, at), min(sizes().bandRows, r.rows-row), min(tileDepth, p.k-at))
}

func lookaheadOf(v view, rows, cols int) lookahead {
	if v.colStep != 1 {
		v, rows, cols = v.transposed(), cols, rows
	}
	return lookahead{uintptr(v.Start), rows, cols * v.Kind.Size(), v.rowPitch()}
}

// multiplyTilesGeneric works on 2×4 sums at a time, which fit any CPU's registers.
func multiplyTilesGeneric(sums grid, a []float32, b grid, panels, depth int, add bool) {
	for j := 0; j < panels*lineLen; j += 4 {
		panel := b.data[b.index(0, j):]
		for i := 0; i < sizes().tileRows; i += 2 {
			var u0, u1, u2, u3, v0, v1, v2, v3 float32
			lower := a[(i+1)*bandPitch:][:depth]
			for at, u := range a[i*bandPitch:][:depth] {
				v, w := lower[at], (*[4]float32)(panel[at*lineLen:])
				u0, v0, u1, v1 = u0+u*w[0], v0+v*w[0], u1+u*w[1], v1+v*w[1]
				u2, v2, u3, v3 = u2+u*w[2], v2+v*w[2], u3+u*w[3], v3+v*w[3]
			}
			for di, row := range [2][4]float32{{u0, u1, u2, u3}, {v0, v1, v2, v3}} {
				out := sums.row(i + di)[j:]
				for dj, sum := range row {
					if add {
						sum += out[dj]
					}
					out[dj] = sum
				}
			}
		}
	}
}
