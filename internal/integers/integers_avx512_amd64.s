//go:build !purego

#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"
#include "loop_amd64.h"

// The AVX-512 bodies of integers_amd64.s.

#define factor Z15
#define lowest Z14
#define highest Z13
#define lowWords Z12

#define WIDEN_SIXTEEN(LOAD, size, k) \
	LOAD      (16*size*k)(from), Z0 \
	VCVTDQ2PS Z0, Z0                \
	VMULPS    factor, Z0, Z0        \
	VMOVUPS   Z0, (64*k)(to)

#define WIDEN(loop, LOAD, size) \
loop:                            \
	WIDEN_SIXTEEN(LOAD, size, 0) \
	WIDEN_SIXTEEN(LOAD, size, 1) \
	NEXT(loop, 4, size)

BODY(·widenAVX512, 0)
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

// A NaN passes the clamps as their first operand, and converts to 2^31, whose low word is 0.
#define NARROW_SIXTEEN(k, z) \
	VMULPS    (64*k)(from), factor, z \
	VMAXPS    z, lowest, z            \
	VMINPS    z, highest, z           \
	VCVTPS2DQ z, z

#define NARROW_TO_WORDS \
	NARROW_SIXTEEN(0, Z0) \
	NARROW_SIXTEEN(1, Z1) \
	VPERMT2W Z1, lowWords, Z0

BODY(·narrowAVX512, 0)
	ARGUMENTS
	VBROADCASTSS least+36(FP), lowest
	VBROADCASTSS greatest+40(FP), highest
	VCVTDQ2PS    lowest, lowest
	VCVTDQ2PS    highest, highest
	VMOVDQU64    evenWords<>(SB), lowWords
	CMPQ         size+24(FP), $1
	JNE          words

bytes:
	NARROW_TO_WORDS
	VPMOVWB Z0, Y0
	VMOVDQU Y0, (to)
	NEXT(bytes, 1, 4)

words:
	NARROW_TO_WORDS
	VMOVDQU64 Z0, (to)
	NEXT(words, 2, 4)
