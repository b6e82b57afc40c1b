package half

import (
	"math"

	"github.com/half/half/internal/isa"
)

// Stochastic is a position in a stream of random draws. The draw for an element
// depends only on Seed and on Offset plus the element's index, so splitting a
// slice over several calls or goroutines gives the same result. The stream is
// the same on every CPU and in every release.
type Stochastic struct{ Seed, Offset uint64 }

// ConvertStochastic rounds each element to one of its two neighbours in D, with
// a probability proportional to closeness, in steps of 2^-16. Errors then
// cancel on average, so updates smaller than half a step are not lost. Exact
// values, NaNs and magnitudes past D's largest convert as in [Convert].
//
// It advances s.Offset by len(src), and panics if the lengths differ.
func ConvertStochastic[D Any16](dst []D, src []float32, s *Stochastic) {
	checkLengths(len(dst), len(src))
	for len(src) > 0 {
		// The keys change every 2^32 elements.
		n := int(min(uint64(min(len(src), isa.ChunkLen)), 1<<32-s.Offset%(1<<32)))
		stochasticChunk(spanOf(dst), src[:n], *s)
		dst, src = dst[n:], src[n:]
		s.Offset += uint64(n)
	}
}

func stochasticChunk(dst span, src []float32, s Stochastic) {
	d := s.draws()
	done := stochasticVectors(dst, src, d)
	d.counter += uint32(done) * drawStep
	codes := slice[uint16](dst.start, len(src))
	for i := done; i < len(src); i++ {
		if dst.kind == kindHalf {
			codes[i] = stochasticHalf(src[i], d.current())
		} else {
			codes[i] = stochasticBF16(src[i], d.current())
		}
		d.counter += drawStep
	}
}

// stochasticHalf adds a draw to the magnitude, measured in 2^-16 of a code.
func stochasticHalf(f float32, draw uint32) uint16 {
	b := math.Float32bits(f)
	a := b &^ sign32
	if a > halfMaxBits32 {
		return FromFloat32(f).f16
	}
	subnormalPart := uint32(math.Float32frombits(min(a, halfNormalBits32)) * (0x1p16 / SmallestNonzeroHalf))
	normalPart := (max(a, halfNormalBits32) - halfNormalBits32) << (16 - halfDropped)
	return uint16((subnormalPart + normalPart + draw | b&sign32) >> 16)
}

func stochasticBF16(f float32, draw uint32) uint16 {
	b := math.Float32bits(f)
	if b&^sign32 > bf16MaxBits32 {
		return BF16FromFloat32(f).bf16
	}
	return uint16((b + draw) >> 16)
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

func (s Stochastic) draws() draws {
	keys := splitMix64(splitMix64(s.Seed) + s.Offset>>32)
	return draws{counter: uint32(keys) + uint32(s.Offset)*drawStep, key: uint32(keys >> 32)}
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
