package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/half/half"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// A caster rounds pieces of tensors into one format.
type caster struct {
	*streamer
	to        *format
	rounding  half.Rounding
	measuring bool

	out         []byte
	zeros, back []float32
	bits        []uint16
}

func newCaster(to *format, r half.Rounding, measuring bool) *caster {
	return &caster{
		streamer: newStreamer(), to: to, rounding: r, measuring: measuring,
		out: make([]byte, 4*pieceLen), zeros: make([]float32, pieceLen), back: make([]float32, pieceLen), bits: make([]uint16, pieceLen),
	}
}

// A cost is what casting did to one tensor. Only clamped is kept unless the caster is measuring.
type cost struct {
	elements, clamped, underflowed, nans int64
	largestError, rootSumOfSquares       float64
}

func (c *caster) cast(w io.Writer, piece safetensors.Tensor, total *cost) error {
	if piece.DType == safetensors.F64 {
		values := valuesOf[float64](piece)
		return castValues(c, w, values, true, total)
	}
	// Nearly always two vector passes show that all is in range: 0 × Inf is NaN.
	values := c.asFloats(piece)
	suspect := float64(half.MaxAbs(values)) > c.to.limits.Max ||
		(c.rounding.Saturate || !c.to.hasInf()) && linalg.Dot(values, c.zeros[:len(values)]) != 0
	return castValues(c, w, values, suspect, total)
}

func castValues[S float32 | float64](c *caster, w io.Writer, values []S, suspect bool, total *cost) error {
	for i := 0; suspect && i < len(values); i++ {
		x := float64(values[i])
		if !(math.Abs(x) > c.to.limits.Max) {
			continue
		}
		switch overflows := c.to.overflows(x, c.rounding.Mode); {
		case overflows && !c.rounding.Saturate:
			return fmt.Errorf("element %d is %v, which overflows %s, whose largest value is %s; use -saturate to clamp it, or -keep to leave the tensor as it is",
				total.elements+int64(i), values[i], c.to.dtype, decimal(c.to.limits.Max))
		case c.rounding.Saturate && (overflows || math.IsInf(x, 0)):
			total.clamped++
		}
	}
	total.elements += int64(len(values))

	n := len(values)
	out, back := c.out[:n*c.to.width()/8], c.back[:n]
	switch c.to.dtype {
	case safetensors.F16:
		store(c, out, half.View[half.Half](c.bits[:n]), values, total)
	case safetensors.BF16:
		store(c, out, half.View[half.BF16](c.bits[:n]), values, total)
	case safetensors.F32:
		store(c, out, back, values, total)
	default:
		codes := microfloat.Vector{Format: c.to.micro, Len: n, Data: out}
		if err := microfloat.Narrow(codes, values, c.rounding); err != nil {
			return err
		}
		if c.measuring {
			microfloat.Widen(back, codes)
			total.add(half.MeasureLoss(back, values), n)
		}
	}
	_, err := w.Write(out)
	return err
}

func store[D, S half.Float](c *caster, out []byte, rounded []D, values []S, total *cost) {
	half.ConvertWith(rounded, values, c.rounding)
	half.Encode[D](out, rounded, binary.LittleEndian)
	if c.measuring {
		total.add(half.MeasureLoss(rounded, values), len(values))
	}
}

// add takes the loss of n elements. It counts an infinity as an element of
// average error, since a Loss does not say how many there were.
func (c *cost) add(loss half.Loss, n int) {
	c.underflowed, c.nans = c.underflowed+int64(loss.Underflowed), c.nans+int64(loss.NaNs)
	c.largestError = max(c.largestError, loss.MaxAbsError)
	c.rootSumOfSquares = math.Hypot(c.rootSumOfSquares, loss.RMSError*math.Sqrt(float64(n-loss.NaNs)))
}

func (c *cost) rmsError() float64 {
	return c.rootSumOfSquares / math.Sqrt(float64(max(1, c.elements-c.nans)))
}
