package half_test

import (
	"math"
	"math/big"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
)

func TestEveryCodeWidens(t *testing.T) {
	both(t, testEveryCodeWidens[half.Half], testEveryCodeWidens[half.BF16])
}

func testEveryCodeWidens[T number[T]](t *testing.T) {
	smallestNormal := half.LimitsOf[T]().SmallestNormal
	for _, x := range everyCode[T]() {
		v := exactly(x)
		size := math.Abs(v)
		got := [...]bool{x.IsNaN(), x.IsInf(1), x.IsInf(-1), x.IsInf(0), x.IsFinite(), x.IsNormal(), x.IsSubnormal(), x.Signbit()}
		want := [...]bool{
			math.IsNaN(v), math.IsInf(v, 1), math.IsInf(v, -1), math.IsInf(v, 0), size < math.Inf(1),
			size >= smallestNormal && size < math.Inf(1), size > 0 && size < smallestNormal, math.Signbit(v),
		}
		if got != want || bitsOf(x.Float32()) != expected[float32](x, oracle.Rounding{}) || bitsOf(x.Float64()) != bitsOf(v) {
			t.Fatalf("%04x: float32 %08x, float64 %016x, predicates %v; want %v, %v", x.Bits(),
				bitsOf(x.Float32()), bitsOf(x.Float64()), got, v, want)
		}
	}
}

func TestConstructors(t *testing.T) {
	for _, f := range []*oracle.Format{oracle.Half, oracle.BF16} {
		edges := f.Edges(kerneltest.Thinning[uint32](1, 33))
		checkConstructor(t, oracle.Around32(edges), half.FromFloat32)
		checkConstructor(t, oracle.Around32(edges), half.BF16FromFloat32)
		checkConstructor(t, oracle.Around64(edges), half.FromFloat64)
		checkConstructor(t, oracle.Around64(edges), half.BF16FromFloat64)
	}
	checkConstructor(t, everyCode[half.Half](), half.Half.BF16)
	checkConstructor(t, everyCode[half.BF16](), half.BF16.Half)
}

func checkConstructor[D half.Any16, S half.Float](t *testing.T, inputs []S, construct func(S) D) {
	for _, x := range inputs {
		if got, want := construct(x).Bits(), expected[D](x, oracle.Rounding{}); uint64(got) != want {
			t.Fatalf("%s %x to %s is %04x, want %04x", fixture.NameOf[S](), bitsOf(x), fixture.NameOf[D](), got, want)
		}
	}
}

func TestConversionsThatOthersGotWrong(t *testing.T) {
	f32 := math.Float32frombits
	for name, c := range map[string]struct{ got, want uint16 }{
		"rounded twice":            {half.FromFloat64(2047.4999999850988).Bits(), 0x67ff},
		"Half low bits dropped":    {half.FromFloat64(1 + 0x1p-11 + 0x1p-22).Bits(), 0x3c01},
		"BF16 low bits dropped":    {half.BF16FromFloat64(1 + 0x1p-8 + 0x1p-40).Bits(), 0x3f81},
		"just above the first tie": {half.FromFloat32(f32(0x33000001)).Bits(), 0x0001},
		"NaN with a low payload":   {half.BF16FromFloat32(f32(0x7f800001)).Bits(), 0x7fc0},
		"truncated":                {half.BF16FromFloat32(f32(0x3e89ccd5)).Bits(), 0x3e8a},
		"MaxFloat32":               {half.BF16FromFloat32(math.MaxFloat32).Bits(), 0x7f80},
		"MaxFloat32 saturating":    {half.From[half.BF16](math.MaxFloat32, half.Rounding{Saturate: true}).Bits(), 0x7f7f},
		"subnormal flushed":        {half.BF16FromFloat32(f32(0x00400000)).Bits(), 0x0040},
		"overflow toward zero":     {half.From[half.Half](100000, half.Rounding{Mode: half.ToZero}).Bits(), 0x7bff},
	} {
		assert.Equal(t, c.want, c.got, name)
	}
	assert.Equal(t, float32(0x1p-24), half.FromBits(1).Float32())
}

func TestExact(t *testing.T) {
	for x, want := range map[float64]bool{
		0: true, 65504: true, 0x1p-24: true, math.Inf(-1): true,
		0.1: false, 65505: false, 0x1p-25: false, 1e300: false, 2049: false,
	} {
		h, exact := half.Exact[half.Half](x)
		assert.Equal(t, want, exact, x)
		assert.Equal(t, half.FromFloat64(x), h)
	}
	for bits, want := range map[uint64]bool{0xfffa << 48: true, 0x7ff8<<48 | 1: false, 0x7ff4 << 48: false} {
		_, exact := half.Exact[half.BF16](math.Float64frombits(bits))
		assert.Equal(t, want, exact, "NaN %x", bits)
	}
}

func TestSpecialValues(t *testing.T) {
	assert.Equal(t, []uint16{0x7e00, 0x7c00, 0x7c00, 0xfc00},
		half.ViewBits([]half.Half{half.NaN[half.Half](), half.Inf[half.Half](1),
			half.Inf[half.Half](0), half.Inf[half.Half](-1)}))
	assert.Equal(t, []uint16{0x7fc0, 0x7f80, 0xff80},
		half.ViewBits([]half.BF16{half.NaN[half.BF16](), half.Inf[half.BF16](1), half.Inf[half.BF16](-1)}))
}

func TestViewSharesMemory(t *testing.T) {
	type foreign uint16
	bits := make([]foreign, 2, 5)
	view := half.View[half.Half](bits)
	view[1] = half.FromFloat32(1)
	half.ViewBits(view)[0] = 7
	assert.Equal(t, []foreign{7, 0x3c00}, bits)
	assert.Equal(t, 5, cap(half.ViewBits(view)))
	assert.Nil(t, half.View[half.BF16]([]uint16(nil)))
}

func TestModesMatchMathBig(t *testing.T) {
	for mode := range half.ToPositiveInf + 2 {
		assert.Equal(t, big.RoundingMode(mode).String(), mode.String())
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		format    *oracle.Format
		got       half.Limits
		constants [4]float64
	}{
		{oracle.Half, half.LimitsOf[half.Half](),
			[4]float64{half.MaxHalf, half.SmallestNormalHalf, half.SmallestNonzeroHalf, half.EpsilonHalf}},
		{oracle.BF16, half.LimitsOf[half.BF16](),
			[4]float64{half.MaxBF16, half.SmallestNormalBF16, half.SmallestNonzeroBF16, half.EpsilonBF16}},
		{oracle.Float32, half.LimitsOf[float32](), [4]float64{math.MaxFloat32, 0x1p-126, math.SmallestNonzeroFloat32, 0x1p-23}},
	} {
		f := c.format
		want := half.Limits{
			Max: f.Max(), SmallestNormal: f.Value(1 << f.MantissaBits), SmallestNonzero: f.Value(1),
			Epsilon:   f.Value(f.Round(1, oracle.Rounding{})+1) - 1,
			Precision: f.MantissaBits + 1, MinExp: math.Ilogb(f.Value(1 << f.MantissaBits)), MaxExp: math.Ilogb(f.Max()),
		}
		assert.Equal(t, want, c.got)
		assert.Equal(t, [4]float64{want.Max, want.SmallestNormal, want.SmallestNonzero, want.Epsilon}, c.constants)
	}
	normal := math.Float64frombits(1 << 52)
	assert.Equal(t, half.Limits{
		Max: math.Nextafter(math.Inf(1), 0), SmallestNormal: normal, SmallestNonzero: math.Float64frombits(1),
		Epsilon: math.Nextafter(1, 2) - 1, Precision: 53, MinExp: math.Ilogb(normal), MaxExp: math.Ilogb(math.MaxFloat64),
	}, half.LimitsOf[float64]())
}

func TestScalarConversionsInline(t *testing.T) {
	if testing.Short() || runtime.GOARCH == "wasm" {
		t.Skip("runs the compiler")
	}
	out, err := exec.Command("go", "build", "-gcflags=-m", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, name := range []string{
		"FromFloat32", "BF16FromFloat32", "Half.Float32", "BF16.Float32", "FromBits", "BF16FromBits", "Half.Bits", "BF16.Bits",
	} {
		assert.True(t, strings.Contains(string(out), "can inline "+name+"\n"), "%s does not inline", name)
	}
}
