package linalg

import (
	"fmt"

	"github.com/half/half/internal/codec"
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
	if cols%8*codes.Format.Width()%8 != 0 {
		panic(fmt.Sprintf("linalg: a row of %d codes in %v is not whole bytes", cols, codes.Format))
	}
	if tileRows < min(rows, 1) || tileCols < min(cols, 1) {
		panic(fmt.Sprintf("linalg: a tile cannot be %d×%d", tileRows, tileCols))
	}
	height, width := max(1, min(tileRows, rows)), max(1, min(tileCols, cols))
	// An empty matrix may have the scale of the whole, or of each row, or none.
	if tiles := ((rows-1)/height + 1) * ((cols-1)/width + 1); codes.Len > 0 && len(scales) != tiles {
		panic(fmt.Sprintf("linalg: a %d×%d matrix in tiles of %d×%d takes %d scales, not %d", rows, cols, tileRows, tileCols, tiles, len(scales)))
	}
	return &packed{rows, cols, codec.TiledMatrix(codecOf(codes), cols, codes.Data, height, width, scales)}
}

// NewBlocks returns the matrix whose elements are b, row after row. Its rows have
// the bits that [mx.Dequantize] gives.
//
// It copies neither b's bytes nor its TensorScale. It panics unless b has
// rows×cols elements, and a row is whole blocks.
func NewBlocks(rows, cols int, b *mx.Blocks) Operator {
	checkPacked(rows, cols, b.Slice(0, b.Elements.Len).Elements)
	blockLen, tensorScale := b.Scheme.BlockLen(), new(float32(1))
	if cols%blockLen != 0 {
		panic(fmt.Sprintf("linalg: a row of %d elements is not whole blocks of %d", cols, blockLen))
	}
	if b.Scheme == mx.NVFP4 {
		tensorScale = &b.TensorScale
	}
	return &packed{rows, cols, codec.BlockMatrix(codecOf(b.Elements), cols, b.Elements.Data, codecOf(b.Scales), b.Scales.Data, blockLen, tensorScale)}
}

func checkPacked(rows, cols int, codes microfloat.Vector) {
	if n, ok := extent(rows, cols, 0); !ok || n != codes.Len {
		panic(fmt.Sprintf("linalg: cannot make a %d×%d matrix of %d codes", rows, cols, codes.Len))
	}
	codes.Slice(0, 0) // panics if the Vector is not valid
}

func codecOf(v microfloat.Vector) *codec.Format { return (*codec.Handle)(v.Format).Format() }

// packed is an Operator on codes and their scales.
type packed struct {
	rows, cols int
	weights    codec.Matrix
}

func (w *packed) Dims() (rows, cols int) { return w.rows, w.cols }

func (w *packed) Row(dst []float32, i int) {
	if checkRow(w.rows, w.cols, i, len(dst)); w.cols > 0 {
		w.weights.WidenRows(dst, 0, i, 1, 0, w.cols)
	}
}

func (w *packed) MulVec(dst, x []float32) {
	if len(x) != w.cols || len(dst) != w.rows {
		panic(vectorMismatch(w.rows, w.cols, len(x), len(dst)))
	}
	w.multiply(view{spanOf(dst), w.rows, 1}, view{spanOf(x), w.cols, 1}, 1)
}

func (w *packed) MulBatch(dst, x Matrix[float32]) { Linear(dst, x, w) }

func (w *packed) multiply(dst, x view, inputs int) {
	p := product{m: inputs, n: w.rows, k: w.cols, alpha: 1, a: x, c: dst, packed: &w.weights, method: byDots}
	switch {
	case p.m == 0 || p.n == 0 || p.k == 0:
		p.scaleOnly()
		return
	case inputs <= sizes().fusedInputs && w.weights.DotCols() > 0:
		p.method = byCodes
	case inputs > min(sizes().dotInputs, max(1, w.cols/groupLen)):
		// cᵀ = W·xᵀ, since rows of the left operand are packed as they lie.
		p.m, p.n, p.a, p.b, p.c, p.method = p.n, p.m, view{colStep: 1}, x.transposed(), dst.transposed(), byTiles
	}
	p.share()
}
