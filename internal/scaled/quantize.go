package scaled

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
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

// Narrow sets dst to the codes that microfloat.NarrowScaled gives those values, which must be
// finite. Each row, each tile and the piece must start a byte. A DomainError has an index in the piece.
func (t Tiling) Narrow(dst microfloat.Vector, values, scales []float32, at int64) error {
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

// A RowSource copies a row of finite values into dst, or says why it cannot.
type RowSource func(dst []float32, row int) error

// Quantize sets the codes and the scales of a matrix in tiles. It reads each band of tiles twice, the second time from the cache.
func (m *Matrix) Quantize(read RowSource) error {
	q := quantizer{Matrix: m, tiling: Tiling{m.Cols, m.Tile}, values: make([]float32, m.Cols)}
	const leastRun = 128 // Shorter runs do not repay a call each.
	if m.tilesPerRow > 1 && (m.Tile.Cols < leastRun || WholeBytes(m.Codes.Format, m.Tile.Cols) != m.Tile.Cols) {
		q.columns, q.quotients = make([]float32, m.Cols+spreadLen), make([]float32, m.Cols)
	}
	for top, rows := range isa.Pieces(m.Rows, m.Tile.Rows) {
		clear(q.columns)
		for row := top; row < top+rows; row++ {
			if err := read(q.values, row); err != nil {
				return fmt.Errorf("row %d: %w", row, err)
			}
			q.measure(row)
		}
		q.chooseScales(m.Scales[m.tileAt(top, 0):][:m.tilesPerRow])
		for row := top; row < top+rows; row++ {
			if rows > 1 {
				_ = read(q.values, row) // It has just succeeded.
			}
			if err := q.narrow(row); err != nil {
				return fmt.Errorf("row %d: %w", row, err)
			}
		}
	}
	return nil
}

// A quantizer takes a matrix a row at a time. It takes each row a tile at a
// time, or if tiles are narrow, all its columns at once.
type quantizer struct {
	*Matrix
	tiling Tiling
	values []float32 // the row

	// These are nil unless tiles are narrow. columns has each column's largest magnitude in the band, and then its scale.
	columns, quotients []float32
}

func (q *quantizer) measure(row int) {
	if q.columns == nil {
		q.tiling.Measure(q.Scales, q.values, int64(row*q.Cols))
		return
	}
	largerMagnitude.apply(q.columns[:q.Cols], q.values, q.columns)
}

// chooseScales sets the scales of a band that has been measured.
func (q *quantizer) chooseScales(scales []float32) {
	for i, largest := range scales {
		if q.columns != nil {
			largest = slices.Max(q.columns[i*q.Tile.Cols : min((i+1)*q.Tile.Cols, q.Cols)])
		}
		scales[i] = q.Codes.Format.Scale(largest)
	}
	if q.columns != nil {
		spreadScales(q.columns, scales, q.Cols, q.Tile.Cols, q.Tile.Cols)
	}
}

func (q *quantizer) narrow(row int) error {
	codes := q.Codes.Slice(row*q.Cols, (row+1)*q.Cols)
	if q.columns == nil {
		return q.tiling.Narrow(codes, q.values, q.Scales, int64(row*q.Cols))
	}
	quotient.apply(q.quotients, q.values, q.columns)
	err := microfloat.NarrowScaled(codes, q.quotients, 1)
	if outside, is := errors.AsType[*microfloat.DomainError](err); is {
		outside.Value = float64(q.values[outside.Index])
	}
	return err
}

// CheckFinite names the first value that is a NaN or an infinity. The values start at flat index at.
func CheckFinite(values []float32, at int64) error {
	i := slices.IndexFunc(values, func(x float32) bool { return !element.IsFinite(x) })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("element %d is %v, which cannot be quantised", at+int64(i), values[i])
}
