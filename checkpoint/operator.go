package checkpoint

import (
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/linalg"
	"github.com/half/half/safetensors"
)

// Operator returns the matrix in a weight's last two dimensions. index picks
// among the ones before, such as an expert. The errors are those of [Model.Float32s].
//
// It multiplies by the stored codes. Under Mmap it does not copy them, except
// for ComfyUI's reordered ones. Where NVFP4's tensor scale is stored as a divisor, its rows may differ
// from Float32s by two units in the last place. A plain F16 or BF16 weight
// follows the Policy: ask for KeepNative to spare memory and time.
func (m *Model) Operator(name string, index ...int) (linalg.Operator, error) {
	m.inUse.RLock()
	defer m.inUse.RUnlock()
	w, err := m.floating(name)
	if err != nil {
		return nil, fault.InTensor(name, err)
	}
	matrix, err := matrixAt(w.Shape, index)
	if err != nil {
		return nil, fault.InTensor(name, err)
	}
	op, err := m.storedMatrix(w, matrix)
	if err == nil && w.IsStoredTurned {
		op = op.T()
	}
	return op, fault.InTensor(name, err)
}

// matrixAt returns how many matrices of a stack come before the one at index.
func matrixAt(shape, index []int) (matrix int64, err error) {
	if len(shape) != len(index)+2 {
		return 0, fmt.Errorf("its shape is %v, so the index %v does not leave two dimensions", shape, index)
	}
	for i, at := range index {
		if at < 0 || at >= shape[i] {
			return 0, fmt.Errorf("the index %v is outside its shape %v", index, shape)
		}
		matrix = matrix*int64(shape[i]) + int64(at)
	}
	return matrix, nil
}

// storedMatrix returns a matrix as it lies in the file.
func (m *Model) storedMatrix(w *convention.Weight, matrix int64) (linalg.Operator, error) {
	shape := convention.MatrixOf(w.Shape)
	if w.IsStoredTurned {
		shape.Rows, shape.Cols = shape.Cols, shape.Rows
	}
	switch n := int64(shape.Rows) * int64(shape.Cols); {
	case n > math.MaxInt/8:
		return nil, errTooLarge
	case w.Layout == nil:
		return m.plainMatrix(w.Stored, shape, matrix)
	}
	packed, err := values.Matrix(w, matrix, m.mapped)
	if err != nil {
		return nil, err
	}
	op := operatorOn(packed)
	if packed.Cols > shape.Cols {
		op = op.T().Slice(0, shape.Cols).T() // This leaves out the padding.
	}
	return op, nil
}

// mapped returns nil unless a tensor's bytes can be shared.
func (m *Model) mapped(t *source.Tensor) []byte {
	if !m.options.Mmap {
		return nil
	}
	return m.mappings.Bytes(t)
}

func operatorOn(m *scaled.Matrix) linalg.Operator {
	if m.Scheme == 0 {
		return linalg.NewScaled(m.Rows, m.Cols, m.Codes, m.Tile.Rows, m.Tile.Cols, m.Scales)
	}
	blocks := m.Blocks()
	if m.HasSecondScaleByRow() {
		return linalg.NewRowBlocks(m.Rows, m.Cols, blocks, m.Scales)
	}
	if m.DividesByTensorScale {
		blocks.TensorScale = 1 / blocks.TensorScale
	}
	return linalg.NewBlocks(m.Rows, m.Cols, blocks)
}

// plainMatrix reads no more than the one matrix, where safetensors would load the whole stack.
func (m *Model) plainMatrix(t *source.Tensor, shape scaled.Shape, matrix int64) (linalg.Operator, error) {
	if shape.Cols%8*t.DType.Bits()%8 != 0 {
		return nil, fault.Unsupported("a row of %d codes in %s is not whole bytes", shape.Cols, t.DType)
	}
	plain := safetensors.Tensor{Info: safetensors.Info{Name: t.Name, DType: t.DType, Shape: []int{shape.Rows, shape.Cols}}}
	offset, size := matrix*plain.Size(), int(plain.Size())
	if all := m.mapped(t); all != nil {
		plain.Data = all[offset:][:size:size]
	} else {
		plain.Data = half.ViewBytes(make([]float64, size/8+1))[:size] // This is aligned for any dtype.
		if err := t.ReadAt(plain.Data, offset); err != nil {
			return nil, err
		}
	}
	if codes, err := plain.Vector(); err == nil {
		return linalg.NewScaled(shape.Rows, shape.Cols, codes, shape.Rows, shape.Cols, []float32{1}), nil
	}
	if m.options.Policy == safetensors.KeepNative && t.DType != safetensors.F64 {
		return plain.Operator()
	}
	wide, err := plain.Float32s()
	if err != nil {
		return nil, err
	}
	return linalg.NewMatrix(shape.Rows, shape.Cols, wide), nil
}
