package ptx

import (
	"encoding/binary"
	"math"
)

const warpSize = 32

// A warp is threads that have met at one instruction. Lane 4g+t holds a
// pair of a matrix's row g, from columns 2t and 2t+1.
type warp [warpSize]thread

func (s statement) compileForWarp() func(*warp) {
	switch s.name {
	case "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16":
		return func(w *warp) { w.multiply(s.operands, ofBF16) }
	case "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16":
		return func(w *warp) { w.multiply(s.operands, ofHalf) }
	case "ldmatrix.sync.aligned.m8n8.x4.shared":
		return func(w *warp) { w.loadMatrices(s, false) }
	case "ldmatrix.sync.aligned.m8n8.x4.trans.shared":
		return func(w *warp) { w.loadMatrices(s, true) }
	}
	return nil
}

// multiply is d = a·b + c, for a of 16×16 and b of 16×8. It truncates, as tensor cores do,
// but only once, where they cut each term to a few bits below the largest one's last.
func (w *warp) multiply(slots []int, value func(bits uint64) float64) {
	d, a, b, c := slots[:4], slots[4:8], slots[8:10], slots[10:]
	var rows [16][16]float64
	var cols [8][16]float64
	for lane := range w {
		g, k := lane/4, lane%4*2
		for i, slot := range a {
			pair := rows[g+i%2*8][k+i/2*8:]
			pair[0], pair[1] = value(w[lane].r[slot]), value(w[lane].r[slot]>>16)
		}
		for i, slot := range b {
			pair := cols[g][k+i*8:]
			pair[0], pair[1] = value(w[lane].r[slot]), value(w[lane].r[slot]>>16)
		}
	}
	for lane := range w {
		var sums [4]uint64
		for i := range sums {
			row, col := &rows[lane/4+i/2*8], &cols[lane%4*2+i%2]
			sum := float(w[lane].r[c[i]])
			for k := range row {
				sum += row[k] * col[k]
			}
			sums[i] = truncate(sum)
		}
		for i, slot := range d {
			w[lane].r[slot] = sums[i]
		}
	}
}

// truncate rounds toward zero, but lets a sum overflow.
func truncate(x float64) uint64 {
	bits := round(x)
	if rounded := math.Abs(float(bits)); rounded > math.Abs(x) && !math.IsInf(rounded, 0) {
		bits--
	}
	return bits
}

// loadMatrices takes four matrices of 8×8, whose rows the lanes name in turn.
func (w *warp) loadMatrices(s statement, isTransposed bool) {
	var rows [warpSize][]byte
	for lane := range w {
		rows[lane] = w[lane].access(sharedSpace, s.addresses[0].in(&w[lane]), 16)
	}
	element := func(matrix, row, col int) uint64 {
		if isTransposed {
			row, col = col, row
		}
		return uint64(binary.LittleEndian.Uint16(rows[8*matrix+row][2*col:]))
	}
	for lane := range w {
		g, col := lane/4, lane%4*2
		for matrix, slot := range s.operands {
			w[lane].r[slot] = element(matrix, g, col) | element(matrix, g, col+1)<<16
		}
	}
}
