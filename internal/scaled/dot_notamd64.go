//go:build purego || !amd64

package scaled

func dotsAVX512(_, _ *float32, _ *dotJob) { panic(noKernel) }
