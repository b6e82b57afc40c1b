package checkpoint

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// parts are the tensors of a quantised weight. The last two may be nil.
type parts struct{ codes, scale, second, zero *tensor }

// A layout says how parts make a stack of matrices. Scales are codes for the
// blocks of a scheme, or else numbers for tiles.
type layout struct {
	parts
	shape      []int
	dtype      safetensors.DType
	rows, cols int

	scheme     mx.Scheme
	divides    bool // the second scale does
	isComfy    bool // scales are swizzled, and FP4 has the high nibble first
	transposes bool // the unquantised model has each matrix transposed

	tile     tile
	isShared bool // one scale serves the whole stack
}

type tile struct{ rows, cols int }

func ceilDiv(n, d int) int { return n/d + min(n%d, 1) }

var blockSchemes = map[safetensors.DType]mx.Scheme{
	safetensors.F8E4M3: mx.MXFP8E4M3, safetensors.F8E5M2: mx.MXFP8E5M2,
	safetensors.F6E2M3: mx.MXFP6E2M3, safetensors.F6E3M2: mx.MXFP6E3M2, safetensors.F4: mx.MXFP4,
}

func newLayout(p parts, name string, c *config) (*layout, error) {
	l := &layout{parts: p, shape: slices.Clone(p.codes.Shape), dtype: p.codes.DType}
	marker, err := c.comfyFormat(name)
	if err != nil {
		return nil, err
	}
	if err := l.unpack(marker); err != nil {
		return nil, err
	}
	l.rows, l.cols = matrixOf(l.shape)
	isE8 := p.scale.DType == safetensors.U8 || p.scale.DType == safetensors.F8E8M0
	if l.scheme != mx.NVFP4 && isE8 {
		l.scheme = blockSchemes[l.dtype]
	}
	l.isComfy = marker != "" && l.scheme != 0
	switch {
	case p.second != nil && l.scheme != mx.NVFP4:
		return nil, unknownConvention(p.codes, p.second)
	case l.scheme == mx.NVFP4 && p.second == nil && p.codes.DType != safetensors.U32:
		return nil, fmt.Errorf("%v is NVFP4, and the second scale of %v is missing", p.codes, p.scale)
	case p.second != nil && (p.second.facts().Class != tensorfile.Float || p.second.Len() != 1 && !slices.Equal(p.second.Shape, l.stack())):
		return nil, l.misfit(p.second)
	case l.scheme != 0 && l.fitsBlocks():
		l.divides = p.second != nil && strings.HasSuffix(p.second.Name, "_global_scale")
		return l, nil
	case l.scheme != 0 && (l.isComfy || l.dtype.Bits() < 8):
		return nil, l.misfit(p.scale)
	case l.dtype.Bits() < 8 || !isE8 && p.scale.facts().Class != tensorfile.Float:
		return nil, unknownConvention(p.codes, p.scale)
	}
	l.scheme = 0
	return l, l.findTile(name, c)
}

// unpack finds what the stored dtype holds.
func (l *layout) unpack(marker string) error {
	scale, last := l.scale, len(l.shape)-1
	hasCodedScales := scale.DType == safetensors.U8 || scale.DType == safetensors.F8E8M0 || scale.DType == safetensors.F8E4M3
	_, isBlocks := gptOssBlocks(l.codes)
	perWord := 1
	switch isByte := l.dtype == safetensors.U8 || l.dtype == safetensors.I8; {
	case l.codes.facts().Class == tensorfile.Microfloat && l.dtype != safetensors.F8E8M0:
	case isByte && comfyBytes[marker] != "":
		l.dtype = comfyBytes[marker]
	case !hasCodedScales || last < 0 || l.shape[last] > math.MaxInt/32:
		return unknownConvention(l.codes, scale)
	case isBlocks && (last < 2 || l.shape[last] != 16 || l.shape[last-1] > math.MaxInt/32):
		return l.misfit(scale)
	case isBlocks:
		l.shape, l.dtype, perWord, l.transposes = l.shape[:last], safetensors.F4, 32, last == 3 && strings.HasSuffix(l.codes.Name, "_blocks")
	case isByte:
		l.dtype, perWord = safetensors.F4, 2
	case l.dtype == safetensors.U32 && len(scale.Shape) == len(l.shape):
		// MLX's mode shows in the words for each scale: 2, 4 or 8.
		if l.dtype, perWord = safetensors.F4, 8; l.shape[last] == 8*scale.Shape[last] {
			l.dtype, perWord = safetensors.F8E4M3, 4
		} else if l.shape[last] == 2*scale.Shape[last] {
			l.scheme = mx.NVFP4
		}
	default:
		return unknownConvention(l.codes, scale)
	}
	if perWord > 1 {
		l.shape[len(l.shape)-1] *= perWord
	}
	if l.dtype == safetensors.F4 && (scale.DType == safetensors.F8E4M3 || scale.DType == safetensors.U8 && (l.second != nil || marker == "nvfp4")) {
		l.scheme = mx.NVFP4
	}
	return nil
}

// matrixOf returns the last two dimensions, with 1 for any that is missing.
func matrixOf(shape []int) (rows, cols int) {
	padded := append([]int{1, 1}, shape[max(0, len(shape)-2):]...)
	return padded[len(padded)-2], padded[len(padded)-1]
}

// stack returns the dimensions before those.
func (l *layout) stack() []int { return l.shape[:max(0, len(l.shape)-2)] }

func (l *layout) scaleIs(eachMatrix ...int) bool {
	return slices.Equal(l.scale.Shape, slices.Concat(l.stack(), eachMatrix))
}

func (l *layout) fitsBlocks() bool {
	perRow := l.cols / l.scheme.BlockLen()
	switch {
	case l.cols%l.scheme.BlockLen() != 0:
		return false
	case l.isComfy:
		return len(l.shape) == 2 && l.scaleIs(ceilDiv(l.rows, swizzleRows)*swizzleRows, ceilDiv(perRow, swizzleCols)*swizzleCols)
	}
	return l.scaleIs(l.rows, perRow)
}

// findTile never works a size out from the shapes, which short tiles would make wrong.
func (l *layout) findTile(name string, c *config) error {
	tiles, err := c.tilesFor(name)
	tiles = slices.DeleteFunc(tiles, func(t tile) bool {
		down, across := ceilDiv(l.rows, t.rows), ceilDiv(l.cols, t.cols)
		return !l.scaleIs(down, across) && !l.scaleIs(down, 1, across, 1)
	})
	l.tile = tile{max(l.rows, 1), max(l.cols, 1)}
	switch {
	case l.scale.Len() == 1 && (len(l.scale.Shape) < 2 || len(c.groups) == 0):
		l.isShared = true
	case l.scaleIs(l.rows) || l.scaleIs(l.rows, 1):
		l.tile.rows = 1
	case l.scaleIs() || l.scaleIs(1, 1) && (len(c.groups) == 0 || len(tiles) > 0):
	case err != nil:
		return err
	case len(tiles) == 0:
		return l.misfit(l.scale)
	case len(slices.Compact(tiles)) > 1:
		return fmt.Errorf("the config has several sizes of tile that fit %v and %v", l.codes, l.scale)
	default:
		l.tile = tiles[0]
	}
	return nil
}

func (l *layout) misfit(scale *tensor) error {
	return fmt.Errorf("the scale %v does not fit the shape of %v", scale, l.codes)
}

func (l *layout) format() *microfloat.Format { return tensorfile.FactsOf(l.dtype).Format }

func (l *layout) String() string {
	switch {
	case l.scheme != 0 && l.isComfy:
		return fmt.Sprintf("%v, blocks of %d, swizzled", l.scheme, l.scheme.BlockLen())
	case l.scheme != 0:
		return fmt.Sprintf("%v, blocks of %d", l.scheme, l.scheme.BlockLen())
	case l.tile == tile{l.rows, l.cols} && len(l.stack()) > 0 && !l.isShared:
		return "FP8, a scale for each matrix"
	case l.tile == tile{l.rows, l.cols}:
		return "FP8, one scale"
	case l.tile == tile{1, l.cols}:
		return "FP8, a scale for each row"
	}
	return fmt.Sprintf("FP8, tiles of %d×%d", l.tile.rows, l.tile.cols)
}
