//go:build purego || !amd64

package scaled

func dotsAVX512(_, _ *float32, _ *dotJob) { panic(noKernel) }

func stripsAVX512(_, _ *float32, _ *stripJob) { panic(noKernel) }
