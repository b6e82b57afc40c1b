package convention

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// A layer is a tensor of codes, as one exporter tries to read it. Its methods are
// the steps that exporters share.
type layer struct {
	name   string // of the weight, in the unquantised model
	codes  *source.Tensor
	all    source.Tensors
	config *Config
	taken  []*source.Tensor // what the exporter has explained so far
}

// find returns the first of the named companions that the layer has, or nil. For the weight x.weight,
// the companion "_scale" is x.weight_scale, ".scale" is x.weight.scale, and "scales" is x.scales.
func (l *layer) find(companions ...string) *source.Tensor {
	module, leaf := source.SplitName(l.name)
	for _, companion := range companions {
		var found *source.Tensor
		switch {
		case companion == tableScale:
			found = l.findTableScale()
		case companion[0] == '_' || companion[0] == '.':
			found = l.all.Find(l.name + companion)
		case leaf == "weight":
			found = l.all.Find(module + companion)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// activations returns the layer's scales for its inputs and outputs, which are no part of the weight's value.
func (l *layer) activations() (found []*source.Tensor) {
	for _, name := range activationNames {
		if t := l.find(name); t != nil && !slices.Contains(found, t) {
			found = append(found, t)
		}
	}
	return found
}

// take is find, and also records that the exporter has explained the companion.
func (l *layer) take(companions ...string) *source.Tensor {
	t := l.find(companions...)
	if t != nil {
		l.taken = append(l.taken, t)
	}
	return t
}

func (l *layer) readWithOneScale(scale *source.Tensor) (*Layout, error) {
	return l.readWithTwoScales(scale, nil)
}

// readWithTwoScales returns the layout that the dtypes and shapes of the codes and their scales show. second may be nil.
func (l *layer) readWithTwoScales(scale, second *source.Tensor) (*Layout, error) {
	layout, err := l.newLayout(scale, second)
	if err != nil {
		return nil, err
	}
	return layout, l.fitScales(layout)
}

// mxSchemes has the MX scheme of each format of elements.
var mxSchemes = map[*microfloat.Format]mx.Scheme{
	microfloat.E4M3FN: mx.MXFP8E4M3,
	microfloat.E5M2:   mx.MXFP8E5M2,
	microfloat.E2M3FN: mx.MXFP6E2M3,
	microfloat.E3M2FN: mx.MXFP6E3M2,
	microfloat.E2M1FN: mx.MXFP4,
}

// hasPowersOfTwo reports whether a scale's bytes may be E8M0 codes, which exporters often store as U8.
func hasPowersOfTwo(scale *source.Tensor) bool {
	return scale.DType == safetensors.U8 || scale.DType == safetensors.F8E8M0
}

// newLayout finds the format of the codes, and the scheme that the scales' dtypes suggest.
func (l *layer) newLayout(scale, second *source.Tensor) (layout *Layout, err error) {
	stored := l.codes.Facts()
	hasE4M3Scales := scale.DType == safetensors.F8E4M3 || scale.DType == safetensors.U8 && second != nil
	switch {
	case stored.Class == tensorfile.Microfloat && stored.Format != microfloat.E8M0FNU:
		layout, err = l.packedLayout(scale, l.codes.Shape, stored.Format, 1)
	case stored.Class == tensorfile.Integer && stored.Bits == 8 && (hasE4M3Scales || hasPowersOfTwo(scale)):
		layout, err = l.packedLayout(scale, l.codes.Shape, microfloat.E2M1FN, 2)
	default:
		err = unknownConvention(l.codes, scale)
	}
	if err != nil {
		return nil, err
	}
	layout.Second = second
	switch {
	case layout.Format == microfloat.E2M1FN && hasE4M3Scales:
		layout.Scheme = mx.NVFP4
		if second == nil {
			return nil, missingSecondScale(layout)
		}
	case second != nil:
		return nil, unknownConvention(l.codes, second)
	case hasPowersOfTwo(scale):
		layout.Scheme = mxSchemes[layout.Format]
	}
	return layout, nil
}

// packedLayout starts a layout for codes that are packed perElement to each element of a tensor of
// the given shape. Two FP4 codes in each byte of [4, 16] make a layout of [4, 32].
func (l *layer) packedLayout(scale *source.Tensor, shape []int, format *microfloat.Format, perElement int) (*Layout, error) {
	shape = slices.Clone(shape)
	if perElement > 1 {
		last := len(shape) - 1
		if last < 0 || shape[last] > math.MaxInt/perElement {
			return nil, unknownConvention(l.codes, scale)
		}
		shape[last] *= perElement
	}
	return &Layout{Codes: l.codes, Scale: scale, Shape: shape, Format: format}, nil
}

// fitScales sets the layout's tile, if its scales have the shapes and dtypes for one.
func (l *layer) fitScales(layout *Layout) error {
	if second := layout.Second; second != nil {
		isOneForEach := second.Len() == 1 || slices.Equal(second.Shape, stackOf(layout.Shape))
		if second.Facts().Class != tensorfile.Float || !isOneForEach {
			return misfit(second, l.codes)
		}
	}
	isNarrow := layout.Format.Width() < 8
	if layout.Scheme != 0 {
		fits := layout.fitsBlocks()
		if layout.IsSwizzled {
			fits = layout.fitsSwizzledBlocks()
		}
		if fits && layout.Scale.DType.Bits() == 8 {
			layout.Tile = scaled.Shape{Rows: 1, Cols: layout.Scheme.BlockLen()}
			return nil
		}
		if isNarrow || layout.IsSwizzled || !l.codes.Facts().IsFloat() {
			return misfit(layout.Scale, l.codes)
		}
		layout.Scheme = 0 // FP8 may have powers of two for its tiles.
	}
	if isNarrow || !hasPowersOfTwo(layout.Scale) && layout.Scale.Facts().Class != tensorfile.Float {
		return unknownConvention(l.codes, layout.Scale)
	}
	return l.fitTiles(layout)
}

// fitTiles sets the layout's tile, for scales that are numbers: one in all, one for each row, or one for
// each tile of the size that the config gives. It never works a size out from the shapes. Scales of
// [2, 2] for 192×192 codes may be tiles of 96, or tiles of 128 with short ones at the edges.
func (l *layer) fitTiles(layout *Layout) error {
	matrix := layout.Matrix()
	layout.Tile = scaled.Shape{Rows: max(matrix.Rows, 1), Cols: max(matrix.Cols, 1)}
	switch {
	case layout.Scale.Len() == 1 && len(layout.Scale.Shape) < 2:
		layout.SharesScale = true
		return nil
	case layout.scaleIs(matrix.Rows) || layout.scaleIs(matrix.Rows, 1):
		layout.Tile.Rows = 1
		return nil
	case layout.scaleIs():
		return nil
	}
	tiles, areSaid, err := l.config.groups.tilesFor(l.name)
	if err != nil {
		return err
	}
	tiles = slices.DeleteFunc(tiles, func(tile scaled.Shape) bool {
		n := matrix.Tiles(tile)
		return !layout.scaleIs(n.Rows, n.Cols) && !layout.scaleIs(n.Rows, 1, n.Cols, 1)
	})
	switch {
	case layout.Scale.Len() == 1 && !areSaid:
		layout.SharesScale = true
	case layout.scaleIs(1, 1) && (!areSaid || len(tiles) > 0):
	case len(tiles) == 0:
		return misfit(layout.Scale, l.codes)
	case len(tiles) > 1:
		return fmt.Errorf("the config has several sizes of tile that fit %v and %v", l.codes, layout.Scale)
	default:
		layout.Tile = tiles[0]
	}
	return nil
}

// errNotOurs lets another exporter say what is wrong with a layer.
var errNotOurs = errors.New("it is another exporter's")

// errMissingScale is the class of an exporter's error that it did not find a second scale.
var errMissingScale = errors.New("a scale is missing")

func misfit(scale, codes *source.Tensor) error {
	return fmt.Errorf("the scale %v does not fit the shape of %v", scale, codes)
}

func missingScale(codes *source.Tensor) error { return fmt.Errorf("the scale of %v is missing", codes) }

func missingSecondScale(l *Layout) error {
	return fault.Of(errMissingScale, "%v is NVFP4, and the second scale of %v is missing", l.Codes, l.Scale)
}

func unknownConvention(codes, companion *source.Tensor) error {
	if codes.Facts().Class == tensorfile.Integer {
		return fault.Unsupported("it is quantised to integers, or in a way that is not known: %v with %v", codes, companion)
	}
	return fault.Unsupported("it is quantised in a way that is not known: %v with %v", codes, companion)
}
