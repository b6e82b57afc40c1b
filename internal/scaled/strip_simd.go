//go:build !purego && (amd64 || arm64)

package scaled

// stripsSIMD runs a job in AVX2 or NEON. With byFactor, it equals:
//
//	for i := range job.rounds {
//		for k := range job.steps * dotStep {
//			sums[k] += input[i] * weight(i, k)
//		}
//	}
//
// Otherwise a round takes the rows at two places, or with byEight at one, and has eight sums:
//
//	for round := range job.rounds {
//		for s := range 8 {
//			for k := range job.steps * dotStep {
//				sums[8*round+s] += term(round, s, k) // See stripTerms.
//			}
//		}
//	}
//
//go:noescape
func stripsSIMD(sums, input *float32, job *stripJob)
