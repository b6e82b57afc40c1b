package mx

import "math"

// A search carries out LeastError. It multiplies each block by a power of two
// that brings it near the element format's range, so that no error overflows or
// vanishes. It then quantises and dequantises the block under each candidate.
type search struct {
	blockLen   int
	isRelative bool // each block has its own power of two: an MX block's usual factor

	offsets         [9]int32 // of the candidates from the usual code, in the order that they are tried
	count           int
	lowest, highest int32 // the codes that may be picked

	// These turn a code into its scale: (code + toField) << dropped is the bits of that float32.
	// For MX, the block is already divided by its usual scale, so the usual code is first subtracted.
	toField, dropped int32

	// NVFP4 multiplies every block by the same power of two. The tensor scale and its reciprocal are adjusted for that.
	power, tensorScale, reciprocal float32

	// These describe the element format. To round a value to it, add lift times the value's binade, and subtract that again.
	largest, smallestNormal, lift float32
}

func newSearch(s *scaler, largest float32) search {
	element := s.layout.element.codec
	h := search{
		blockLen: 1 << s.layout.blockShift, isRelative: true,
		offsets: [9]int32{0, 1}, count: 2, highest: 0xfe, toField: 127, dropped: mantissaBits,
		power: 1, tensorScale: 1, reciprocal: 1,
		largest: largest, smallestNormal: element.Values()[1<<element.MantissaBits],
		lift: float32(int32(1) << (mantissaBits - element.MantissaBits)),
	}
	if s.isNVFP4 {
		h.isRelative, h.offsets, h.count = false, [9]int32{0, -2, -1, 1, 2, 3, 4, 5, 6}, 9
		h.lowest, h.highest, h.toField, h.dropped = 0x08, 0x7e, rebias, droppedBits
		h.power = 1 / binade(s.tensorScale)
		h.tensorScale, h.reciprocal = s.tensorScale*h.power, s.reciprocal/h.power
	}
	return h
}

// binade returns a normal x rounded down to a power of two.
func binade(x float32) float32 { return math.Float32frombits(math.Float32bits(x) & infBits) }

// improveBlocks replaces the usual code and factor of each block of src with the best.
func (h *search) improveBlocks(codes []byte, factors, src []float32) {
	for block := h.improveVectors(codes, factors, src); block < len(codes); block++ {
		values := src[block*h.blockLen : min((block+1)*h.blockLen, len(src))]
		usual, power, toField := int32(codes[block]), h.power, h.toField
		if h.isRelative {
			power, toField = factors[block], toField-usual
		}
		// A block with a NaN or an infinity has no error below this, and so keeps its code.
		least := float32(math.Inf(1))
		for _, offset := range h.offsets[:h.count] {
			code := min(max(usual+offset, h.lowest), h.highest)
			scale := math.Float32frombits(uint32(code+toField) << h.dropped)
			factor := h.reciprocal / scale
			if e := h.squaredError(values, power, factor, scale*h.tensorScale); e < least {
				least, codes[block], factors[block] = e, byte(code), factor*power
			}
		}
	}
}

// squaredError returns the squared error of quantising a block with one scale. To give the kernels' bits, it sums the
// even and the odd elements apart, and converts each product to float32, which keeps Go from fusing it with an addition.
func (h *search) squaredError(values []float32, power, factor, scale float32) float32 {
	var sums [2]float32
	largest, smallestNormal := math.Float32bits(h.largest), math.Float32bits(h.smallestNormal)
	for i, x := range values {
		size := float32(math.Float32frombits(math.Float32bits(x)&math.MaxInt32) * power)
		scaled := min(math.Float32bits(size*factor), largest)
		lifted := float32(math.Float32frombits(max(scaled&infBits, smallestNormal)) * h.lift)
		rounded := float32(math.Float32frombits(scaled)+lifted) - lifted
		miss := size - float32(rounded*scale)
		sums[i&1] += float32(miss * miss)
	}
	return sums[0] + sums[1]
}
