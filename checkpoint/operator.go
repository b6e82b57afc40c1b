package checkpoint

import (
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/half/half"
	"github.com/half/half/internal/mmap"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/safetensors"
)

// Operator returns the matrix in a weight's last two dimensions. index picks
// among the ones before, such as an expert. The errors are those of [Model.Float32s].
//
// It multiplies by the stored codes. Under Mmap it does not copy them, except
// for ComfyUI's reordered ones. Where a second scale divides, its rows may differ
// from Float32s by two units in the last place. A plain F16 or BF16 weight
// follows the Policy: ask for KeepNative to spare memory and time.
func (m *Model) Operator(name string, index ...int) (linalg.Operator, error) {
	w, err := m.floating(name)
	if err != nil {
		return nil, err
	}
	op, err := m.operator(w, index)
	return op, inTensor(name, err)
}

func (m *Model) operator(w *weight, index []int) (linalg.Operator, error) {
	if len(w.Shape) != len(index)+2 {
		return nil, fmt.Errorf("its shape is %v, so the index %v does not leave two dimensions", w.Shape, index)
	}
	var matrix int64
	for i, at := range index {
		if at < 0 || at >= w.Shape[i] {
			return nil, fmt.Errorf("the index %v is outside its shape %v", index, w.Shape)
		}
		matrix = matrix*int64(w.Shape[i]) + int64(at)
	}
	rows, cols := matrixOf(w.Shape)
	info := safetensors.Info{Name: w.Name, DType: w.DType, Shape: []int{rows, cols}}
	switch {
	case info.Len() > math.MaxInt/8:
		return nil, errTooLarge
	case info.Len() == 0:
		return linalg.Matrix[float32]{Rows: rows, Cols: cols, Stride: cols}, nil
	case cols%8*w.DType.Bits()%8 != 0:
		return nil, unsupported(fmt.Sprintf("a row of %d codes in %s is not whole bytes", cols, w.DType))
	}
	data, err := m.section(w.stored, matrix*info.Size(), int(info.Size()))
	if err != nil {
		return nil, err
	}
	plain := safetensors.Tensor{Info: info, Data: data}
	codes := microfloat.Vector{Format: tensorfile.FactsOf(w.DType).Format, Len: rows * cols, Data: data}
	switch l := w.layout; {
	case l != nil && l.scheme != 0:
		return m.blockOperator(l, data, matrix)
	case l != nil:
		return tileOperator(l, codes, matrix)
	case codes.Format != nil:
		return linalg.NewScaled(rows, cols, codes, rows, cols, []float32{1}), nil
	case m.options.Policy == safetensors.KeepNative && w.DType != safetensors.F64:
		return plain.Operator()
	}
	values, err := plain.Float32s()
	return linalg.NewMatrix(rows, cols, values), err
}

func tileOperator(l *layout, codes microfloat.Vector, matrix int64) (linalg.Operator, error) {
	if l.isShared {
		matrix = 0
	}
	n := ceilDiv(l.rows, l.tile.rows) * ceilDiv(l.cols, l.tile.cols)
	scales, err := new(reader).scaleValues(l.scale, matrix*int64(n), n)
	if err != nil {
		return nil, err
	}
	return linalg.NewScaled(l.rows, l.cols, codes, l.tile.rows, l.tile.cols, scales), nil
}

func (m *Model) blockOperator(l *layout, codes []byte, matrix int64) (linalg.Operator, error) {
	var r reader
	second, err := r.secondScale(l, matrix)
	if err != nil {
		return nil, err
	}
	if l.divides {
		second = 1 / second
	}
	var scales []byte
	if n := l.rows * l.cols / l.scheme.BlockLen(); l.isComfy {
		scales = make([]byte, n)
		err = r.readBlockCodes(l, scales, 0)
	} else {
		scales, err = m.section(l.scale, matrix*int64(n), n)
	}
	if err != nil {
		return nil, err
	}
	if l.isComfy && l.dtype == safetensors.F4 {
		codes = slices.Clone(codes)
		swapNibbles(codes)
	}
	return linalg.NewBlocks(l.rows, l.cols, blocksOf(l.scheme, codes, scales, second)), nil
}

// section returns some of a tensor's bytes. Unlike Load, it reads no more than
// one expert, and maps codes that lie in misaligned words, as MLX's do.
func (m *Model) section(t *tensor, offset int64, size int) ([]byte, error) {
	if m.options.Mmap {
		if mapped := m.mapped(t); mapped != nil {
			return mapped[offset:][:size:size], nil
		}
	}
	data := half.ViewBytes(make([]float64, ceilDiv(size, 8)))[:size] // aligned for any dtype
	return data, t.ReadAt(data, offset)
}

// mapped returns nil if the tensor's file cannot be mapped.
func (m *Model) mapped(t *tensor) []byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	r, err := t.File.Reader(t.Name)
	if err != nil {
		return nil // and reading will say why
	}
	outer, start, size := r.Outer()
	mapping, wasTried := m.mappings[t.shard]
	if file, isFile := outer.(*os.File); isFile && !wasTried {
		if stat, err := file.Stat(); err == nil {
			mapping = mmap.File(file, stat.Size())
		}
		m.mappings[t.shard] = mapping
	}
	if start+size > int64(len(mapping)) {
		return nil
	}
	return mapping[start : start+size]
}
