package mx

import (
	"fmt"
	"math"
)

// ScaleRule says how a block's scale is picked. Below, amax is the
// block's largest magnitude, Max the element format's largest value, and emax
// the exponent of Max. The first four names are those of torchao's modes.
type ScaleRule uint8

// The exponent of the scale under each rule. It is then clamped to ±127.
const (
	Floor     ScaleRule = iota // ⌊log2 amax⌋ − emax, the OCP's rule; it may clip the largest elements
	Ceil                       // ⌈log2 amax⌉ − emax
	RatioCeil                  // ⌈log2(amax / Max)⌉: the smallest scale that clips nothing
	Even                       // Floor, after rounding amax to the element's precision, ties up
)

// LeastError tries several scales for each block, and keeps the one with the
// least squared error, the first on a tie. For the MX schemes those are Floor's
// and the one above. For NVFP4 they are its usual code, then those from two
// below to six above. Any reader of the format can read the result.
const LeastError ScaleRule = Even + 1

// String returns the name of the constant.
func (r ScaleRule) String() string {
	if r > LeastError {
		return fmt.Sprintf("ScaleRule(%d)", uint8(r))
	}
	return [...]string{"Floor", "Ceil", "RatioCeil", "Even", "LeastError"}[r]
}

// Fields of a float32.
const (
	mantissaBits = 23
	mantissaMask = 1<<mantissaBits - 1
	infBits      = 0xff << mantissaBits
)

// These describe NVFP4's block scales, which are always normal values of E4M3FN. The code of such a value
// is its float32 without the low 20 bits, less the difference of the two biases, 127 and 7.
const (
	largestE2M1   = 6
	smallestScale = 0x1p-6
	largestScale  = 448
	droppedBits   = mantissaBits - 3
	rebias        = (127 - 7) << 3
)

// TensorScale returns what [Quantize] sets for NVFP4, given this [Options.MaxAbs].
// Like Quantize, it panics if maxAbs is negative or not finite.
func TensorScale(maxAbs float32) float32 {
	if !isMagnitude(maxAbs) {
		panic(fmt.Sprint("mx: invalid MaxAbs ", maxAbs))
	}
	// From 2^-120 up, 1/g/smallestScale stays finite.
	if g := maxAbs / (largestE2M1 * largestScale); g >= 0x1p-120 {
		return g
	}
	return 1
}

// isMagnitude reports whether x is finite and not negative.
func isMagnitude(x float32) bool { return x >= 0 && x <= math.MaxFloat32 }

// A scaler turns each block's amax into a scale code, and into the factor that
// its elements are multiplied by.
type scaler struct {
	layout  *layout
	isNVFP4 bool
	divisor float32 // of amax

	// An MX code is the exponent field of amax/divisor, after adding carry to
	// its bits, minus emax.
	carry, emax uint32

	tensorScale, reciprocal float32

	isSearching bool
	search      search
}

func newScaler(l *layout, o Options) scaler {
	s := scaler{layout: l, isNVFP4: l == &layouts[NVFP4], divisor: 1, tensorScale: 1}
	element := l.element.codec
	largest := l.element.Decode(uint8(element.MaxCode))
	s.emax = math.Float32bits(largest)>>mantissaBits - 127
	switch {
	case s.isNVFP4:
		s.tensorScale = TensorScale(o.MaxAbs)
		s.divisor, s.reciprocal = largest, 1/s.tensorScale
	case o.Rule == Ceil:
		s.carry = mantissaMask
	case o.Rule == RatioCeil:
		s.divisor, s.carry, s.emax = largest, mantissaMask, 0
	case o.Rule == Even:
		s.carry = 1 << (mantissaBits - 1 - element.MantissaBits)
	}
	s.isSearching = o.Rule == LeastError
	if s.isSearching {
		s.search = newSearch(&s, largest)
	}
	return s
}

// scaleBlocks sets a code and a factor for each block of src. A block with a NaN
// or an infinity is called blank. It gets the factor 0, which no other block has.
func (s *scaler) scaleBlocks(codes []byte, factors, src []float32) (isAnyBlank bool) {
	shift := s.layout.blockShift
	done, isAnyBlank := s.scaleVectors(codes, factors, src)
	for block := done; block < len(codes); block++ {
		// Without its sign, a larger float has a larger bit pattern, and a NaN the largest.
		var amax uint32
		for _, x := range src[block<<shift : min((block+1)<<shift, len(src))] {
			amax = max(amax, math.Float32bits(x)&math.MaxInt32)
		}
		switch quotient := math.Float32frombits(amax) / s.divisor; {
		case amax >= infBits:
			codes[block], factors[block], isAnyBlank = byte(s.layout.scale.codec.NaNCode), 0, true
		case s.isNVFP4:
			codes[block], factors[block] = s.roundedScale(quotient)
		default:
			codes[block], factors[block] = s.powerOfTwoScale(quotient)
		}
	}
	return isAnyBlank
}

// powerOfTwoScale returns an MX block's scale code, and the reciprocal of that scale. quotient is amax / divisor.
func (s *scaler) powerOfTwoScale(quotient float32) (code byte, factor float32) {
	var field uint32
	if quotient > 0x1p-127 { // the carry would take every subnormal up to 2^-126
		field = (math.Float32bits(quotient) + s.carry) >> mantissaBits
	}
	field = max(field, s.emax) - s.emax
	return byte(field), math.Float32frombits((2*127 - field) << mantissaBits)
}

// roundedScale returns an NVFP4 block's scale code, and the reciprocal of its whole scale. It rounds
// quotient / tensorScale to the nearest E4M3FN, ties to even, in the bits of the float32.
func (s *scaler) roundedScale(quotient float32) (code byte, factor float32) {
	bits := math.Float32bits(min(max(quotient/s.tensorScale, smallestScale), largestScale))
	bits = (bits + 1<<(droppedBits-1) - 1 + bits>>droppedBits&1) >> droppedBits
	return byte(bits - rebias), s.reciprocal / math.Float32frombits(bits<<droppedBits)
}
