package math16_test

import (
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/math16"
)

func Example() {
	x := half.FromFloat32(2)
	fmt.Println(math16.Exp(x, half.Rounding{}), math16.Pow(x, half.FromFloat32(0.5), half.Rounding{}))
	// Output: 7.39 1.414
}

// Rounding down and up gives the two values that the exact result lies between.
// In float64, the hyperbolic tangent of 30 is just 1.
func ExampleTanh() {
	x := half.FromFloat32(30)
	fmt.Println(math16.Tanh(x, half.Rounding{Mode: half.ToNegativeInf}), math16.Tanh(x, half.Rounding{Mode: half.ToPositiveInf}))
	// Output: 0.9995 1
}

// An activation, applied in place.
func ExampleTabulate() {
	sigmoid := math16.Tabulate(func(x half.BF16) half.BF16 { return math16.Sigmoid(x, half.Rounding{}) })

	values := make([]half.BF16, 3)
	half.Convert(values, []float32{-2, 0, 2})
	sigmoid.Map(values, values)
	fmt.Println(values)
	// Output: [0.119 0.5 0.88]
}

// A tone curve, from linear light to sRGB bytes.
func ExampleTable_Map() {
	toSRGB := math16.Tabulate(func(x half.Half) uint8 {
		switch light := x.Float64(); {
		case light >= 1:
			return 255
		case light > 0.0031308:
			return uint8(math.Round(255 * (1.055*math.Pow(light, 1/2.4) - 0.055)))
		case light > 0:
			return uint8(math.Round(255 * 12.92 * light))
		}
		return 0 // also for a NaN
	})

	pixels, levels := make([]half.Half, 4), make([]uint8, 4)
	half.Convert(pixels, []float32{0, 0.18, 0.5, 4})
	toSRGB.Map(levels, pixels)
	fmt.Printf("%d\n", levels)
	// Output: [0 118 188 255]
}
