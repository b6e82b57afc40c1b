package scaled

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/half/half"
	"github.com/half/half/microfloat"
)

// A Tiling quantises a matrix in two passes, each a flat piece at a time: first
// Measure for all of it, and then, with a scale chosen for each tile, Narrow.
type Tiling struct {
	Cols int
	Tile Shape
}

// A run is the part of a piece that lies in one row of one tile.
type run struct{ start, end, tile int }

// runs cuts up the n elements that start at flat index at.
func (t Tiling) runs(at int64, n int) iter.Seq[run] {
	return func(yield func(run) bool) {
		row, col := int(at/int64(t.Cols)), int(at%int64(t.Cols))
		tilesPerRow := ceilDiv(t.Cols, t.Tile.Cols)
		for start := 0; start < n; row, col = row+1, 0 {
			tile := row/t.Tile.Rows*tilesPerRow + col/t.Tile.Cols
			rowEnd := start + min(n-start, t.Cols-col)
			for left := t.Tile.Cols - col%t.Tile.Cols; start < rowEnd; left = t.Tile.Cols {
				end := start + min(left, rowEnd-start)
				if !yield(run{start, end, tile}) {
					return
				}
				start, tile = end, tile+1
			}
		}
	}
}

// Measure raises each tile's entry in largest to the magnitudes of the values that start at flat index at.
func (t Tiling) Measure(largest, values []float32, at int64) {
	for r := range t.runs(at, len(values)) {
		largest[r.tile] = max(largest[r.tile], half.MaxAbs(values[r.start:r.end]))
	}
}

// Narrow sets dst to the codes that microfloat.NarrowScaled gives those values, which
// must be finite, and which it may overwrite. A DomainError has an index in the piece.
func (t Tiling) Narrow(dst microfloat.Vector, values, scales []float32, at int64) error {
	if !t.runsStartBytes(dst.Format.Width(), at) {
		for r := range t.runs(at, len(values)) {
			for i := r.start; i < r.end; i++ {
				values[i] /= scales[r.tile]
			}
		}
		return microfloat.NarrowScaled(dst, values, 1)
	}
	for r := range t.runs(at, len(values)) {
		err := microfloat.NarrowScaled(dst.Slice(r.start, r.end), values[r.start:r.end], scales[r.tile])
		if outside, is := errors.AsType[*microfloat.DomainError](err); is {
			outside.Index += r.start
			return outside
		}
	}
	return nil
}

// Widen sets dst to the values of what Narrow gave, for codes of 8 bits.
func (t Tiling) Widen(dst []float32, codes microfloat.Vector, scales []float32, at int64) {
	for r := range t.runs(at, len(dst)) {
		microfloat.WidenScaled(dst[r.start:r.end], codes.Slice(r.start, r.end), scales[r.tile])
	}
}

func (t Tiling) runsStartBytes(width int, at int64) bool {
	startsByte := func(i int) bool { return i%8*width%8 == 0 }
	return startsByte(t.Cols) && startsByte(t.Tile.Cols) && startsByte(int(at%8))
}

// CheckFinite names the first value that is a NaN or an infinity. The values start at flat index at.
func CheckFinite(values []float32, at int64) error {
	i := slices.IndexFunc(values, func(x float32) bool { return !isFinite(x) })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("element %d is %v, which cannot be quantised", at+int64(i), values[i])
}
