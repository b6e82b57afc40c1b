package gpu

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// A trial runs every kernel once, since a vendor's compiler may be wrong, or its
// device flush subnormals. It keeps its first error.
type trial struct {
	stream *Stream
	rest   Buffer[uint8]
	err    error
}

const trialPiece = 64 // bytes for each buffer

func (d *Device) checkKnownAnswers() error {
	memory, err := allocUnset[uint8](d, 16*trialPiece)
	if err != nil {
		return err
	}
	t := &trial{stream: d.own, rest: memory}
	t.convert()
	t.multiply()
	return errors.Join(t.err, memory.Free())
}

func (t *trial) convert() {
	// Ties, a subnormal, both sides of Half's overflow, and a negative NaN with a payload.
	values := []float32{1 + 0x1p-11, 1 + 0x3p-8, -2.5, 0x1p-127, 65519, -65520, 0x3p-25, 464, math.Float32frombits(0xffa12345)}
	wantHalves, wantCodes, wantWide := make([]half.Half, len(values)),
		microfloat.E4M3FN.Make(len(values)), make([]half.BF16, len(values))
	src, halves, wide := put(t, values), put(t, wantHalves), put(t, wantWide)
	codes := Vector{wantCodes.Format, wantCodes.Len, put(t, wantCodes.Data)}

	half.Convert(wantHalves, values)
	_ = microfloat.Narrow(wantCodes, values, half.Rounding{}) // nothing is outside E4M3FN's domain
	microfloat.Widen(wantWide, wantCodes)
	expect(t, "float32 to Half", Convert(t.stream, halves, src, half.Rounding{}), halves, wantHalves)
	expect(t, "float32 to E4M3FN", Narrow(t.stream, codes, src, half.Rounding{}), codes.Data, wantCodes.Data)
	expect(t, "E4M3FN to BF16", Widen(t.stream, wide, codes), wide, wantWide)
}

func (t *trial) multiply() {
	matrix := func(values ...float32) Matrix[float32] { return Matrix[float32]{2, 2, 2, put(t, values)} }
	a, b, c := matrix(0x1p-127, 0, 3, 4), matrix(0x1p20, 1, 0, 2), matrix(0, 0, 0, 0)
	p := newProduct(linalg.NoTrans, linalg.NoTrans, 1, a, b, 0, c)
	err := t.stream.do("Gemm", func() error { return t.stream.launch(kernels.Gemm, p) })
	expect(t, "a product with subnormals", err, c.Data, []float32{0x1p-107, 0x1p-127, 0x3p20, 11})

	// cuBLAS takes this one, if it is there.
	a, b = matrix(1, 2, 3, 4), matrix(5, 6, 7, 8)
	expect(t, "a product", Gemm(t.stream, linalg.NoTrans, linalg.Trans, 2, a, b, 0, c), c.Data, []float32{34, 46, 78, 106})
	expect(t, "a scaling", Gemm(t.stream, linalg.NoTrans, linalg.Trans, 0, a, b, 0.5, c), c.Data, []float32{17, 23, 39, 53})
}

func put[T Element](t *trial, values []T) Buffer[T] {
	b := Buffer[T]{t.rest.allocation, t.rest.start / sizeOf[T](), len(values)}
	t.rest, t.err = t.rest.Slice(trialPiece, t.rest.len), cmp.Or(t.err, Upload(t.stream, b, values))
	return b
}

func expect[T Element](t *trial, what string, queued error, b Buffer[T], want []T) {
	got := make([]T, len(want))
	t.err = cmp.Or(t.err, queued, Download(t.stream, got, b))
	if t.err == nil && !bytes.Equal(driver.Bytes(got), driver.Bytes(want)) {
		t.err = fmt.Errorf("wrong answer for %s: %v, not %v", what, got, want)
	}
}
