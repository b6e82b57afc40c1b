package half

import "math"

// The range and precision of Half.
const (
	MaxHalf             = 0x1p15 * (2 - EpsilonHalf) // 65504
	SmallestNormalHalf  = 0x1p-14                    // about 6.1e-5
	SmallestNonzeroHalf = 0x1p-24                    // about 6.0e-8
	EpsilonHalf         = 0x1p-10                    // the gap between 1 and the next Half
)

// The range and precision of BF16.
const (
	MaxBF16             = 0x1p127 * (2 - EpsilonBF16) // about 3.39e38
	SmallestNormalBF16  = 0x1p-126                    // about 1.18e-38
	SmallestNonzeroBF16 = 0x1p-133                    // about 9.2e-41
	EpsilonBF16         = 0x1p-7                      // the gap between 1 and the next BF16
)

// Limits describes the range and precision of a format.
type Limits struct {
	Max, SmallestNormal, SmallestNonzero, Epsilon float64

	Precision      int // significand bits, the hidden one included
	MinExp, MaxExp int // of normal numbers written 1.f × 2^e: -14 and 15 for Half
}

// LimitsOf returns the limits of T, for generic code.
func LimitsOf[T Float]() Limits {
	if k := kindOf[T](); k != kindFloat64 {
		return Limits(k.format().Limits())
	}
	return Limits{
		Max: math.MaxFloat64, SmallestNormal: 0x1p-1022, SmallestNonzero: math.SmallestNonzeroFloat64, Epsilon: 0x1p-52,
		Precision: 53, MinExp: -1022, MaxExp: 1023,
	}
}
