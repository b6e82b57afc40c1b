// Package microfloat converts to, from and between floating-point formats of 8
// bits and fewer: FP8, FP6, FP4, and any layout that [New] describes.
//
// A [Format] is data, and a [Vector] is packed codes of one Format. [Narrow]
// fills a Vector from float32, float64, half.Half or half.BF16, [Widen] reads it
// back, and [Convert] goes between formats. [NarrowScaled] and [WidenScaled]
// apply one scale to a tensor or a row; package mx has scales for small blocks.
// [NarrowStochastic] rounds at random, for training.
//
// Every value is rounded once, in any of six modes, and every CPU gives the same
// bits. A value past the largest becomes Inf, or NaN in a format without Inf,
// unless the Rounding saturates.
//
// A call whose lengths differ, or whose mode is invalid, panics before it writes.
// Values that a format cannot represent at all give a [*DomainError].
// Conversions allocate only the first time that they meet a format and Rounding,
// and everything is safe for concurrent use.
package microfloat
