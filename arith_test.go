package half_test

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/testfile"
)

// operate returns the results of the method, and of the function under r.
func operate[T number[T]](name string, x, y, z T, r half.Rounding) (method, function T) {
	switch name {
	case "add":
		return x.Add(y), half.Add(x, y, r)
	case "sub":
		return x.Sub(y), half.Sub(x, y, r)
	case "mul":
		return x.Mul(y), half.Mul(x, y, r)
	case "div":
		return x.Div(y), half.Div(x, y, r)
	case "sqrt":
		return x.Sqrt(), half.Sqrt(x, r)
	case "fma":
		return x.FMA(y, z), half.FMA(x, y, z, r)
	case "mod":
		return x.Mod(y), x.Mod(y)
	}
	panic("unknown operation " + name)
}

func TestArithmeticVectors(t *testing.T) {
	both(t, testArithmeticVectors[half.Half], testArithmeticVectors[half.BF16])
}

func testArithmeticVectors[T number[T]](t *testing.T) {
	for _, row := range rowsFor[T](t, "arith.tsv.gz") {
		var operands [3]T
		for i, field := range strings.Split(row[1], ",") {
			operands[i] = code[T](uint16(testfile.Hex(t, field)))
		}
		for mode := range 6 {
			want := half.NaN[T]()
			if row[2] != "nan" {
				want = code[T](uint16(testfile.Hex(t, row[2+mode])))
			}
			method, function := operate(row[0], operands[0], operands[1], operands[2], fixture.Rounding(inMode(mode)))
			if function != want || mode == 0 && method != want {
				t.Fatalf("%v in mode %d: method %04x, function %04x", row, mode, method.Bits(), function.Bits())
			}
		}
	}
}

func TestArithmeticAgainstRationals(t *testing.T) {
	both(t, testArithmeticAgainstRationals[half.Half], testArithmeticAgainstRationals[half.BF16])
}

// The vectors have no saturating results; these do.
func testArithmeticAgainstRationals[T number[T]](t *testing.T) {
	f, rng := reference[T](), rand.New(rand.NewPCG(4, 5))
	draw := func() (T, *big.Rat) {
		x := code[T](uint16(1 + rng.Uint32N(f.Finite()-1) | rng.Uint32N(2)<<15))
		return x, new(big.Rat).SetFloat64(exactly(x))
	}
	for range 2000 / kerneltest.Thinning[uint32](1, 33) {
		x, a := draw()
		y, b := draw()
		z, c := draw()
		product := new(big.Rat).Mul(a, b)
		for name, exact := range map[string]*big.Rat{
			"add": new(big.Rat).Add(a, b), "sub": new(big.Rat).Sub(a, b), "mul": product,
			"div": new(big.Rat).Quo(a, b), "fma": new(big.Rat).Add(product, c),
		} {
			for _, r := range oracle.Roundings() {
				if _, got := operate(name, x, y, z, fixture.Rounding(r)); exact.Sign() != 0 &&
					uint32(got.Bits()) != f.RoundRat(exact, r) {
					t.Fatalf("%s %04x %04x %04x under %v gives %04x", name, x.Bits(), y.Bits(), z.Bits(), r, got.Bits())
				}
			}
		}
	}
}

func TestEverySquareRoot(t *testing.T) {
	both(t, testEverySquareRoot[half.Half], testEverySquareRoot[half.BF16])
}

func testEverySquareRoot[T number[T]](t *testing.T) {
	checkSquareRoots[T](t, kerneltest.Thinning[uint32](7, 225))
}

func checkSquareRoots[T number[T]](t *testing.T, step uint32) {
	f := reference[T]()
	for bits := uint32(0); bits < 1<<16; bits += step {
		x, v := code[T](uint16(bits)), f.Value(bits)
		var root *big.Rat
		if v > 0 && !math.IsInf(v, 0) {
			root, _ = new(big.Float).SetPrec(150).Sqrt(big.NewFloat(v)).Rat(nil)
		}
		for i, r := range oracle.Roundings() {
			want := uint32(half.NaN[T]().Bits())
			if root != nil {
				want = f.RoundRat(root, r)
			} else if v >= 0 {
				want = f.Round(v, r)
			}
			if got := half.Sqrt(x, fixture.Rounding(r)); uint32(got.Bits()) != want || i == 0 && x.Sqrt() != got {
				t.Fatalf("the root of %04x under %v is %04x, want %04x", bits, r, got.Bits(), want)
			}
		}
	}
}

func TestArithmeticThatOthersGotWrong(t *testing.T) {
	b, h := half.BF16FromBits, half.FromFloat64
	assert.Equal(t, b(0x3fc5), b(0x3fc0).FMA(b(0x3f83), b(0x0d80)), "not exact in float64")
	assert.Equal(t, h(-58016), h(-3.1484375).FMA(h(18432), h(0.00014448)), "not exact in float32")
	assert.Equal(t, h(1025), half.Add(h(1024), h(0x1p-24), half.Rounding{Mode: half.ToPositiveInf}))
	assert.Equal(t, h(65504), half.Add(h(50000), h(50000), half.Rounding{Mode: half.ToZero}))
	assert.Equal(t, h(-65504), half.Div(h(-1), h(0), half.Rounding{Saturate: true}))
}

func TestSignOfZero(t *testing.T) {
	one, zero := half.BF16FromFloat32(1), half.BF16{}
	for mode := range half.ToPositiveInf + 1 {
		r, cancelled := half.Rounding{Mode: mode}, zero
		if mode == half.ToNegativeInf {
			cancelled = zero.Neg()
		}
		assert.Equal(t, []half.BF16{cancelled, cancelled, cancelled, zero, zero.Neg()}, []half.BF16{
			half.Sub(one, one, r), half.FMA(one, one.Neg(), one, r), half.Add(zero, zero.Neg(), r),
			half.Add(zero, zero, r), half.Sub(zero.Neg(), zero, r),
		}, mode)
	}
}

func TestOrderAndSign(t *testing.T) {
	both(t, testOrderAndSign[half.Half], testOrderAndSign[half.BF16])
}

func testOrderAndSign[T number[T]](t *testing.T) {
	values := append(fixture.Mixed[T](200, 5), code[T](0), code[T](0x8000), code[T](0xffff), code[T](half.Inf[T](1).Bits()+1))
	of := func(x float64) T {
		if math.IsNaN(x) {
			return half.NaN[T]()
		}
		return half.From[T](x, half.Rounding{})
	}
	for _, x := range values {
		for _, y := range values {
			a, b := exactly(x), exactly(y)
			if x.Equal(y) != (a == b) || x.Less(y) != (a < b) || x.LessEqual(y) != (a <= b) ||
				x.Compare(y) != cmp.Compare(a, b) ||
				x.Min(y) != of(min(a, b)) || x.Max(y) != of(max(a, b)) ||
				x.CopySign(y).Bits() != x.Bits()&0x7fff|y.Bits()&0x8000 {
				t.Fatalf("%04x and %04x", x.Bits(), y.Bits())
			}
		}
	}
	for _, x := range everyCode[T]() {
		v := exactly(x)
		up, down := half.NaN[T](), half.NaN[T]()
		if !math.IsNaN(v) {
			up = half.From[T](math.Nextafter(v, math.Inf(1)), half.Rounding{Mode: half.ToPositiveInf})
			down = half.From[T](math.Nextafter(v, math.Inf(-1)), half.Rounding{Mode: half.ToNegativeInf})
		}
		if x.NextUp() != up || x.NextDown() != down || x.Neg().Bits() != x.Bits()^0x8000 || x.Abs().Bits() != x.Bits()&0x7fff {
			t.Fatalf("%04x: up %04x, down %04x", x.Bits(), x.NextUp().Bits(), x.NextDown().Bits())
		}
	}
}
