// Package weights lays an operator's weights out as the kernels want them.
package weights

import (
	"github.com/half/half"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// runLen is how many codes are whole bytes at any width. Kernels take a run at a time.
const runLen = 8

// Packed is a matrix of codes and scales that is no view: it has its own rows, and only its own scales.
type Packed struct {
	format *microfloat.Format
	down   axis
	across axis

	codes []byte // Each row is whole runs, and ends in zero codes.
	pitch int    // in bytes

	scales []float32 // nil with a scheme

	scheme      mx.Scheme
	scaleCodes  []byte
	blockScales [256]float32 // the value of each scale code
	fullScales  [256]float32 // the same, times the tensor scale
	tensorScale float32
}

// An axis is the rows or the columns of a window, with the tiles that it touches.
type axis struct {
	start, len int
	firstTile  int
	tile, skip int // The window starts skip into its first tile. Neither is more than len.
}

func newAxis(start, n, tile int) axis {
	a := axis{start: start, len: n, firstTile: start / tile, tile: min(tile, n)}
	inFirst := min(tile-start%tile, n)
	a.skip = a.tile - inFirst
	return a
}

func (a axis) tileOf(i int) int { return (i + a.skip) / a.tile }
func (a axis) tiles() int       { return a.tileOf(a.len-1) + 1 }

// changesOnlyAt reports whether every tile but the first starts on a multiple of n.
func (a axis) changesOnlyAt(n int) bool {
	inFirst := a.tile - a.skip
	return a.tiles() == 1 || inFirst%n == 0 && (a.tiles() == 2 || a.tile%n == 0)
}

// NewPacked copies packed weights, which are not empty.
func NewPacked(s linalg.Storage) *Packed {
	p := &Packed{
		format:      s.Codes.Format,
		down:        newAxis(s.Row, s.Rows, s.TileRows),
		across:      newAxis(s.Col, s.Cols, s.TileCols),
		tensorScale: 1,
	}
	if s.Transposed {
		p.down, p.across = p.across, p.down
	}
	p.pitch = count.Groups(p.across.len, runLen) * p.format.Width()
	stored := s.CopyCodes(count.Groups(s.Cols, runLen) * runLen).Data
	if s.Transposed {
		p.transpose(stored)
	} else {
		p.codes = stored
	}
	if s.Blocks == nil {
		p.scales = gatherScales(p, s, s.Scales)
		return p
	}
	p.scheme, p.tensorScale = s.Blocks.Scheme, s.Blocks.TensorScale
	p.scaleCodes = gatherScales(p, s, s.Blocks.Scales.Data)
	p.blockScales = valuesOf(s.Blocks.Scales.Format, 1)
	p.fullScales = valuesOf(s.Blocks.Scales.Format, p.tensorScale)
	return p
}

// valuesOf returns each code's value times a scale, as the CPU has it.
func valuesOf(f *microfloat.Format, scale float32) (values [256]float32) {
	every := f.Make(1 << f.Width())
	for code := range every.Len {
		setCode(every.Data, code, f.Width(), byte(code))
	}
	microfloat.WidenScaled(values[:every.Len], every, scale)
	return values
}

func codeAt(data []byte, i, width int) byte {
	at, shift := i*width/8, i*width%8
	bits := uint(data[at])
	if shift+width > 8 {
		bits |= uint(data[at+1]) << 8
	}
	return byte(bits >> shift & (1<<width - 1))
}

// setCode takes a place that holds zeros.
func setCode(data []byte, i, width int, code byte) {
	at, shift := i*width/8, i*width%8
	data[at] |= code << shift
	if shift+width > 8 {
		data[at+1] |= code >> (8 - shift)
	}
}

func (p *Packed) row(i int) []byte { return p.codes[i*p.pitch:][:p.pitch] }

// transpose sets the codes from their transpose. It takes a band of rows at a time, so that those stay in the cache.
func (p *Packed) transpose(stored []byte) {
	const band = 128
	width, storedPitch := p.format.Width(), len(stored)/p.across.len
	p.codes = make([]byte, p.down.len*p.pitch)
	for top := 0; top < p.down.len; top += band {
		for j := range p.across.len {
			for i := top; i < min(top+band, p.down.len); i++ {
				setCode(p.row(i), j, width, codeAt(stored[j*storedPitch:], i, width))
			}
		}
	}
}

func gatherScales[T byte | float32](p *Packed, s linalg.Storage, all []T) []T {
	downStep, acrossStep := count.Groups(s.Stride, s.TileCols), 1
	if s.Transposed {
		downStep, acrossStep = acrossStep, downStep
	}
	own := make([]T, 0, p.down.tiles()*p.across.tiles())
	for i := range p.down.tiles() {
		for j := range p.across.tiles() {
			own = append(own, all[(p.down.firstTile+i)*downStep+(p.across.firstTile+j)*acrossStep])
		}
	}
	return own
}

// largestScale returns the largest magnitude of any finite scale in use.
func (p *Packed) largestScale() float32 {
	if p.scheme == 0 {
		return half.MaxAbs(p.scales)
	}
	var inUse [256]float32
	for _, code := range p.scaleCodes {
		inUse[code] = p.fullScales[code]
	}
	return half.MaxAbs(inUse[:])
}
