//go:build purego || !(amd64 || arm64)

package scaled

func dotsSIMD(_, _ *float32, _ *dotJob) { panic(noKernel) }

func stripsSIMD(_, _ *float32, _ *stripJob) { panic(noKernel) }

func arrangeSIMD(_, _ *float32, _, _ int, _ orderName, _ float32) { panic(noKernel) }

func combineSIMD(_, _, _ *float32, _ int, _ combination) { panic(noKernel) }

func areInRangeSIMD(_ *float32, _ int, _, _ uint32) bool { panic(noKernel) }
