// Package math16 has the elementary functions of [half.Half] and [half.BF16], correctly rounded.
//
// A function gives its exact result, rounded once by the [half.Rounding] that you pass, with the same
// bits on every CPU. The zero Rounding is to nearest even. Special cases, such as zeros and
// infinities, are those of package math. A NaN result is always the positive quiet NaN.
// No call allocates, and an invalid rounding mode panics.
//
// To apply a function to a whole slice, make a [Table] of it once. That takes a fraction of a nanosecond for each element.
//
// The tests hold every function of one argument to MPFR, on every input and in every mode. The
// exhaustive tests also hold Pow, Hypot and Atan2 to math/big, on all 2³² pairs.
package math16
