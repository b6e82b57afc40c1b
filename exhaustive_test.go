package half_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/sweep"
)

func TestExhaustiveDecode(t *testing.T) {
	sweep.Requested(t)
	both(t, exhaustiveDecode[half.Half], exhaustiveDecode[half.BF16])
}

func exhaustiveDecode[T number[T]](t *testing.T) {
	testEveryCodeWidens[T](t)
	testEdges[float32, T](t)
	testEdges[float64, T](t)
	fmt.Printf("%-52s %10d inputs ok\n", fixture.NameOf[T]()+" decode, scalar and slice", 1<<16)
}

func TestExhaustiveEncode(t *testing.T) {
	o := sweep.Requested(t)
	// The loops are written out so that the constructors inline, as they do for users.
	exhaustiveEncode[half.Half](t, o, func(dst []uint16, src []float32) error {
		for i, x := range src {
			dst[i] = half.FromFloat32(x).Bits()
		}
		return nil
	})
	exhaustiveEncode[half.BF16](t, o, func(dst []uint16, src []float32) error {
		for i, x := range src {
			dst[i] = half.BF16FromFloat32(x).Bits()
		}
		return nil
	})
}

func exhaustiveEncode[T half.Any16](t *testing.T, o sweep.Options, construct sweep.Encoder[uint16]) {
	for i, r := range oracle.Roundings() {
		e := sweep.Encoding[uint16]{Format: reference[T](), Rounding: r, Scalar: construct}
		e.Slice = func(dst []uint16, src []float32) error {
			half.ConvertWith(half.View[T](dst), src, fixture.Rounding(r))
			return nil
		}
		if i > 0 {
			if !o.All {
				return
			}
			e.Scalar = func(dst []uint16, src []float32) error {
				values := half.View[T](dst)
				for i, x := range src {
					wide := float64(x)
					if x != x {
						wide = oracle.Float32Value(math.Float32bits(x))
					}
					values[i] = half.From[T](wide, fixture.Rounding(r))
				}
				return nil
			}
		}
		e.Check(t, o, "testdata/sweep-crc32.tsv")
	}
}

func TestExhaustiveArithmetic(t *testing.T) {
	o := sweep.Requested(t)
	if !o.All {
		t.Skip("needs ALL=1")
	}
	exhaustiveArithmetic(t, o, half.Half.Add, half.Half.Mul, half.Half.Div)
	exhaustiveArithmetic(t, o, half.BF16.Add, half.BF16.Mul, half.BF16.Div)
}

// exhaustiveArithmetic computes each result in float64, whose 53 bits make a
// second rounding harmless, and asks whether the oracle rounds that to the code.
func exhaustiveArithmetic[T number[T]](t *testing.T, o sweep.Options, add, mul, div func(T, T) T) {
	f, codes := reference[T](), everyCode[T]()
	values, lowest := make([]float64, 1<<16), lowestMagnitudes(f)
	for i := range values {
		values[i] = f.Value(uint32(i))
	}
	inf, nan := half.Inf[T](1).Bits(), half.NaN[T]().Bits()
	for i, method := range []func(T, T) T{add, mul, div} {
		name := f.Name + []string{" Add", " Mul", " Div"}[i]
		o.Run(t, name, func() sweep.Checker {
			results := make([]T, sweep.BlockLen)
			return func(first uint32) error {
				x, y := first>>16, int(first&0xffff)
				for j := range results {
					results[j] = method(codes[x], codes[y+j])
				}
				for j, got := range half.ViewBits(results) {
					var exact float64
					switch i {
					case 0:
						exact = values[x] + values[y+j]
					case 1:
						exact = values[x] * values[y+j]
					default:
						exact = values[x] / values[y+j]
					}
					size, code := math.Abs(exact), got&0x7fff
					if exact != exact && got == nan ||
						code <= inf && math.Signbit(exact) == (got != code) && size >= lowest[code] &&
							(code == inf || size < lowest[code+1]) {
						continue
					}
					return fmt.Errorf("%s of %04x and %04x gives %04x for %g", name, x, y+j, got, exact)
				}
				return nil
			}
		})
	}
	checkSquareRoots[T](t, 1)
	fmt.Printf("%-52s %10d inputs ok\n", f.Name+" Sqrt in every mode", 1<<16)
}

// lowestMagnitudes returns the least float64 that rounds to each positive code, Inf included.
func lowestMagnitudes(f *oracle.Format) []float64 {
	lowest := make([]float64, f.Finite()+1)
	for code := uint32(1); code <= f.Finite(); code++ {
		tie := (f.Unbounded(code-1) + f.Unbounded(code)) / 2
		lowest[code] = tie
		if f.Round(tie, oracle.Rounding{}) != code {
			lowest[code] = math.Nextafter(tie, math.Inf(1))
		}
	}
	return lowest
}
