//go:build !purego && (amd64 || arm64)

package codec

import (
	"unsafe"

	"github.com/half/half/internal/isa"
)

// An architecture supplies the kernels declared in this file.
// Each kernel takes a positive n, of at most a chunk, at any alignment.

// narrowSIMD rounds whole groups by a narrowPlan. factors is the divisor, or one
// multiplier for each 2^blockShift elements. No element before clean is outside
// the domain, or has an infinite quotient; clean is n if none at all is.
//
//go:noescape
func narrowSIMD(dst *byte, src unsafe.Pointer, n int, plan *narrowRegisters, options option,
	factors *float32, blockShift int) (clean int)

// widenSIMD widens whole groups by a widenPlan. With optionMultiply it multiplies
// element i by values[scaleCodes[i×perGroup/groupLen]] × factor, and returns the
// largest magnitude of those multipliers, NaNs aside.
//
//go:noescape
func widenSIMD(dst unsafe.Pointer, src *byte, n int, plan *widenRegisters, options option,
	values *[256]float32, scaleCodes *byte, perGroup int, factor float32) (largest float32)

// mapStep divides n in the kernels for byte maps and for nibbles.
const mapStep = 64

//go:noescape
func lookUpSIMD(dst, codes *byte, n int, m *mapRegisters)

//go:noescape
func piecesSIMD(dst, codes *byte, n int, m *mapRegisters)

func (m *byteMap) applyVectors(dst, codes []byte, byPieces bool) (done int) {
	switch done = isa.Whole(len(codes), mapStep); {
	case done == 0:
	case byPieces:
		piecesSIMD(&dst[0], &codes[0], done, m.registers)
	default:
		lookUpSIMD(&dst[0], &codes[0], done, m.registers)
	}
	return done
}

// lookUpNibblesSIMD sets dst to the table's entry for each nibble of src.
//
//go:noescape
func lookUpNibblesSIMD(dst, src *byte, n int, table *[256]byte)

//go:noescape
func packNibblesSIMD(dst, codes *byte, n int)

func lookUpNibbleVectors(dst, src []byte, table *[256]byte) (done int) {
	done = isa.Whole(len(dst), mapStep)
	if done > 0 {
		lookUpNibblesSIMD(&dst[0], &src[0], done, table)
	}
	return done
}

// packSIMD and unpackSIMD take whole groups below 8 bits. For every 16 codes they move
// 16 packed bytes, of which only the first 2×width count. shuffle is the
// width's entry of closeUp or spreadOut.
//
//go:noescape
func packSIMD(dst, codes *byte, n, width int, shuffle *[16]byte)

//go:noescape
func unpackSIMD(codes, src *byte, n, width int, shuffle *[16]byte)

// closeUp joins the first width bytes of two 64-bit lanes, and spreadOut parts them.
var closeUp, spreadOut = func() (closeUp, spreadOut [8][16]byte) {
	for width := range 8 {
		for i := range 2 * width {
			lane := i/width*8 + i%width
			closeUp[width][i], spreadOut[width][lane] = byte(lane), byte(i)
		}
	}
	return closeUp, spreadOut
}()

var sameNibbles = [256]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

// withRoom returns how many of n codes the kernels can take without touching
// the last of size bytes.
func withRoom(n, width, size int) int {
	if size < packedSize(n, width)+16 {
		n = max(size-16, 0) * 8 / width
	}
	return isa.Whole(n, groupLen)
}

func packVectors(dst, codes []byte, width int) (done int) {
	if width == 4 {
		done = isa.Whole(len(codes), mapStep)
		if done > 0 {
			packNibblesSIMD(&dst[0], &codes[0], done)
		}
	} else if done = withRoom(len(codes), width, len(dst)); done > 0 {
		packSIMD(&dst[0], &codes[0], done, width, &closeUp[width])
	}
	return done
}

func unpackVectors(codes, src []byte, width int) (done int) {
	if width == 4 {
		return lookUpNibbleVectors(codes, src, &sameNibbles)
	}
	done = withRoom(len(codes), width, len(src))
	if done > 0 {
		unpackSIMD(&codes[0], &src[0], done, width, &spreadOut[width])
	}
	return done
}
