//go:build !purego

#include "textflag.h"
#include "../isa/avx2.h"
#include "loop_amd64.h"

// integers_simd.go has the contracts.

#define factor Y15
#define lowest Y14
#define highest Y13
#define lowBits Y12
#define order Y11

#define WIDEN_EIGHT(LOAD, size, k) \
	LOAD      (8*size*k)(from), Y0 \
	VCVTDQ2PS Y0, Y0               \
	VMULPS    factor, Y0, Y0       \
	VMOVUPS   Y0, (32*k)(to)

#define WIDEN(loop, LOAD, size) \
loop:                          \
	WIDEN_EIGHT(LOAD, size, 0) \
	WIDEN_EIGHT(LOAD, size, 1) \
	WIDEN_EIGHT(LOAD, size, 2) \
	WIDEN_EIGHT(LOAD, size, 3) \
	NEXT(loop, 4, size)

TEXT ·widenSIMD(SB), NOSPLIT, $0-40
	IF_HAS(ISA_AVX512, ·widenAVX512)
	ARGUMENTS
	CMPQ size+24(FP), $1
	JNE  twoBytes
	CMPL signBit+36(FP), $0
	JNE  int8s
	WIDEN(uint8s, VPMOVZXBD, 1)
	WIDEN(int8s, VPMOVSXBD, 1)

twoBytes:
	CMPL signBit+36(FP), $0
	JNE  int16s
	WIDEN(uint16s, VPMOVZXWD, 2)
	WIDEN(int16s, VPMOVSXWD, 2)

// Only the integer's own bits are kept, so that packing does not saturate. A NaN passes
// the clamps as their first operand, and converts to 2^31, whose own bits are 0.
#define NARROW_EIGHT(k, y) \
	VMULPS    (32*k)(from), factor, y \
	VMAXPS    y, lowest, y            \
	VMINPS    y, highest, y           \
	VCVTPS2DQ y, y                    \
	VPAND     lowBits, y, y

#define NARROW_TO_WORDS \
	NARROW_EIGHT(0, Y0)  \
	NARROW_EIGHT(1, Y1)  \
	NARROW_EIGHT(2, Y2)  \
	NARROW_EIGHT(3, Y3)  \
	VPACKUSDW Y1, Y0, Y0 \
	VPACKUSDW Y3, Y2, Y2

// Two packs leave each register's first four bytes in the low half, and its others in the high.
VECTOR(byteOrder, 0x0000000400000000, 0x0000000500000001, 0x0000000600000002, 0x0000000700000003)

TEXT ·narrowSIMD(SB), NOSPLIT, $0-44
	IF_HAS(ISA_AVX512, ·narrowAVX512)
	ARGUMENTS
	VBROADCASTSS least+36(FP), lowest
	VBROADCASTSS greatest+40(FP), highest
	VPSUBD       lowest, highest, lowBits
	VCVTDQ2PS    lowest, lowest
	VCVTDQ2PS    highest, highest
	VMOVDQU      byteOrder<>(SB), order
	CMPQ         size+24(FP), $1
	JNE          words

bytes:
	NARROW_TO_WORDS
	VPACKUSWB Y2, Y0, Y0
	VPERMD    Y0, order, Y0
	VMOVDQU   Y0, (to)
	NEXT(bytes, 1, 4)

words:
	NARROW_TO_WORDS
	VPERMQ  PACK_ORDER, Y0, Y0
	VPERMQ  PACK_ORDER, Y2, Y2
	VMOVDQU Y0, (to)
	VMOVDQU Y2, 32(to)
	NEXT(words, 2, 4)
