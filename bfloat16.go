package half

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/half/half/internal/softfloat"
)

// BF16 is a bfloat16 number: the top half of a float32, with a sign, 8 exponent
// bits and 7 mantissa bits. It is two bytes, and its zero value is +0.
//
// Like [Half] it is a struct: == compares bits, and [BF16.Equal] compares values.
type BF16 struct {
	BFloat16 uint16 // exported only so that encoding/binary and other reflection can fill it
}

const (
	bf16Inf       = inf32 >> 16
	bf16Quiet     = quiet32 >> 16
	bf16MaxBits32 = (bf16Inf - 1) << 16
)

// BF16FromBits returns the BF16 with the given bit pattern.
func BF16FromBits(b uint16) BF16 { return BF16{b} }

// BF16FromFloat32 returns the BF16 nearest to f, ties to even. A NaN keeps its
// sign and top payload bits and is made quiet.
func BF16FromFloat32(f float32) BF16 {
	b := math.Float32bits(f)
	if f != f {
		return BF16{uint16(b>>16) | bf16Quiet}
	}
	// Just under half of the last place, or exactly half if that place is odd.
	return BF16{uint16((b + 0x7fff + b>>16&1) >> 16)}
}

// BF16FromFloat64 returns the BF16 nearest to f, ties to even. It rounds once,
// which BF16FromFloat32(float32(f)) does not.
func BF16FromFloat64(f float64) BF16 { return BF16FromFloat32(shorten(f)) }

// Bits returns the bit pattern of b.
func (b BF16) Bits() uint16 { return b.BFloat16 }

// Float32 returns b exactly. Even a signalling NaN keeps its bits.
func (b BF16) Float32() float32 { return math.Float32frombits(uint32(b.BFloat16) << 16) }

// Float64 returns b exactly. A NaN keeps its sign and payload and is made quiet.
func (b BF16) Float64() float64 { return softfloat.Widen(b.Float32()) }

// Half returns the Half nearest to b, ties to even.
func (b BF16) Half() Half { return FromFloat32(b.Float32()) }

// IsNaN reports whether b is not a number.
func (b BF16) IsNaN() bool { return b.BFloat16&^sign16 > bf16Inf }

// IsInf reports whether b is +Inf if sign > 0, -Inf if sign < 0, or either if sign is 0.
func (b BF16) IsInf(sign int) bool { return isInf(b.BFloat16, bf16Inf, sign) }

// IsFinite reports whether b is neither infinite nor a NaN.
func (b BF16) IsFinite() bool { return b.BFloat16&bf16Inf != bf16Inf }

// IsNormal reports whether b is finite and neither zero nor subnormal.
func (b BF16) IsNormal() bool { return b.IsFinite() && b.BFloat16&bf16Inf != 0 }

// IsSubnormal reports whether b is nonzero and below [SmallestNormalBF16] in magnitude.
func (b BF16) IsSubnormal() bool { return b.BFloat16&bf16Inf == 0 && b.BFloat16&^sign16 != 0 }

// Signbit reports whether the sign bit of b is set, as it is in -0.
func (b BF16) Signbit() bool { return b.BFloat16&sign16 != 0 }

// Add returns b+y, rounded to nearest even. So do the other arithmetic methods;
// package functions such as [Add] take a [Rounding]. A result that is not a
// number is always [NaN], whatever the operands.
func (b BF16) Add(y BF16) BF16 { return bf16Result(b.Float32() + y.Float32()) }

// Sub returns b-y.
func (b BF16) Sub(y BF16) BF16 { return bf16Result(b.Float32() - y.Float32()) }

// Mul returns b×y.
func (b BF16) Mul(y BF16) BF16 { return bf16Result(b.Float32() * y.Float32()) }

// Div returns b/y.
func (b BF16) Div(y BF16) BF16 { return bf16Result(b.Float32() / y.Float32()) }

// Mod returns the remainder of b/y, as [math.Mod] does. It is exact.
func (b BF16) Mod(y BF16) BF16 { return bf16Result(mod32(b.Float32(), y.Float32())) }

// Sqrt returns the square root of b.
func (b BF16) Sqrt() BF16 { return bf16Result(sqrt32(b.Float32())) }

// FMA returns b×y+z, rounded once.
func (b BF16) FMA(y, z BF16) BF16 {
	return bf16Result(float32(sticky(oddSum(float64(b.Float32())*float64(y.Float32()), float64(z.Float32())))))
}

// Min returns the smaller of b and y, as the built-in min does: NaN if either is, and -0 before +0.
func (b BF16) Min(y BF16) BF16 { return bf16Result(min(b.Float32(), y.Float32())) }

// Max returns the larger of b and y, as the built-in max does.
func (b BF16) Max(y BF16) BF16 { return bf16Result(max(b.Float32(), y.Float32())) }

// Neg returns b with its sign bit flipped.
func (b BF16) Neg() BF16 { return BF16{b.BFloat16 ^ sign16} }

// Abs returns b with its sign bit cleared.
func (b BF16) Abs() BF16 { return BF16{b.BFloat16 &^ sign16} }

// CopySign returns b with the sign bit of y.
func (b BF16) CopySign(y BF16) BF16 { return BF16{b.BFloat16&^sign16 | y.BFloat16&sign16} }

// NextUp returns the least BF16 above b. +Inf stays +Inf.
func (b BF16) NextUp() BF16 { return BF16{next(b.BFloat16, 0, bf16Inf, bf16Quiet)} }

// NextDown returns the greatest BF16 below b. -Inf stays -Inf.
func (b BF16) NextDown() BF16 { return BF16{next(b.BFloat16, sign16, bf16Inf, bf16Quiet)} }

// Equal reports whether b and y are the same number: -0 equals +0, and a NaN equals nothing.
func (b BF16) Equal(y BF16) bool { return b.Float32() == y.Float32() }

// Less reports whether b < y. It is false if either is a NaN.
func (b BF16) Less(y BF16) bool { return b.Float32() < y.Float32() }

// LessEqual reports whether b ≤ y. It is false if either is a NaN.
func (b BF16) LessEqual(y BF16) bool { return b.Float32() <= y.Float32() }

// Compare returns -1, 0 or +1 as [cmp.Compare] does: NaNs come first and equal each other.
func (b BF16) Compare(y BF16) int { return cmp.Compare(b.Float32(), y.Float32()) }

// String returns the fewest digits that [Parse] turns back into b, as %v prints them.
func (b BF16) String() string { return text(b) }

// Format implements [fmt.Formatter] with the verbs and flags of float32. Without
// a precision %v and %g print the shortest digits; otherwise the value is exact.
func (b BF16) Format(s fmt.State, verb rune) { format(b, s, verb) }

// AppendText appends [BF16.String]. It allocates only to grow dst.
func (b BF16) AppendText(dst []byte) ([]byte, error) { return appendText(dst, b), nil }

// MarshalText returns [BF16.String].
func (b BF16) MarshalText() ([]byte, error) { return b.AppendText(nil) }

// UnmarshalText sets b as [Parse] does. Like the other Unmarshal methods, it leaves b alone on an error.
func (b *BF16) UnmarshalText(text []byte) error { return unmarshalText(b, text) }

// MarshalJSON returns b as a JSON number. NaN and Inf are errors.
func (b BF16) MarshalJSON() ([]byte, error) { return marshalJSON(b) }

// UnmarshalJSON reads a JSON number, quoted or not, and the "+Inf", "-Inf" and
// "NaN" that a map's keys may be. It ignores null.
func (b *BF16) UnmarshalJSON(data []byte) error { return unmarshalJSON(b, data) }

// AppendBinary appends the two bytes of b, little-endian.
func (b BF16) AppendBinary(dst []byte) ([]byte, error) {
	return binary.LittleEndian.AppendUint16(dst, b.BFloat16), nil
}

// MarshalBinary returns the two bytes of b, little-endian.
func (b BF16) MarshalBinary() ([]byte, error) { return b.AppendBinary(nil) }

// UnmarshalBinary reads exactly two bytes, little-endian.
func (b *BF16) UnmarshalBinary(data []byte) error { return unmarshalBinary(b, data) }

// bf16Result rounds the result of an operation.
func bf16Result(f float32) BF16 {
	if f != f {
		return BF16{bf16Inf | bf16Quiet}
	}
	return BF16FromFloat32(f)
}
