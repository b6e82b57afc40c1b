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

	// inherited is the TensorScale that this package last gave the slice.
	// While the field still has that value, the caller has not assigned it.
	inherited float32
}

// originOf returns the origin of a slice of b, whose scales start at the given one of b's.
func (b *Blocks) originOf(start int, scale float32) origin {
	switch {
	case b.Scheme != NVFP4:
		return origin{}
	case b.origin.whole == nil:
		return origin{parent: b, whole: b, start: start, inherited: scale}
	}
	return origin{parent: b, whole: b.origin.whole, start: b.origin.start + start, inherited: scale}
}

// CurrentTensorScale returns the scale that b's values have. That is its TensorScale, except in a
// [Blocks.Slice] that you have not given one: there it is the whole's, which may have changed since.
func (b *Blocks) CurrentTensorScale() float32 {
	for b.followsParent() {
		b = b.origin.parent
	}
	return load(&b.TensorScale)
}

// followsParent reports whether b is a slice that takes its scale from what it was cut from.
// That ends if the caller assigns b's TensorScale, or if the parent gets other bytes, as when JSON is read into it.
func (b *Blocks) followsParent() bool {
	parent := b.origin.parent
	if parent == nil || math.Float32bits(load(&b.TensorScale)) != math.Float32bits(load(&b.origin.inherited)) {
		return false
	}
	at := b.origin.start - parent.origin.start
	return len(b.Scales.Data) == 0 || at >= 0 && at < len(parent.Scales.Data) && &parent.Scales.Data[at] == &b.Scales.Data[0]
}

// Slices may be made and read while others are quantised, so their scales are read and set atomically.

func load(scale *float32) float32 {
	return math.Float32frombits(atomic.LoadUint32((*uint32)(unsafe.Pointer(scale))))
}

func store(scale *float32, value float32) {
	atomic.StoreUint32((*uint32)(unsafe.Pointer(scale)), math.Float32bits(value))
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
		store(&whole.TensorScale, scale)
	}
	for part := b; part.origin.parent != nil; part = part.origin.parent {
		if part.TensorScale != scale || part.origin.inherited != scale {
			store(&part.TensorScale, scale)
			store(&part.origin.inherited, scale)
		}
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
