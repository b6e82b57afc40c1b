package linalg

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// An operand is the corner of a matrix that a product reads: a view of plain
// elements, or else of packed codes. For codes, the view has no Span, and its
// steps say only which way the matrix is turned.
type operand struct {
	view
	packed   *scaled.Matrix
	row, col int // The corner's place in packed, as that is stored.
}

func plain(v view) operand { return operand{view: v} }

func packedOperand(m *scaled.Matrix) operand { return operand{view: view{colStep: 1}, packed: m} }

// hasContiguousRows is false of a transposed matrix.
func (o operand) hasContiguousRows() bool { return o.colStep == 1 }

func (o operand) corner(i, j int) operand {
	switch {
	case o.packed == nil:
		o.view = o.view.corner(i, j)
	case o.hasContiguousRows():
		o.row, o.col = o.row+i, o.col+j
	default:
		o.row, o.col = o.row+j, o.col+i
	}
	return o
}

func (o operand) transposed() operand {
	o.view = o.view.transposed()
	return o
}

// window returns where the first rows×cols of packed codes are stored.
func (o operand) window(rows, cols int) scaled.Window {
	if !o.hasContiguousRows() {
		rows, cols = cols, rows
	}
	return scaled.Window{Row: o.row, Rows: rows, Col: o.col, Cols: cols}
}

// elements returns a view of the first rows×cols. Packed codes are widened into stage.
func (o operand) elements(rows, cols int, stage *buffer) view {
	if o.packed == nil {
		return o.view
	}
	stored := o.window(rows, cols)
	wide := stage.grid(stored.Rows, stored.Cols)
	o.packed.WidenRows(wide.data, wide.rowPitch, stored)
	if !o.hasContiguousRows() {
		return wide.view().transposed()
	}
	return wide.view()
}

// loadRow widens the start of the first row.
func (o operand) loadRow(dst []float32) {
	switch {
	case o.packed != nil && o.hasContiguousRows():
		o.packed.WidenRows(dst, len(dst), o.window(1, len(dst)))
	case o.packed != nil:
		o.packed.WidenRows(dst, 1, o.window(1, len(dst)))
	case o.hasContiguousRows():
		load(dst, o.Span)
	default:
		gather(dst, o.Span, o.colStep)
	}
}

// rowSpan returns the first n elements of the first row, in stage unless they already lie together.
func (o operand) rowSpan(n int, stage *buffer) element.Span {
	if o.packed == nil && o.hasContiguousRows() {
		return o.Span
	}
	row := stage.take(n)
	o.loadRow(row)
	return spanOf(row)
}

// pack widens the first rows×cols into dst.
func (o operand) pack(dst grid, rows, cols int, stage *buffer) {
	switch {
	case o.packed == nil:
		pack(dst, o.view, rows, cols)
	case o.hasContiguousRows() && dst.linePitch == lineLen:
		o.packed.WidenRows(dst.data, dst.rowPitch, o.window(rows, cols))
	default:
		const stripRows = 32 // A strip's stage stays in L1 or L2.
		for top, n := range isa.Pieces(rows, stripRows) {
			pack(dst.corner(top, 0), o.corner(top, 0).elements(n, cols, stage), n, cols)
		}
	}
}

// lookahead returns the memory of the first rows×cols, for a kernel to prefetch.
func (o operand) lookahead(rows, cols int) lookahead {
	if o.packed == nil {
		return lookaheadOf(o.view, rows, cols)
	}
	stored := o.window(rows, cols)
	address, size, pitch := o.packed.Extent(stored.Row, stored.Col, stored.Cols)
	return lookahead{address, stored.Rows, size, pitch}
}
