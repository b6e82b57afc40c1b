package linalg

import (
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

func spanOf[T Element](s []T) element.Span { return element.SpanOf[half.BF16](s) }

const unknownKind = "linalg: internal error: not an Element"

func load(dst []float32, s element.Span) {
	switch s.Kind {
	case element.Half:
		half.Convert(dst, element.Slice[half.Half](s, len(dst)))
	case element.BF16:
		half.Convert(dst, element.Slice[half.BF16](s, len(dst)))
	case element.Float32:
		copy(dst, element.Slice[float32](s, len(dst)))
	default:
		panic(unknownKind)
	}
}

// gather is load for elements that lie step apart.
func gather(dst []float32, s element.Span, step int) { loadRows(dst, rowsAt(s, step), len(dst), 1) }

// loadRows widens rows×cols of a view that is no transpose into dst, with no gap between the rows.
// It suits short rows, since it converts many at a time.
func loadRows(dst []float32, src view, rows, cols int) {
	switch {
	case src.stride == cols || rows == 1:
		load(dst[:rows*cols], src.Span)
	case src.Kind == element.Float32:
		copyRows[uint32](rowsAt(spanOf(dst), cols), src, rows, cols)
	default:
		var stage [thinLen]half.Half
		together := element.Span{Kind: src.Kind, Start: unsafe.Pointer(&stage)}
		for top, n := range isa.Pieces(rows, thinLen/cols) {
			copyRows[uint16](rowsAt(together, cols), src.corner(top, 0), n, cols)
			load(dst[top*cols:][:n*cols], together)
		}
	}
}

// storeRows is the reverse of loadRows.
func storeRows(dst view, src []float32, rows, cols int) {
	switch {
	case dst.stride == cols || rows == 1:
		store(dst.Span, src[:rows*cols])
	case cols >= lineLen:
		for i := range rows {
			store(dst.at(i, 0), src[i*cols:][:cols])
		}
	case dst.Kind == element.Float32:
		copyRows[uint32](dst, rowsAt(spanOf(src), cols), rows, cols)
	default:
		var stage [thinLen]half.Half
		together := element.Span{Kind: dst.Kind, Start: unsafe.Pointer(&stage)}
		for top, n := range isa.Pieces(rows, thinLen/cols) {
			store(together, src[top*cols:][:n*cols])
			copyRows[uint16](dst.corner(top, 0), rowsAt(together, cols), n, cols)
		}
	}
}

// thinLen is the length of the stack buffers that short rows pass through.
const thinLen = 512

// copyRows copies rows×cols between views whose elements have the size of T. It touches nothing between the rows.
func copyRows[T uint16 | uint32](dst, src view, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	to, from := element.Slice[T](dst.Span, dst.index(rows-1, cols-1)+1), element.Slice[T](src.Span, src.index(rows-1, cols-1)+1)
	if cols >= lineLen && !src.isTurned {
		for i := range rows {
			copy(to[i*dst.stride:][:cols], from[i*src.stride:])
		}
		return
	}
	// A band of rows stays in the cache while each of its columns is copied.
	const bandRows = 64
	down := src.index(1, 0)
	for top, n := range isa.Pieces(rows, bandRows) {
		for j := range cols {
			toAt, fromAt := dst.index(top, j), src.index(top, j)
			for range n {
				to[toAt] = from[fromAt]
				toAt, fromAt = toAt+dst.stride, fromAt+down
			}
		}
	}
}

func store(s element.Span, src []float32) {
	switch s.Kind {
	case element.Half:
		half.Convert(element.Slice[half.Half](s, len(src)), src)
	case element.BF16:
		half.Convert(element.Slice[half.BF16](s, len(src)), src)
	case element.Float32:
		copy(element.Slice[float32](s, len(src)), src)
	default:
		panic(unknownKind)
	}
}

// groupLen is how many elements a kernel widens at once.
const groupLen = 8

// stageLen is the length of the stack buffers that portable code widens into.
// They are cleared on every call, so short ones suit short vectors.
const stageLen = 64

// widened returns len(stage) elements as float32s, using stage unless they are already.
func widened(stage []float32, s element.Span) []float32 {
	if s.Kind == element.Float32 {
		return element.Slice[float32](s, len(stage))
	}
	load(stage, s)
	return stage
}

// A view is the corner of a matrix, or of its transpose.
type view struct {
	element.Span
	stride   int  // from one stored row to the next, in elements
	isTurned bool // The view's rows are the stored columns.
}

// rowsAt returns the view whose rows start at s, and lie stride apart.
func rowsAt(s element.Span, stride int) view { return view{Span: s, stride: stride} }

// index returns how many elements after the corner (i, j) lies.
func (v view) index(i, j int) int {
	if v.isTurned {
		return j*v.stride + i
	}
	return i*v.stride + j
}

func (v view) at(i, j int) element.Span { return v.From(v.index(i, j)) }

func (v view) corner(i, j int) view { return view{v.at(i, j), v.stride, v.isTurned} }

func (v view) transposed() view { return view{v.Span, v.stride, !v.isTurned} }

// pitch is the stride in bytes.
func (v view) pitch() int { return v.stride * v.Kind.Size() }
