package decimal

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/half/half/internal/softfloat"
)

// maxDigits is more significant digits than any rounding boundary has. The
// longest is an odd multiple of 2^-134 in BF16, with 97.
const maxDigits = 100

// Parse returns the code nearest to the number in s, for a format with Inf and
// NaN. Its errors are those of strconv.ParseFloat.
func Parse(s string, f *softfloat.Format) (uint32, error) {
	x, err := strconv.ParseFloat(s, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, parseError(s, strconv.ErrSyntax)
	}
	if x != x {
		return f.NaNCode, nil
	}
	nearest := f.Rounder(softfloat.ToNearestEven, false)
	code, _ := nearest.Round(x)
	if strings.ContainsAny(s[len(s)-1:], "fFyY") { // "inf" or "infinity"
		return code, nil
	}
	// Rounding twice can only go wrong by way of a tie. Long text is suspect as
	// well: strconv caps the digits and the exponent that it reads.
	if len(s) > maxDigits || isTie(x, nearest) {
		code, _ = nearest.Round(math.Copysign(scan(s).float(), x))
	}
	if code&f.Magnitude > f.MaxCode {
		return code, parseError(s, strconv.ErrRange)
	}
	return code, nil
}

func parseError(s string, cause error) error {
	return &strconv.NumError{Func: "ParseFloat", Num: strings.Clone(s), Err: cause}
}

func isTie(x float64, nearest *softfloat.Rounder) bool {
	below, _ := nearest.Round(math.Nextafter(x, 0))
	above, _ := nearest.Round(math.Nextafter(x, 2*x))
	return below != above
}

// A number is 0.digits × 10^exponent, or × 2^exponent if the digits are hexadecimal.
type number struct {
	digits   string // the first is not 0; a final 1 stands for all that were cut
	exponent int64
	hex      bool
}

// scan reads the magnitude of a finite number that ParseFloat has accepted.
func scan(s string) number {
	s = strings.TrimLeft(strings.ToLower(strings.ReplaceAll(s, "_", "")), "+-")
	var n number
	marker, placeValue, keep := "e", int64(1), maxDigits
	s, n.hex = strings.CutPrefix(s, "0x")
	if n.hex {
		marker, placeValue, keep = "p", 4, 12 // with the final 1, 52 bits: exact in float64
	}
	mantissa, exponent, _ := strings.Cut(s, marker)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	n.digits = strings.TrimLeft(whole+fraction, "0")
	// ParseInt gives 0 for no exponent, and saturates one that no text is long enough to offset.
	n.exponent, _ = strconv.ParseInt(exponent, 10, 60)
	n.exponent += placeValue * int64(len(n.digits)-len(fraction))
	n.digits = strings.TrimRight(n.digits, "0")
	if len(n.digits) > keep {
		n.digits = n.digits[:keep] + "1"
	}
	return n
}

// float returns a float64 that is on the same side as n of every rounding boundary.
func (n number) float() float64 {
	exponent := strconv.FormatInt(n.exponent, 10)
	// The only error is ErrRange, with the Inf that is wanted.
	if n.hex {
		x, _ := strconv.ParseFloat("0x0."+n.digits+"p"+exponent, 64)
		return x
	}
	x, _ := strconv.ParseFloat("0."+n.digits+"e"+exponent, 64)
	if x == 0 || math.IsInf(x, 0) {
		return x
	}
	// If x is a boundary these are its exact digits, so step off it toward n.
	// An odd x is no boundary, but its neighbour may be.
	printed := scan(strconv.FormatFloat(x, 'e', maxDigits, 64))
	order := cmp.Or(cmp.Compare(n.exponent, printed.exponent), cmp.Compare(n.digits, printed.digits))
	if b := math.Float64bits(x); b&1 == 0 {
		return math.Float64frombits(b + uint64(order))
	}
	return x
}
