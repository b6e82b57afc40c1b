package mx

import (
	"fmt"

	"github.com/half/half"
	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/isa"
)

// Options says how [Quantize] picks scales. The zero value follows the OCP's
// specification for the MX schemes, and treats src as a whole NVFP4 tensor.
type Options struct {
	// Rule picks each block's scale. NVFP4 ignores all but [LeastError].
	Rule ScaleRule

	// MaxAbs is for NVFP4: half.MaxAbs of the whole tensor, when src is only a
	// part of it. Zero means src's own.
	//
	// A whole has one TensorScale, which quantising a [Blocks.Slice] of it sets. So
	// give every slice the same MaxAbs. Quantize panics if a slice needs another
	// scale than the whole has, while other blocks of the whole are filled. To fill
	// a whole anew, first set its TensorScale to [TensorScale](MaxAbs).
	//
	// Different slices may be quantised at the same time.
	MaxAbs float32
}

// Quantize fills dst from src, and sets dst.TensorScale. Elements round to
// nearest even and saturate. A block that holds a NaN or an infinity gets the
// scale NaN and codes of zero, so that all of it dequantises to NaN.
//
// It panics if the lengths differ, if o.Rule is invalid, if o.MaxAbs is negative or
// not finite, or if a slice of NVFP4 disagrees with its whole: see [Options.MaxAbs].
func Quantize[S half.Float](dst *Blocks, src []S, o Options) {
	l := dst.checked(len(src))
	if o.Rule > LeastError || !isMagnitude(o.MaxAbs) {
		panic(fmt.Sprintf("mx: invalid options %+v", o))
	}
	if dst.Scheme == NVFP4 && o.MaxAbs == 0 {
		o.MaxAbs = half.MaxAbs(src)
	}
	s := newScaler(l, o)
	dst.settleTensorScale(s.tensorScale)
	if floats, isFloat32 := any(src).([]float32); isFloat32 {
		s.quantize(dst, floats, 0)
	} else {
		quantizeStaged(&s, dst, src)
	}
}

// quantizeStaged quantises a src of another type than float32, by converting a piece at a time.
func quantizeStaged[S half.Float](s *scaler, dst *Blocks, src []S) {
	var floats [codec.BlocksLen]float32
	for i, n := range isa.Pieces(len(src), len(floats)) {
		half.Convert(floats[:n], src[i:i+n])
		s.quantize(dst, floats[:n], i)
	}
}

// quantize fills dst from element at on. Each piece is read for its scales, and
// then again, from the cache, by microfloat's own rounding kernel.
func (s *scaler) quantize(dst *Blocks, src []float32, at int) {
	const shortestBlock = 16
	var factors [codec.BlocksLen / shortestBlock]float32
	l := s.layout
	element := l.element.codec
	for i, n := range isa.Pieces(len(src), codec.BlocksLen) {
		elements := dst.Elements.Data[element.Size(at+i):element.Size(at+i+n)]
		scales := dst.Scales.Data[l.blocks(at+i):l.blocks(at+i+n)]
		isAnyBlank := s.scaleBlocks(scales, factors[:], src[i:i+n])
		if s.isSearching {
			s.search.improveBlocks(scales, factors[:], src[i:i+n])
		}
		codec.NarrowBlocks(element, elements, src[i:i+n], factors[:], l.blockShift, isAnyBlank)
	}
}

// Dequantize sets dst to each element of src times its scale. A product of
// finite factors saturates at D's largest value (float32's, for float64) rather
// than becoming Inf. It panics if the lengths differ.
func Dequantize[D half.Float](dst []D, src *Blocks) {
	l, tensorScale := src.checked(len(dst)), float32(1)
	if src.Scheme == NVFP4 {
		tensorScale = src.CurrentTensorScale()
	}
	scales := codec.BlockScales(l.scale.codec, src.Scales.Data, 1<<l.blockShift, tensorScale)
	codec.WidenScaled(l.element.codec, dst, src.Elements.Data, scales)
}
