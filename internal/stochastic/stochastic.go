// Package stochastic rounds float32s to 16 bits or fewer at random, by a stream of draws
// that never changes.
package stochastic

import (
	"math"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// Fields of a float32, and where the 16-bit formats lie among its bits.
const (
	sign32, quiet32  = 1 << 31, 1 << 22
	halfDropped      = 23 - 10
	halfNormalBits32 = (127 - 14) << 23
	halfMaxBits32    = (127+15)<<23 | 0x3ff<<halfDropped
	bf16MaxBits32    = 0x7f7f << 16
)

// Round rounds src into dst, with the draws of a seed from offset on.
func Round(dst element.Span, src []float32, seed, offset uint64) {
	for i := 0; i < len(src); {
		n := untilKeysChange(offset, min(len(src)-i, isa.ChunkLen))
		roundChunk(dst.From(i), src[i:i+n], drawsAt(seed, offset))
		i, offset = i+n, offset+uint64(n)
	}
}

func roundChunk(dst element.Span, src []float32, d draws) {
	done := roundVectors(dst, src, d)
	d.counter += uint32(done) * drawStep
	codes := element.Slice[uint16](dst, len(src))
	for i := done; i < len(src); i++ {
		if dst.Kind == element.Half {
			codes[i] = roundHalf(src[i], d.current())
		} else {
			codes[i] = roundBF16(src[i], d.current())
		}
		d.counter += drawStep
	}
}

// roundHalf adds a draw to the magnitude, measured in 2^-16 of a code.
func roundHalf(f float32, draw uint32) uint16 {
	b := math.Float32bits(f)
	a := b &^ sign32
	if a > halfMaxBits32 {
		return nearest(softfloat.Half, f)
	}
	subnormalPart := uint32(math.Float32frombits(min(a, halfNormalBits32)) * (0x1p16 / 0x1p-24)) // in 2^-16 of the smallest Half
	normalPart := (max(a, halfNormalBits32) - halfNormalBits32) << (16 - halfDropped)
	return uint16((subnormalPart + normalPart + draw | b&sign32) >> 16)
}

func roundBF16(f float32, draw uint32) uint16 {
	b := math.Float32bits(f)
	if b&^sign32 > bf16MaxBits32 {
		return nearest(softfloat.BF16, f)
	}
	return uint16((b + draw) >> 16)
}

func nearest(f *softfloat.Format, x float32) uint16 {
	code, _ := f.Rounder(softfloat.ToNearestEven, false).Round(softfloat.Widen(x))
	return uint16(code)
}

// The stream is a keyed hash of a counter, in 32-bit operations that vectors
// have. Its constants and shifts are part of the compatibility promise.
const (
	drawStep = 0x9e3779b9 // 2^32 divided by the golden ratio
	// The multipliers of a two-round hash of least bias from Hash Prospector's search.
	drawFirstMultiplier  = 0x21f0aaad
	drawSecondMultiplier = 0x735a2d97
)

type draws struct{ counter, key uint32 }

// untilKeysChange returns at most n. They change every 2^32 elements.
func untilKeysChange(offset uint64, n int) int { return int(min(uint64(n), 1<<32-offset%(1<<32))) }

func drawsAt(seed, offset uint64) draws {
	keys := splitMix64(splitMix64(seed) + offset>>32)
	return draws{counter: uint32(keys) + uint32(offset)*drawStep, key: uint32(keys >> 32)}
}

// current returns 16 random bits. The key enters between the rounds, so that
// the streams of two seeds are not shifts of each other.
func (d draws) current() uint32 {
	x := (d.counter^d.counter>>16)*drawFirstMultiplier ^ d.key
	return (x ^ x>>15) * drawSecondMultiplier >> 16
}

// splitMix64 is one step of Steele, Lea and Flood's generator, with Vigna's constants.
func splitMix64(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
