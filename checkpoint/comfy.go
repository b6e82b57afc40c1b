package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/half/half/safetensors"
)

// ComfyUI has ModelOpt's names and often its shapes, with the bytes in another
// order. Only a marker tells them apart.

const comfyMetadataKey = "_quantization_metadata"

type comfyMarker struct {
	Format string `json:"format"`
}

// comfyBytes are the formats that are FP8 even in a tensor of bytes.
var comfyBytes = map[string]safetensors.DType{"float8_e4m3fn": safetensors.F8E4M3, "float8_e5m2": safetensors.F8E5M2, "mxfp8": safetensors.F8E4M3}

func (c *config) readComfyMetadata(src *source) {
	var all struct {
		Layers map[string]comfyMarker `json:"layers"`
	}
	for _, each := range src.shards {
		if text, has := each.Metadata()[comfyMetadataKey]; has && json.Unmarshal([]byte(text), &all) != nil {
			c.refusal = fmt.Errorf("%s: the metadata %s is not the JSON that ComfyUI writes", each.path, comfyMetadataKey)
		}
	}
	c.tensors, c.comfyLayers = src.tensors, all.Layers
}

// comfyFormat returns "" for a weight without a marker.
func (c *config) comfyFormat(weight string) (string, error) {
	var marker comfyMarker
	if t := beside(c.tensors, weight, "comfy_quant"); t != nil {
		text := make([]byte, min(t.Size(), 1<<16))
		if !t.isOwn || t.ReadAt(text, 0) != nil || json.Unmarshal(text, &marker) != nil || marker.Format == "" {
			return "", fmt.Errorf("its marker %v names no format, or is in another shard", t)
		}
	}
	// The metadata may leave out a prefix, such as model.diffusion_model.
	module, _ := splitName(weight)
	for layer, parts := withoutDot(module), 0; marker.Format == "" && layer != "" && parts < 4; parts++ {
		marker = c.comfyLayers[layer]
		_, layer, _ = strings.Cut(layer, ".")
	}
	if f := marker.Format; f != "" && f != "nvfp4" && comfyBytes[f] == "" {
		return "", unsupported(fmt.Sprintf("ComfyUI's format %.50q is of integers, or is not known", f))
	}
	return marker.Format, nil
}

// Scales lie in patches of this many rows and columns, as cuBLAS wants them.
const swizzleRows, swizzleCols = 128, 4

// unswizzle fills dst with the scales from first on, in a matrix with perRow in a row.
// stored starts with the patches of the first one's row.
func unswizzle(dst, stored []byte, first int64, perRow int) {
	row, k := int(first/int64(perRow)%swizzleRows), int(first%int64(perRow))
	for i := range dst {
		patch := row/swizzleRows*ceilDiv(perRow, swizzleCols) + k/swizzleCols
		dst[i] = stored[patch*swizzleRows*swizzleCols+row%32*16+row%swizzleRows/32*4+k%swizzleCols]
		if k++; k == perRow {
			row, k = row+1, 0
		}
	}
}

// swapNibbles takes whole blocks, which are multiples of eight bytes.
func swapNibbles(codes []byte) {
	const low = 0x0f0f0f0f0f0f0f0f
	for ; len(codes) >= 8; codes = codes[8:] {
		x := binary.LittleEndian.Uint64(codes)
		binary.LittleEndian.PutUint64(codes, x&low<<4|x>>4&low)
	}
}
