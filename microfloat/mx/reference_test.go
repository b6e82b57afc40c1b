package mx_test

import (
	"math"
	"math/big"
	"slices"

	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/microfloat/mx"
)

var (
	schemes = []mx.Scheme{mx.MXFP8E4M3, mx.MXFP8E5M2, mx.MXFP6E2M3, mx.MXFP6E3M2, mx.MXFP4, mx.NVFP4}
	rules   = []mx.ScaleRule{mx.Floor, mx.Ceil, mx.RatioCeil, mx.Even}
)

func named(name string) *oracle.Format {
	return oracle.Microfloats[slices.IndexFunc(oracle.Microfloats, func(f *oracle.Format) bool { return f.Name == name })]
}

func formats(s mx.Scheme) (element, scale *oracle.Format) {
	if s == mx.NVFP4 {
		return named("E2M1FN"), named("E4M3FN")
	}
	return named([]string{"E4M3FN", "E5M2", "E2M3FN", "E3M2FN", "E2M1FN"}[s-1]), named("E8M0FNU")
}

// quantized is Blocks with one code a byte.
type quantized struct {
	elements, scales []uint8
	tensorScale      float32
}

func ceilLog2(x float64) int {
	if fraction, exponent := math.Frexp(x); fraction != 0.5 {
		return exponent
	}
	return math.Ilogb(x)
}

func scaleExponent(element *oracle.Format, rule mx.ScaleRule, amax float32) int {
	emax, quotient := math.Ilogb(element.Max()), amax/float32(element.Max())
	switch {
	case amax == 0 || rule == mx.RatioCeil && quotient == 0:
		return -127
	case rule == mx.Ceil:
		return ceilLog2(float64(amax)) - emax
	case rule == mx.RatioCeil:
		return ceilLog2(float64(quotient))
	case rule == mx.Even:
		rounded := new(big.Float).SetPrec(uint(element.MantissaBits + 1)).SetMode(big.ToNearestAway).SetFloat64(float64(amax))
		return rounded.MantExp(nil) - 1 - emax
	}
	return math.Ilogb(float64(amax)) - emax
}

// quantize is the definition, written plainly.
func quantize(s mx.Scheme, src []float32, rule mx.ScaleRule) quantized {
	element, scale := formats(s)
	saturate, q := oracle.Rounding{Saturate: true}, quantized{[]uint8{}, []uint8{}, 1}
	if s == mx.NVFP4 {
		var largest float32
		for _, x := range src {
			if x-x == 0 {
				largest = max(largest, x, -x)
			}
		}
		if largest/2688 >= 0x1p-120 {
			q.tensorScale = largest / 2688
		}
	}
	for block := range slices.Chunk(src, s.BlockLen()) {
		var amax float32
		for _, x := range block {
			amax = max(amax, x, -x)
		}
		if amax-amax != 0 {
			q.scales, q.elements = append(q.scales, uint8(scale.Round(math.NaN(), saturate))),
				append(q.elements, make([]uint8, len(block))...)
			continue
		}
		exponent := max(-127, min(scaleExponent(element, rule, amax), 127))
		code := uint32(exponent + 127)
		if s == mx.NVFP4 {
			code = scale.Round(float64(max(0x1p-6, min(amax/6/q.tensorScale, 448))), saturate)
		}
		q.scales = append(q.scales, uint8(code))
		q.elements = append(q.elements, encodeBlock(s, block, uint8(code), q.tensorScale)...)
	}
	return q
}

func encodeBlock(s mx.Scheme, block []float32, code uint8, tensorScale float32) (elements []uint8) {
	element, scale := formats(s)
	for _, x := range block {
		scaled := x / float32(scale.Value(uint32(code)))
		if s == mx.NVFP4 {
			scaled = x * (1 / tensorScale / float32(scale.Value(uint32(code))))
		}
		elements = append(elements, uint8(element.Round(float64(scaled), oracle.Rounding{Saturate: true})))
	}
	return elements
}

// dequantize saturates finite products at limit.
func (q quantized) dequantize(s mx.Scheme, limit float64) []float32 {
	product := func(x, y, limit float64) float32 {
		if math.IsNaN(x * y) {
			return math.Float32frombits(0x7fc00000)
		} else if math.IsInf(x*y, 0) {
			return float32(x * y)
		}
		return float32(max(-limit, min(x*y, limit)))
	}
	element, scale := formats(s)
	values := make([]float32, len(q.elements))
	for i, code := range q.elements {
		factor := product(scale.Value(uint32(q.scales[i/s.BlockLen()])), float64(q.tensorScale), math.MaxFloat32)
		values[i] = product(element.Value(uint32(code)), float64(factor), min(limit, math.MaxFloat32))
	}
	return values
}
