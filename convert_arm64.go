//go:build !purego

package half

import (
	"unsafe"

	"github.com/half/half/internal/softfloat"
)

func roundHalf(dst, src unsafe.Pointer, n int, _ bool, r *softfloat.Rounder) {
	switch r.Mode {
	case softfloat.ToNearestEven, softfloat.ToNearestAway:
		roundHalfNearestNEON(dst, src, n, uint16(1-r.Tie), uint16(r.Inf))
	default:
		// A directed mode's threshold is all ones toward zero, and zero away from it.
		roundHalfDirectedNEON(dst, src, n, uint16(r.Sides[0].Threshold), uint16(r.Sides[1].Threshold), uint16(r.Inf))
	}
}

// roundHalfNearestNEON sends ties away from zero if away is 1, and clamps
// magnitudes to limit.
//
//go:noescape
func roundHalfNearestNEON(dst, src unsafe.Pointer, n int, away, limit uint16)

// roundHalfDirectedNEON rounds each sign toward zero if its mask is all ones,
// and away if it is zero. It clamps magnitudes to limit.
//
//go:noescape
func roundHalfDirectedNEON(dst, src unsafe.Pointer, n int, positive, negative, limit uint16)
