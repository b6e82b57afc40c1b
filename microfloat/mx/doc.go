// Package mx quantises to and from block-scaled formats: the OCP's MXFP8, MXFP6
// and MXFP4, and NVIDIA's NVFP4. The codes are those of torchao, but for the edge
// cases that docs/formats.md lists, such as a block with a NaN or an infinity.
//
// A [Scheme] cuts a slice into blocks of 32 or 16 elements. Each block stores a
// one-byte scale, and its elements divided by that scale as microfloats.
// [Quantize] fills [Blocks] and [Dequantize] reads them; [Scheme.FromBytes] wraps
// bytes from a file without copying.
//
// All arithmetic is in float32, and every CPU gives the same bits. Blocks run
// along the flat slice, so a matrix's rows should be whole blocks. A call whose
// lengths differ panics before it writes. Nothing allocates after first use.
package mx
