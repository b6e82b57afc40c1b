package values

import (
	"encoding/binary"
	"fmt"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// A slab is the stored bytes of a window of one matrix.
type slab struct {
	weight *convention.Weight // nil if the slab holds nothing
	matrix int64
	scaled.Window

	data   []byte
	pitch  int            // of the rows of data, in bytes
	scaled *scaled.Matrix // for a weight with scales

	// mapped, if set, returns all of a tensor's bytes without reading them, or nil.
	mapped func(*source.Tensor) []byte

	codes, scaleBytes, unswizzled, span pieces.Buffer[byte]
	scales                              pieces.Buffer[float32]
}

// Matrix returns one matrix of a weight that has scales. It shares the bytes that
// mapped gives, unless they are stored out of order.
func Matrix(w *convention.Weight, matrix int64, mapped func(*source.Tensor) []byte) (*scaled.Matrix, error) {
	shape := w.Layout.Matrix()
	if shape.Len() == 0 {
		return emptyMatrix(w.Layout), nil
	}
	s := slab{mapped: mapped}
	err := s.load(w, matrix, scaled.Window{Rows: shape.Rows, Cols: shape.Cols})
	return s.scaled, err
}

// emptyMatrix returns a matrix of no elements, which still has the layout's shape and encoding.
func emptyMatrix(l *convention.Layout) *scaled.Matrix {
	shape := l.Matrix()
	if l.Scheme != 0 {
		return scaled.InBlocks(shape, l.Scheme.Make(0))
	}
	shape.Cols = scaled.WholeBytes(l.Format, shape.Cols)
	return scaled.InTiles(shape, l.Format.Make(0), scaled.Shape{Rows: 1, Cols: max(1, shape.Cols)}, nil)
}

func (s *slab) holds(weight *convention.Weight, matrix int64, w scaled.Window) bool {
	holdsRows := w.Row >= s.Row && w.Row+w.Rows <= s.Row+s.Rows
	holdsCols := w.Col >= s.Col && w.Col+w.Cols <= s.Col+s.Cols
	return weight == s.weight && matrix == s.matrix && holdsRows && holdsCols
}

// storedForm returns the shape of a weight's matrices in its file, and the bits in a value.
func storedForm(w *convention.Weight) (shape scaled.Shape, bits int) {
	if w.Layout != nil {
		return w.Layout.Matrix(), w.Layout.Format.Width()
	}
	return convention.MatrixOf(w.Stored.Shape), w.DType.Bits()
}

// slabFor returns the window to load so as to read w. It is w with whole groups of 32 columns, since those start
// a byte and a block. A caller that reads columns gets up to 2 MiB of them: it will want the next
// ones too, and reading a few at a time would go over the file again and again.
func slabFor(weight *convention.Weight, w scaled.Window, readsColumns bool) scaled.Window {
	const group, mostBytes = 32, 2 << 20
	shape, bits := storedForm(weight)
	cols := w.Col%group + w.Cols
	if readsColumns {
		if l := weight.Layout; l != nil && l.Scheme == 0 {
			bits += 64 / l.Tile.Rows / l.Tile.Cols // A number is held as it is stored, and as a float32.
		}
		cols = max(cols, mostBytes*8/bits/w.Rows/group*group)
	}
	w.Col -= w.Col % group
	w.Cols = min(shape.Cols-w.Col, (cols+group-1)/group*group)
	return w
}

func (s *slab) load(weight *convention.Weight, matrix int64, w scaled.Window) (err error) {
	s.weight = nil
	shape, bits := storedForm(weight)
	if shape.Cols%8*bits%8 != 0 {
		return fault.Unsupported("a row of %d codes in %s is not whole bytes", shape.Cols, weight.DType)
	}
	inBytes := func(n int) int { return int(int64(n) * int64(bits) / 8) }
	s.pitch = inBytes(w.Cols)
	part := rectangle{
		tensor: weight.Stored,
		pitch:  inBytes(shape.Cols),
		top:    matrix*int64(shape.Rows) + int64(w.Row), rows: w.Rows,
		left: inBytes(w.Col), width: s.pitch,
	}
	isInOrder := weight.Layout == nil || !weight.Layout.IsHighNibbleFirst
	s.data, err = s.read(part, &s.codes, isInOrder)
	if err == nil && weight.Layout != nil {
		err = s.loadScales(weight.Layout, matrix, w)
	}
	if err == nil {
		s.weight, s.matrix, s.Window = weight, matrix, w
	}
	return err
}

// A rectangle is some bytes of each of some rows of a tensor.
type rectangle struct {
	tensor      *source.Tensor
	pitch       int
	top         int64
	rows        int
	left, width int
}

// read returns a rectangle's bytes, row after row: in room, or if mayShare, perhaps in the mapping.
func (s *slab) read(part rectangle, room *pieces.Buffer[byte], mayShare bool) ([]byte, error) {
	offset, size := part.top*int64(part.pitch)+int64(part.left), part.rows*part.width
	if part.width == part.pitch && mayShare && s.mapped != nil {
		if all := s.mapped(part.tensor); all != nil {
			return all[offset:][:size:size], nil
		}
	}
	dst := room.Take(size)
	if part.width == part.pitch || part.rows == 1 {
		return dst, part.tensor.ReadAt(dst, offset)
	}
	// A call costs about as much as copying 4 KiB, so shorter gaps are read through.
	const shortGap, longestSpan = 4 << 10, 256 << 10
	together := 1
	if part.pitch-part.width <= shortGap {
		together = max(1, longestSpan/part.pitch)
	}
	for top := 0; top < part.rows; top += together {
		rows := min(together, part.rows-top)
		span := s.span.Take((rows-1)*part.pitch + part.width)
		if err := part.tensor.ReadAt(span, offset+int64(top)*int64(part.pitch)); err != nil {
			return nil, err
		}
		for i := range rows {
			copy(dst[(top+i)*part.width:][:part.width], span[i*part.pitch:])
		}
	}
	return dst, nil
}

// tilesUnder returns the tiles that a window touches.
func tilesUnder(w scaled.Window, tile scaled.Shape) scaled.Window {
	row, col := w.Row/tile.Rows, w.Col/tile.Cols
	lastRow, lastCol := (w.Row+w.Rows-1)/tile.Rows, (w.Col+w.Cols-1)/tile.Cols
	return scaled.Window{Row: row, Rows: lastRow + 1 - row, Col: col, Cols: lastCol + 1 - col}
}

// readCells reads a window of one of a stack of grids, whose cells have size bytes.
func (s *slab) readCells(t *source.Tensor, grid scaled.Shape, matrix int64, w scaled.Window, size int) ([]byte, error) {
	top := matrix*int64(grid.Rows) + int64(w.Row)
	return s.read(rectangle{t, grid.Cols * size, top, w.Rows, w.Col * size, w.Cols * size}, &s.scaleBytes, true)
}

// loadScales makes the scaled matrix of the codes that have been loaded.
func (s *slab) loadScales(l *convention.Layout, matrix int64, w scaled.Window) error {
	if l.Scheme != 0 {
		return s.loadBlocks(l, matrix, w)
	}
	if l.SharesScale {
		matrix = 0
	}
	tiles, dtype := tilesUnder(w, l.Tile), l.Scale.Facts()
	if l.Scale.DType == safetensors.U8 {
		dtype = tensorfile.FactsOf(safetensors.F8E8M0)
	}
	data, err := s.readCells(l.Scale, l.Matrix().Tiles(l.Tile), matrix, tiles, dtype.Bits/8)
	if err != nil {
		return err
	}
	scales := s.scales.Take(tiles.Rows * tiles.Cols)
	pieces.Decode(scales, data, dtype)
	codes := microfloat.Vector{Format: l.Format, Len: w.Rows * w.Cols, Data: s.data}
	overhang := scaled.Shape{Rows: w.Row % l.Tile.Rows, Cols: w.Col % l.Tile.Cols}
	s.scaled = scaled.PieceInTiles(scaled.Shape{Rows: w.Rows, Cols: w.Cols}, codes, l.Tile, overhang, scales)
	return nil
}

func (s *slab) loadBlocks(l *convention.Layout, matrix int64, w scaled.Window) error {
	scales, err := s.readScaleCodes(l, matrix, tilesUnder(w, l.Tile))
	if err != nil {
		return err
	}
	if l.IsHighNibbleFirst {
		swapNibbles(s.data)
	}
	blocks, err := l.Scheme.FromBytes(w.Rows*w.Cols, s.data, scales)
	if err != nil {
		return err
	}
	shape := scaled.Shape{Rows: w.Rows, Cols: w.Cols}
	if l.HasSecondByRow {
		rowScales, err := s.readRowScales(l.Second, w)
		s.scaled = scaled.InRowBlocks(shape, blocks, rowScales)
		return err
	}
	if l.Second != nil {
		blocks.TensorScale, err = readSecondScale(l, matrix)
	}
	s.scaled = scaled.InBlocks(shape, blocks)
	s.scaled.DividesByTensorScale = l.DividesBySecond
	return err
}

// readRowScales returns the numbers in t that belong to the rows of a window.
func (s *slab) readRowScales(t *source.Tensor, w scaled.Window) ([]float32, error) {
	size := t.DType.Bits() / 8
	data, scales := s.span.Take(w.Rows*size), s.scales.Take(w.Rows)
	err := t.ReadAt(data, int64(w.Row)*int64(size))
	pieces.Decode(scales, data, t.Facts())
	return scales, err
}

func (s *slab) readScaleCodes(l *convention.Layout, matrix int64, blocks scaled.Window) ([]byte, error) {
	grid := l.Matrix().Tiles(l.Tile)
	if !l.IsSwizzled {
		return s.readCells(l.Scale, grid, matrix, blocks, 1)
	}
	patch := convention.Patch
	patches := tilesUnder(blocks, patch)
	data, err := s.readCells(l.Scale, grid.Tiles(patch), matrix, patches, patch.Len())
	if err != nil {
		return nil, err
	}
	scales := s.unswizzled.Take(blocks.Rows * blocks.Cols)
	for i := range blocks.Rows {
		row := blocks.Row + i
		ofRow := data[(row/patch.Rows-patches.Row)*patches.Cols*patch.Len():]
		for j := range blocks.Cols {
			block := blocks.Col + j
			scales[i*blocks.Cols+j] = ofRow[(block/patch.Cols-patches.Col)*patch.Len()+convention.PlaceInPatch(row, block)]
		}
	}
	return scales, nil
}

// swapNibbles swaps the two FP4 codes in every byte. It takes whole blocks, which are multiples of eight bytes.
func swapNibbles(codes []byte) {
	const low = 0x0f0f0f0f0f0f0f0f
	for ; len(codes) >= 8; codes = codes[8:] {
		x := binary.LittleEndian.Uint64(codes)
		binary.LittleEndian.PutUint64(codes, x&low<<4|x>>4&low)
	}
}

func readSecondScale(l *convention.Layout, matrix int64) (float32, error) {
	var value [1]float32
	data := make([]byte, l.Second.DType.Bits()/8)
	if err := l.Second.ReadAt(data, min(matrix, l.Second.Len()-1)*int64(len(data))); err != nil {
		return 0, err
	}
	pieces.Decode(value[:], data, l.Second.Facts())
	largest := float32(microfloat.E4M3FN.Limits().Max) / value[0]
	if l.DividesBySecond && largest-largest != 0 {
		return 0, fmt.Errorf("its scales cannot be divided by %.200q, which is %v", l.Second.Name, value[0])
	}
	return value[0], nil
}
