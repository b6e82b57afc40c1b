//go:build !purego

package linalg

import (
	"unsafe"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it

// No set of this architecture has the AVX-512 entry.

func dotBlockAVX512(_, _ *float32, _ unsafe.Pointer, _ int, _ element.Kind, _, _, _, _ int) {
	panic(noKernel)
}
