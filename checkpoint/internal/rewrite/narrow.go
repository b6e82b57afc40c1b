package rewrite

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// addQuantised adds a job for each matrix to quantise. Scales that are numbers get the matrix's own dtype,
// or the model's if it was quantised already. NVFP4 gets a first pass too, which finds the second scale.
func (r *rewrite) addQuantised(tensors []values.Tensor, to *convention.Scheme, dtype safetensors.DType) {
	largestOf := map[string]*float32{}
	for _, t := range tensors {
		scaleType := dtype
		if convention.TorchNames[t.Weight.DType] != "" {
			scaleType = t.Weight.DType
		}
		form := to.Form(t.Name, t.Shape, scaleType)
		j := newJob(t, nil, newOutput(form.Codes), newOutput(form.Scale))
		r.jobs = append(r.jobs, j)
		if to.Blocks == 0 {
			newTiling(j, to, r.Measure)
			continue
		}
		b := blocking{scheme: to.Blocks, largest: new(float32), measuring: r.Measure}
		if to.Blocks == mx.NVFP4 {
			layer, _ := family.LayerOf(t.Name)
			fused := family.FusedName(layer)
			b.largest = cmp.Or(largestOf[fused], b.largest)
			largestOf[fused] = b.largest
			j.outputs = append(j.outputs, newOutput(form.Second))
			r.prepare = append(r.prepare, newJob(t, b.findLargest))
		}
		j.work = b.work
	}
}

// readFinite reads a piece that is to be quantised, and fails at a NaN or an infinity.
func (k *worker) readFinite(j *job, at int64, n int) ([]float32, error) {
	floats, err := k.reader.Floats(j.Tensor, at, n)
	if err == nil && !areFinite(floats) {
		err = scaled.CheckFinite(floats, at)
	}
	return floats, cmp.Or(err, k.ctx.Err())
}

// noteNonzero finds out whether a matrix becomes all zero. It looks only until it has seen a code that is not.
func (k *worker) noteNonzero(floats []float32, codes microfloat.Vector) {
	if k.cost.keptNonzero {
		return
	}
	magnitudes := byte(0x7f)
	if codes.Format.Width() == 4 {
		magnitudes = 0x77
	}
	k.cost.keptNonzero = slices.ContainsFunc(codes.Data, func(b byte) bool { return b&magnitudes != 0 })
	k.cost.hadNonzero = k.cost.hadNonzero || k.cost.keptNonzero || half.MaxAbs(floats) > 0
}

// A blocking quantises a tensor in blocks.
type blocking struct {
	scheme    mx.Scheme
	largest   *float32 // This is for NVFP4's second scale, and may be other matrices' too.
	measuring bool
}

// findLargest raises b.largest to the largest magnitude in a range of a tensor. Tasks end in any order.
func (b blocking) findLargest(j *job, k *worker, start, end int64) error {
	var most float32
	for at, n := range j.pieces(start, end) {
		floats, err := k.readFinite(j, at, n)
		if err := cmp.Or(err, k.advance(j, n)); err != nil {
			return err
		}
		most = max(most, half.MaxAbs(floats))
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	*b.largest = max(*b.largest, most)
	return nil
}

func (b blocking) work(j *job, k *worker, start, end int64) error {
	if b.scheme == mx.NVFP4 && start == 0 {
		divisor := binary.LittleEndian.AppendUint32(nil, math.Float32bits(1/mx.TensorScale(*b.largest)))
		if err := k.scales.write(j.outputs[2], 0, divisor); err != nil {
			return err
		}
	}
	for at, n := range j.pieces(start, end) {
		if err := cmp.Or(b.piece(j, k, at, n), k.advance(j, n)); err != nil {
			return err
		}
	}
	return nil
}

func (b blocking) piece(j *job, k *worker, at int64, n int) error {
	floats, err := k.readFinite(j, at, n)
	if err != nil {
		return err
	}
	perByte, blockLen := int(j.total/j.outputs[0].size), b.scheme.BlockLen()
	out := k.out.Take(n/perByte + n/blockLen)
	blocks, err := b.scheme.FromBytes(n, out[:n/perByte], out[n/perByte:])
	if err != nil {
		return err
	}
	mx.Quantize(blocks, floats, mx.Options{Rule: mx.LeastError, MaxAbs: *b.largest})
	k.noteNonzero(floats, blocks.Elements)
	if b.measuring {
		back := k.back.Take(n)
		mx.Dequantize(back, blocks)
		measure(&k.cost, back, floats)
	}
	return cmp.Or(
		k.codes.write(j.outputs[0], at/int64(perByte), blocks.Elements.Data),
		k.scales.write(j.outputs[1], at/int64(blockLen), blocks.Scales.Data))
}

// A tiling quantises a tensor to FP8, with a scale for each of the tiles that divide it.
// It takes a group at a time: as many whole rows of tiles as fit a piece, or else one.
type tiling struct {
	scaled.Tiling
	scaleType *formats.Format
	measuring bool
}

// newTiling makes a job quantise in tiles, and take whole rows of them at a time.
func newTiling(j *job, to *convention.Scheme, measuring bool) {
	t := tiling{
		Tiling:    scaled.Tiling{Cols: convention.MatrixOf(j.Shape).Cols, Tile: to.TileFor(j.Shape)},
		scaleType: formats.Of(j.outputs[1].DType),
		measuring: measuring,
	}
	band := int64(t.Tile.Rows) * int64(t.Cols)
	j.unit = max(1, j.unit/band) * band
	j.work = t.work
}

func (t tiling) work(j *job, k *worker, start, end int64) error {
	for ; start < end; start += j.unit {
		if err := t.group(j, k, start, min(start+j.unit, end)); err != nil {
			return err
		}
	}
	return nil
}

// group quantises whole rows of tiles. It reads their values once for the
// scales, and again for the codes unless they are one piece.
func (t tiling) group(j *job, k *worker, start, end int64) (err error) {
	tileLen := int64(t.Tile.Len())
	scales := k.tileScales.Take(int((end - start) / tileLen))
	clear(scales)
	var floats []float32
	for at, n := range j.pieces(start, end) {
		floats, err = k.readFinite(j, at, n)
		if err != nil {
			return err
		}
		t.Measure(scales, floats, at-start)
	}
	if err := t.writeScales(j, k, scales, start/tileLen); err != nil {
		return err
	}
	for at, n := range j.pieces(start, end) {
		if int64(n) < end-start {
			floats, err = k.reader.Floats(j.Tensor, at, n)
			if err != nil {
				return err
			}
		}
		codes := microfloat.Vector{Format: microfloat.E4M3FN, Len: n, Data: k.out.Take(n)}
		if err := t.Narrow(codes, floats, scales, at-start); err != nil {
			return err
		}
		k.noteNonzero(floats, codes)
		if t.measuring {
			back := k.back.Take(n)
			t.Widen(back, codes, scales, at-start)
			measure(&k.cost, back, floats)
		}
		if err := cmp.Or(k.codes.write(j.outputs[0], at, codes.Data), k.advance(j, n)); err != nil {
			return err
		}
	}
	return nil
}

// writeScales turns each tile's largest magnitude into its scale, as that is stored.
func (t tiling) writeScales(j *job, k *worker, scales []float32, first int64) error {
	size := t.scaleType.Width() / 8
	stored := k.out.Take(size*len(scales) + 8)
	for i, largest := range scales {
		scale := float64(microfloat.E4M3FN.Scale(largest))
		if scale > t.scaleType.Limits.Max {
			return fmt.Errorf("the scale for %v overflows %s", largest, t.scaleType.DType)
		}
		// A subnormal is too coarse to round down: the largest values would saturate.
		var rounding half.Rounding
		if scale < t.scaleType.Limits.SmallestNormal {
			rounding.Mode = half.ToPositiveInf
		}
		code, _ := t.scaleType.Encode(scale, rounding) // Only microfloats have a domain.
		binary.LittleEndian.PutUint64(stored[size*i:], code)
		scales[i] = float32(t.scaleType.Decode(code))
	}
	return k.scales.write(j.outputs[1], first*int64(size), stored[:size*len(scales)])
}
