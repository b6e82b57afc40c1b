package rewrite

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// addCopy adds a job that copies a tensor's bytes. The tensor must be as it is stored.
func (r *rewrite) addCopy(t values.Tensor) {
	stored := t.Weight.Stored
	out := newOutput(safetensors.Info{Name: t.Name, DType: stored.DType, Shape: t.Shape})
	out.size = stored.StoredSize()
	j := &job{Tensor: t, work: copyPieces, outputs: []*output{out}, total: t.Len(), unit: pieces.Len}
	if stored.DType.Bits() == 0 {
		j.total = out.size
	}
	r.jobs = append(r.jobs, j)
	r.Copied++
}

func copyPieces(j *job, k *worker, start, end int64) error {
	for at, n := range j.pieces(start, end) {
		data, err := k.reader.Bytes(j.Tensor, at, n)
		if err != nil {
			return err
		}
		if err := cmp.Or(k.codes.write(j.outputs[0], j.BytesIn(at), data), k.advance(j, n)); err != nil {
			return err
		}
	}
	return nil
}

// isCastable reports whether a tensor has floating values to cast. F8_E8M0 does not, since
// it is only ever a scale. Nor do FP6 and FP4 without a layout, which always have one.
func isCastable(t values.Tensor) bool {
	return t.Weight.Layout != nil || formats.Of(t.Weight.DType) != nil
}

// A cast rounds values into one format, without scales.
type cast struct {
	to        *formats.Format
	rounding  half.Rounding
	measuring bool
}

// addCast adds a job that rounds a tensor's values into a dtype.
func (r *rewrite) addCast(t values.Tensor, to safetensors.DType, rounding half.Rounding) {
	c := cast{to: formats.Of(to), rounding: rounding}
	c.measuring = r.Measure || mayVanish(t, c.to)
	r.jobs = append(r.jobs, newJob(t, c.work, newOutput(safetensors.Info{Name: t.Name, DType: to, Shape: t.Shape})))
}

// mayVanish reports whether a tensor can hold values that are too small for a format.
func mayVanish(t values.Tensor, to *formats.Format) bool {
	if t.Weight.Layout != nil {
		return to == formats.Of(safetensors.F16)
	}
	return formats.Of(t.Weight.DType).Limits.SmallestNonzero < to.Limits.SmallestNonzero
}

func (c cast) work(j *job, k *worker, start, end int64) error {
	for at, n := range j.pieces(start, end) {
		data, err := c.piece(k, j.Tensor, at, n)
		if err != nil {
			return err
		}
		if err := cmp.Or(k.codes.write(j.outputs[0], at*int64(c.to.Width()/8), data), k.advance(j, n)); err != nil {
			return err
		}
	}
	return nil
}

// piece returns the new bytes of n values.
func (c cast) piece(k *worker, t values.Tensor, at int64, n int) ([]byte, error) {
	if t.Weight.DType == safetensors.F64 {
		doubles, err := k.reader.Doubles(t, at, n)
		if err == nil {
			err = checkRange(c, doubles, at, &k.cost)
		}
		if err != nil {
			return nil, err
		}
		return round(c, k, doubles)
	}
	floats, err := k.reader.Floats(t, at, n)
	if err == nil && c.mayBeOutOfRange(floats) {
		err = checkRange(c, floats, at, &k.cost)
	}
	if err != nil {
		return nil, err
	}
	return round(c, k, floats)
}

// mayBeOutOfRange reports whether any value needs a closer look for overflow.
// It takes two vector passes at most, which clear nearly every piece.
func (c cast) mayBeOutOfRange(floats []float32) bool {
	mindsInfinity := c.rounding.Saturate || !c.to.HasInf()
	return float64(half.MaxAbs(floats)) > c.to.Limits.Max || mindsInfinity && !areFinite(floats)
}

// checkRange counts the values that will be clamped, and fails at one that would overflow.
func checkRange[S float32 | float64](c cast, values []S, at int64, cost *Cost) error {
	for i, value := range values {
		x := float64(value)
		if !(math.Abs(x) > c.to.Limits.Max) {
			continue
		}
		switch overflows := c.to.Overflows(x, c.rounding.Mode); {
		case overflows && !c.rounding.Saturate:
			return fault.Of(strconv.ErrRange, "element %d is %v, which overflows %s, whose largest value is %v",
				at+int64(i), value, c.to.DType, c.to.Limits.Max)
		case c.rounding.Saturate && (overflows || math.IsInf(x, 0)):
			cost.Clamped++
		}
	}
	return nil
}

// round returns the little-endian bytes of values in the cast's format, in the worker's buffer.
func round[S float32 | float64](c cast, k *worker, values []S) ([]byte, error) {
	n := len(values)
	out := k.out.Take(n * c.to.Width() / 8)
	switch safetensors.DType(c.to.DType) {
	case safetensors.F16:
		store(c, out, half.View[half.Half](k.bits.Take(n)), values, &k.cost)
	case safetensors.BF16:
		store(c, out, half.View[half.BF16](k.bits.Take(n)), values, &k.cost)
	case safetensors.F32:
		store(c, out, k.back.Take(n), values, &k.cost)
	default:
		codes := microfloat.Vector{Format: c.to.Micro, Len: n, Data: out}
		if err := microfloat.Narrow(codes, values, c.rounding); err != nil {
			return nil, err
		}
		if c.measuring {
			microfloat.Widen(k.back.Take(n), codes)
			measure(&k.cost, k.back.Take(n), values)
		}
	}
	return out, nil
}

func store[D, S half.Float](c cast, out []byte, rounded []D, values []S, cost *Cost) {
	half.ConvertWith(rounded, values, c.rounding)
	half.Encode[D](out, rounded, binary.LittleEndian)
	if c.measuring {
		measure(cost, rounded, values)
	}
}
