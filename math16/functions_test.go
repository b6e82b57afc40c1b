package math16

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/testfile"
)

func ofOneArgument[T half.Any16]() map[string]func(T, half.Rounding) T {
	return map[string]func(T, half.Rounding) T{
		"Exp": Exp[T], "Exp2": Exp2[T], "Expm1": Expm1[T], "Log": Log[T], "Log2": Log2[T], "Log10": Log10[T], "Log1p": Log1p[T],
		"Sin": Sin[T], "Cos": Cos[T], "Tan": Tan[T], "Asin": Asin[T], "Acos": Acos[T], "Atan": Atan[T],
		"Sinh": Sinh[T], "Cosh": Cosh[T], "Tanh": Tanh[T], "Erf": Erf[T], "Cbrt": Cbrt[T], "RSqrt": RSqrt[T], "Sigmoid": Sigmoid[T],
	}
}

func everyValue[T half.Any16]() []T {
	codes := make([]uint16, 1<<16)
	for i := range codes {
		codes[i] = uint16(i)
	}
	return half.View[T](codes)
}

func TestEveryInputAndModeAgainstMPFR(t *testing.T) {
	rows := testfile.Rows(t, "../testdata/functions-crc32.tsv")
	t.Run("Half", func(t *testing.T) { checkEveryInput[half.Half](t, rows) })
	t.Run("BF16", func(t *testing.T) { checkEveryInput[half.BF16](t, rows) })
}

func checkEveryInput[T half.Any16](t *testing.T, rows [][]string) {
	inputs, results := everyValue[T](), make([]byte, 2<<16)
	for name, f := range ofOneArgument[T]() {
		for mode := range half.ToPositiveInf + 1 {
			for i, x := range inputs {
				binary.LittleEndian.PutUint16(results[2*i:], bitsOf(f(x, half.Rounding{Mode: mode})))
			}
			row := []string{fixture.NameOf[T](), name, mode.String(), fmt.Sprintf("%08x", crc32.ChecksumIEEE(results))}
			assert.True(t, slices.ContainsFunc(rows, func(r []string) bool { return slices.Equal(r, row) }), row)
		}
	}
}

func TestSaturateTurnsInfinitiesIntoMax(t *testing.T) {
	largest := half.From[half.Half](half.MaxHalf, half.Rounding{})
	for name, f := range ofOneArgument[half.Half]() {
		for bits := 0; bits < 1<<16; bits += 64 {
			x, r := half.FromBits(uint16(bits)), half.Rounding{Mode: half.RoundingMode(bits / 64 % 6)}
			want := f(x, r)
			if want.IsInf(0) {
				want = largest.CopySign(want)
			}
			r.Saturate = true
			require.Equal(t, want.Bits(), f(x, r).Bits(), "%s(%v)", name, x)
		}
		assert.Panics(t, func() { f(half.NaN[half.Half](), half.Rounding{Mode: 6}) }, name)
	}
}

func TestPairsAgainstMPFR(t *testing.T) {
	for _, row := range testfile.Rows(t, "../testdata/functions.tsv.gz") {
		if row[0] == "Half" {
			checkPairRow[half.Half](t, row)
		} else {
			checkPairRow[half.BF16](t, row)
		}
	}
}

func checkPairRow[T half.Any16](t *testing.T, row []string) {
	first, second, _ := strings.Cut(row[2], ",")
	x, y := fromBits[T](uint16(testfile.Hex(t, first))), fromBits[T](uint16(testfile.Hex(t, second)))
	f := func(x, y T, _ half.Rounding) T { return Remainder(x, y) }
	for _, p := range pairFunctions[T]() {
		if p.name == row[1] {
			f = p.call
		}
	}
	for mode, want := range row[3:] {
		if want == "nan" {
			want = fmt.Sprintf("%04x", half.NaN[T]().Bits())
		}
		if got := f(x, y, half.Rounding{Mode: half.RoundingMode(mode)}); uint64(got.Bits()) != testfile.Hex(t, want) {
			t.Fatalf("%v, in mode %d: got %04x", row, mode, got.Bits())
		}
	}
}

func TestExactFunctions(t *testing.T) {
	t.Run("Half", checkExactFunctions[half.Half])
	t.Run("BF16", checkExactFunctions[half.BF16])
}

func checkExactFunctions[T half.Any16](t *testing.T) {
	isExactly := func(got T, want float64) bool {
		if want != want {
			return got.Bits() == half.NaN[T]().Bits()
		}
		return math.Float64bits(got.Float64()) == math.Float64bits(want)
	}
	for _, x := range everyValue[T]() {
		v := x.Float64()
		wantFraction, wantExponent := math.Frexp(v)
		fraction, exponent := Frexp(x)
		isRight := isExactly(Floor(x), math.Floor(v)) && isExactly(Ceil(x), math.Ceil(v)) && isExactly(Trunc(x), math.Trunc(v)) &&
			isExactly(Round(x), math.Round(v)) && isExactly(RoundToEven(x), math.RoundToEven(v)) &&
			isExactly(fraction, wantFraction) && exponent == wantExponent && isExactly(Ldexp(fraction, exponent, half.Rounding{}), v)
		if !isRight {
			t.Fatalf("wrong for %04x", x.Bits())
		}
	}
}

func TestLdexpTakesAnyExponent(t *testing.T) {
	for bits := 1; bits < 1<<16; bits += kerneltest.Thinning(997, 4999) {
		x := half.BF16FromBits(uint16(bits))
		for _, n := range []int{math.MinInt, -1100, -262, -140, -9, 0, 130, 261, 1100, math.MaxInt} {
			for _, r := range oracle.Roundings() {
				want := uint32(half.NaN[half.BF16]().Bits())
				if !x.IsNaN() {
					want = oracle.BF16.Round(math.Ldexp(x.Float64(), min(max(n, -800), 800)), r)
				}
				require.Equal(t, want, uint32(Ldexp(x, n, fixture.Rounding(r)).Bits()), "%v × 2^%d, %v", x, n, r)
			}
		}
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	x := half.FromFloat32(0.3)
	for name, f := range ofOneArgument[half.Half]() {
		assert.Zero(t, testing.AllocsPerRun(3, func() { f(x, half.Rounding{}) }), name)
	}
	for _, p := range pairFunctions[half.Half]() {
		assert.Zero(t, testing.AllocsPerRun(3, func() { p.call(x, x, half.Rounding{}) }), p.name)
	}
}
