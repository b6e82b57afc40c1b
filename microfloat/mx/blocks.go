package mx

import (
	"fmt"

	"github.com/half/half/internal/mistake"
	"github.com/half/half/microfloat"
)

// Blocks is a quantised slice: its elements, and a scale for each block of them.
// The last block may be short. Blocks go through JSON and gob whole, and print their values.
type Blocks struct {
	Scheme           Scheme
	Elements, Scales microfloat.Vector

	// TensorScale multiplies every NVFP4 scale; the other schemes ignore it.
	// compressed-tensors stores its reciprocal. For a slice, see [Blocks.CurrentTensorScale].
	TensorScale float32

	origin origin
}

// Make returns Blocks of n zeros.
func (s Scheme) Make(n int) *Blocks {
	l := s.layout()
	return &Blocks{Scheme: s, Elements: l.element.Make(n), Scales: l.scale.Make(l.blocks(n)), TensorScale: 1}
}

// FromBytes returns Blocks of n elements that use the given bytes, without a
// copy: packed elements, and one scale a byte. TensorScale is 1. The error says
// which size is wrong.
func (s Scheme) FromBytes(n int, elements, scales []byte) (*Blocks, error) {
	l := s.layout()
	if err := l.checkSizes(n, elements, scales); err != nil {
		return nil, err
	}
	return &Blocks{
		Scheme:      s,
		Elements:    microfloat.Vector{Format: l.element.Format, Len: n, Data: elements},
		Scales:      microfloat.Vector{Format: l.scale.Format, Len: len(scales), Data: scales},
		TensorScale: 1,
	}, nil
}

// Slice returns elements i to j-1, such as one row of a matrix. It shares b's
// bytes. It panics unless element i starts a block.
//
// A slice of NVFP4 has the values of its part of b, even after b is quantised again, unless you
// give it a TensorScale of its own. Quantising it sets b's TensorScale too: see [Options.MaxAbs].
func (b *Blocks) Slice(i, j int) *Blocks {
	part := b.slice(i, j) // apart, so that Slice inlines and its result can stay on the stack
	return &part
}

func (b *Blocks) slice(i, j int) Blocks {
	l := b.checked(b.Elements.Len)
	if i%b.Scheme.BlockLen() != 0 {
		panic(fmt.Sprintf("mx: element %d does not start a block of %d", i, b.Scheme.BlockLen()))
	}
	scale := b.CurrentTensorScale()
	return Blocks{
		Scheme:      b.Scheme,
		Elements:    b.Elements.Slice(i, j),
		Scales:      b.Scales.Slice(l.blocks(i), l.blocks(j)),
		TensorScale: scale,
		origin:      b.originOf(l.blocks(i), scale),
	}
}

func (l *layout) checkSizes(n int, elements, scales []byte) error {
	if n < 0 {
		return fmt.Errorf("mx: negative length %d", n)
	}
	if size := l.element.codec.Size(n); len(elements) != size || len(scales) != l.blocks(n) {
		return fmt.Errorf("mx: %d %s values take %d bytes of elements and %d of scales, not %d and %d",
			n, l.name, size, l.blocks(n), len(elements), len(scales))
	}
	return nil
}

// checked returns the layout of b's Scheme. It panics unless b is valid, and has n elements.
func (b *Blocks) checked(n int) *layout {
	l := b.Scheme.layout()
	if b.Elements.Len != n {
		panic(mistake.Lengths{Package: "mx", X: b.Elements.Len, Y: n}.Error())
	}
	if err := b.check(l); err != nil {
		panic(err.Error())
	}
	return l
}

func (b *Blocks) check(l *layout) error {
	n := b.Elements.Len
	if b.Elements.Format != l.element.Format || b.Scales.Format != l.scale.Format || b.Scales.Len != l.blocks(n) {
		return fmt.Errorf("mx: %s needs %v elements and %d scales in %v", l.name, l.element, l.blocks(n), l.scale)
	}
	return l.checkSizes(n, b.Elements.Data, b.Scales.Data)
}
