//go:build !purego

package scaled

import "github.com/half/half/internal/isa"

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it

// dotsAVX512 equals dotsSIMD, for inputs in their own order.
//
//go:noescape
func dotsAVX512(sums, input *float32, job *dotJob)

// stripsAVX512 equals stripsSIMD, likewise.
//
//go:noescape
func stripsAVX512(sums, input *float32, job *stripJob)

// byteOrder permutes 64 codes so that unpacking their low and high bytes leaves
// weights i and i+16 side by side. sixesOrder gathers the bytes of 6-bit codes
// for the same order: each 64-bit lane takes two runs of four codes.
var byteOrder, sixesOrder = func() (bytes, sixes [64]byte) { //nolint:unused // assembly reads them
	for i := range byte(64) {
		bytes[i] = i/8%2*32 + i%2*16 + i/16*4 + i%8/2
	}
	for i := range byte(64) {
		sixes[i] = bytes[i/8*8+i%8/4]/4*3 + i%4
	}
	return bytes, sixes
}()
