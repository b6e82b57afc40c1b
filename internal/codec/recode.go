package codec

import (
	"bytes"
	"maps"
	"slices"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// Recode rounds total packed codes of one format into another, in place or not.
// It returns the index and value of the first one outside the domain, or -1.
func Recode(to *Format, dst []byte, from *Format, src []byte, total int, r half.Rounding) (first int, value float32) {
	c := recoderFor(to, from, to.Rounder(softfloat.Mode(r.Mode), r.Saturate))
	first = -1
	if c.outside != nil {
		first, value = c.findOutside(from, src, total)
	}
	if to.Width() == 8 {
		// A short piece is still in the cache for the second pass, if there is one.
		for i, n := range isa.Pieces(total, 4*codeStageLen) {
			c.codes.applyPacked(dst[i:i+n], from, src[from.Size(i):])
		}
		return first, value
	}
	codes := isa.FromLine(new(codeStage)[:])[:codeStageLen]
	for i, n := range isa.Pieces(total, len(codes)) {
		c.codes.applyPacked(codes[:n], from, src[from.Size(i):])
		to.Pack(dst[to.Size(i):to.Size(i+n)], codes[:n]) // what follows may be the source
	}
	return first, value
}

// applyPacked fills dst, which is at most a chunk, from packed codes.
func (m *byteMap) applyPacked(dst []byte, from *Format, src []byte) {
	switch from.Width() {
	case 8:
		m.apply(dst, src[:len(dst)], m.prefersPieces())
		return
	case 4:
		done := lookUpNibbleVectors(dst, src, &m.table)
		dst, src = dst[done:], src[done/2:]
	}
	from.Unpack(dst, src)
	m.apply(dst, dst, m.prefersPieces())
}

// A recoder converts between one pair of formats under one Rounding.
type recoder struct {
	codes   *byteMap
	outside *byteMap // 1 for the codes outside the domain; nil if there are none
}

func newRecoder(from *Format, r *softfloat.Rounder) *recoder {
	codes, outside := make([]byte, 1<<from.Width()), make([]byte, 1<<from.Width())
	for i := range codes {
		code, inDomain := r.Round(from.Value(uint32(i)))
		codes[i] = byte(code)
		if !inDomain {
			outside[i] = 1
		}
	}
	c := &recoder{codes: newByteMap(codes)}
	if slices.Contains(outside, 1) {
		c.outside = newByteMap(outside)
	}
	return c
}

func (c *recoder) findOutside(from *Format, src []byte, total int) (first int, value float32) {
	marks := isa.FromLine(new(codeStage)[:])[:codeStageLen]
	for i, n := range isa.Pieces(total, len(marks)) {
		c.outside.applyPacked(marks[:n], from, src[from.Size(i):])
		if k := bytes.IndexByte(marks[:n], 1); k >= 0 {
			return i + k, from.At(src, i+k)
		}
	}
	return -1, 0
}

// At returns the value of packed code i.
func (f *Format) At(src []byte, i int) float32 {
	return f.Values()[byte(load(src[i/8*f.Width():f.Size(i+1)])>>(i%8*f.Width()))]
}

// A recoderKey is the older format's serial, then a bit for whether it is the
// source, three for the mode, and one for the policy.
type recoderKey uint64

// recoderFor keeps each recoder with the younger of its formats, and by the
// other's serial. So no format keeps another alive, and the built-ins, which
// are the oldest, hold nothing on behalf of a user's.
func recoderFor(to, from *Format, r *softfloat.Rounder) *recoder {
	owner, key := from, recoderKey(to.serial<<5)
	if to.serial > from.serial {
		owner, key = to, recoderKey(from.serial<<5|1<<4)
	}
	key |= recoderKey(r.Mode)<<1 | recoderKey(r.Inf-to.MaxCode)
	for {
		known := owner.recoders.Load()
		if known != nil && (*known)[key] != nil {
			return (*known)[key]
		}
		grown := map[recoderKey]*recoder{key: newRecoder(from, r)}
		if known != nil {
			maps.Copy(grown, *known)
		}
		owner.recoders.CompareAndSwap(known, &grown)
	}
}
