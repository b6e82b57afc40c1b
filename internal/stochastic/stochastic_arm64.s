//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// Each kernel is its namesake in stochastic.go, on two registers of four lanes.

#define to 0
#define from 1
#define left 2
#define scratch 3

#define valueA 0
#define valueB 1
#define drawA 2
#define drawB 3
#define pastA 4
#define pastB 5
#define t0 6
#define t1 7
#define counterA 16
#define counterB 17
#define step 18
#define hashKey 19
#define firstMultiplier 20
#define secondMultiplier 21
#define magnitude 22
#define largest 23

#define SPLAT(value, v) \
	MOVD $(value), R(scratch) \
	DUP_4S(v, scratch)

#define DRAW(draw, counter) \
	USHR_4S(draw, counter, 16)           \
	EOR_16B(draw, draw, counter)         \
	ADD_4S(counter, counter, step)       \
	MUL_4S(draw, draw, firstMultiplier)  \
	EOR_16B(draw, draw, hashKey)         \
	USHR_4S(t0, draw, 15)                \
	EOR_16B(draw, draw, t0)              \
	MUL_4S(draw, draw, secondMultiplier) \
	USHR_4S(draw, draw, 16)

// START leaves a loop open, with the draws and the values.
#define START \
	MOVD  dst+0(FP), R(to)                              \
	MOVD  src+8(FP), R(from)                            \
	MOVD  n+16(FP), R(left)                             \
	MOVD  counters+24(FP), R(scratch)                   \
	LDP_Q(counterA, counterB, scratch, 0)               \
	MOVWU key+32(FP), R(scratch)                        \
	DUP_4S(hashKey, scratch)                            \
	SPLAT(8*const_drawStep, step)                       \
	SPLAT(const_drawFirstMultiplier, firstMultiplier)   \
	SPLAT(const_drawSecondMultiplier, secondMultiplier) \
	SPLAT(0x7fffffff, magnitude)                        \
loop:                                                   \
	LDP_Q_POST(valueA, valueB, from, 32)                \
	DRAW(drawA, counterA)                               \
	DRAW(drawB, counterB)

#define BEGIN(maxBits) \
	SPLAT(maxBits, largest) \
	START

#define END \
	STR_Q_POST(drawA, to, 16) \
	SUBS $8, R(left)          \
	BGT  loop                 \
	RET

#define smallestNormal 24
#define subnormalScale 25

#define ADD_TO_HALF(value, draw, past) \
	AND_16B(t1, value, magnitude)        \
	CMHI_4S(past, t1, largest)           \
	UMIN_4S(t0, t1, smallestNormal)      \
	SUB_4S(t1, t1, t0)                   \
	FMUL_4S(t0, t0, subnormalScale)      \
	FCVTZU_4S(t0, t0)                    \
	SHL_4S(t1, t1, 16-const_halfDropped) \
	ADD_4S(t0, t0, t1)                   \
	ADD_4S(draw, draw, t0)               \
	BIF_16B(draw, value, magnitude)

TEXT ·roundHalfSIMD(SB), NOSPLIT, $0-36
	SPLAT(const_halfNormalBits32, smallestNormal)
	SPLAT((127+16+24)<<23, subnormalScale)
	BEGIN(const_halfMaxBits32)
	ADD_TO_HALF(valueA, drawA, pastA)
	ADD_TO_HALF(valueB, drawB, pastB)
	UZP2_8H(drawA, drawA, drawB)
	UZP1_8H(pastA, pastA, pastB)
	FCVTN_4H(t0, valueA)
	FCVTN2_8H(t0, valueB)
	BIT_16B(drawA, t0, pastA)
	END

#define oneHalf 24
#define quiet 25

// Past Max a draw of one half rounds to nearest even, since Max is odd.
#define ADD_TO_BF16(value, draw, past) \
	FACGT_4S(past, value, largest) \
	BIT_16B(draw, oneHalf, past)   \
	ADD_4S(draw, draw, value)      \
	FCMEQ_4S(past, value, value)   \
	ORR_16B(value, value, quiet)   \
	BIF_16B(draw, value, past)

TEXT ·roundBF16SIMD(SB), NOSPLIT, $0-36
	SPLAT(0x8000, oneHalf)
	SPLAT(const_quiet32, quiet)
	BEGIN(const_bf16MaxBits32)
	ADD_TO_BF16(valueA, drawA, pastA)
	ADD_TO_BF16(valueB, drawB, pastB)
	UZP2_8H(drawA, drawA, drawB)
	END

#define largestSeen 26
#define shift 27
#define signBit 28
#define zeroSign 29
#define nanCode 30
#define nanSign 31
#define isNumber pastA

#define SPLAT_FIELD(field, v) \
	MOVWU field(R4), R(scratch) \
	DUP_4S(v, scratch)

// This is ADD_TO_HALF with the format as data. A size is clamped to Max, which is exact, and so stays.
#define TO_CODE(value, draw) \
	AND_16B(t1, value, magnitude)         \
	UMAX_4S(largestSeen, largestSeen, t1) \
	UMIN_4S(t1, t1, largest)              \
	UMIN_4S(t0, t1, smallestNormal)       \
	SUB_4S(t1, t1, t0)                    \
	FMUL_4S(t0, t0, subnormalScale)       \
	FCVTZU_4S(t0, t0)                     \
	USHL_4S(t1, t1, shift)                \
	ADD_4S(draw, draw, t1)                \
	ADD_4S(draw, draw, t0)

TEXT ·roundCodesSIMD(SB), NOSPLIT, $0-52
	JMP roundCodes<>(SB)

TEXT roundCodes<>(SB), NOSPLIT, $0
	MOVD  c+40(FP), R4
	SPLAT_FIELD(Coder_maxBits, largest)
	SPLAT_FIELD(Coder_normalBits, smallestNormal)
	SPLAT_FIELD(Coder_subnormalScale, subnormalScale)
	MOVWU Coder_dropped(R4), R(scratch)
	NEG   R(scratch), R(scratch)
	DUP_4S(shift, scratch)
	MOVWU Coder_signBit(R4), R(scratch)
	DUP_16B(signBit, scratch)
	MOVWU Coder_zeroSign(R4), R(scratch)
	DUP_16B(zeroSign, scratch)
	MOVWU Coder_nanCode(R4), R(scratch)
	DUP_16B(nanCode, scratch)
	MOVWU Coder_nanSign(R4), R(scratch)
	DUP_16B(nanSign, scratch)
	MOVI_2D(largestSeen)
	START
	TO_CODE(valueA, drawA)
	TO_CODE(valueB, drawB)
	UZP2_8H(drawA, drawA, drawB)
	XTN_8B(drawA, drawA)

	FCMEQ_4S(isNumber, valueA, valueA)
	FCMEQ_4S(t0, valueB, valueB)
	UZP2_8H(isNumber, isNumber, t0)
	XTN_8B(isNumber, isNumber)

	// A negative value takes the sign bit, or zeroSign where its code is zero, or nanSign.
	UZP2_8H(valueA, valueA, valueB)
	CMLT_8H_ZERO(valueA, valueA)
	XTN_8B(valueA, valueA)
	CMEQ_16B_ZERO(t0, drawA)
	BSL_16B(t0, zeroSign, signBit)
	BIF_16B(t0, nanSign, isNumber)
	BIF_16B(drawA, nanCode, isNumber)
	AND_16B(t0, t0, valueA)
	ORR_16B(drawA, drawA, t0)
	STR_D_POST(drawA, to, 8)
	SUBS  $8, R(left)
	BGT   loop

	UMAXV_4S(t0, largestSeen)
	FMOVS F(t0), R(scratch)
	MOVW  R(scratch), ret+48(FP)
	RET
