// Package tensorfile holds what packages safetensors and checkpoint share: the
// dtypes' facts, the writer, the index, and the search of a model's folder.
package tensorfile

import (
	"fmt"
	"math"
	"slices"
)

const (
	// MetadataKey is the one name in a header that is not a tensor.
	MetadataKey = "__metadata__"
	// MaxHeader is the format's limit on the length of a header.
	MaxHeader = 100_000_000
	// MaxMetadataKeys is ours. It is far above real files, and bounds the work that a header can ask for.
	MaxMetadataKeys = 500_000
	// MaxDimensions is ours, likewise.
	MaxDimensions = 4096
	// PrefixLen is the size of that length, which starts a file.
	PrefixLen = 8
)

// Elements returns the product of a shape. The bits of that many elements fit an int64.
func Elements(shape []int) (int64, error) {
	const limit = math.MaxInt64 / 64
	n := int64(1)
	if slices.Contains(shape, 0) {
		n = 0
	}
	for _, dimension := range shape {
		if dimension < 0 {
			return 0, fmt.Errorf("shape %s has a negative dimension", brief(shape))
		}
		if dimension > 0 && n > limit/int64(dimension) {
			return 0, fmt.Errorf("shape %s overflows", brief(shape))
		}
		n *= int64(dimension)
	}
	return n, nil
}

// CheckSize says why size bytes cannot be a tensor. Any size suits an unknown dtype.
func CheckSize(dtype string, shape []int, size int64) error {
	n, err := Elements(shape)
	each := FactsOf(dtype).Bits
	bits := n * int64(each)
	switch {
	case err != nil || each == 0:
		return err
	case bits%8 != 0:
		return fmt.Errorf("%s of shape %s is %d bits, which do not fill whole bytes", dtype, brief(shape), bits)
	case bits/8 != size:
		return fmt.Errorf("%s of shape %s takes %d bytes, not %d", dtype, brief(shape), bits/8, size)
	}
	return nil
}

// brief keeps a message short, whatever a file holds.
func brief(shape []int) string {
	const most = 16
	if len(shape) > most {
		return fmt.Sprint(shape[:most], "…")
	}
	return fmt.Sprint(shape)
}
