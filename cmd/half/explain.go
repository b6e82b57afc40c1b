package main

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/half/half"
	"github.com/half/half/internal/formats"
)

const explainHelp = `Usage: half explain NUMBER
       half explain FORMAT BITS

The first form rounds a number to nearest even in every format. It shows the
value stored, its error, the values on either side of that one, and the bits as
sign, exponent and mantissa. The second form starts from a bit pattern.

  half explain -0.1
  half explain 0x1.8p-3
  half explain bf16 0x3dcd
  half explain e4m3fn 0b0_0111_100

BITS are hexadecimal, unless they start with 0b or are a digit for every bit.
FORMAT is a name from the table, or its usual spelling elsewhere.
`

func explain(args []string) error {
	switch len(args) {
	case 0:
		return usageError("give a number, or a format and a bit pattern")
	case 1:
		return explainNumber(args[0])
	}
	return explainBits(args[0], strings.Join(args[1:], ""))
}

func explainNumber(text string) error {
	x, err := parseNumber(text)
	if err != nil {
		return err
	}
	out := newPage()
	out.row("FORMAT", "STORED", "ERROR", "BELOW", "ABOVE", "HEX", "BITS")
	for _, f := range formats.All {
		code, err := f.Encode(x.toRound(f), half.Rounding{})
		if err != nil {
			out.row(f.Name, "cannot hold it", "-", "-", "-", "-", "-")
			continue
		}
		stored := f.Decode(code)
		below, above := neighbour(f, stored, -1), neighbour(f, stored, 1)
		out.row(f.Name, decimal(stored), x.errorIn(f, stored), below, above, hex(f, code), fields(f, code))
	}
	return out.print()
}

func explainBits(name, text string) error {
	f := formats.Find(name)
	if f == nil {
		var names []string
		for _, f := range formats.All {
			names = append(names, f.Name)
		}
		return usageError(fmt.Sprintf("%q is not one format; choose from %s", name, strings.Join(names, ", ")))
	}
	digits, base := formats.Normalized(text), 16
	rest, isBinary := strings.CutPrefix(digits, "0b")
	looksBinary := len(digits) == f.Width() && strings.Trim(digits, "01") == ""
	if isBinary || looksBinary {
		digits, base = rest, 2
	} else {
		digits = strings.TrimPrefix(digits, "0x")
	}
	code, err := strconv.ParseUint(digits, base, f.Width())
	if err != nil || strings.Contains(text, "-") {
		return usageError(fmt.Sprintf("%q is not a pattern of %d bits, such as %s", text, f.Width(), hex(f, 1<<(f.Width()-2))))
	}
	x := f.Decode(code)
	out := newPage()
	out.row("FORMAT", "VALUE", "CLASS", "BELOW", "ABOVE", "HEX", "BITS")
	out.row(f.Name, decimal(x), class(f, x), neighbour(f, x, -1), neighbour(f, x, 1), hex(f, code), fields(f, code))
	return out.print()
}

// A number is text's value, which may have more digits than a float64.
type number struct {
	exact   *big.Float // nil for NaN
	nearest float64
}

func looksNumeric(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

func parseNumber(text string) (x number, err error) {
	text = strings.ReplaceAll(strings.TrimSpace(text), "\u2212", "-") // a typeset minus
	// strconv takes no sign on a NaN.
	if unsigned := strings.ToLower(text); unsigned == "nan" || unsigned == "+nan" || unsigned == "-nan" {
		x.nearest = math.Float64frombits(0x7ff8 << 48) // without the payload of Go's own
		if text[0] == '-' {
			x.nearest = math.Copysign(x.nearest, -1)
		}
		return x, nil
	}
	if !looksNumeric(text) {
		if strings.Contains(text, ",") {
			return x, usageError(fmt.Sprintf("%q is not a number: it has a comma; "+
				"write a point for decimals, and nothing between thousands", text))
		}
		if strings.HasPrefix(strings.ToLower(text), "0x") {
			return x, usageError(fmt.Sprintf("name the format of those bits, as in: half explain f16 %s", text))
		}
		return x, usageError(fmt.Sprintf("%q is not a number, such as -0.1 or 6.5e4", text))
	}
	x.nearest, _ = strconv.ParseFloat(text, 64) // out of range, it is infinite
	// Four bits a digit, and float64's whole range, keep every tie exact.
	precision := uint(4*len(text) + 2100)
	x.exact, _, err = big.ParseFloat(strings.TrimSuffix(strings.ToLower(text), "inity"), 0, precision, big.ToNearestEven)
	if err != nil {
		return x, usageError(fmt.Sprintf("the exponent of %q is too large", text))
	}
	return x, nil
}

// toRound returns a float64 that rounds into f as the exact value does: for a
// narrower format, the one of its two neighbours whose last bit is odd.
func (x number) toRound(f *formats.Format) float64 {
	if x.exact == nil || f.Width() == 64 || math.Float64bits(x.nearest)&1 == 1 {
		return x.nearest
	}
	if side := x.exact.Cmp(big.NewFloat(x.nearest)); side != 0 {
		return math.Nextafter(x.nearest, math.Inf(side))
	}
	return x.nearest
}

func (x number) errorIn(f *formats.Format, stored float64) string {
	switch {
	case x.exact == nil || x.exact.IsInf():
		return "-"
	case math.IsInf(x.nearest, 0) || f.Overflows(x.toRound(f), half.ToNearestEven):
		return "overflow"
	case x.nearest == 0 && x.exact.Sign() != 0:
		return "underflow"
	}
	miss, _ := new(big.Float).Sub(big.NewFloat(stored), x.exact).Float64()
	if miss == 0 {
		return "0"
	}
	return fmt.Sprintf("%+.3g", miss)
}

// decimal has enough digits to tell any two float64s apart.
func decimal(x float64) string {
	if size := math.Abs(x); size >= 1 && size < 1e15 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func hex(f *formats.Format, code uint64) string { return fmt.Sprintf("0x%0*x", (f.Width()+3)/4, code) }

func fields(f *formats.Format, code uint64) string {
	bits := fmt.Sprintf("%0*b", f.Width(), code)
	return strings.TrimSpace(bits[:f.Sign] + " " + bits[f.Sign:f.Sign+f.Exponent] + " " + bits[f.Sign+f.Exponent:])
}

// neighbour returns the next value above x if side is 1, or below it if side is -1.
func neighbour(f *formats.Format, x float64, side int) string {
	mode := half.ToPositiveInf
	if side < 0 {
		mode = half.ToNegativeInf
	}
	code, err := f.Encode(math.Nextafter(x, math.Inf(side)), half.Rounding{Mode: mode})
	if next := f.Decode(code); err == nil && (next-x)*float64(side) > 0 {
		return decimal(next)
	}
	return "-"
}

func class(f *formats.Format, x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "not a number"
	case math.IsInf(x, 0):
		return "infinite"
	case size == 0:
		return "zero"
	case size < f.Limits.SmallestNormal:
		return "subnormal"
	}
	return "normal"
}
