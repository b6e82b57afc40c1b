package weights

import (
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
)

// Plain returns a matrix, or its transpose, with each row padded to whole runs.
func Plain[T linalg.Element](m linalg.Matrix[T], isTransposed bool, kind kernels.Kind) ([]byte, kernels.Weights) {
	rows, cols := m.Rows, m.Cols
	if isTransposed {
		rows, cols = cols, rows
	}
	pitch := count.Groups(cols, runLen) * runLen
	padded := make([]T, rows*pitch)
	for i := range m.Rows {
		row := m.Data[i*m.Stride:][:m.Cols]
		if !isTransposed {
			copy(padded[i*pitch:], row)
			continue
		}
		for j, x := range row {
			padded[j*pitch+i] = x
		}
	}
	size := len(driver.Bytes(padded[:1]))
	w := kernels.Weights{Pitch: uint64(pitch * size), Width: uint32(8 * size), Kind: kind}
	w.TileRows, w.TileCols = 1, 1 // A compiler may divide by these before it looks at the Scaling.
	return driver.Bytes(padded), w
}

// size is what the codes and scales take as they are stored.
func (p *Packed) size() int { return len(p.codes) + len(p.scaleCodes) + 4*len(p.scales) }

// Portable returns the two tables, the codes and the scales, as the portable kernel takes them.
func (p *Packed) Portable() ([]byte, kernels.Weights) {
	values := valuesOf(p.format, 1)
	padding := make([]byte, -len(p.codes)&3) // This aligns float32 scales.
	w := kernels.Weights{
		Pitch:       uint64(p.pitch),
		ScalesAt:    uint64(kernels.TablesSize + len(p.codes) + len(padding)),
		Width:       uint32(p.format.Width()),
		Scaling:     kernels.ByFloats,
		TileRows:    uint32(p.down.tile),
		TileCols:    uint32(p.across.tile),
		RowSkip:     uint32(p.down.skip),
		ColSkip:     uint32(p.across.skip),
		TilesAcross: uint32(p.across.tiles()),
	}
	scales := driver.Bytes(p.scales)
	if p.scheme != 0 {
		w.Scaling, scales = kernels.ByCodes, p.scaleCodes
	}
	if float64(half.MaxAbs(values[:]))*float64(p.largestScale()) > math.MaxFloat32 {
		w.MayOverflow = 1
	}
	return slices.Concat(driver.Bytes(values[:]), driver.Bytes(p.fullScales[:]), p.codes, padding, scales), w
}
