//go:build !purego && (amd64 || arm64)

package scaled

// dotsSIMD runs a job in AVX2 or NEON. For the input, and for the one DotPitch
// after it if the job has secondSums, it equals:
//
//	for round := range job.rounds {
//		for stream := range dotStreams {
//			var sum float32
//			for k := range job.steps * dotStep {
//				sum += input[k] * weight(stream, round, k)
//			}
//			sums[stream*job.sumsApart/floatSize+round] = sum
//		}
//	}
//
//go:noescape
func dotsSIMD(sums, input *float32, job *dotJob)
