package main

import (
	"fmt"

	"github.com/shogo82148/floats"
	"github.com/tphakala/simd/f16"
	"github.com/x448/float16"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
)

// These lengths fit the L1 cache, the L2 cache, and neither.
const inL1, inL2, inMemory = 4096, 65536, 32 << 20

func sliceTable() {
	table("Slices", "ns per element")
	for _, n := range []int{3, 8, 16, 61, 256, inL1, inL2, inMemory} {
		to, from := fmt.Sprint("float32 to Half, n = ", n), fmt.Sprint("Half to float32, n = ", n)
		if !wanted(to) && !wanted(from) {
			continue
		}
		f, h, out := fixture.Normal[float32](n, 1), fixture.Normal[half.Half](n, 1), make([]float32, n)
		bits := half.ViewBits(h)
		var copying []side
		if n >= inL1 {
			copying = []side{{"copy of the float32s", func() { copy(out, f) }}}
		}
		row(to, float64(n), func() { half.Convert(h, f) },
			append([]side{{"tphakala/simd", func() { f16.FromFloat32Slice(bits, f) }}}, copying...)...)
		row(from, float64(n), func() { half.Convert(out, h) }, side{"tphakala/simd", func() { f16.ToFloat32Slice(out, bits) }})
	}
	f, b := fixture.Normal[float32](inL1, 1), fixture.Normal[half.BF16](inL1, 1)
	theirs := retyped[floats.BFloat16](b)
	row("float32 to BF16, n = 4096", inL1, func() { half.Convert(b, f) }, side{"shogo82148/floats", func() {
		each(theirs, f, func(x float32) floats.BFloat16 { return floats.Float32(x).BFloat16() })
	}})
	row("BF16 to float32, n = 4096", inL1, func() { half.Convert(f, b) }, side{"shogo82148/floats", func() {
		each(f, theirs, func(x floats.BFloat16) float32 { return float32(x.Float32()) })
	}})
}

func scalarTable() {
	table("Single values", "ns per operation")
	scalarConversions()
	scalarArithmetic()
}

func scalarConversions() {
	f, h, out := fixture.Normal[float32](inL1, 1), fixture.Normal[half.Half](inL1, 1), make([]float32, inL1)
	x448, shogo := retyped[float16.Float16](h), retyped[floats.Float16](h)
	row("FromFloat32", inL1, func() { each(h, f, half.FromFloat32) },
		side{"x448/float16", func() { each(x448, f, float16.Fromfloat32) }},
		side{"shogo82148/floats", func() {
			each(shogo, f, func(x float32) floats.Float16 { return floats.Float32(x).Float16() })
		}})
	row("Half.Float32", inL1, func() { each(out, h, half.Half.Float32) },
		side{"x448/float16", func() { each(out, x448, float16.Float16.Float32) }},
		side{"shogo82148/floats", func() { each(out, shogo, func(x floats.Float16) float32 { return float32(x.Float32()) }) }})
}
