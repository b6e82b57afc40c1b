package linalg

import (
	"fmt"

	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// NewScaled returns the matrix whose elements are codes, row after row, each
// times the scale of its tile:
//
//	W[i,j] = codes[i×cols+j] × scales[i/tileRows×⌈cols/tileCols⌉ + j/tileCols]
//
// The last tiles may be short. One scale for the matrix is a tile of rows×cols,
// and one for each row a tile of 1×cols. Its rows have the bits that
// [microfloat.WidenScaled] gives.
//
// It copies neither codes nor scales. It panics if their lengths do not suit the
// shape, or if a row is not whole bytes.
func NewScaled(rows, cols int, codes microfloat.Vector, tileRows, tileCols int, scales []float32) Operator {
	checkPacked(rows, cols, codes)
	shape := scaled.Shape{Rows: rows, Cols: cols}
	tile := checkedTile(shape, codes.Format, tileRows, tileCols)
	// An empty matrix may have the scale of the whole, or of each row, or none.
	if tiles := shape.Tiles(tile).Len(); codes.Len > 0 && len(scales) != tiles {
		panic(fmt.Sprintf("linalg: a %d×%d matrix in tiles of %d×%d takes %d scales, not %d",
			rows, cols, tileRows, tileCols, tiles, len(scales)))
	}
	return wrap(scaled.InTiles(shape, codes, tile, scales))
}

// checkedTile cuts a tile down to the matrix. It panics unless the tile has a size, and a row is whole bytes.
func checkedTile(shape scaled.Shape, f *microfloat.Format, tileRows, tileCols int) scaled.Shape {
	if scaled.WholeBytes(f, shape.Cols) != shape.Cols {
		panic(fmt.Sprintf("linalg: a row of %d codes in %v is not whole bytes", shape.Cols, f))
	}
	if tileRows < min(shape.Rows, 1) || tileCols < min(shape.Cols, 1) {
		panic(fmt.Sprintf("linalg: a tile cannot be %d×%d", tileRows, tileCols))
	}
	return scaled.Shape{Rows: max(1, min(tileRows, shape.Rows)), Cols: max(1, min(tileCols, shape.Cols))}
}

// QuantizeTiles returns w in format f, in new memory, with a scale for each tile as
// [NewScaled] has them. A tile's scale is f.Scale of its largest magnitude, and its
// codes are those of [microfloat.NarrowScaled]. For a set of vectors, a tile of
// 1×w.Cols gives each its own scale.
//
// A NaN or an infinity is an error, and so is a value below zero for an unsigned
// format. It panics if a tile has no size, or if a row of codes is not whole bytes.
func QuantizeTiles[S Element](w Matrix[S], f *microfloat.Format, tileRows, tileCols int) (Operator, error) {
	src := w.weights()
	shape := scaled.Shape{Rows: w.Rows, Cols: w.Cols}
	codes := f.Make(shape.Len())
	tile := checkedTile(shape, f, tileRows, tileCols)
	m := scaled.InTiles(shape, codes, tile, make([]float32, shape.Tiles(tile).Len()))
	if src.isEmpty() {
		return wrap(m), nil
	}
	err := m.Quantize(func(row []float32, i int) error {
		src.Row(row, i)
		if allFinite(row) {
			return nil
		}
		return scaled.CheckFinite(row, 0)
	})
	if err != nil {
		return nil, fmt.Errorf("linalg: %w", err)
	}
	return wrap(m), nil
}

// NewBlocks returns the matrix whose elements are b, row after row. Its rows have
// the bits that [mx.Dequantize] gives.
//
// It copies nothing, so it follows later changes to b's bytes and to its tensor scale. It panics unless b has
// rows×cols elements, and a row is whole blocks.
func NewBlocks(rows, cols int, b *mx.Blocks) Operator {
	checkBlocks(rows, cols, b)
	return wrap(scaled.InBlocks(scaled.Shape{Rows: rows, Cols: cols}, b))
}

// NewRowBlocks is [NewBlocks] for NVFP4 with a tensor scale for each row, in place of b's own. That is the
// encoding of a [Store] of NVFP4. It copies nothing, and also panics unless there is a scale for each row.
func NewRowBlocks(rows, cols int, b *mx.Blocks, rowScales []float32) Operator {
	checkBlocks(rows, cols, b)
	if b.Scheme != mx.NVFP4 || len(rowScales) != rows {
		panic(fmt.Sprintf("linalg: %d rows of %v cannot have %d tensor scales", rows, b.Scheme, len(rowScales)))
	}
	return wrap(scaled.InRowBlocks(scaled.Shape{Rows: rows, Cols: cols}, b, rowScales))
}

func checkBlocks(rows, cols int, b *mx.Blocks) {
	checkPacked(rows, cols, b.Slice(0, b.Elements.Len).Elements)
	if blockLen := b.Scheme.BlockLen(); cols%blockLen != 0 {
		panic(fmt.Sprintf("linalg: a row of %d elements is not whole blocks of %d", cols, blockLen))
	}
}

func wrap(m *scaled.Matrix) Operator { return &weights{packedOperand(m), m.Rows, m.Cols} }

func checkPacked(rows, cols int, codes microfloat.Vector) {
	if n, ok := extent(rows, cols, 0); !ok || n != codes.Len {
		panic(fmt.Sprintf("linalg: cannot make a %d×%d matrix of %d codes", rows, cols, codes.Len))
	}
	codes.Slice(0, 0) // panics if the Vector is not valid
}
