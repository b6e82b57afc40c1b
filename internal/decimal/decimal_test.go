package decimal

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/softfloat"
)

func TestParseRoundsTheExactValue(t *testing.T) {
	for text, want := range map[string]uint32{
		"1.00048828125": 0x3c00, "1.00048828125000000000001": 0x3c01, "-1.00146484374999999999999": 0xbc01,
		"2.98023223876953125e-8": 0, "0x1.002p0": 0x3c00, "0x1.0020_0000_0000_0000_1p0": 0x3c01,
		"1.00048828125" + strings.Repeat("0", 900) + "1": 0x3c01, "0." + strings.Repeat("0", 900) + "1e901": 0x3c00,
		"65519.99999999999999999": 0x7bff, "-Infinity": 0xfc00, "nan": 0x7e00,
	} {
		got, err := Parse(text, softfloat.Half)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestParseErrors(t *testing.T) {
	code, err := Parse("-65520", softfloat.Half)
	assert.Equal(t, uint32(0xfc00), code)
	assert.ErrorIs(t, err, strconv.ErrRange)
	_, err = Parse("1,5", softfloat.Half)
	assert.ErrorIs(t, err, strconv.ErrSyntax)
}

func TestShortestParsesBackAndCannotLoseADigit(t *testing.T) {
	for _, f := range []*softfloat.Format{softfloat.Half, softfloat.BF16} {
		for code := uint32(1); code <= f.MaxCode; code += 7 {
			text := strconv.FormatFloat(float64(Shortest(f.Value(code), f)), 'e', -1, 32)
			back, _ := Parse(text, f)
			require.Equal(t, code, back, text)
			if decimals := strings.IndexByte(text, 'e') - len("1."); decimals > 0 {
				back, _ = Parse(strconv.FormatFloat(f.Value(code), 'e', decimals-1, 64), f)
				require.NotEqual(t, code, back, text)
			}
		}
	}
}
