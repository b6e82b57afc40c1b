package softfloat

import "math"

// Fields of a float64.
const (
	mantissaBits64 = 52
	bias64         = 1023
	hidden64       = 1 << mantissaBits64
	quiet64        = hidden64 >> 1
	inf64          = 0x7ff << mantissaBits64
	sign64         = 1 << 63
)

// Widen is float64(f), except that a NaN keeps its sign and payload and is
// made quiet on every CPU; riscv64 would drop them.
func Widen(f float32) float64 {
	if f != f {
		// Sign extension fills the three new exponent bits or leaves them for the OR.
		return math.Float64frombits(uint64(int32(math.Float32bits(f)))<<(mantissaBits64-23) | inf64 | quiet64)
	}
	return float64(f)
}

// Narrow is float32(x), with the same care for NaNs as Widen.
func Narrow(x float64) float32 {
	if x != x {
		b := math.Float64bits(x)
		return math.Float32frombits(uint32(b>>32)&(1<<31) | uint32(b>>(mantissaBits64-23))&(1<<23-1) | 0x7fc00000)
	}
	return float32(x)
}
