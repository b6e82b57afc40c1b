package codec

import (
	"math"

	"github.com/half/half/internal/isa"
)

// lookUpPacked is the route byLookUp, and the kernels' portable twin.
func (j *widening) lookUpPacked(dst []float32, src []byte, at int) {
	if j.format.Width() == 8 {
		j.lookUp(dst, src[:len(dst)], at)
		return
	}
	var codes [codeStageLen / 8]byte
	for i, n := range isa.Pieces(len(dst), len(codes)) {
		j.format.Unpack(codes[:n], src[j.format.Size(i):])
		j.lookUp(dst[i:i+n], codes[:n], at+i)
	}
}

// lookUp takes one code a byte.
func (j *widening) lookUp(dst []float32, codes []byte, at int) {
	values, s := &j.decoder.values, &j.scales
	if !j.isScaled {
		lookUpEach(dst, codes, values)
		return
	}
	blockLen := len(codes)
	if s.perGroup > 0 {
		blockLen = groupLen / s.perGroup
	}
	for start, n := range isa.Pieces(len(codes), blockLen) {
		scale := product(s.values[s.codesFrom(at + start)[0]], s.tensor, math.MaxFloat32)
		block := dst[start : start+n]
		for i, code := range codes[start : start+n] {
			block[i] = values[code] * scale
			if math.Float32bits(block[i])<<1 > math.Float32bits(j.limit)<<1 {
				block[i] = product(values[code], scale, j.limit)
			}
		}
	}
}

// product is x × y, except that finite factors saturate at limit, and every NaN
// is the positive one without payload.
func product(x, y, limit float32) float32 {
	p := x * y
	switch {
	case p != p:
		return quietNaN
	case x-x == 0 && y-y == 0:
		return min(max(p, -limit), limit)
	}
	return p
}
