package half

import (
	"fmt"
	"strconv"

	"github.com/half/half/internal/decimal"
)

// Parse returns the T nearest to the number in s, ties to even. It accepts what
// [strconv.ParseFloat] accepts, and rounds the text's exact value once, in time
// linear in its length.
//
// Errors are of type [*strconv.NumError]: 0 with [strconv.ErrSyntax], or ±Inf
// with [strconv.ErrRange] for a finite number too large for T.
func Parse[T Any16](s string) (T, error) {
	code, err := decimal.Parse(s, formatOf[T]())
	return fromBits[T](uint16(code)), err
}

// shortest returns the float32 whose shortest text is also that of x.
func shortest[T Any16](x T) float32 { return decimal.Shortest(value(x), formatOf[T]()) }

func appendText[T Any16](dst []byte, x T) []byte {
	return strconv.AppendFloat(dst, float64(shortest(x)), 'g', -1, 32)
}

func text[T Any16](x T) string {
	var buffer [len("-0.00012345")]byte
	return string(appendText(buffer[:0], x))
}

func format[T Any16](x T, s fmt.State, verb rune) {
	f := x.Float32()
	switch verb {
	case 'v', 'g', 'G':
		if _, exact := s.Precision(); !exact {
			f = shortest(x)
		}
	case 'b', 'e', 'E', 'f', 'F', 'x', 'X':
	default:
		_, _ = fmt.Fprintf(s, "%%!%c(%T=", verb, x)
		format(x, s, 'v')
		_, _ = fmt.Fprint(s, ")")
		return
	}
	_, _ = fmt.Fprintf(s, fmt.FormatString(s, verb), f) // a State's Write does not fail
}
