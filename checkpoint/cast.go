package checkpoint

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/half/half"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// A cast rounds values into one format, without scales.
type cast struct {
	to        *formats.Format
	rounding  half.Rounding
	measuring bool
}

// A caster has the buffers for one.
type caster struct {
	out        pieces.Buffer[byte]
	back       pieces.Buffer[float32]
	bits       pieces.Buffer[uint16]
	tileScales pieces.Buffer[float32]
}

var zeros [pieces.Len]float32

// areFinite is one vector pass: 0 × Inf is NaN.
func areFinite(values []float32) bool { return linalg.Dot(values, zeros[:len(values)]) == 0 }

// A cost is what rounding did to one tensor. Only clamped is kept unless it is measured.
type cost struct {
	elements, nonzero, clamped, underflowed, nans int64
	largestError, rootSumOfSquares                float64
}

// measure counts an infinity as an element of average error, since a Loss does not say how many there were.
func measure[D, S half.Float](c *cost, rounded []D, values []S) {
	loss := half.MeasureLoss(rounded, values)
	c.add(cost{
		elements: int64(len(values)), underflowed: int64(loss.Underflowed), nans: int64(loss.NaNs),
		nonzero:      int64(half.MeasureLoss(zeros[:len(values)], values).Underflowed),
		largestError: loss.MaxAbsError, rootSumOfSquares: loss.RMSError * math.Sqrt(float64(len(values)-loss.NaNs)),
	})
}

func (c *cost) add(more cost) {
	*c = cost{
		c.elements + more.elements, c.nonzero + more.nonzero, c.clamped + more.clamped, c.underflowed + more.underflowed, c.nans + more.nans,
		max(c.largestError, more.largestError), math.Hypot(c.rootSumOfSquares, more.rootSumOfSquares),
	}
}

func (c *cost) rmsError() float64 {
	return c.rootSumOfSquares / math.Sqrt(float64(max(1, c.elements-c.nans)))
}

// piece returns the bytes of n values of a weight.
func (c cast) piece(k *worker, w *weight, at int64, n int) ([]byte, error) {
	if w.DType == safetensors.F64 {
		piece, err := k.plain.Read(&w.stored.Stored, at, n)
		if err != nil {
			return nil, err
		}
		return castValues(c, &k.caster, k.plain.Doubles(piece), at, true, &k.cost)
	}
	values, err := k.inPlainOrder(w, at, n)
	if err != nil {
		return nil, err
	}
	// Nearly always two vector passes show that all is in range.
	suspect := float64(half.MaxAbs(values)) > c.to.Limits.Max || (c.rounding.Saturate || !c.to.HasInf()) && !areFinite(values)
	return castValues(c, &k.caster, values, at, suspect, &k.cost)
}

func castValues[S float32 | float64](c cast, b *caster, values []S, at int64, suspect bool, total *cost) ([]byte, error) {
	for i := 0; suspect && i < len(values); i++ {
		x := float64(values[i])
		if !(math.Abs(x) > c.to.Limits.Max) {
			continue
		}
		switch overflows := c.to.Overflows(x, c.rounding.Mode); {
		case overflows && !c.rounding.Saturate:
			return nil, classified{
				fmt.Errorf("element %d is %v, which overflows %s, whose largest value is %v", at+int64(i), values[i], c.to.DType, c.to.Limits.Max),
				strconv.ErrRange,
			}
		case c.rounding.Saturate && (overflows || math.IsInf(x, 0)):
			total.clamped++
		}
	}
	n := len(values)
	out := b.out.Take(n * c.to.Width() / 8)
	switch c.to.DType {
	case safetensors.F16:
		store(c, out, half.View[half.Half](b.bits.Take(n)), values, total)
	case safetensors.BF16:
		store(c, out, half.View[half.BF16](b.bits.Take(n)), values, total)
	case safetensors.F32:
		store(c, out, b.back.Take(n), values, total)
	default:
		codes := microfloat.Vector{Format: c.to.Micro, Len: n, Data: out}
		if err := microfloat.Narrow(codes, values, c.rounding); err != nil {
			return nil, err
		}
		if c.measuring {
			microfloat.Widen(b.back.Take(n), codes)
			measure(total, b.back.Take(n), values)
		}
	}
	return out, nil
}

func store[D, S half.Float](c cast, out []byte, rounded []D, values []S, total *cost) {
	half.ConvertWith(rounded, values, c.rounding)
	half.Encode[D](out, rounded, binary.LittleEndian)
	if c.measuring {
		measure(total, rounded, values)
	}
}

// mayVanish reports whether a weight can hold values that are too small for a format.
func mayVanish(w *weight, to *formats.Format) bool {
	if w.layout != nil {
		return to.DType == safetensors.F16
	}
	return formats.Of(w.DType).Limits.SmallestNonzero < to.Limits.SmallestNonzero
}
