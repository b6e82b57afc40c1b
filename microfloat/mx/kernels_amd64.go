//go:build !purego

package mx

import "github.com/half/half/internal/isa"

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it

// searchAVX2 is declared because its frame may grow the stack, for which the runtime must know its arguments.
//
//go:noescape
func searchAVX2(codes *byte, factors, src *float32, blocks int, h *search) //nolint:unused // assembly jumps to it
