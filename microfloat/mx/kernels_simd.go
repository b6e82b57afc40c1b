//go:build !purego && (amd64 || arm64)

package mx

import "github.com/half/half/internal/isa"

// scaleVectors is scaleBlocks for as many blocks as it returns.
func (s *scaler) scaleVectors(codes []byte, factors, src []float32) (blocks int, isAnyBlank bool) {
	blocks = isa.Whole(len(src)>>s.layout.blockShift, 8)
	return blocks, blocks > 0 && scalesSIMD(&codes[0], &factors[0], &src[0], blocks, s)
}

// scalesSIMD takes a positive multiple of eight whole blocks.
//
//go:noescape
func scalesSIMD(codes *byte, factors, src *float32, blocks int, s *scaler) (isAnyBlank bool)

// improveVectors is improveBlocks for as many blocks as it returns.
func (h *search) improveVectors(codes []byte, factors, src []float32) (blocks int) {
	blocks = isa.Whole(len(src)/h.blockLen, 8)
	if blocks > 0 {
		searchSIMD(&codes[0], &factors[0], &src[0], blocks, h)
	}
	return blocks
}

// searchSIMD takes a positive multiple of eight whole blocks.
//
//go:noescape
func searchSIMD(codes *byte, factors, src *float32, blocks int, h *search)
