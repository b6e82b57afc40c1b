package half

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// Encode converts src to T, as [Convert] does, and stores the values in dst in
// the given byte order:
//
//	half.Encode[half.BF16](raw, floats, binary.LittleEndian)
//
// dst may have any alignment. Encode panics unless it holds exactly len(src)
// values of T.
func Encode[T, S Float](dst []byte, src []S, order binary.ByteOrder) {
	EncodeWith[T](dst, src, order, Rounding{})
}

// EncodeWith is [Encode] under any Rounding, as [ConvertWith] is Convert. This gives
// the bytes of code that keeps the top half of each float32, except for some NaNs:
//
//	half.EncodeWith[half.BF16](raw, floats, binary.LittleEndian, half.Rounding{Mode: half.ToZero})
func EncodeWith[T, S Float](dst []byte, src []S, order binary.ByteOrder, r Rounding) {
	to, from := storedSpan[T](dst, len(src)), spanOf(src)
	softfloat.Mode(r.Mode).Check()
	swap := isForeign(order)
	if !swap && isAddressable(to) {
		convertWith(to, from, len(src), r)
		return
	}
	var words [stageLen]uint64
	stage := element.Span{Kind: to.Kind, Start: unsafe.Pointer(&words)}
	for i, n := range isa.Pieces(len(src), len(words)*8/to.Kind.Size()) {
		convertWith(stage, from.From(i), n, r)
		if swap {
			swapBytes(stage, n)
		}
		copyElements(to.From(i), stage, n)
	}
}

// Decode reads values of T from src in the given byte order, and converts them
// into dst as [Convert] does:
//
//	half.Decode[half.BF16](floats, raw, binary.LittleEndian)
//
// src may have any alignment. Decode panics unless it holds exactly len(dst)
// values of T.
func Decode[T, D Float](dst []D, src []byte, order binary.ByteOrder) {
	to, from := spanOf(dst), storedSpan[T](src, len(dst))
	swap := isForeign(order)
	if !swap && isAddressable(from) {
		convertNearest(to, from, len(dst))
		return
	}
	var words [stageLen]uint64
	stage := element.Span{Kind: from.Kind, Start: unsafe.Pointer(&words)}
	for i, n := range isa.Pieces(len(dst), len(words)*8/from.Kind.Size()) {
		copyElements(stage, from.From(i), n)
		if swap {
			swapBytes(stage, n)
		}
		convertNearest(to.From(i), stage, n)
	}
}

// storedSpan checks that raw is n values of T, and returns it as such.
func storedSpan[T Float](raw []byte, n int) element.Span {
	k := kindOf[T]()
	if want := int64(n) * int64(k.Size()); int64(len(raw)) != want {
		panic(fmt.Sprintf("half: %d values take %d bytes, not %d", n, want, len(raw)))
	}
	return element.Span{Kind: k, Start: unsafe.Pointer(unsafe.SliceData(raw))}
}

// isAddressable reports whether this CPU can load and store s where it lies.
func isAddressable(s element.Span) bool {
	return runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" || uintptr(s.Start)%uintptr(s.Kind.Size()) == 0
}

// orderProbe is global because bytes handed to an interface's method escape.
var orderProbe = []byte{0, 1}

func isForeign(order binary.ByteOrder) bool {
	return order.Uint16(orderProbe) != binary.NativeEndian.Uint16(orderProbe)
}

// swapBytes reverses the bytes of n elements, a word at a time. The stage is
// whole words, so it may run over into the rest of the last one.
func swapBytes(stage element.Span, n int) {
	words := element.Slice[uint64](stage, (n*stage.Kind.Size()+7)/8)
	switch stage.Kind.Size() {
	case 2:
		const evenBytes = 0x00ff00ff00ff00ff
		for i, w := range words {
			words[i] = w&evenBytes<<8 | w>>8&evenBytes
		}
	case 4:
		for i, w := range words {
			words[i] = bits.RotateLeft64(bits.ReverseBytes64(w), 32)
		}
	default:
		for i, w := range words {
			words[i] = bits.ReverseBytes64(w)
		}
	}
}
