package convention

import (
	"fmt"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// mlx is Apple's. Its U32 words are just the little-endian bytes of the codes, and
// its NVFP4 has no second scale.
var mlx = exporter{
	name:    "MLX",
	methods: []string{"mlx"},
	keys:    []string{"bits", "group_size"},
	scales:  []string{"scales"},
	read:    readMLX,
}

// mlxModes has the scheme for each number of words that share a scale.
var mlxModes = map[int]struct {
	scheme mx.Scheme
	format *microfloat.Format
}{
	2: {mx.NVFP4, microfloat.E2M1FN},
	4: {mx.MXFP4, microfloat.E2M1FN},
	8: {mx.MXFP8E4M3, microfloat.E4M3FN},
}

func readMLX(l *layer, scale *source.Tensor) (*Layout, error) {
	if l.codes.DType != safetensors.U32 || scale.DType != safetensors.U8 {
		return nil, unknownConvention(l.codes, scale)
	}
	words, scales := MatrixOf(l.codes.Shape).Cols, MatrixOf(scale.Shape).Cols
	mode, isKnown := mlxModes[4]
	if scales > 0 {
		mode, isKnown = mlxModes[words/scales]
	}
	if !isKnown {
		return nil, misfit(scale, l.codes)
	}
	layout, err := l.packedLayout(scale, l.codes.Shape, mode.format, 32/mode.format.Width())
	if err != nil {
		return nil, err
	}
	layout.Scheme = mode.scheme
	if said := l.config.groupSizeOf(l.name); said != 0 && said != mode.scheme.BlockLen() {
		return nil, fmt.Errorf("the config has a group_size of %d, and %v has blocks of %d", said, scale, mode.scheme.BlockLen())
	}
	return layout, l.fitScales(layout)
}

// groupSizeOf returns MLX's setting for a weight, or 0. A layer may have settings of its own.
func (c *Config) groupSizeOf(weight string) int {
	if own, isSet := c.groupSizes[source.ModuleName(weight)]; isSet {
		return own
	}
	return c.groupSizes[""]
}
