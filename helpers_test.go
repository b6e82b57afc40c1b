package half_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/oracle"
)

// number is what both types have, beyond half.Any16.
type number[T half.Any16] interface {
	half.Any16
	Add(T) T
	Sub(T) T
	Mul(T) T
	Div(T) T
	Mod(T) T
	Min(T) T
	Max(T) T
	CopySign(T) T
	FMA(T, T) T
	Sqrt() T
	Neg() T
	Abs() T
	NextUp() T
	NextDown() T
	Equal(T) bool
	Less(T) bool
	LessEqual(T) bool
	Compare(T) int
	IsFinite() bool
	IsNormal() bool
	IsSubnormal() bool
	Signbit() bool
	String() string
	AppendText([]byte) ([]byte, error)
}

func both(t *testing.T, forHalf, forBF16 func(*testing.T)) {
	t.Run("Half", forHalf)
	t.Run("BF16", forBF16)
}

// binary64 is only a name: the oracle computes in it.
var binary64 = &oracle.Format{Name: "float64"}

// reference returns the oracle's description of T.
func reference[T half.Float]() *oracle.Format {
	switch any(*new(T)).(type) {
	case half.Half:
		return oracle.Half
	case half.BF16:
		return oracle.BF16
	case float32:
		return oracle.Float32
	}
	return binary64
}

func inMode(mode int) oracle.Rounding { return oracle.Rounding{Mode: big.RoundingMode(mode)} }

func code[T half.Any16](bits uint16) T { return half.View[T]([]uint16{bits})[0] }

func everyCode[T half.Any16]() []T {
	bits := make([]uint16, 1<<16)
	for i := range bits {
		bits[i] = uint16(i)
	}
	return half.View[T](bits)
}

func bitsOf[T half.Float](x T) uint64 {
	switch x := any(x).(type) {
	case float32:
		return uint64(math.Float32bits(x))
	case float64:
		return math.Float64bits(x)
	case interface{ Bits() uint16 }:
		return uint64(x.Bits())
	}
	panic("unreachable")
}

// exactly returns the oracle's value of x.
func exactly[T half.Float](x T) float64 {
	if x, ok := any(x).(float64); ok {
		return x
	}
	return reference[T]().Value(uint32(bitsOf(x)))
}

// expected returns the bits of x converted to D, by the oracle.
func expected[D, S half.Float](x S, r oracle.Rounding) uint64 {
	to, from := reference[D](), reference[S]()
	switch {
	case to == from:
		return bitsOf(x)
	case to == binary64:
		return math.Float64bits(exactly(x))
	case to == oracle.Float32 && from == oracle.BF16:
		return bitsOf(x) << 16
	case to == oracle.Float32 && from == oracle.Half:
		r = oracle.Rounding{}
	}
	return uint64(to.Round(exactly(x), r))
}
