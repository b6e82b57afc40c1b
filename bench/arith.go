package main

import (
	"github.com/shogo82148/floats"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
)

// operands holds three inputs and an output.
type operands[T comparable] struct{ x, y, z, out [inL1]T }

func newOperands[T half.Any16, U ~uint16]() (ours *operands[T], theirs *operands[U]) {
	x, y, z := fixture.Normal[T](inL1, 1), fixture.Normal[T](inL1, 2), fixture.Normal[T](inL1, 3)
	return &operands[T]{x: [inL1]T(x), y: [inL1]T(y), z: [inL1]T(z)},
		&operands[U]{x: [inL1]U(retyped[U](x)), y: [inL1]U(retyped[U](y)), z: [inL1]U(retyped[U](z))}
}

func (o *operands[T]) binary(f func(T, T) T) {
	for i := range o.out {
		o.out[i] = f(o.x[i], o.y[i])
	}
}

func (o *operands[T]) ternary(f func(T, T, T) T) {
	for i := range o.out {
		o.out[i] = f(o.x[i], o.y[i], o.z[i])
	}
}

func scalarArithmetic() {
	versus := func(name string, ours, theirs func()) { row(name, inL1, ours, side{"shogo82148/floats", theirs}) }
	h, sh := newOperands[half.Half, floats.Float16]()
	versus("Half.Add", func() { h.binary(half.Half.Add) }, func() { sh.binary(floats.Float16.Add) })
	versus("Half.Mul", func() { h.binary(half.Half.Mul) }, func() { sh.binary(floats.Float16.Mul) })
	versus("Half.FMA", func() { h.ternary(half.Half.FMA) }, func() { sh.ternary(floats.FMA16) })
	b, sb := newOperands[half.BF16, floats.BFloat16]()
	versus("BF16.Add", func() { b.binary(half.BF16.Add) }, func() { sb.binary(floats.BFloat16.Add) })
	versus("BF16.Mul", func() { b.binary(half.BF16.Mul) }, func() { sb.binary(floats.BFloat16.Mul) })
	versus("BF16.FMA", func() { b.ternary(half.BF16.FMA) }, func() { sb.ternary(floats.FMABF16) })

	buffer, texts := make([]byte, 0, 32), make([]string, inL1)
	each(texts, h.x[:], half.Half.String)
	versus("Half.AppendText", func() {
		for _, x := range &h.x {
			buffer, _ = x.AppendText(buffer[:0])
		}
	}, func() {
		for _, x := range &sh.x {
			buffer, _ = x.AppendText(buffer[:0])
		}
	})
	versus("Parse to Half", func() {
		each(h.out[:], texts, func(s string) half.Half { return fixture.Must(half.Parse[half.Half](s)) })
	}, func() {
		each(sh.out[:], texts, func(s string) floats.Float16 { return fixture.Must(floats.ParseFloat16(s)) })
	})
}
