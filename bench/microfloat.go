package main

import (
	"fmt"

	"github.com/shogo82148/floats"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

func microfloatTable() {
	table("Microfloats", "ns per element, n = 65536")
	f, out := normal[float32](inL2, 1), make([]float32, inL2)
	fp8, theirs := microfloat.E4M3FN.Make(inL2), make([]floats.Float8E4M3, inL2)
	narrow := func(v microfloat.Vector) func() {
		return func() { check(microfloat.Narrow(v, f, half.Rounding{})) }
	}
	widen := func(v microfloat.Vector) func() { return func() { microfloat.Widen(out, v) } }
	narrowPeer := side{"shogo82148/floats", func() {
		each(theirs, f, func(x float32) floats.Float8E4M3 { return floats.Float32(x).Float8E4M3() })
	}}
	widenPeer := side{"shogo82148/floats", func() {
		each(out, theirs, func(x floats.Float8E4M3) float32 { return float32(x.Float32()) })
	}}
	narrow(fp8)()
	narrowPeer.run()
	row("float32 to E4M3FN", inL2, narrow(fp8), narrowPeer)
	row("E4M3FN to float32", inL2, widen(fp8), widenPeer)
	undo := isa.Use(isa.Generic)
	row("float32 to E4M3FN, portable path", inL2, narrow(fp8), narrowPeer)
	row("E4M3FN to float32, portable path", inL2, widen(fp8), widenPeer)
	undo()

	copying := side{"copy of the float32s", func() { copy(out, f) }}
	for _, format := range []*microfloat.Format{microfloat.E3M2FN, microfloat.E2M1FN} {
		v := format.Make(inL2)
		row(fmt.Sprint("float32 to ", format), inL2, narrow(v), copying)
		row(fmt.Sprint(format, " to float32"), inL2, widen(v), copying)
	}
	e5m2 := microfloat.E5M2.Make(inL2)
	row("E4M3FN to E5M2", inL2, func() { check(microfloat.Convert(e5m2, fp8, half.Rounding{})) }, copying)
	for _, scheme := range []mx.Scheme{mx.MXFP8E4M3, mx.MXFP6E2M3, mx.MXFP4, mx.NVFP4} {
		blocks := scheme.Make(inL2)
		row(fmt.Sprint("Quantize ", scheme), inL2, func() { mx.Quantize(blocks, f, mx.Options{}) }, copying)
		row(fmt.Sprint("Dequantize ", scheme), inL2, func() { mx.Dequantize(out, blocks) }, copying)
	}
}

// errorTable measures accuracy, not time.
func errorTable() {
	const title, n = "Block error", 1 << 20
	if !wanted(title) {
		return
	}
	fmt.Printf("\n### %s\n\n| RMS error, %% of the standard deviation | Floor | Ceil | RatioCeil | Even |\n|---|--:|--:|--:|--:|\n", title)
	f, back := normal[float32](n, 1), make([]float32, n)
	for scheme := mx.MXFP8E4M3; scheme <= mx.NVFP4; scheme++ {
		fmt.Printf("| %v |", scheme)
		for rule := mx.Floor; rule <= mx.Even; rule++ {
			blocks := scheme.Make(n)
			mx.Quantize(blocks, f, mx.Options{Rule: rule})
			mx.Dequantize(back, blocks)
			fmt.Printf(" %s |", figure(100*half.MeasureLoss(back, f).RMSError))
		}
		fmt.Println()
	}
}
