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

// batchAVX512 runs a job of the batch kernel. A round takes the rows at four places, and four
// inputs, whose steps take turns in memory and are in the order of batchOrders. It equals:
//
//	for row := range 4 * job.rounds {
//		for i := range 4 {
//			for k := range job.steps * Step {
//				sums[i*job.sumsPitch/floatSize+row] += input(i, k) * weight(row, k)
//			}
//		}
//	}
//
//go:noescape
func batchAVX512(sums, input *float32, job *batchJob)

// batchPairsAVX512 equals batchAVX512, for inputs that are pairs of BF16s, and bodies that decode to BF16s.
//
//go:noescape
func batchPairsAVX512(sums, input *float32, job *batchJob)

// arrangeBatchAVX512 is arrangeSIMD for the batch kernel. With asPairs, it joins the
// high words of each sixteen inputs with those of the next sixteen, which go low.
//
//go:noescape
func arrangeBatchAVX512(dst, src *float32, steps, pitch int, order *inputOrder, asPairs bool)

// decodeAVX512 stores the weights of job.rounds rows, job.sumsPitch apart, without their
// float32 scales. Each step gives two registers of picks as pairs, or else four as float32s.
//
//go:noescape
func decodeAVX512(dst *float32, picks *wordPicks, job *stripJob, asPairs bool)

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
