package linalg

import (
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/scaled"
)

// An operand is the corner of a matrix that a product reads: a view of plain
// elements, or else of packed codes. For codes, the view has no Span, and
// says only which way the matrix is turned.
type operand struct {
	view
	packed   *scaled.Matrix
	row, col int // The corner's place in packed, as that is stored.
}

func plain(v view) operand { return operand{view: v} }

func packedOperand(m *scaled.Matrix) operand { return operand{packed: m} }

func (o operand) corner(i, j int) operand {
	switch {
	case o.packed == nil:
		o.view = o.view.corner(i, j)
	case o.isTurned:
		o.row, o.col = o.row+j, o.col+i
	default:
		o.row, o.col = o.row+i, o.col+j
	}
	return o
}

func (o operand) transposed() operand {
	o.view = o.view.transposed()
	return o
}

// window returns where the first rows×cols of packed codes are stored.
func (o operand) window(rows, cols int) scaled.Window {
	if o.isTurned {
		rows, cols = cols, rows
	}
	return scaled.Window{Row: o.row, Rows: rows, Col: o.col, Cols: cols}
}

// elements returns a view of the first rows×cols. Packed codes are widened into stage, as they lie.
func (o operand) elements(rows, cols int, stage *buffer) view {
	if o.packed == nil {
		return o.view
	}
	stored := o.window(rows, cols)
	room := stage.grid(stored.Rows, stored.Cols+scaled.WidenPadding)
	room.rowPitch = o.packed.GroupsPitch(room.rowPitch)
	skipped := o.packed.WidenGroups(room.data, room.rowPitch, stored)
	return view{spanOf(room.data[skipped:]), room.rowPitch, o.isTurned}
}

// contiguousRows is elements for a caller that reads along rows. A transpose is copied, into s.narrow.
func (o operand) contiguousRows(rows, cols int, s *scratch) view {
	v := o.elements(rows, cols, &s.stage)
	if !v.isTurned {
		return v
	}
	copied := s.narrow.grid(rows, cols)
	pack(copied, v, rows, cols)
	return copied.view()
}

// loadRow widens the start of the first row.
func (o operand) loadRow(dst []float32) {
	switch {
	case o.packed != nil && o.isTurned:
		o.packed.WidenColumn(dst, o.row, o.col)
	case o.packed != nil:
		o.packed.WidenRows(dst, len(dst), o.window(1, len(dst)))
	case o.isTurned:
		gather(dst, o.Span, o.stride)
	default:
		load(dst, o.Span)
	}
}

// pack widens the first rows×cols into dst.
func (o operand) pack(dst grid, rows, cols int, stage *buffer) {
	switch {
	case o.packed == nil:
		pack(dst, o.view, rows, cols)
	case !o.isTurned && dst.hasContiguousRows() && (o.col|cols)%scaled.Step == 0:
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
