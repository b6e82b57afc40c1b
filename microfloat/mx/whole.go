package mx

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// An origin is where a Slice of NVFP4 lies. All the blocks of a whole share one
// tensor scale, so quantising a slice must settle that scale with the whole.
type origin struct {
	parent, whole *Blocks // These are the same, except in a slice of a slice.
	start         int     // of the slice's scales, in the whole's
}

// originOf returns the origin of a slice of b, whose scales start at the given one of b's.
func (b *Blocks) originOf(start int) origin {
	switch {
	case b.Scheme != NVFP4:
		return origin{}
	case b.origin.whole == nil:
		return origin{parent: b, whole: b, start: start}
	}
	return origin{parent: b, whole: b.origin.whole, start: b.origin.start + start}
}

// Slices may be made while others are quantised, so TensorScale is read and set atomically there.

func (b *Blocks) loadTensorScale() float32 {
	return math.Float32frombits(atomic.LoadUint32((*uint32)(unsafe.Pointer(&b.TensorScale))))
}

func (b *Blocks) storeTensorScale(scale float32) {
	atomic.StoreUint32((*uint32)(unsafe.Pointer(&b.TensorScale)), math.Float32bits(scale))
}

// settling lets one slice at a time look at its whole. It is held only for that.
var settling sync.Mutex

// settleTensorScale gives b, and all that it is a slice of, the scale that b is about
// to be quantised with. It panics if that would change the values of other blocks.
func (b *Blocks) settleTensorScale(scale float32) {
	whole := b.origin.whole
	if whole == nil {
		b.TensorScale = scale
		return
	}
	settling.Lock()
	defer settling.Unlock()
	if b.Scales.Len == 0 {
		return
	}
	if whole.TensorScale != scale {
		if b.hasFilledNeighbours() {
			panic(fmt.Sprintf("mx: this slice needs the NVFP4 tensor scale %v, but other blocks of its whole have %v; "+
				"give every slice the whole's Options.MaxAbs, and to fill it anew, first set its TensorScale",
				scale, whole.TensorScale))
		}
		whole.storeTensorScale(scale)
	}
	for part := b; part != nil && part.TensorScale != scale; part = part.origin.parent {
		part.storeTensorScale(scale)
	}
	// No scale code that Quantize picks is 0. So from now on, other slices see this one as filled.
	b.Scales.Data[0] = 1
}

// hasFilledNeighbours reports whether any block outside a slice has a scale code.
func (b *Blocks) hasFilledNeighbours() bool {
	scales := b.origin.whole.Scales.Data
	isSet := func(code byte) bool { return code != 0 }
	before, after := scales[:min(b.origin.start, len(scales))], scales[min(b.origin.start+b.Scales.Len, len(scales)):]
	return slices.ContainsFunc(before, isSet) || slices.ContainsFunc(after, isSet)
}
