package convention

import (
	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// trueShape returns the shape to list for a layer that is refused. That is its shape in values
// where the file says how many there are, and otherwise the shape of its codes. layout may be nil.
func (l *layer) trueShape(layout *Layout) []int {
	if layout != nil {
		return layout.Shape
	}
	if shape := readShape(l.find("_shape")); shape != nil {
		return shape
	}
	stored, scale := l.codes.Shape, l.find(scaleNames...)
	if scale == nil || len(scale.Shape) != 2 || len(stored) != 2 {
		return stored
	}
	switch groupSize := l.config.groupSizeOf(l.name); {
	case l.codes.DType == safetensors.U32 && groupSize > 0 && max(groupSize, scale.Shape[1]) < longestSide:
		return []int{stored[0], scale.Shape[1] * groupSize} // MLX has a scale for each group.
	case l.codes.DType == safetensors.U8 && scale.Shape[0] == 2*stored[0]:
		return []int{scale.Shape[0], stored[1]} // ModelOpt packs two rows together.
	}
	return stored
}

// longestSide keeps the product of two sides within any int64.
const longestSide = 1 << 26

// readShape reads the weight_shape of compressed-tensors. It returns nil unless t holds one.
func readShape(t *source.Tensor) []int {
	if t == nil || !t.IsOwn || t.Len() != 2 || t.Facts().Class != tensorfile.Integer {
		return nil
	}
	var sides [2]float64
	data := make([]byte, t.Size())
	if t.ReadAt(data, 0) != nil {
		return nil
	}
	pieces.DecodeReal(sides[:], data, t.Facts())
	if min(sides[0], sides[1]) < 0 || max(sides[0], sides[1]) >= longestSide {
		return nil
	}
	return []int{int(sides[0]), int(sides[1])}
}
