// Package linalg computes on vectors and matrices of [half.Half], [half.BF16]
// and float32, in any mix, without making a widened copy.
//
// [Sum], [Norm], [MinMax], [Dot], [SquaredDistance], [Cosine] and [Axpy] work
// on slices. [Gemv] and [Gemm] are BLAS's products on a row-major [Matrix].
//
// An [Operator] is a matrix whose storage is known only at run time, such as a
// checkpoint's weights. [NewScaled], [NewBlocks] and [QuantizeTiles] make one of
// FP8, FP6 or FP4 codes, and [Linear] multiplies by any Operator. Its transpose and its
// slices of rows are views, which copy nothing, and keep the same error bound.
// docs/formats.md defines the words code, tile and block.
//
// A [Store] is an Operator whose rows can be added, changed and removed, for a
// vector index or an attention cache.
//
// # Element by element
//
// [AddTo], [SubTo], [MulTo] and [DivTo] give the bits of the scalar methods.
// They, [ScaleTo] and [AddScaledTo] give the same bits on every CPU, and the
// positive quiet NaN for any NaN. Their dst may be exactly x or y.
//
// # Accuracy
//
// Products accumulate in float32 over the whole sum, and a result is rounded to
// its own type once, after alpha and beta. Subnormals are kept. Short of
// overflow, a sum of n products is within n × (2⁻²³ × Σ|aᵢbᵢ| + 2⁻¹⁴⁹) of exact.
// A long sum is taken in pieces, so that it does not stop growing at 2²⁴ equal terms.
//
// The order of summation depends on the CPU and on the operands' shapes. It
// does not depend on the run, on GOMAXPROCS or on the element types: 16-bit
// inputs give the same bits as their float32 copies.
//
// A product with codes never rounds its inputs. It may apply scales to partial
// sums, which adds two roundings: read n+2 for n in the bound. If the largest scale is
// above 1, multiply the 2⁻¹⁴⁹ by it too. A result is finite if it would be with the
// weights widened first, and a NaN code or scale spoils only the rows that it is in.
//
// # Calls
//
// A call panics, before it writes anything, if a shape is wrong or if its output
// shares memory with an input. Zero sizes are legal.
//
// Large matrix products use up to GOMAXPROCS goroutines. Each takes at most
// 3 MiB of pooled scratch space, whatever the size of the matrices, so repeated
// calls on one goroutine do not allocate. Everything is safe for concurrent use,
// except writing to a [Store].
package linalg
