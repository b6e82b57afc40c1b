//go:build !purego && (amd64 || arm64)

package mx

import "github.com/half/half/internal/isa"

// scaleVectors does the work of scaleBlocks in a kernel, for the first blocks of src, and returns how many it did.
func (s *scaler) scaleVectors(codes []byte, factors, src []float32) (blocks int, isAnyBlank bool) {
	blocks = isa.Whole(len(src)>>s.layout.blockShift, 8)
	return blocks, blocks > 0 && scalesSIMD(&codes[0], &factors[0], &src[0], blocks, s)
}

// scalesSIMD sets each block's scale code and factor, as scaleBlocks does. blocks must be a positive multiple of eight.
//
//go:noescape
func scalesSIMD(codes *byte, factors, src *float32, blocks int, s *scaler) (isAnyBlank bool)

// improveVectors does the work of improveBlocks in a kernel, for the first blocks of src, and returns how many it did.
func (h *search) improveVectors(codes []byte, factors, src []float32) (blocks int) {
	blocks = isa.Whole(len(src)/h.blockLen, 8)
	if blocks > 0 {
		searchSIMD(&codes[0], &factors[0], &src[0], blocks, h)
	}
	return blocks
}

// searchSIMD picks each block's best scale, as improveBlocks does. blocks must be a positive multiple of eight.
//
//go:noescape
func searchSIMD(codes *byte, factors, src *float32, blocks int, h *search)
