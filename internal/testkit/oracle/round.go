package oracle

import (
	"math"
	"math/big"
)

// Rounding is a mode and an overflow policy.
type Rounding struct {
	Mode     big.RoundingMode
	Saturate bool
}

// Roundings lists all twelve, the default first.
func Roundings() []Rounding {
	var all []Rounding
	for mode := big.ToNearestEven; mode <= big.ToPositiveInf; mode++ {
		all = append(all, Rounding{mode, false}, Rounding{mode, true})
	}
	return all
}

// InDomain reports whether the format has a meaningful code for x.
func (f *Format) InDomain(x float64) bool {
	if math.IsNaN(x) {
		return f.Specials != FiniteOnly
	}
	return x >= 0 || !f.Unsigned
}

// Round returns the code for x.
func (f *Format) Round(x float64, r Rounding) uint32 {
	switch {
	case !math.IsNaN(x):
		return f.roundExact(big.NewFloat(x), r)
	case f.Specials == FiniteOnly:
		return f.Finite() - 1
	case f.Width() > 8:
		return f.nan(math.Signbit(x)) | uint32(math.Float64bits(x)%(1<<52)>>(52-f.MantissaBits))
	}
	return f.nan(math.Signbit(x))
}

// RoundRat returns the code for x. Zero counts as positive.
func (f *Format) RoundRat(x *big.Rat, r Rounding) uint32 {
	// Cutting both ways brackets x far more tightly than any two rounding
	// boundaries lie, so the middle of the bracket rounds as x does.
	const precision = 200
	low := new(big.Float).SetPrec(precision).SetMode(big.ToNegativeInf).SetRat(x)
	high := new(big.Float).SetPrec(precision).SetMode(big.ToPositiveInf).SetRat(x)
	sum := new(big.Float).SetPrec(precision+2).Add(low, high)
	return f.roundExact(sum.SetMantExp(sum, -1), r)
}

func (f *Format) roundExact(x *big.Float, r Rounding) uint32 {
	negative := x.Signbit()
	if f.Unsigned && x.Sign() < 0 {
		if f.Specials == FiniteOnly {
			return 0
		}
		return f.nan(false)
	}
	if magnitude := math.Abs(f.roundUnbounded(x, r.Mode)); magnitude <= f.Max() {
		code := f.find(magnitude)
		return f.signed(code, negative && (code != 0 || f.Specials != NaNNegativeZero))
	}
	towardZero := r.Mode == big.ToZero || r.Mode == big.ToNegativeInf && !negative || r.Mode == big.ToPositiveInf && negative
	switch {
	case r.Saturate || f.Specials == FiniteOnly || towardZero && !x.IsInf():
		return f.signed(f.Finite()-1, negative)
	case f.Specials == IEEE:
		return f.signed(f.Finite(), negative)
	}
	return f.nan(negative)
}

// roundUnbounded rounds x as if the exponent had no upper limit.
func (f *Format) roundUnbounded(x *big.Float, mode big.RoundingMode) float64 {
	smallestNormal := f.Unbounded(f.binade())
	if f.NoZero {
		smallestNormal = f.Unbounded(0)
	}
	precision := uint(f.MantissaBits + 1)
	if x.IsInf() || x.Sign() != 0 && x.MantExp(nil) > math.Ilogb(smallestNormal) {
		rounded, _ := new(big.Float).SetPrec(precision).SetMode(mode).Set(x).Float64()
		return rounded
	}
	// The binade above the smallest normal, given one more bit, has the
	// spacing and the parity of the subnormals.
	offset := 2 * smallestNormal
	if x.Signbit() {
		offset = -offset
	}
	rounded, _ := new(big.Float).SetPrec(precision+1).SetMode(mode).Add(x, big.NewFloat(offset)).Float64()
	return rounded - offset
}

// find returns the first code whose value is at least magnitude.
func (f *Format) find(magnitude float64) uint32 {
	low, high := uint32(0), f.Finite()-1
	for low < high {
		if middle := low + (high-low)/2; f.Unbounded(middle) < magnitude {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (f *Format) signed(magnitude uint32, negative bool) uint32 {
	if negative && !f.Unsigned {
		return f.magnitudes() + magnitude
	}
	return magnitude
}

func (f *Format) nan(negative bool) uint32 {
	switch f.Specials {
	case IEEE:
		return f.signed(f.Finite()+f.binade()/2, negative)
	case NaNAllOnes:
		return f.signed(f.magnitudes()-1, negative)
	}
	return f.magnitudes()
}
