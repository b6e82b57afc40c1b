package linalg

import (
	"math"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// Sum returns Σ x[i], added in float32.
func Sum[T Element](x []T) float32 { return total(spanOf(x), len(x), ofValues) }

// Norm returns the Euclidean norm, √Σ x[i]². A norm that a float32 can hold
// neither overflows nor vanishes on the way.
func Norm[T Element](x []T) float32 {
	squares := total(spanOf(x), len(x), ofSquares)
	if isSafeSumOfSquares(squares) {
		return float32(math.Sqrt(float64(squares)))
	}
	return float32(math.Sqrt(wideSquares(spanOf(x), len(x))))
}

// wideSquares sums in float64, where no square of a float32 leaves the range.
func wideSquares(x element.Span, n int) (sum float64) {
	if least, greatest := extremes(x, n); least == 0 && greatest == 0 {
		return 0 // Zeros are common, and this finds them at speed.
	}
	var stage [stageLen]float32
	for at, n := range isa.Pieces(n, stageLen) {
		for _, value := range widened(stage[:n], x.From(at)) {
			sum += float64(value) * float64(value)
		}
	}
	return sum
}

// summaryStep is how many elements the kernels of this file take at a time.
const summaryStep = 64

// A power says whether total adds elements or their squares.
type power bool

const ofValues, ofSquares power = false, true

func total(x element.Span, n int, p power) float32 {
	var sum float64
	for at, n := range isa.Pieces(n, runLen) {
		part, done := totalVectors(x.From(at), n, p)
		switch {
		case done == n:
		case p == ofSquares:
			// This kernel takes any tail, where the portable loop would take longer than all the rest.
			part += reduceChunk(products, x.From(at+done), x.From(at+done), n-done).main
		default:
			part += totalGeneric(x.From(at+done), n-done)
		}
		sum += float64(part)
	}
	return float32(sum)
}

func totalGeneric(x element.Span, n int) (sum float32) {
	var stage [stageLen]float32
	for at, n := range isa.Pieces(n, stageLen) {
		sum += sumFloats(widened(stage[:n], x.From(at)))
	}
	return sum
}

// sumFloats keeps four sums, so that additions need not wait for each other.
func sumFloats(x []float32) float32 {
	var a, b, c, d float32
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0], b+x[1], c+x[2], d+x[3]
	}
	for _, value := range x {
		a += value
	}
	return (a + b) + (c + d)
}

// MinMax returns the least and the greatest element, as Go's min and max do: -0 is
// less than 0, and a NaN makes both NaN. Of no elements it returns +Inf and -Inf.
func MinMax[T Element](x []T) (least, greatest float32) { return extremes(spanOf(x), len(x)) }

// A bitRange is the extremes of some floats' bits, as integers, each at the top of a uint32.
// Those give the floats' own extremes, since bits of one sign are in order of magnitude.
type bitRange struct {
	lowest, highest uint32
	highestSigned   int32
}

func (r *bitRange) add(bits uint32) {
	r.lowest = min(r.lowest, bits)
	r.highest = max(r.highest, bits)
	r.highestSigned = max(r.highestSigned, int32(bits))
}

func (r *bitRange) addAll(x element.Span, n int) {
	if x.Kind == element.Float32 {
		for _, bits := range element.Slice[uint32](x, n) {
			r.add(bits)
		}
		return
	}
	for _, bits := range element.Slice[uint16](x, n) {
		r.add(uint32(bits) << 16)
	}
}

func extremes(x element.Span, n int) (least, greatest float32) {
	if n == 0 {
		return float32(math.Inf(1)), float32(math.Inf(-1))
	}
	r := bitRange{lowest: math.MaxUint32, highestSigned: math.MinInt32}
	for at, n := range isa.Chunks(n) {
		done := r.addVectors(x.From(at), n)
		switch {
		case done == n:
		case done > 0:
			r.addVectors(x.From(at+n-summaryStep), summaryStep) // Seeing an element twice does no harm.
		default:
			r.addAll(x.From(at), n)
		}
	}
	// If all have one sign, the one nearest to zero is at one end.
	least, greatest = valueOf(r.lowest, x.Kind), valueOf(r.lowest, x.Kind)
	if hasNegative := int32(r.highest) < 0; hasNegative {
		least = valueOf(r.highest, x.Kind)
	}
	if hasPositive := r.highestSigned >= 0; hasPositive {
		greatest = valueOf(uint32(r.highestSigned), x.Kind)
	}
	if least != least || greatest != greatest {
		return quietNaN, quietNaN
	}
	return least, greatest
}

// valueOf returns the float whose bits are at the top of a uint32.
func valueOf(bits uint32, kind element.Kind) float32 {
	switch kind {
	case element.Half:
		return half.FromBits(uint16(bits >> 16)).Float32()
	case element.BF16:
		return math.Float32frombits(bits &^ 0xffff)
	}
	return math.Float32frombits(bits)
}
