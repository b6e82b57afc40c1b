package checkpoint

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// finite reads a piece that is to be quantised.
func (k *worker) finite(w *weight, at int64, n int) ([]float32, error) {
	values, err := k.stored(w, at, n)
	if err == nil && !areFinite(values) {
		i := slices.IndexFunc(values, func(x float32) bool { return x-x != 0 })
		err = fmt.Errorf("element %d is %v, which cannot be quantised", at+int64(i), values[i])
	}
	return values, cmp.Or(err, k.ctx.Err())
}

// addBlocks quantises a matrix. largest is for NVFP4's second scale, and may be other matrices' too.
func (r *rewrite) addBlocks(w *weight, to Scheme, largest *float32) {
	scheme, rows, cols := schemes[to].blocks, w.Shape[0], w.Shape[1]
	blockLen, codes, perByte := scheme.BlockLen(), newOutput(w.Name, safetensors.F8E4M3, rows, cols), 1
	scales := newOutput(w.Name+"_scale", safetensors.U8, rows, cols/blockLen)
	if to.isFP4() {
		codes, perByte = newOutput(w.Name+"_packed", safetensors.U8, rows, cols/2), 2
	}
	j := &job{weight: w, outputs: []*output{codes, scales}, total: w.len(), cost: new(cost)}
	if to == NVFP4 {
		scales.DType, j.outputs = string(safetensors.F8E4M3), append(j.outputs, newOutput(w.Name+"_global_scale", safetensors.F32, 1))
		r.findLargest(w, largest)
	}
	r.jobs = append(r.jobs, j)
	j.work = func(j *job, k *worker, start, end int64) error {
		if to == NVFP4 && start == 0 {
			divisor := binary.LittleEndian.AppendUint32(nil, math.Float32bits(1/mx.TensorScale(*largest)))
			if err := k.sinks[1].write(j.outputs[2], 0, divisor); err != nil {
				return err
			}
		}
		for at, n := range pieces.Of(start, end) {
			values, err := k.finite(w, at, n)
			if err != nil {
				return err
			}
			out := k.out.Take(n/perByte + n/blockLen)
			b := blocksOf(scheme, out[:n/perByte], out[n/perByte:], 1)
			if mx.Quantize(b, values, mx.Options{Rule: mx.LeastError, MaxAbs: *largest}); r.Measure {
				mx.Dequantize(k.back.Take(n), b)
				measure(&k.cost, k.back.Take(n), values)
			}
			err = cmp.Or(k.sinks[0].write(codes, at/int64(perByte), b.Elements.Data), k.sinks[1].write(scales, at/int64(blockLen), b.Scales.Data), k.advance(w, n))
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// findLargest raises largest to a weight's magnitudes, before anything is written.
func (r *rewrite) findLargest(w *weight, largest *float32) {
	r.prepare = append(r.prepare, &job{weight: w, total: w.len(), work: func(_ *job, k *worker, start, end int64) error {
		var most float32
		for at, n := range pieces.Of(start, end) {
			values, err := k.finite(w, at, n)
			if err := cmp.Or(err, k.advance(w, n)); err != nil {
				return err
			}
			most = max(most, half.MaxAbs(values))
		}
		k.mutex.Lock()
		defer k.mutex.Unlock()
		*largest = max(*largest, most)
		return nil
	}})
}

// A tiling quantises a matrix to FP8, with a scale for each of the tiles that divide it.
type tiling struct {
	*job
	tile      tile
	cols      int
	scaleType *formats.Format
	measuring bool
}

func (r *rewrite) addTiles(w *weight, to Scheme, dtype safetensors.DType) {
	rows, cols := w.Shape[0], w.Shape[1]
	unit, name := tile{1, cols}, w.Name+"_scale"
	if to == FP8Block {
		unit, name, dtype = schemes[to].unit, w.Name+"_scale_inv", safetensors.F32
	} else if torchNames[w.DType] != "" {
		dtype = w.DType
	}
	outputs := []*output{newOutput(w.Name, safetensors.F8E4M3, rows, cols), newOutput(name, dtype, rows/unit.rows, cols/unit.cols)}
	t := tiling{&job{weight: w, outputs: outputs, total: w.len(), cost: new(cost)}, unit, cols, formats.Of(dtype), r.Measure}
	// A group is whole rows of tiles: as many as fit a piece, or else one.
	band := int64(unit.rows) * int64(cols)
	group := max(1, pieces.Len/band) * band
	r.jobs, t.unit = append(r.jobs, t.job), group
	t.work = func(_ *job, k *worker, start, end int64) error {
		for ; start < end; start += group {
			if err := t.narrow(k, start, min(start+group, end)); err != nil {
				return err
			}
		}
		return nil
	}
}

// narrow reads a group once for its scales, and again for its codes unless it is one piece.
func (t tiling) narrow(k *worker, start, end int64) (err error) {
	tileLen := int64(t.tile.rows) * int64(t.tile.cols)
	scales := k.tileScales.Take(int((end - start) / tileLen))
	clear(scales)
	var values []float32
	for at, n := range pieces.Of(start, end) {
		if values, err = k.finite(t.weight, at, n); err != nil {
			return err
		}
		for run := range t.runs(at-start, n) {
			scales[run.tile] = max(scales[run.tile], half.MaxAbs(values[run.start:run.end]))
		}
	}
	stored, err := t.makeScales(k, scales)
	if err := cmp.Or(err, k.sinks[1].write(t.outputs[1], start/tileLen*int64(t.scaleType.Width()/8), stored)); err != nil {
		return err
	}
	for at, n := range pieces.Of(start, end) {
		if end-start > pieces.Len {
			if values, err = k.stored(t.weight, at, n); err != nil {
				return err
			}
		}
		out := k.out.Take(n)
		for run := range t.runs(at-start, n) {
			codes := microfloat.Vector{Format: microfloat.E4M3FN, Len: run.end - run.start, Data: out[run.start:run.end]}
			if err := microfloat.NarrowScaled(codes, values[run.start:run.end], scales[run.tile]); err != nil {
				return err
			}
			if t.measuring {
				microfloat.WidenScaled(k.back.Take(n)[run.start:run.end], codes, scales[run.tile])
			}
		}
		if t.measuring {
			measure(&k.cost, k.back.Take(n), values)
		}
		if err := cmp.Or(k.sinks[0].write(t.outputs[0], at, out), k.advance(t.weight, n)); err != nil {
			return err
		}
	}
	return nil
}

// makeScales turns each tile's largest magnitude into its scale, and returns them as they are stored.
func (t tiling) makeScales(k *worker, scales []float32) ([]byte, error) {
	size := t.scaleType.Width() / 8
	stored := k.out.Take(size*len(scales) + 8)
	for i, largest := range scales {
		// A subnormal is too coarse to round down: the largest values would saturate.
		var rounding half.Rounding
		scale := float64(microfloat.E4M3FN.Scale(largest))
		if scale < t.scaleType.Limits.SmallestNormal {
			rounding.Mode = half.ToPositiveInf
		}
		if scale > t.scaleType.Limits.Max {
			return nil, fmt.Errorf("the scale for %v overflows %s", largest, t.scaleType.DType)
		}
		code, _ := t.scaleType.Encode(scale, rounding) // only microfloats have a domain
		binary.LittleEndian.PutUint64(stored[size*i:], code)
		scales[i] = float32(t.scaleType.Decode(code))
	}
	return stored[:size*len(scales)], nil
}

// A run is the part of a piece that is in one row of a tile.
type run struct{ start, end, tile int }

// runs cuts n elements that lie at from in a group.
func (t tiling) runs(from int64, n int) iter.Seq[run] {
	return func(yield func(run) bool) {
		row, col, across := int(from/int64(t.cols)), int(from%int64(t.cols)), t.cols/t.tile.cols
		first, k, left := row/t.tile.rows*across, col/t.tile.cols, t.tile.cols-col%t.tile.cols
		for i := 0; i < n && yield(run{i, i + min(left, n-i), first + k}); left = t.tile.cols {
			if i, k = i+min(left, n-i), k+1; k == across {
				row, k = row+1, 0
				first = row / t.tile.rows * across
			}
		}
	}
}
