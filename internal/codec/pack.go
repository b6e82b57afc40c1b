package codec

import (
	"encoding/binary"

	"github.com/half/half/internal/isa"
)

// packedSize is ⌈n×width/8⌉, computed so that it cannot overflow.
func packedSize(n, width int) int { return n>>3*width + (n&7*width+7)>>3 }

// Pack stores the low bits of each code in dst, as a little-endian bit stream.
// The unused bits of the last byte stay as they are. If dst goes on, what follows
// may be overwritten, short of dst's own last byte.
func (f *Format) Pack(dst, codes []byte) {
	for i, n := range isa.Chunks(len(codes)) {
		packChunk(dst[f.Size(i):], codes[i:i+n], f.Width())
	}
}

// Unpack is the reverse of Pack. src may go on.
func (f *Format) Unpack(codes, src []byte) {
	for i, n := range isa.Chunks(len(codes)) {
		unpackChunk(codes[i:i+n], src[f.Size(i):], f.Width())
	}
}

// These mask every other lane of a word.
const even8, even16, even32 = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff

// eachByte times a byte is that byte in every lane of a word.
const eachByte = 0x0101010101010101

// lowBits masks, in each lane of 8, 16 and 32 bits, the codes that it holds.
func lowBits(width int) (one, two, four uint64) {
	return eachByte * (1<<width - 1), 0x0001000100010001 * (1<<(2*width) - 1), 0x0000000100000001 * (1<<(4*width) - 1)
}

func packChunk(dst, codes []byte, width int) {
	if width == 8 {
		copy(dst, codes)
		return
	}
	done := packVectors(dst, codes, width)
	dst, codes = dst[done/8*width:], codes[done:]
	// Eight codes fill width bytes. Three times, lanes close up in pairs.
	one, _, _ := lowBits(width)
	for len(codes) > 0 {
		x := load(codes) & one
		x = x&even8 | x&^even8>>((8-width)&63)
		x = x&even16 | x&^even16>>((16-2*width)&63)
		x = x&even32 | x&^even32>>((32-4*width)&63)
		if len(codes) <= 8 {
			dst = dst[:packedSize(len(codes), width)]
			store(dst, x|load(dst)&^(1<<(len(codes)*width)-1))
			return
		}
		if len(dst) > 8 {
			binary.LittleEndian.PutUint64(dst, x)
		} else {
			store(dst[:width], x)
		}
		dst, codes = dst[width:], codes[8:]
	}
}

func unpackChunk(codes, src []byte, width int) {
	if width == 8 {
		copy(codes, src)
		return
	}
	one, two, four := lowBits(width)
	for i := unpackVectors(codes, src, width); i < len(codes); i += 8 {
		x := load(src[i/8*width:])
		x = (x&even32 | x<<((32-4*width)&63)&^even32) & four
		x = (x&even16 | x<<((16-2*width)&63)&^even16) & two
		x = (x&even8 | x<<((8-width)&63)&^even8) & one
		store(codes[i:], x)
	}
}

// load reads eight little-endian bytes, or as many as there are.
func load(b []byte) (x uint64) {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	for i, c := range b {
		x |= uint64(c) << (8 * i)
	}
	return x
}

// store is the reverse of load.
func store(b []byte, x uint64) {
	if len(b) >= 8 {
		binary.LittleEndian.PutUint64(b, x)
		return
	}
	for i := range b {
		b[i] = byte(x >> (8 * i))
	}
}
