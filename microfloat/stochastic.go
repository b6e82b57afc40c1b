package microfloat

import (
	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/stochastic"
)

// NarrowStochastic rounds each element to one of its two neighbours in dst's format, with
// a probability proportional to closeness, in steps of 2^-16, so errors cancel on average.
// Exact values stay. What has no two neighbours converts as in a saturating [Narrow]: a
// magnitude past Max or below a format without zero, a NaN, or a value outside the domain.
//
// It takes the draws of [half.ConvertStochastic], and advances s.Offset by len(src). So the
// codes are the same on every CPU, and however the slice is split.
func NarrowStochastic(dst Vector, src []float32, s *half.Stochastic) error {
	f := dst.checked(len(src))
	coder := stochastic.NewCoder(f.Format)
	var stage [2048]byte // Its codes are whole bytes at any width.
	first := -1
	for at, n := range isa.Pieces(len(src), len(stage)) {
		codes := stage[:n]
		if f.Width() == 8 {
			codes = dst.Data[at : at+n]
		}
		outside := coder.Round(codes, src[at:at+n], s.Seed, s.Offset+uint64(at))
		if outside >= 0 && first < 0 {
			first = at + outside
		}
		if f.Width() < 8 {
			f.Pack(dst.Data[f.Size(at):f.Size(at+n)], codes)
		}
	}
	s.Offset += uint64(len(src))
	return domainError(dst.Format.self(), src, first)
}
