package microfloat_test

import (
	"fmt"

	"github.com/half/half"
	"github.com/half/half/microfloat"
)

func ExampleNarrow() {
	values := []float32{0.1, -3.3, 1000}
	fp8 := microfloat.E4M3FN.Make(len(values))
	err := microfloat.Narrow(fp8, values, half.Rounding{Saturate: true})
	microfloat.Widen(values, fp8)
	fmt.Printf("% x %v %v\n", fp8.Data, values, err)
	// Output: 1d c5 7e [0.1015625 -3.25 448] <nil>
}

// Without a scale, weights this small would be E4M3FN's zero.
func ExampleNarrowScaled() {
	weights := []float32{0.0001, -0.00025, 0.0008}
	fp8 := microfloat.E4M3FN.Make(len(weights))
	scale := microfloat.E4M3FN.Scale(half.MaxAbs(weights))
	err := microfloat.NarrowScaled(fp8, weights, scale)
	microfloat.WidenScaled(weights, fp8, scale)
	fmt.Printf("%.6f %v\n", weights, err)
	// Output: [0.000100 -0.000257 0.000800] <nil>
}

func ExampleConvert() {
	fp4 := microfloat.Vector{Format: microfloat.E2M1FN, Len: 2, Data: []byte{0xf1}} // the low nibble comes first
	fp8 := microfloat.E5M2.Make(fp4.Len)
	err := microfloat.Convert(fp8, fp4, half.Rounding{})
	fmt.Println(fp8.At(0), fp8.At(1), err)
	// Output: 0.5 -6 <nil>
}

func ExampleNew() {
	e2m2, err := microfloat.New(microfloat.Spec{Name: "E2M2", ExponentBits: 2, MantissaBits: 2, Specials: microfloat.FiniteOnly})
	if err != nil {
		panic(err)
	}
	code, _ := e2m2.Encode(2.8, half.Rounding{})
	fmt.Println(e2m2.Width(), "bits, up to", e2m2.Limits().Max, "- 2.8 becomes", e2m2.Decode(code))
	// Output: 5 bits, up to 7 - 2.8 becomes 3
}

func ExampleDomainError() {
	scales := microfloat.E8M0FNU.Make(3)
	err := microfloat.Narrow(scales, []float64{4, -1, 0.25}, half.Rounding{})
	fmt.Println(err)
	fmt.Println(scales.At(0), scales.At(1), scales.At(2))
	// Output:
	// microfloat: E8M0FNU cannot represent -1, at index 1
	// 4 NaN 0.25
}
