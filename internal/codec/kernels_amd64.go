//go:build !purego

package codec

import (
	"unsafe"

	"github.com/half/half/internal/isa"
)

const vectorLen = 32

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it

// permutations are the byte indexes of the AVX-512 kernels.
type permutations struct { //nolint:unused // assembly reads it
	lowestBytes   [64]byte // of each float32 in two registers
	topThenSecond [64]byte // in each 128-bit lane, the top bytes of eight of them, and then their next

	// The low byte of each word: in order, and when the words are in the order of a pack.
	lowBytes, packedLowBytes [64]byte

	threeOfFour [64]byte

	// For 4-bit and for 6-bit codes: the bytes of eight codes for each 64-bit lane,
	// and the bit at which each starts there.
	spread, starts [2][64]byte

	// These join a register of low bytes and one of high bytes into two of words: in
	// order, and with words i and i+16 side by side.
	toWords, toPairs [128]byte
}

var permuting = func() (p permutations) { //nolint:unused // assembly reads it
	for i := range byte(64) {
		p.lowestBytes[i], p.topThenSecond[i] = i%32*4, (i/16*8+i%8)*4+3-i/8%2
		p.lowBytes[i], p.packedLowBytes[i] = 2*i, i%16/4*16+i/16*8+i%4*2
		p.threeOfFour[i] = i/3*4 + i%3
		for k, width := range []byte{4, 6} {
			p.spread[k][i], p.starts[k][i] = i/8*width+i%8, i%8*width
		}
	}
	for i := range byte(128) {
		p.toWords[i], p.toPairs[i] = i/2+i%2*64, i/64*32+i%64/4+i/2%2*16+i%2*64
	}
	return p
}()

// widenByHalfAVX2 runs a HalfPlan on whole groups of float32s, and returns how
// many elements it did. It multiplies each group by its scale code's entry in
// values, times tensor, and moves on by perGroup codes. It stops at a code that
// Half reads differently, and at an entry whose magnitude is above largest.
//
//go:noescape
func widenByHalfAVX2(dst unsafe.Pointer, src *byte, n int, plan *HalfPlan, options option,
	values *[256]float32, scaleCodes *byte, perGroup int, tensor, largest float32) (done int)
