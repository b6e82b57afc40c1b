// Package half provides the 16-bit floating-point types [Half] (IEEE 754
// binary16) and [BF16] (bfloat16), and converts slices of them with AVX-512,
// AVX2 or NEON.
//
// Every result is rounded once, from the exact value, and has the same bits on
// every CPU. Subnormals are never flushed.
//
// # Values
//
// [FromFloat32] and [Half.Float32] convert one value, and inline. [From] rounds
// under any [Rounding]; [Parse] reads text. Both types have arithmetic methods,
// which round to nearest even, while [Add], [Mul], [FMA] and their kin take a
// Rounding. They print and marshal as float32 does, with the fewest digits that
// identify the value. They work with encoding/binary and database/sql.
// Package math16 has their elementary functions, such as Exp and Sin.
//
// # Slices
//
// [Convert] converts between any two of Half, BF16, float32 and float64.
// [ConvertWith] takes a Rounding, and [ConvertStochastic] rounds at random.
// [Encode], [EncodeWith] and [Decode] convert to and from bytes. [FromInts] and [ToInts]
// do so for pixels and samples. [MaxAbs] and [MeasureLoss] tell whether data
// fits and what a conversion cost. [View], [ViewBytes] and [ViewAs] give the
// same memory another type.
//
// Slice functions panic, before writing anything, if the lengths do not match.
// They do not allocate or start goroutines, and are safe for concurrent use.
//
// [Features] names the widest instruction set in use. The build tag purego leaves out
// the assembly. Results stay the same.
package half
