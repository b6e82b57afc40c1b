package oracle

import (
	"fmt"
	"math"
	"math/big"
)

// This file says on which side of a given number a function's exact result lies. Each
// comparison returns the sign of the result less that number. All arguments are finite and positive, unless said otherwise.

// precision is enough for the smallest angle between BF16s, 2^-261, to be told from its tangent.
const precision = 700

func number(x float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(x) }

func times(x, y *big.Float) *big.Float { return number(0).Mul(x, y) }

// CompareHypot compares √(x² + y²) with b.
func CompareHypot(x, y, b float64) int {
	square := func(v float64) *big.Float { return times(number(v), number(v)) }
	return number(0).Add(square(x), square(y)).Cmp(square(b))
}

// CompareAtan2 compares the angle of (x, y) with b, which must be within a radian of it. x may be negative or zero.
func CompareAtan2(y, x, b float64) int {
	// The angle is above b where the sine of their difference is positive.
	sin, cos := sinCos(number(b))
	return decided(times(number(y), cos), times(number(x), sin))
}

// ComparePow compares xʸ with b. y may be negative.
func ComparePow(x, y, b float64) int {
	// With y as m/n, that is xᵐ against bⁿ, which settles every case in which they could be equal.
	const most = 1 << 11
	if ratio := new(big.Rat).SetFloat64(y); ratio.Num().CmpAbs(big.NewInt(most)) <= 0 && ratio.Denom().Cmp(big.NewInt(most)) <= 0 {
		return power(x, ratio.Num().Int64()).Cmp(power(b, ratio.Denom().Int64()))
	}
	if x == 1 {
		return number(1).Cmp(number(b))
	}
	return decided(times(number(y), logarithm(x)), logarithm(b))
}

func power(x float64, n int64) *big.Rat {
	base, exponent := new(big.Rat).SetFloat64(x), big.NewInt(max(n, -n))
	if n < 0 {
		base.Inv(base)
	}
	return new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), exponent, nil), new(big.Int).Exp(base.Denom(), exponent, nil))
}

// decided compares two sums of series. It panics if they are so close that their errors could decide.
func decided(x, y *big.Float) int {
	const trusted = precision - 50
	difference := number(0).Sub(x, y)
	if difference.Sign() == 0 || y.Sign() != 0 && difference.MantExp(nil) < y.MantExp(nil)-trusted {
		panic(fmt.Sprintf("oracle: cannot tell %g from %g", x, y))
	}
	return difference.Sign()
}

// isNegligible reports whether adding a term would no longer change a sum.
func isNegligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-precision
}

// sinCos sums Taylor's series, for an angle of up to about π.
func sinCos(x *big.Float) (sin, cos *big.Float) {
	sin, cos = number(0).Set(x), number(1)
	term := number(0).Set(x)
	for n := 2.0; !isNegligible(term, sin) || !isNegligible(term, cos); n += 2 {
		term.Quo(times(term, x), number(-n))
		cos.Add(cos, term)
		term.Quo(times(term, x), number(n+1))
		sin.Add(sin, term)
	}
	return sin, cos
}

// logarithm returns ln x, as that of a fraction near 1 and a multiple of ln 2.
func logarithm(x float64) *big.Float {
	exponent := math.Round(math.Log2(x))
	return number(0).Add(logNearOne(math.Ldexp(x, -int(exponent))), times(number(exponent), logNearOne(2)))
}

// logNearOne sums 2 (z + z³/3 + z⁵/5 + …), where z is (x−1) / (x+1).
func logNearOne(x float64) *big.Float {
	z := number(0).Quo(number(x-1), number(x+1))
	sum, odd := number(0).Set(z), number(0).Set(z)
	for n := 3.0; !isNegligible(odd, sum); n += 2 {
		odd = times(odd, times(z, z))
		sum.Add(sum, number(0).Quo(odd, number(n)))
	}
	return times(sum, number(2))
}
