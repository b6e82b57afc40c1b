package half

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/half/half/internal/softfloat"
)

// Half is an IEEE 754 binary16 number: a sign, 5 exponent bits and 10 mantissa
// bits. It is two bytes, and its zero value is +0.
//
// It is a struct so that Half(3), a+b and float32(h), which would act on the
// bits, do not compile. The operator == compares bits; [Half.Equal] compares values.
type Half struct {
	Binary16 uint16 // exported only so that encoding/binary and other reflection can fill it
}

const (
	halfInf     = 0x7c00
	halfQuiet   = 0x0200
	halfNormal  = 0x0400 // the smallest
	halfDropped = 23 - 10
	halfRebias  = (127 - 15) << 23 // from Half's exponent field to float32's

	// The smallest normal and the largest Half, as float32 bits.
	halfNormalBits32 = halfRebias + halfNormal<<halfDropped
	halfMaxBits32    = halfRebias + (halfInf-1)<<halfDropped
)

// FromBits returns the Half with the given bit pattern.
func FromBits(b uint16) Half { return Half{b} }

// FromFloat32 returns the Half nearest to f, ties to even. From 65520 up that
// is infinity. A NaN keeps its sign and top payload bits and is made quiet.
func FromFloat32(f float32) Half {
	b := math.Float32bits(f)
	if b&^sign32 <= inf32 {
		return roundToHalf(b)
	}
	return Half{uint16(b>>16&sign16 | b>>halfDropped&^sign16 | halfQuiet)}
}

// FromFloat64 returns the Half nearest to f, ties to even. It rounds once,
// which FromFloat32(float32(f)) does not.
func FromFloat64(f float64) Half { return FromFloat32(shorten(f)) }

// Bits returns the bit pattern of h.
func (h Half) Bits() uint16 { return h.Binary16 }

// Float32 returns h exactly. A NaN keeps its sign and payload and is made quiet.
func (h Half) Float32() float32 {
	b := uint32(h.Binary16)
	if b&^sign16 <= halfInf {
		return float32(int32(b)-fromHalf.offset[b>>10]) * fromHalf.step[b>>10]
	}
	// Sign extension fills the three new exponent bits or leaves them for the OR.
	return math.Float32frombits(uint32(int16(b))<<halfDropped | inf32 | quiet32)
}

// Float64 returns h exactly. A NaN keeps its sign and payload and is made quiet.
func (h Half) Float64() float64 { return softfloat.Widen(h.Float32()) }

// BF16 returns the BF16 nearest to h, ties to even.
func (h Half) BF16() BF16 { return BF16FromFloat32(h.Float32()) }

// IsNaN reports whether h is not a number.
func (h Half) IsNaN() bool { return h.Binary16&^sign16 > halfInf }

// IsInf reports whether h is +Inf if sign > 0, -Inf if sign < 0, or either if sign is 0.
func (h Half) IsInf(sign int) bool { return isInf(h.Binary16, halfInf, sign) }

// IsFinite reports whether h is neither infinite nor a NaN.
func (h Half) IsFinite() bool { return h.Binary16&halfInf != halfInf }

// IsNormal reports whether h is finite and neither zero nor subnormal.
func (h Half) IsNormal() bool { return h.IsFinite() && h.Binary16&halfInf != 0 }

// IsSubnormal reports whether h is nonzero and below [SmallestNormalHalf] in magnitude.
func (h Half) IsSubnormal() bool { return h.Binary16&halfInf == 0 && h.Binary16&^sign16 != 0 }

// Signbit reports whether the sign bit of h is set, as it is in -0.
func (h Half) Signbit() bool { return h.Binary16&sign16 != 0 }

// Add returns h+y, rounded to nearest even. So do the other arithmetic methods;
// package functions such as [Add] take a [Rounding]. A result that is not a
// number is always [NaN], whatever the operands.
func (h Half) Add(y Half) Half { return halfResult(h.Float32() + y.Float32()) }

// Sub returns h-y.
func (h Half) Sub(y Half) Half { return halfResult(h.Float32() - y.Float32()) }

// Mul returns h×y.
func (h Half) Mul(y Half) Half { return halfResult(h.Float32() * y.Float32()) }

// Div returns h/y.
func (h Half) Div(y Half) Half { return halfResult(h.Float32() / y.Float32()) }

// Mod returns the remainder of h/y, as [math.Mod] does. It is exact.
func (h Half) Mod(y Half) Half { return halfResult(mod32(h.Float32(), y.Float32())) }

// Sqrt returns the square root of h.
func (h Half) Sqrt() Half { return halfResult(sqrt32(h.Float32())) }

// FMA returns h×y+z, rounded once.
func (h Half) FMA(y, z Half) Half {
	// The product is exact. Rounding the sum twice can only go wrong by way of a
	// tie, which has no bits below half of Half's last place.
	product, addend := h.Float32()*y.Float32(), z.Float32()
	if s := product + addend; math.Float32bits(s)&(1<<(halfDropped-1)-1) != 0 {
		return halfResult(s)
	}
	return halfResult(float32(sticky(oddSum(float64(product), float64(addend)))))
}

// Min returns the smaller of h and y, as the built-in min does: NaN if either is, and -0 before +0.
func (h Half) Min(y Half) Half { return halfResult(min(h.Float32(), y.Float32())) }

// Max returns the larger of h and y, as the built-in max does.
func (h Half) Max(y Half) Half { return halfResult(max(h.Float32(), y.Float32())) }

// Neg returns h with its sign bit flipped.
func (h Half) Neg() Half { return Half{h.Binary16 ^ sign16} }

// Abs returns h with its sign bit cleared.
func (h Half) Abs() Half { return Half{h.Binary16 &^ sign16} }

// CopySign returns h with the sign bit of y.
func (h Half) CopySign(y Half) Half { return Half{h.Binary16&^sign16 | y.Binary16&sign16} }

// NextUp returns the least Half above h. +Inf stays +Inf.
func (h Half) NextUp() Half { return Half{next(h.Binary16, 0, halfInf, halfQuiet)} }

// NextDown returns the greatest Half below h. -Inf stays -Inf.
func (h Half) NextDown() Half { return Half{next(h.Binary16, sign16, halfInf, halfQuiet)} }

// Equal reports whether h and y are the same number: -0 equals +0, and a NaN equals nothing.
func (h Half) Equal(y Half) bool { return h.Float32() == y.Float32() }

// Less reports whether h < y. It is false if either is a NaN.
func (h Half) Less(y Half) bool { return h.Float32() < y.Float32() }

// LessEqual reports whether h ≤ y. It is false if either is a NaN.
func (h Half) LessEqual(y Half) bool { return h.Float32() <= y.Float32() }

// Compare returns -1, 0 or +1 as [cmp.Compare] does: NaNs come first and equal each other.
func (h Half) Compare(y Half) int { return cmp.Compare(h.Float32(), y.Float32()) }

// String returns the fewest digits that [Parse] turns back into h, as %v prints them.
func (h Half) String() string { return text(h) }

// Format implements [fmt.Formatter] with the verbs and flags of float32. Without
// a precision %v and %g print the shortest digits; otherwise the value is exact.
func (h Half) Format(s fmt.State, verb rune) { format(h, s, verb) }

// AppendText appends [Half.String]. It allocates only to grow dst.
func (h Half) AppendText(dst []byte) ([]byte, error) { return appendText(dst, h), nil }

// MarshalText returns [Half.String].
func (h Half) MarshalText() ([]byte, error) { return h.AppendText(nil) }

// UnmarshalText sets h as [Parse] does. Like the other Unmarshal methods, it leaves h alone on an error.
func (h *Half) UnmarshalText(text []byte) error { return unmarshalText(h, text) }

// MarshalJSON returns h as a JSON number. NaN and Inf are errors.
func (h Half) MarshalJSON() ([]byte, error) { return marshalJSON(h) }

// UnmarshalJSON reads a JSON number, quoted or not, and the "+Inf", "-Inf" and
// "NaN" that a map's keys may be. It ignores null.
func (h *Half) UnmarshalJSON(data []byte) error { return unmarshalJSON(h, data) }

// AppendBinary appends the two bytes of h, little-endian.
func (h Half) AppendBinary(dst []byte) ([]byte, error) {
	return binary.LittleEndian.AppendUint16(dst, h.Binary16), nil
}

// MarshalBinary returns the two bytes of h, little-endian.
func (h Half) MarshalBinary() ([]byte, error) { return h.AppendBinary(nil) }

// UnmarshalBinary reads exactly two bytes, little-endian.
func (h *Half) UnmarshalBinary(data []byte) error { return unmarshalBinary(h, data) }

// halfResult rounds the result of an operation.
func halfResult(f float32) Half {
	if b := math.Float32bits(f); b&^sign32 <= inf32 {
		return roundToHalf(b)
	}
	return Half{halfInf | halfQuiet}
}
