//go:build !purego

#include "textflag.h"
#include "../isa/neon.h"

// integers_simd.go has the contracts. These take sixteen elements at a time.

#define to 0
#define from 1
#define left 2
#define width 3
#define scratch 4

#define factor 31
#define sign 30
#define zero 29
#define lowest 30
#define highest 29

#define SPLAT(argument, v) \
	MOVW argument, R(scratch) \
	DUP_4S(v, scratch)

#define ARGUMENTS \
	MOVD dst+0(FP), R(to)      \
	MOVD src+8(FP), R(from)    \
	MOVD n+16(FP), R(left)     \
	MOVD size+24(FP), R(width) \
	SPLAT(scale+32(FP), factor)

#define NEXT(loop) \
	SUBS $16, R(left) \
	BGT  loop         \
	RET

#define TO_FLOATS(v) \
	EOR_16B(v, v, sign) \
	SUB_4S(v, v, sign)  \
	SCVTF_4S(v, v)      \
	FMUL_4S(v, v, factor)

#define WIDEN_EIGHT(words) \
	ZIP1_8H(2, words, zero) \
	ZIP2_8H(3, words, zero) \
	TO_FLOATS(2)            \
	TO_FLOATS(3)            \
	STP_Q_POST(2, 3, to, 32)

TEXT ·widenSIMD(SB), NOSPLIT, $0-40
	ARGUMENTS
	SPLAT(signBit+36(FP), sign)
	MOVI_2D(zero)
	TBZ $0, R(width), words

bytes:
	LDR_Q_POST(1, from, 16)
	ZIP1_16B(0, 1, zero)
	ZIP2_16B(1, 1, zero)
	WIDEN_EIGHT(0)
	WIDEN_EIGHT(1)
	NEXT(bytes)

words:
	LDP_Q_POST(0, 1, from, 32)
	WIDEN_EIGHT(0)
	WIDEN_EIGHT(1)
	NEXT(words)

// FCVTNS gives 0 for a NaN, and saturates.
#define TO_INTEGERS(v) \
	FMUL_4S(v, v, factor) \
	FCVTNS_4S(v, v)       \
	SMAX_4S(v, v, lowest) \
	SMIN_4S(v, v, highest)

#define NARROW_EIGHT(words) \
	LDP_Q_POST(2, 3, from, 32) \
	TO_INTEGERS(2)             \
	TO_INTEGERS(3)             \
	UZP1_8H(words, 2, 3)

TEXT ·narrowSIMD(SB), NOSPLIT, $0-44
	ARGUMENTS
	SPLAT(least+36(FP), lowest)
	SPLAT(greatest+40(FP), highest)
	TBZ $0, R(width), words

bytes:
	NARROW_EIGHT(0)
	NARROW_EIGHT(1)
	UZP1_16B(0, 0, 1)
	STR_Q_POST(0, to, 16)
	NEXT(bytes)

words:
	NARROW_EIGHT(0)
	NARROW_EIGHT(1)
	STP_Q_POST(0, 1, to, 32)
	NEXT(words)
