package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/cuda"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/weights"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// A trial runs kernels on known answers, since a vendor's compiler may be wrong, or its
// device flush subnormals. It keeps its first error.
type trial struct {
	stream  *Stream
	random  *rand.Rand
	buffers []*allocation
	err     error
}

var errWrongAnswer = errors.New("wrong answer")

func (d *Device) checkKnownAnswers() error {
	t := &trial{stream: d.own, random: rand.New(rand.NewPCG(1, 2))}
	t.keepSubnormals()
	t.convert()
	t.multiply()
	t.multiplyByCodes()
	return t.end()
}

// checkBLAS has cuBLAS multiply in each type. One that fails or gives a wrong answer, as it may beside a
// libcublasLt of another version, is dropped, and our own kernels do its work. If the user named it, that is an error.
func (d *Device) checkBLAS() error {
	if !d.hasBLAS() {
		return nil
	}
	t := &trial{stream: d.own}
	multiplyThroughBLAS[float32](t)
	multiplyThroughBLAS[half.Half](t)
	multiplyThroughBLAS[half.BF16](t)
	isBroken := errors.Is(t.err, cuda.ErrBLAS) || errors.Is(t.err, errWrongAnswer)
	if isBroken && d.cuda.DropBLAS() {
		t.err = nil
	}
	return t.end()
}

func multiplyThroughBLAS[T linalg.Element](t *trial) {
	values := make([]T, 4)
	half.Convert(values, []float32{1, 2, 3, 4})
	a, c := putMatrix(t, linalg.NewMatrix(2, 2, values)), t.square(0, 0, 0, 0)
	if t.err == nil {
		expect(t, "a product of cuBLAS", Gemm(t.stream, linalg.NoTrans, linalg.Trans, 1, a, a, 0, c), c.Data, []float32{5, 11, 11, 25})
	}
}

// end frees the buffers.
func (t *trial) end() error {
	for _, a := range t.buffers {
		t.err = errors.Join(t.err, a.close())
	}
	return t.err
}

// queue does nothing after an error, since a buffer may then be missing.
func (t *trial) queue(work func() error) error {
	if t.err != nil {
		return t.err
	}
	return t.stream.do("Open", work)
}

func (t *trial) convert() {
	// Ties, a subnormal, both sides of Half's overflow, and a negative NaN with a payload.
	values := []float32{1 + 0x1p-11, 1 + 0x3p-8, -2.5, 0x1p-127, 65519, -65520, 0x3p-25, 464, math.Float32frombits(0xffa12345)}
	wantHalves, wantWide := make([]half.Half, len(values)), make([]half.BF16, len(values))
	wantCodes := microfloat.E4M3FN.Make(len(values))
	src, halves, wide := put(t, values), put(t, wantHalves), put(t, wantWide)
	codes := Vector{wantCodes.Format, wantCodes.Len, put(t, wantCodes.Data)}

	half.Convert(wantHalves, values)
	_ = microfloat.Narrow(wantCodes, values, half.Rounding{}) // nothing is outside E4M3FN's domain
	microfloat.Widen(wantWide, wantCodes)
	if t.err != nil {
		return
	}
	expect(t, "float32 to Half", Convert(t.stream, halves, src, half.Rounding{}), halves, wantHalves)
	expect(t, "float32 to E4M3FN", Narrow(t.stream, codes, src, half.Rounding{}), codes.Data, wantCodes.Data)
	expect(t, "E4M3FN to BF16", Widen(t.stream, wide, codes), wide, wantWide)
}

func (t *trial) square(values ...float32) Matrix[float32] {
	return Matrix[float32]{2, 2, 2, put(t, values)}
}

// keepSubnormals tells a device that flushes them, which is of no use, from one that is broken.
func (t *trial) keepSubnormals() {
	a, b, c := t.square(0x1p-127, 0, 3, 4), t.square(0x1p20, 1, 0, 2), t.square(0, 0, 0, 0)
	run := func() error {
		return t.stream.launch(kernels.Gemm, newProduct(linalg.NoTrans, linalg.NoTrans, 1, a, b, 0, c))
	}
	got := expect(t, "a product with subnormals", t.queue(run), c.Data, []float32{0x1p-107, 0x1p-127, 0x3p20, 11})
	if isRightButForThose := got[1] == 0 && got[2] == 0x3p20 && got[3] == 11; isRightButForThose {
		t.err = fmt.Errorf("%w: it flushes float32 subnormals to zero", ErrNoDevice)
	}
}

// multiply goes to cuBLAS, if that is there.
func (t *trial) multiply() {
	a, b, c := t.square(1, 2, 3, 4), t.square(5, 6, 7, 8), t.square(0, 0, 0, 0)
	if t.err != nil {
		return
	}
	expect(t, "a product", Gemm(t.stream, linalg.NoTrans, linalg.Trans, 2, a, b, 0, c), c.Data, []float32{34, 46, 78, 106})
	expect(t, "a scaling", Gemm(t.stream, linalg.NoTrans, linalg.Trans, 0, a, b, 0.5, c), c.Data, []float32{17, 23, 39, 53})
}

func (t *trial) multiplyByCodes() {
	codes := microfloat.Vector{Format: microfloat.E2M1FN, Len: 4, Data: []byte{0x21, 0x7c}} // 0.5, 1, -2 and 6
	stored, _ := linalg.StorageOf(linalg.NewScaled(2, 2, codes, 1, 2, []float32{2, 3}))     // It is of linalg's own type.
	data, layout := weights.NewPacked(stored).Portable()
	w := &Operator{rows: 2, cols: 2, data: put(t, data), portable: layout}
	x, dst := t.square(1, 2, 3, 4), t.square(0, 0, 0, 0)
	if t.err == nil {
		expect(t, "a product with codes", Linear(t.stream, dst, x, w), dst.Data, []float32{5, 30, 11, 54})
	}
}

// put returns an empty buffer after an error.
func put[T Element](t *trial, values []T) (b Buffer[T]) {
	if t.err == nil {
		b, t.err = allocUnset[T](t.stream.device, "Open", len(values))
	}
	if t.err == nil {
		t.buffers = append(t.buffers, b.allocation)
		t.err = Upload(t.stream, b, values)
	}
	return b
}

func putMatrix[T linalg.Element](t *trial, m linalg.Matrix[T]) Matrix[T] {
	return Matrix[T]{m.Rows, m.Cols, m.Stride, put(t, m.Data)}
}

// expect compares the bits of 16-bit values, and float32s as numbers. It returns what it found.
func expect[T Element](t *trial, what string, queued error, b Buffer[T], want []T) []T {
	got := make([]T, len(want))
	t.err = cmp.Or(t.err, queued)
	if t.err == nil {
		t.err = Download(t.stream, got, b)
	}
	for i := 0; i < len(got) && t.err == nil; i++ {
		if got[i] != want[i] {
			t.err = fmt.Errorf("%w for %s: element %d is %v, not %v", errWrongAnswer, what, i, got[i], want[i])
		}
	}
	return got
}
