package microfloat

import (
	"slices"
	"strconv"
	"strings"
)

// The built-in formats. In a name, FN means finite (no Inf), UZ an unsigned zero
// (the code of -0 is the NaN), U no sign bit, and B11 a bias of 11.
var (
	// E5M2 is the OCP's FP8 with Inf and NaN, the top byte of a Half. Its largest value is 57344.
	E5M2 = build(Spec{Name: "E5M2", ExponentBits: 5, MantissaBits: 2})
	// E4M3FN is the usual FP8: the OCP's E4M3, and safetensors' F8_E4M3. Its largest value is 448.
	E4M3FN = build(Spec{Name: "E4M3FN", ExponentBits: 4, MantissaBits: 3, Specials: NaNAllOnes})
	// E4M3IEEE is ml_dtypes' float8_e4m3, with Inf. Its largest value is 240.
	E4M3IEEE = build(Spec{Name: "E4M3IEEE", ExponentBits: 4, MantissaBits: 3})
	// E3M4 has Inf and NaN. Its largest value is 15.5.
	E3M4 = build(Spec{Name: "E3M4", ExponentBits: 3, MantissaBits: 4})
	// E4M3FNUZ has a bias of 8. Its largest value is 240.
	E4M3FNUZ = build(Spec{Name: "E4M3FNUZ", ExponentBits: 4, MantissaBits: 3, BiasOffset: 1, Specials: NaNNegativeZero})
	// E5M2FNUZ has a bias of 16. Its largest value is 57344.
	E5M2FNUZ = build(Spec{Name: "E5M2FNUZ", ExponentBits: 5, MantissaBits: 2, BiasOffset: 1, Specials: NaNNegativeZero})
	// E4M3B11FNUZ has a bias of 11. Its largest value is 30.
	E4M3B11FNUZ = build(Spec{Name: "E4M3B11FNUZ", ExponentBits: 4, MantissaBits: 3, BiasOffset: 4, Specials: NaNNegativeZero})
	// E8M0FNU is the scale of MX blocks: code c is 2^(c-127), and 0xFF is NaN.
	E8M0FNU = build(Spec{Name: "E8M0FNU", ExponentBits: 8, Specials: NaNAllOnes, Unsigned: true, NoZero: true})
	// E5M3FNU is an unsigned scale with a zero. Its largest value is 114688.
	E5M3FNU = build(Spec{Name: "E5M3FNU", ExponentBits: 5, MantissaBits: 3, Specials: NaNAllOnes, Unsigned: true})
	// E3M2FN is FP6 with neither Inf nor NaN. Its largest value is 28.
	E3M2FN = build(Spec{Name: "E3M2FN", ExponentBits: 3, MantissaBits: 2, Specials: FiniteOnly})
	// E2M3FN is FP6 with neither Inf nor NaN. Its largest value is 7.5.
	E2M3FN = build(Spec{Name: "E2M3FN", ExponentBits: 2, MantissaBits: 3, Specials: FiniteOnly})
	// E2M1FN is FP4: 0, 0.5, 1, 1.5, 2, 3, 4 and 6, in both signs.
	E2M1FN = build(Spec{Name: "E2M1FN", ExponentBits: 2, MantissaBits: 1, Specials: FiniteOnly})
	// E2M5FN spends its 8 bits on precision, for vectors that each have a scale. Its largest value is 7.75.
	E2M5FN = build(Spec{Name: "E2M5FN", ExponentBits: 2, MantissaBits: 5, Specials: NaNAllOnes})
)

var builtIns = []*Format{
	E5M2, E4M3FN, E4M3IEEE, E3M4, E4M3FNUZ, E5M2FNUZ, E4M3B11FNUZ, E8M0FNU, E5M3FNU, E3M2FN, E2M3FN, E2M1FN, E2M5FN,
}

// Formats returns the built-in formats.
func Formats() []*Format { return slices.Clone(builtIns) }

// Lookup finds a built-in format by its name or by ml_dtypes' name for it, such
// as "float8_e4m3fn", in any case. It does not know "e4m3", which means E4M3FN
// to some tools and E4M3IEEE to others.
func Lookup(name string) (*Format, bool) {
	for _, f := range builtIns {
		mlDtypes := "float" + strconv.Itoa(f.Width()) + "_" + strings.TrimSuffix(f.String(), "IEEE")
		if strings.EqualFold(name, f.String()) || strings.EqualFold(name, mlDtypes) {
			return f, true
		}
	}
	return nil, false
}
