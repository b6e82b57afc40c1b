package convention

import (
	"fmt"
	"slices"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// A Layout says how some tensors make a stack of scaled matrices.
type Layout struct {
	Codes, Scale *source.Tensor
	Second       *source.Tensor // NVFP4's scale for a whole matrix or for each row, or nil
	Zero         *source.Tensor // a zero point, which must be all zero, or nil

	Shape   []int // in values, as they are stored
	Padding int   // So many of the stored columns, at the end of each row, are no part of the weight.
	Format  *microfloat.Format

	// With a Scheme, Scale holds a code for each block. Otherwise it holds a number
	// for each tile, where a byte stands for a power of two.
	Scheme mx.Scheme
	Tile   scaled.Shape

	SharesScale       bool // One number serves every matrix of the stack.
	DividesBySecond   bool // Second is the reciprocal of a tensor scale.
	HasSecondByRow    bool // Second has a number for each row.
	IsSwizzled        bool // The scales lie in patches, as cuBLAS wants them.
	IsHighNibbleFirst bool

	isTurnedFromPlain bool // The unquantised model has each matrix transposed.
}

// Matrix returns the shape of each matrix in the stack.
func (l *Layout) Matrix() scaled.Shape { return MatrixOf(l.Shape) }

// MatrixOf returns the last two dimensions, with 1 for any that is missing.
func MatrixOf(shape []int) scaled.Shape {
	switch n := len(shape); n {
	case 0:
		return scaled.Shape{Rows: 1, Cols: 1}
	case 1:
		return scaled.Shape{Rows: 1, Cols: shape[0]}
	default:
		return scaled.Shape{Rows: shape[n-2], Cols: shape[n-1]}
	}
}

// stackOf returns the dimensions before the last two.
func stackOf(shape []int) []int { return shape[:max(0, len(shape)-2)] }

// tilesIn returns the shape of the scales, for the tiles of a stack of matrices.
func tilesIn(shape []int, tile scaled.Shape) []int {
	tiles := MatrixOf(shape).Tiles(tile)
	return slices.Concat(stackOf(shape), []int{tiles.Rows, tiles.Cols})
}

// scaleIs reports whether the scale has this shape for each matrix.
func (l *Layout) scaleIs(eachMatrix ...int) bool {
	return slices.Equal(l.Scale.Shape, slices.Concat(stackOf(l.Shape), eachMatrix))
}

func (l *Layout) blocksPerRow() (n int, areWhole bool) {
	cols, blockLen := l.Matrix().Cols, l.Scheme.BlockLen()
	return cols / blockLen, cols%blockLen == 0
}

func (l *Layout) fitsBlocks() bool {
	perRow, areWhole := l.blocksPerRow()
	return areWhole && l.scaleIs(l.Matrix().Rows, perRow)
}

// Patch is the shape of the groups in which swizzled scales lie, one after another along a row of them.
var Patch = scaled.Shape{Rows: 128, Cols: 4}

// PlaceInPatch returns where in its patch a swizzled scale lies. A patch is 32 lines of 16 bytes.
// Line i has the four scales of row i, then those of rows i+32, i+64 and i+96.
func PlaceInPatch(row, block int) int { return row%32*16 + row%Patch.Rows/32*4 + block%Patch.Cols }

func (l *Layout) fitsSwizzledBlocks() bool {
	perRow, areWhole := l.blocksPerRow()
	patches := scaled.Shape{Rows: l.Matrix().Rows, Cols: perRow}.Tiles(Patch)
	return areWhole && len(l.Shape) == 2 && l.scaleIs(patches.Rows*Patch.Rows, patches.Cols*Patch.Cols)
}

// IsReadAs reports whether two layouts would make the same values of the same bytes.
func (l *Layout) IsReadAs(other *Layout) bool {
	hasSameScales := l.Scale.Name == other.Scale.Name && (l.Second == nil) == (other.Second == nil)
	return hasSameScales && slices.Equal(l.Shape, other.Shape) && l.reading() == other.reading()
}

// A reading is the part of a Layout that says how its bytes are taken.
type reading struct {
	format  microfloat.Spec
	scheme  mx.Scheme
	tile    scaled.Shape
	padding int
	flags   [5]bool
}

func (l *Layout) reading() reading {
	flags := [...]bool{l.SharesScale, l.DividesBySecond, l.HasSecondByRow, l.IsSwizzled, l.IsHighNibbleFirst}
	return reading{l.Format.Spec(), l.Scheme, l.Tile, l.Padding, flags}
}

// String describes the scaling for people.
func (l *Layout) String() string {
	matrix := l.Matrix()
	codes := fmt.Sprint("FP", l.Format.Width())
	switch {
	case l.IsSwizzled:
		return fmt.Sprintf("%v, blocks of %d, swizzled", l.Scheme, l.Tile.Cols)
	case l.HasSecondByRow:
		return fmt.Sprintf("%v, blocks of %d, and a scale for each row", l.Scheme, l.Tile.Cols)
	case l.Scheme != 0:
		return fmt.Sprintf("%v, blocks of %d", l.Scheme, l.Tile.Cols)
	case l.Tile == matrix && len(stackOf(l.Shape)) > 0 && !l.SharesScale:
		return codes + ", a scale for each matrix"
	case l.Tile == matrix:
		return codes + ", one scale"
	case l.Tile == scaled.Shape{Rows: 1, Cols: matrix.Cols}:
		return codes + ", a scale for each row"
	}
	return fmt.Sprintf("%s, tiles of %d×%d", codes, l.Tile.Rows, l.Tile.Cols)
}
