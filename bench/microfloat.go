package main

import (
	"github.com/shogo82148/floats"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
)

func microfloatTable() {
	table("Microfloats", "ns per element, n = 65536")
	f, out := fixture.Normal[float32](inL2, 1), make([]float32, inL2)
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
	undo := isa.Use(isa.None)
	row("float32 to E4M3FN, portable path", inL2, narrow(fp8), narrowPeer)
	row("E4M3FN to float32, portable path", inL2, widen(fp8), widenPeer)
	undo()
}
