package half_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/testfile"
)

func TestShortest(t *testing.T) { both(t, testShortest[half.Half], testShortest[half.BF16]) }

func testShortest[T number[T]](t *testing.T) {
	for _, row := range rowsFor[T](t, "shortest.tsv.gz") {
		digits, err := strconv.ParseFloat(row[1], 64)
		x, want := code[T](uint16(testfile.Hex(t, row[0]))), fmt.Sprint(digits)
		if err != nil || x.String() != want || fmt.Sprint(x) != want || x.Neg().String() != "-"+want {
			t.Fatalf("%s prints as %s, want %s", row[0], x.String(), want)
		}
	}
	for _, x := range everyCode[T]() {
		if back, err := half.Parse[T](x.String()); err != nil || back != x && (!x.IsNaN() || back != half.NaN[T]()) {
			t.Fatalf("%04x prints as %s, which parses as %04x, %v", x.Bits(), x.String(), back.Bits(), err)
		}
	}
	var buffer [16]byte
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = code[T](0x9234).AppendText(buffer[:0]) }))
}

func TestVerbsMatchFloat32(t *testing.T) {
	// Where a value's shortest digits are exact, every verb agrees with float32.
	for _, f := range []float32{0, float32(math.Copysign(0, -1)), 1.5, -0.25, 240, float32(math.Inf(1)), float32(math.NaN())} {
		for _, flags := range []string{"", "+", "#", " ", "-9", "09", "+#012.3", ".0", "7.2", "# "} {
			for _, verb := range "vgGeEfFxXb" {
				layout := "%" + flags + string(verb)
				want := fmt.Sprintf(layout, f)
				require.Equal(t, want, fmt.Sprintf(layout, half.FromFloat32(f)), layout)
				require.Equal(t, want, fmt.Sprintf(layout, half.BF16FromFloat32(f)), layout)
			}
		}
	}
	tenth := half.FromFloat32(0.1)
	for layout, want := range map[string]string{
		"%v": "0.1", "%+g": "+0.1", "%6G": "   0.1", "%f": "0.099976", "%.10g": "0.09997558594", "%.4v": "0.09998",
		"%e": "9.997559e-02", "%x": "0x1.998p-04", "%d": "%!d(half.Half=0.1)", "%s": "%!s(half.Half=0.1)",
	} {
		assert.Equal(t, want, fmt.Sprintf(layout, tenth))
	}
	assert.Equal(t, "[0.1 65500] {X:0.1}", fmt.Sprintf("%v %+v",
		[]half.Half{tenth, half.FromFloat32(65504)}, struct{ X half.Half }{tenth}))
}

func checkParse[T half.Any16](t *testing.T, text string, want uint16) {
	got, err := half.Parse[T](text)
	if got.Bits() != want || errors.Is(err, strconv.ErrRange) != got.IsInf(0) {
		t.Fatalf("%.200s as %s is %04x, %v; want %04x", text, fixture.NameOf[T](), got.Bits(), err != nil, want)
	}
}

func TestParseVectors(t *testing.T) {
	both(t, testParseVectors[half.Half], testParseVectors[half.BF16])
}

func testParseVectors[T half.Any16](t *testing.T) {
	for _, row := range rowsFor[T](t, "parse.tsv.gz") {
		checkParse[T](t, row[0], uint16(testfile.Hex(t, row[1])))
	}
}

func TestParseCorpus(t *testing.T) {
	files, err := filepath.Glob(testfile.Corpus(t, "parse/*.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, row := range testfile.Rows(t, file) {
			fields := strings.Fields(row[0])
			checkParse[half.Half](t, fields[3], uint16(testfile.Hex(t, fields[0])))
		}
	}
}

func TestParseRoundsOnce(t *testing.T) {
	zeros := strings.Repeat("0", 1<<20)
	for text, want := range map[string]uint16{
		"2.98023223876953125e-8":              0x0000,
		"1.00048828125000000000001":           0x3c01,
		"1.00048828125" + zeros:               0x3c00,
		"1.00048828125" + zeros + "1":         0x3c01,
		"-0." + zeros + "15e1048577":          0xbe00,
		"15" + zeros + "e-1048577":            0x3e00,
		"0x1.002" + zeros + "p0":              0x3c00,
		"0x1.002" + zeros + "1p0":             0x3c01,
		"0X1_002_0000_0000_0000_0001P-76":     0x3c01,
		"0x0." + zeros + "8p4194305":          0x3c00,
		"1" + zeros:                           0x7c00,
		"-0." + zeros:                         0x8000,
		"1." + zeros + "e-" + zeros + "1":     0x2e66,
		zeros + "1e99999999999999999999999":   0x7c00,
		zeros + "1e-99999999999999999999999":  0x0000,
		"65519.99999999999999999999999999999": 0x7bff,
		"-65520":                              0xfc00,
	} {
		checkParse[half.Half](t, text, want)
	}
}

func TestParseWordsAndErrors(t *testing.T) {
	for text, want := range map[string]uint16{"inf": 0x7f80, "-Infinity": 0xff80, "+INF": 0x7f80, "NaN": 0x7fc0} {
		got, err := half.Parse[half.BF16](text)
		require.NoError(t, err)
		assert.Equal(t, want, got.Bits())
	}
	for _, text := range []string{"", " 1", "1 ", "1,5", "1e", "0x1", "--1", "1f", "-nan", "１"} {
		got, err := half.Parse[half.Half](text)
		_, want := strconv.ParseFloat(text, 32)
		require.ErrorIs(t, want, strconv.ErrSyntax)
		assert.Equal(t, want, err)
		assert.Zero(t, got)
	}
	_, err := half.Parse[half.BF16]("1e39")
	_, want := strconv.ParseFloat("1e39", 32)
	assert.Equal(t, want, err)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"0.1", "-65520", "65519.999999999999999999", "2.98023223876953125e-8", "1.00048828125000000000001", "0x1.002p0",
		"0x1_0.02000000000000001p-4", "1.00390625",
		"4.5917748078995605780028770985243971789791623311409668808935613526500674197450280189514160156251e-41",
		"3.3961775292304601e38", ".5", "5.", "1e400", "1e-400", "inf", "nan", "", "1_0", "0b1", "1/3",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzzParse[half.Half](t, text)
		fuzzParse[half.BF16](t, text)
	})
}

func fuzzParse[T half.Any16](t *testing.T, text string) {
	_, err := half.Parse[T](text)
	_, syntax := strconv.ParseFloat(text, 64)
	require.Equal(t, errors.Is(syntax, strconv.ErrSyntax), errors.Is(err, strconv.ErrSyntax))
	// Words, and exponents of a million or more, are beyond big.Rat.
	if exact, ok := new(big.Rat).SetString(text); ok && !errors.Is(err, strconv.ErrSyntax) {
		want := uint16(reference[T]().RoundRat(exact, oracle.Rounding{}))
		if text[0] == '-' {
			want |= 0x8000
		}
		checkParse[T](t, text, want)
	}
}
