// Package safetensors reads and writes checkpoints in the safetensors format.
//
// [Open] takes a file, the index of a sharded checkpoint, or a model's folder,
// and reads only the headers. [File.Load] then reads one [Tensor]. By default
// it widens F16 and BF16 to float32; under [KeepNative] they stay as stored, at
// half the memory. [Tensor.Float32s], [Tensor.At] and [Tensor.Operator] give the
// same bits under either [Policy], so switching takes no other change.
//
// Other dtypes always stay as stored. FP8 and FP4 weights mean nothing without
// the scale tensors beside them, which package checkpoint applies.
//
// [Write], [Save] and [WriteFunc] produce the same bytes as the reference
// implementation, with metadata keys sorted.
//
// A file that breaks the format gives a [*FormatError]. It never causes a
// panic, or an allocation out of proportion to its size.
package safetensors
