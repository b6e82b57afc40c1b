//go:build purego || !amd64

package scaled

const noKernel = "scaled: internal error: this build has no such kernel"

func dotsAVX512(_, _ *float32, _ *dotJob) { panic(noKernel) }

func stripsAVX512(_, _ *float32, _ *stripJob) { panic(noKernel) }

func batchAVX512(_, _ *float32, _ *batchJob) { panic(noKernel) }

func batchPairsAVX512(_, _ *float32, _ *batchJob) { panic(noKernel) }

func arrangeBatchAVX512(_, _ *float32, _, _ int, _ *inputOrder, _ bool) { panic(noKernel) }

func decodeAVX512(_ *float32, _ *wordPicks, _ *stripJob, _ bool) { panic(noKernel) }
