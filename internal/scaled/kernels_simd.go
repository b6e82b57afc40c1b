//go:build !purego && (amd64 || arm64)

package scaled

// These are the kernels of AVX2 and of NEON.

// dotsSIMD runs a job of the dot kernel. For the input, and for the one dotPitch
// after it if the job has secondSums, it equals:
//
//	for round := range job.rounds {
//		for stream := range dotStreams {
//			var sum float32
//			for k := range job.steps * Step {
//				sum += input[k] * weight(stream, round, k)
//			}
//			sums[stream*job.sumsApart/floatSize+round] = sum
//		}
//	}
//
//go:noescape
func dotsSIMD(sums, input *float32, job *dotJob)

// stripsSIMD runs a job of the strip kernel. With byFactor, it equals:
//
//	for i := range job.rounds {
//		for k := range job.steps * Step {
//			sums[k] += input[i] * weight(i, k)
//		}
//	}
//
// With byDifference a round takes one row, and adds to sums[round]. Otherwise a round
// takes the rows at two places, or with byEight at one, and has eight sums:
//
//	for round := range job.rounds {
//		for s := range 8 {
//			for k := range job.steps * Step {
//				sums[8*round+s] += term(round, s, k) // See stripTerms.
//			}
//		}
//	}
//
//go:noescape
func stripsSIMD(sums, input *float32, job *stripJob)

// arrangeSIMD puts inputs in a kernel's order. The pitch is in bytes, and NEON knows only ownOrder. It equals:
//
//	for step := range steps {
//		for i, from := range namedOrders[order] {
//			dst[step*pitch/floatSize+i] = src[step*Step+from] * factor
//		}
//	}
//
//go:noescape
func arrangeSIMD(dst, src *float32, steps, pitch int, order orderName, factor float32)

// combineSIMD equals combination.apply, for a multiple of eight elements.
//
//go:noescape
func combineSIMD(dst, x, y *float32, n int, c combination)

// areInRangeSIMD equals scaleRange.hasAll, for a multiple of eight scales. span is from the least to the most.
//
//go:noescape
func areInRangeSIMD(scales *float32, n int, least, span uint32) bool
