//go:build purego || !(amd64 || arm64)

package scaled

func dotsSIMD(_, _ *float32, _ *dotJob) { panic(noKernel) }

func stripsSIMD(_, _ *float32, _ *stripJob) { panic(noKernel) }
