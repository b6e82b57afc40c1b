package linalg

import (
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// A tiling is the state of the method byTiles, while it computes one region of c.
//
// The sum over k is cut into slabs, and each slab into passes of tileDepth terms. A slab of b is packed
// once, and stays in L2. The region's rows are cut into bands, and each band into strips. For each pass,
// a strip of a is packed, and the micro-kernel multiplies it by the slab, a small tile of sums at a time.
// A narrower region has deeper slabs, so that a is read in longer runs.
type tiling struct {
	*product
	region
	slabDepth, stripRows int

	start, depth     int // of the slab
	packedA, packedB grid
	byPairs          bool // the slab is packed as pairs
	smallestOfB      int

	// If a is codes that a kernel can decode to BF16s, their scales are left for the micro-kernel to apply to its sums.
	decodes bool
	band    scaled.Pass // over the band in hand, and the slab
}

// rowScales has a scale for each row of a tile.
type rowScales [12]float32

// multiplyByTiles computes a region of c. Its sums stay in float32 until all of k has been added.
func (p *product) multiplyByTiles(r region, s *scratch) {
	size := p.kernels
	band := min(size.bandRows, roundUp(r.rows, size.tileRows))
	t := tiling{product: p, region: r, stripRows: band}
	t.slabDepth = tileDepth * max(1, size.slabCols/roundUp(r.cols, size.tileCols))
	if r.cols <= fewCols && !p.a.isTurned {
		t.stripRows = size.tileRows // too little work to hide a trip through L2
	}
	if p.a.packed != nil {
		const leastDecoded = 12 // Fewer rows do not repay choosing a way to decode them.
		t.stripRows = min(max(t.stripRows, leastDecoded), band)
		t.decodes = !p.a.isTurned && p.a.col%scaled.Step == 0 && size.entry == avx512Entry && p.a.packed.DecodesToBF16()
	}
	// With one slab, every band can use the same sums, which stay in cache.
	sumRows := band
	if p.k > t.slabDepth {
		sumRows = roundUp(r.rows, band)
	}
	sums := s.sums.grid(sumRows, r.cols)
	t.packedA = s.a.grid(roundUp(t.stripRows, groupLen), tileDepth)
	for ; t.start < p.k; t.start += t.depth {
		t.depth = min(t.slabDepth, p.k-t.start)
		t.packB(t.suitsPairs(), s)
		isLast := t.start+t.depth == p.k
		for top, rows := range isa.Pieces(r.rows, band) {
			bandSums, later := sums.corner(top%sumRows, 0), lookahead{}
			if isLast {
				later = lookaheadOf(p.c.corner(r.row+top, r.col), rows, r.cols)
			}
			if t.decodes {
				t.band = p.a.packed.NewPass(p.a.corner(r.row+top, t.start).window(rows, t.depth).InSteps(), &s.fused)
			}
			for i, n := range isa.Pieces(rows, t.stripRows) {
				t.multiplyStrip(bandSums.corner(i, 0), top+i, n, &later, s)
			}
			if t.decodes {
				t.band.SpoilDoubtful(scaled.Sums{Data: bandSums.data, Inputs: r.cols, InputPitch: 1, RowPitch: bandSums.rowPitch})
			}
			if isLast {
				t.finishBand(region{r.row + top, rows, r.col, r.cols}, bandSums, s)
			}
		}
	}
}

// suitsPairs reports whether the types of both operands allow VDPBF16PS.
func (t *tiling) suitsPairs() bool {
	return t.b.packed == nil && (t.decodes || t.a.holdsBF16s()) && t.kernels.canTakePairs(t.b)
}

// finishBand mends any sums of a band that are in doubt, and stores the band in c.
func (t *tiling) finishBand(band region, sums grid, s *scratch) {
	if t.decodes && !sums.isFinite(band.rows, band.cols) {
		byInputs := t.turned()
		byInputs.mendDots(sums.view().transposed(), region{band.col, band.cols, band.row, band.rows}, s)
	}
	t.finish(band, sums, &s.stage)
}

// rowInBand returns the place of one of the region's rows in the pass over its band.
func (t *tiling) rowInBand(row int) int { return t.a.row + t.row + row - t.band.Row }

// packA packs some of the region's rows, from a column of the slab on.
func (t *tiling) packA(top, rows, at, depth int, s *scratch) {
	src := t.a.corner(t.row+top, t.start+at)
	switch {
	case t.decodes:
		if t.byPairs && !cannotFlush(scaled.SmallestField, t.smallestOfB) {
			t.packB(false, s)
		}
		t.band.Decode(t.packedA.data, t.packedA.rowPitch, t.rowInBand(top), rows, at, depth, t.byPairs)
		return
	case t.byPairs:
		smallestOfA := packPairsOfA(t.packedA, src.asBF16s(rows, depth, s), rows, depth, &s.stage)
		if cannotFlush(smallestOfA, t.smallestOfB) {
			return
		}
		t.packB(false, s) // FMAs take the rest of the slab.
	}
	src.pack(t.packedA, rows, depth, &s.stage)
}

// packB packs the slab of b, as pairs of BF16s or as float32s.
func (t *tiling) packB(byPairs bool, s *scratch) {
	src := t.b.corner(t.start, t.col)
	t.byPairs = byPairs
	if byPairs {
		t.packedB = s.b.panels(pairsIn(t.depth), t.cols)
		t.smallestOfB = packPairsOfB(t.packedB, src.view, t.depth, t.cols, &s.stage)
		return
	}
	t.packedB = s.b.panels(t.depth, t.cols)
	src.pack(t.packedB, t.depth, t.cols, &s.stage)
}

// multiplyStrip adds the slab's terms to the sums of some rows from top on. Meanwhile the micro-kernel
// prefetches the next part of a, and after that the memory in later.
func (t *tiling) multiplyStrip(sums grid, top, rows int, later *lookahead, s *scratch) {
	panels := roundUp(t.cols, lineLen) / lineLen
	for at, depth := range isa.Pieces(t.depth, tileDepth) {
		t.packA(top, rows, at, depth, s)
		soon := t.partAfter(top, rows, at+depth)
		add := t.start+at > 0
		for i := 0; i < rows; i += t.kernels.tileRows {
			next := &soon
			if soon.runs <= 0 {
				next = later
			}
			tiles, a := sums.corner(i, 0), t.packedA.row(i)
			switch {
			case t.decodes:
				t.multiplyDecoded(tiles, a, region{top + i, min(rows-i, t.kernels.tileRows), at, depth}, next)
			case t.byPairs:
				multiplyPairs(tiles, a, t.packedB.corner(at/2, 0), panels, pairsIn(depth), add, next, nil)
			default:
				t.kernels.multiplyTiles(tiles, a, t.packedB.corner(at, 0), panels, depth, add, next)
			}
		}
	}
}

// multiplyDecoded runs the micro-kernel on a part of the slab, whose weights are in a. It stops wherever their scales change.
func (t *tiling) multiplyDecoded(sums grid, a []float32, part region, next *lookahead) {
	panels := roundUp(t.cols, lineLen) / lineLen
	var scales rowScales
	for done := 0; done < part.cols; {
		at := part.col + done
		depth := min(part.cols-done, t.band.ScalesAt(scales[:part.rows], t.rowInBand(part.row), at))
		add := t.start+at > 0
		if t.byPairs {
			multiplyPairs(sums, a[done/2:], t.packedB.corner(at/2, 0), panels, pairsIn(depth), add, next, &scales)
		} else {
			b := t.packedB.corner(at, 0)
			multiplyTilesAVX512(&sums.data[0], &a[done], &b.data[0], 4*sums.rowPitch, 4*b.linePitch, panels, depth, add, next, &scales)
		}
		done += depth
	}
}

// A lookahead is runs of memory for the micro-kernel to prefetch as it goes.
// Packing a and storing c would otherwise spend most of their time waiting.
type lookahead struct {
	address             uintptr // never read through, so it may go stale
	runs, runLen, pitch int     // the last two in bytes
}

// partAfter returns the part of a that is packed next, when a strip is done as far
// as the given column of the slab.
func (t *tiling) partAfter(top, rows, at int) lookahead {
	if at == t.depth {
		top, at = top+rows, 0
	}
	if top == t.rows {
		top, at = 0, t.depth
	}
	at += t.start
	if at == t.k {
		return lookahead{}
	}
	return t.a.corner(t.row+top, at).lookahead(min(t.stripRows, t.rows-top), min(tileDepth, t.k-at))
}

// lookaheadOf returns the memory of the first rows×cols of a view.
func lookaheadOf(v view, rows, cols int) lookahead {
	if v.isTurned {
		rows, cols = cols, rows
	}
	return lookahead{uintptr(v.Start), rows, cols * v.Kind.Size(), v.pitch()}
}

// multiplyTilesGeneric is the portable micro-kernel. It works on 2×4 sums at a time, which fit any CPU's registers.
func multiplyTilesGeneric(sums grid, rows int, a []float32, b grid, panels, depth int, add bool) {
	for j := 0; j < panels*lineLen; j += 4 {
		panel := b.data[b.index(0, j):]
		for i := 0; i < rows; i += 2 {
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
