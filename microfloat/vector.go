package microfloat

import (
	"fmt"

	"github.com/half/half/internal/codec"
	"github.com/half/half/internal/mistake"
)

// Vector is Len codes of one Format, packed into a little-endian bit stream:
// FP4's even elements are the low nibbles, and FP6 has four codes in three bytes.
//
// Data must be exactly ⌈Len × Width / 8⌉ bytes, or the Vector's use panics.
// Writing to a Vector leaves the unused bits of its last byte as they are.
//
// A Vector goes through JSON and gob whole, and prints its values.
type Vector struct {
	Format *Format
	Len    int
	Data   []byte
}

// Make returns a Vector of n elements with code 0.
func (f *Format) Make(n int) Vector {
	if n < 0 {
		panic(fmt.Sprintf("microfloat: negative length %d", n))
	}
	return Vector{f, n, make([]byte, f.codec().Size(n))}
}

// At returns the value of element i.
func (v Vector) At(i int) float32 {
	c := v.checked(v.Len)
	if i < 0 || i >= v.Len {
		panic(fmt.Sprintf("microfloat: index %d out of range with length %d", i, v.Len))
	}
	return c.At(v.Data, i)
}

// Slice returns elements i to j-1, sharing v's Data. It panics unless element i
// starts a byte, as every eighth does in any format.
func (v Vector) Slice(i, j int) Vector {
	c := v.checked(v.Len)
	if i < 0 || j < i || j > v.Len {
		panic(fmt.Sprintf("microfloat: slice [%d:%d] out of range with length %d", i, j, v.Len))
	}
	if i%8*c.Width()%8 != 0 {
		panic(fmt.Sprintf("microfloat: element %d of %d-bit codes does not start a byte", i, c.Width()))
	}
	return Vector{v.Format, j - i, v.Data[c.Size(i):c.Size(j):c.Size(j)]}
}

// Pack fills dst from one code a byte, as ml_dtypes stores them. It ignores bits
// above the width.
func Pack(dst Vector, codes []uint8) { dst.checked(len(codes)).Pack(dst.Data, codes) }

// Unpack is the reverse of [Pack].
func Unpack(codes []uint8, src Vector) { src.checked(len(codes)).Unpack(codes, src.Data) }

// checked panics unless v is a valid Vector of n elements.
func (v Vector) checked(n int) *codec.Format {
	if v.Format == nil || v.Format.codec() == nil {
		panic("microfloat: Vector has no Format")
	}
	c := v.Format.codec()
	if v.Len != n {
		panic(mistake.Lengths{Package: "microfloat", X: v.Len, Y: n}.Error())
	}
	if n < 0 || len(v.Data) != c.Size(n) {
		panic(fmt.Sprintf("microfloat: %d codes of %d bits take %d bytes, not %d", n, c.Width(), c.Size(n), len(v.Data)))
	}
	return c
}
