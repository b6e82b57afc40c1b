package codec

import (
	"math"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// A Matrix is rows of packed codes, with a float32 scale for each tile or a scale
// code for each block. Its methods take a first column that is a multiple of 32.
type Matrix struct {
	format        *Format
	cols, rowSize int // the second in bytes
	codes         []byte

	tileRows, tileCols, tilesPerRow int
	tileScales                      []float32

	blockFormat            *Format // nil for tiles
	blockLen, blocksPerRow int
	blockCodes             []byte
	tensorScale            *float32
}

// TiledMatrix takes rows of whole bytes, and tiles no larger than the matrix.
func TiledMatrix(f *Format, cols int, codes []byte, tileRows, tileCols int, scales []float32) Matrix {
	return Matrix{
		format: f, cols: cols, rowSize: f.Size(cols), codes: codes,
		tileRows: tileRows, tileCols: tileCols, tilesPerRow: (cols-1)/tileCols + 1, tileScales: scales,
	}
}

// BlockMatrix takes rows of whole blocks. The scales are as for BlockScales.
func BlockMatrix(f *Format, cols int, codes []byte, scaleFormat *Format, scaleCodes []byte, blockLen int, tensorScale *float32) Matrix {
	return Matrix{
		format: f, cols: cols, rowSize: f.Size(cols), codes: codes,
		blockFormat: scaleFormat, blockLen: blockLen, blocksPerRow: cols / blockLen, blockCodes: scaleCodes, tensorScale: tensorScale,
	}
}

func (m *Matrix) codesFrom(row, col int) []byte { return m.codes[row*m.rowSize+m.format.Size(col):] }

// Extent says where n codes of a row lie, for a prefetch. Sizes are in bytes.
func (m *Matrix) Extent(row, col, n int) (address uintptr, size, rowPitch int) {
	return uintptr(unsafe.Pointer(&m.codesFrom(row, col)[0])), m.format.Size(n), m.rowSize
}

// WidenRows is WidenScaled for n columns of some rows, which go pitch apart in dst.
func (m *Matrix) WidenRows(dst []float32, pitch, row, rows, col, n int) {
	if m.blockFormat == nil {
		for at, n := range isa.Pieces(n, tiledRunLen) {
			m.widenTiles(dst[at:], pitch, row, rows, col+at, n)
		}
		return
	}
	j, firstBlock := m.widening(BlockScales(m.blockFormat, nil, m.blockLen, *m.tensorScale)), col/m.blockLen
	for i := range rows {
		j.scales.codes = m.blockCodes[(row+i)*m.blocksPerRow+firstBlock:]
		j.run(element.SpanOf[half.BF16](dst[i*pitch:][:n]), m.codesFrom(row+i, col), 0, n)
	}
}

func (m *Matrix) widening(s Scales) widening {
	j := widening{format: m.format, decoder: m.format.decoder(true), scales: s, isScaled: true, limit: math.MaxFloat32}
	j.chooseRoute()
	return j
}

// tiledRunLen is as many elements as a byte can number the shortest blocks of.
const tiledRunLen = 256 * groupLen / 2

// widenTiles passes tiles off as blocks, whose scale codes count along the row.
func (m *Matrix) widenTiles(dst []float32, pitch, row, rows, col, n int) {
	var values [256]float32
	var numbers [256]byte
	firstTile, lastTile, blockLen := col/m.tileCols, (col+n-1)/m.tileCols, groupLen
	if firstTile < lastTile && m.tileCols%groupLen != 0 {
		blockLen /= 2
	}
	for b, number, left := 0, byte(0), m.tileCols-col%m.tileCols; b*blockLen < n; b++ {
		if numbers[b], left = number, left-blockLen; left <= 0 {
			number, left = number+1, m.tileCols
		}
	}
	j := m.widening(Scales{&values, numbers[:], groupLen / blockLen, 1})
	areBlocks := (firstTile == lastTile || m.tileCols%blockLen == 0) && j.decoder.plan.unit == 1
	for i := 0; i < rows; {
		scales := m.tileScales[(row+i)/m.tileRows*m.tilesPerRow:][firstTile : lastTile+1]
		// The kernels would not give the one NaN that other scales can make.
		isQuick := areBlocks && areRegular(scales)
		copy(values[:], scales)
		for end := i + min(rows-i, m.tileRows-(row+i)%m.tileRows); i < end; i++ {
			if out, codes := dst[i*pitch:][:n], m.codesFrom(row+i, col); isQuick {
				j.run(element.SpanOf[half.BF16](out), codes, 0, n)
			} else {
				Widen(m.format, out, codes)
				scaleTiles(out, scales, m.tileCols-col%m.tileCols, m.tileCols)
			}
		}
	}
}

func areRegular(scales []float32) bool {
	for _, s := range scales {
		if !isRegular(s) {
			return false
		}
	}
	return true
}

func scaleTiles(values, scales []float32, firstLen, tileLen int) {
	n := firstLen
	for _, scale := range scales {
		tile := values[:min(n, len(values))]
		for i, x := range tile {
			if tile[i] = x * scale; !isFinite(tile[i]) {
				tile[i] = product(x, scale, math.MaxFloat32)
			}
		}
		values, n = values[len(tile):], tileLen
	}
}

func isFinite(x float32) bool { return x-x == 0 }
