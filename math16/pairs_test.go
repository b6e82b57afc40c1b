package math16

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/sweep"
)

// A pairFunction is a function of two arguments, with a way to know its result that shares nothing with the package.
type pairFunction[T half.Any16] struct {
	name string
	call func(x, y T, r half.Rounding) T

	// special is package math's function, which has the result if an argument is zero or not finite.
	special func(x, y float64) float64
	// estimate is within 2^-36 of any other result, by another formula. It keeps to within 2^±300.
	estimate func(x, y float64) float64
	// compare says on which side of b the magnitude of the result lies, by math/big.
	compare func(x, y, b float64) int
	// follows says the same where an inequality gives it. Most BF16 pairs are so far apart that math/big would take days.
	follows func(x, y, b float64) (side int, isKnown bool)
}

func pairFunctions[T half.Any16]() []pairFunction[T] {
	return []pairFunction[T]{{
		name: "Pow", call: Pow[T], special: math.Pow,
		estimate: func(x, y float64) float64 {
			size := math.Exp2(min(max(y*math.Log2(math.Abs(x)), -300), 300))
			if x < 0 {
				return size * math.Pow(-1, y)
			}
			return size
		},
		compare: func(x, y, b float64) int { return oracle.ComparePow(math.Abs(x), y, b) },
		follows: func(x, y, b float64) (int, bool) { // A power is above 1 where its logarithm is positive.
			return int(math.Copysign(1, (math.Abs(x)-1)*y)), b == 1 && math.Abs(x) != 1
		},
	}, {
		name: "Hypot", call: Hypot[T], special: math.Hypot, estimate: math.Hypot,
		compare: func(x, y, b float64) int { return oracle.CompareHypot(math.Abs(x), math.Abs(y), b) },
		follows: func(x, y, b float64) (int, bool) { return 1, b == max(math.Abs(x), math.Abs(y)) }, // It is the longest side.
	}, {
		name: "Atan2", call: Atan2[T], special: math.Atan2,
		estimate: func(y, x float64) float64 {
			halfAngle := math.Atan(y / (math.Sqrt(x*x+y*y) + math.Abs(x)))
			if x < 0 {
				return math.Copysign(math.Pi, y) - 2*halfAngle
			}
			return 2 * halfAngle
		},
		compare: func(y, x, b float64) int { return oracle.CompareAtan2(math.Abs(y), x, b) },
		follows: func(y, x, b float64) (int, bool) { return -1, b*x == math.Abs(y) }, // An angle is less than its tangent.
	}}
}

var roundings = oracle.Roundings()

// check holds one pair to a stand-in for its exact result: a float64 that every mode rounds alike.
// A pair that math/big has to settle is checked in all twelve roundings, and any other in one, by turns.
func (p *pairFunction[T]) check(pair uint32, limits *half.Limits) error {
	x, y := fromBits[T](uint16(pair>>16)), fromBits[T](uint16(pair))
	u, v := value(x), value(y)
	turn := pair * 0x9e3779b1 >> 8 // This has no pattern in common with the arguments' bits.
	chosen := roundings[turn%12:][:1]
	if product := u * v; product == 0 || product-product != 0 {
		return p.expect(x, y, p.special(u, v), chosen)
	}
	standIn := p.estimate(u, v)
	size := math.Abs(standIn)
	// A boundary has one bit more than a value. The estimate cannot be trusted within 2^-32 of one.
	dropped := 52 - limits.Precision
	b := math.Float64frombits((math.Float64bits(size) + 1<<(dropped-1)) >> dropped << dropped)
	if math.Abs(size-b) < b*0x1p-32 && b > limits.SmallestNonzero/4 && b < 4*limits.Max {
		side, isKnown := p.follows(u, v, b)
		if isSampled := turn%(1<<16) == 0; !isKnown || isSampled {
			side, chosen = p.compare(u, v, b), roundings
		}
		standIn = math.Copysign(b*(1+float64(side)*0x1p-40), standIn)
	}
	return p.expect(x, y, standIn, chosen)
}

func (p *pairFunction[T]) expect(x, y T, result float64, chosen []oracle.Rounding) error {
	for _, r := range chosen {
		want := half.NaN[T]()
		if result == result {
			want = half.From[T](result, fixture.Rounding(r))
		}
		if got := p.call(x, y, fixture.Rounding(r)); bitsOf(got) != bitsOf(want) {
			return fmt.Errorf("%s(%04x, %04x) under %v is %04x, want %04x", p.name, x.Bits(), y.Bits(), r, got.Bits(), want.Bits())
		}
	}
	return nil
}

func TestExhaustivePairs(t *testing.T) {
	o := sweep.Requested(t)
	if !o.All {
		t.Skip("run with ALL=1")
	}
	sweepPairs[half.Half](t, o)
	sweepPairs[half.BF16](t, o)
}

func sweepPairs[T half.Any16](t *testing.T, o sweep.Options) {
	limits := half.LimitsOf[T]()
	for _, p := range pairFunctions[T]() {
		o.Run(t, fixture.NameOf[T]()+" "+p.name, func() sweep.Checker {
			return func(first uint32) error {
				for i := range uint32(sweep.BlockLen) {
					if err := p.check(first+i, &limits); err != nil {
						return err
					}
				}
				return nil
			}
		})
	}
}

func TestRandomPairsAgainstTheOracle(t *testing.T) {
	t.Run("Half", checkRandomPairs[half.Half])
	t.Run("BF16", checkRandomPairs[half.BF16])
}

func checkRandomPairs[T half.Any16](t *testing.T) {
	rng, limits := rand.New(rand.NewPCG(2, 9)), half.LimitsOf[T]()
	for _, p := range pairFunctions[T]() {
		for i := range kerneltest.Thinning(60_000, 6_000) {
			// Values with short mantissas have the exact results.
			if err := p.check(rng.Uint32()&[]uint32{0xffffffff, 0xffe0ffe0}[i%2], &limits); err != nil {
				require.NoError(t, err)
			}
		}
	}
}

// No series or limit puts this power near a boundary. The sweep found it.
func TestAPowerThatIsNearABoundaryByChance(t *testing.T) {
	limits := half.LimitsOf[half.Half]()
	require.NoError(t, pairFunctions[half.Half]()[0].check(0x0d36_2316, &limits))
}

// Other CPUs may find other powers near a boundary, so the precise comparison must be right for any.
func TestSideOfPower(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range kerneltest.Thinning(300, 30) {
		x, y := value(half.FromBits(uint16(1+rng.IntN(0x7bff)))), value(half.FromFloat64(rng.NormFloat64()))
		// This is about as close to the power as the pair above is to its boundary.
		if b := math.Float64frombits(math.Float64bits(math.Pow(x, y)) &^ 0xff); 128*y != math.Trunc(128*y) && x != 1 && b != 1 {
			require.EqualValues(t, oracle.ComparePow(x, y, b), sideOfPower(x, y, b), "%v^%v", x, y)
		}
	}
}
