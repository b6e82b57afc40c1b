package scaled

import (
	"math"

	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// Tiles of any width can be treated alike by giving each column a scale of its
// own. This file does that, and computes with the result.

// spreadLen is how many scales spreadScales writes at once, and so how far it may write past the end.
const spreadLen = 8

// spreadScales sets the scale of each of n columns. The first firstLen have the
// first scale, and then tileLen have each of the others.
func spreadScales(dst, scales []float32, n, firstLen, tileLen int) {
	if tileLen == 1 {
		copy(dst[:n], scales)
		return
	}
	at, end := 0, firstLen
	for _, s := range scales {
		end = min(end, n)
		for ; at < end; at += spreadLen {
			to := (*[spreadLen]float32)(dst[at:])
			to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = s, s, s, s, s, s, s, s
		}
		at, end = end, end+tileLen
	}
}

// setColumnScales spreads the scales of a pass's tiles over its columns. One at which the
// weights are not just products becomes a NaN, so that the caller widens those weights instead.
func (p *Pass) setColumnScales() {
	m, scales := p.m, p.scalesOf(0)
	n := min(p.Cols, m.Cols-p.Col)
	dst := resized(p.room.columnScales, p.Cols+spreadLen)
	p.room.columnScales = dst
	spreadScales(dst, scales, n, m.colsLeftInTile(p.Col), m.Tile.Cols)
	clear(dst[n:])
	if safe := m.tileScales(); !safe.hasAll(scales) {
		for i, scale := range dst {
			if !safe.has(scale) {
				dst[i] = quietNaN
			}
		}
	}
}

// folded returns an input, lifted, times the scales of its columns. It has the kernels undo the lift.
func (p *Pass) folded(input []float32) []float32 {
	dst, lift := resized(p.room.foldedInput, len(input)), p.lift()
	p.room.foldedInput = dst
	p.shareScale(1 / lift)
	arrangeSIMD(&dst[0], &input[0], len(input)/Step, floatSize*Step, ownOrder, lift)
	product.apply(dst, dst, p.room.columnScales)
	return dst
}

// vectorLen is how many float32s the kernels that work on scales take at a time.
const vectorLen = 8

// A combination makes one float32 of two.
type combination uint8

const (
	product         combination = iota // x × y
	weight                             // the same as codec.Product has it: finite if both are, and 7FC00000 for any NaN
	quotient                           // x / y
	largerMagnitude                    // max(|x|, y), for an x that is finite and a y that is not negative
)

// apply sets each element of dst to the combination of those of x and y. dst may be either.
func (c combination) apply(dst, x, y []float32) {
	x, y = x[:len(dst)], y[:len(dst)]
	done := isa.Whole(len(dst), vectorLen)
	for at, n := range isa.Chunks(done) {
		c.applyVectors(dst[at:at+n], x[at:], y[at:])
	}
	for i := done; i < len(dst); i++ {
		result := c.of(x[i], y[i])
		if c == weight && !element.IsFinite(result) {
			result = codec.Product(x[i], y[i])
		}
		dst[i] = result
	}
}

//go:noinline
func (c combination) applyVectors(dst, x, y []float32) {
	combineSIMD(&dst[0], &x[0], &y[0], len(dst), c)
}

// of combines two values, except that it leaves a weight as the plain product.
func (c combination) of(x, y float32) float32 {
	switch c {
	case quotient:
		return x / y
	case largerMagnitude:
		return math.Float32frombits(max(math.Float32bits(x)&^(1<<31), math.Float32bits(y)))
	}
	return x * y
}
