// Package gpu converts and multiplies small floating-point numbers on a GPU,
// without cgo or a toolkit. It loads NVIDIA's driver, or OpenCL for other vendors,
// at run time. That works on Linux, on amd64 and arm64; elsewhere [Open] gives
// [ErrNoDevice].
//
// OpenCL has run on PoCL. CUDA has run only against an interpreter and a stand-in
// driver. Command gpucheck tests a real card.
//
// # Streams
//
// Work is queued on a [Stream], and runs in order. [Upload] and [Download] wait
// for it, so Go memory is never held. Streams run beside each other: sync one
// before another uses what it wrote.
//
// [Convert], [Narrow], [Widen] and [Recode] give the bits of packages half and
// microfloat. [Gemm] and [GemmHost] sum in float32. So does [Linear], which multiplies
// by an [Operator]: FP8 or FP4 weights, as small on the device as they are stored.
//
// # Errors
//
// A caller's mistake panics before anything is queued: unequal lengths, a bad shape
// or mode, or another device's buffer. Use after Free or Close is an error that wraps
// [io/fs.ErrClosed]. What goes wrong on the device comes from [Stream.Sync].
//
// Everything is safe for concurrent use.
package gpu
