//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../internal/isa/neon.h"

// scaleBlocks in scales.go, on four blocks at a time: each is reduced to one
// register, and the four registers to one lane each.

#define to 0
#define factorsTo 1
#define from 2
#define left 3
#define params 4
#define scratch 5

#define amax 0
#define code 1
#define factor 2
#define t 4
#define u 5
#define v 6
#define w 7
#define absolute 16
#define largestFinite 17
#define nanCode 18
#define divisor 19

#define SPLAT(value, vector) \
	MOVW value, R(scratch) \
	DUP_4S(vector, scratch)

#define BLOCK_OF_16(out) \
	LDP_Q(v, w, from, 32)        \
	LDP_Q_POST(out, t, from, 64) \
	AND_16B(out, out, absolute)  \
	AND_16B(t, t, absolute)      \
	AND_16B(v, v, absolute)      \
	AND_16B(w, w, absolute)      \
	UMAX_4S(out, out, t)         \
	UMAX_4S(v, v, w)             \
	UMAX_4S(out, out, v)

#define BLOCK_OF_32(out) \
	BLOCK_OF_16(out) \
	BLOCK_OF_16(u)   \
	UMAX_4S(out, out, u)

#define MAXIMA(BLOCK) \
	BLOCK(0)          \
	BLOCK(1)          \
	BLOCK(2)          \
	BLOCK(3)          \
	UMAXP_4S(0, 0, 1) \
	UMAXP_4S(2, 2, 3) \
	UMAXP_4S(amax, 0, 2)

#define STORE_AND_REPEAT(label) \
	CMHI_4S(t, amax, largestFinite)     \
	BIT_16B(code, nanCode, t)           \
	BIC_16B(factor, factor, t)          \
	ORR_16B(blanks, blanks, t)          \
	XTN_4H(code, code)                  \
	XTN_8B(code, code)                  \
	STR_S_POST(code, to, 4)             \
	STR_Q_POST(factor, factorsTo, 16)   \
	SUBS  $4, R(left)                   \
	BGT   label                         \
	UMAXV_4S(t, blanks)                 \
	FMOVS F(t), R(scratch)              \
	AND   $1, R(scratch)                \
	MOVB  R(scratch), isAnyBlank+40(FP) \
	RET

#define smallest 20
#define blanks 27

#define addend 21
#define emax 22
#define twiceBias 23

#define largest 22
#define ones 23
#define rebias 24
#define tensorScale 25
#define reciprocal 26

TEXT ·scalesSIMD(SB), NOSPLIT, $0-41
	MOVD  codes+0(FP), R(to)
	MOVD  factors+8(FP), R(factorsTo)
	MOVD  src+16(FP), R(from)
	MOVD  blocks+24(FP), R(left)
	MOVD  s+32(FP), R(params)
	SPLAT($0x7fffffff, absolute)
	MOVI_2D(blanks)
	SPLAT($(const_infBits-1), largestFinite)
	SPLAT(scaler_divisor(R(params)), divisor)
	MOVBU scaler_isNVFP4(R(params)), R(scratch)
	CBNZ  R(scratch), nvfp4
	SPLAT($0xff, nanCode)
	SPLAT($0x00400000, smallest) // 2^-127
	SPLAT($(2*127), twiceBias)
	SPLAT(scaler_carry(R(params)), addend)
	SPLAT(scaler_emax(R(params)), emax)

powerOfTwo:
	MAXIMA(BLOCK_OF_32)
	FDIV_4S(code, amax, divisor)
	CMHI_4S(t, code, smallest)
	ADD_4S(code, code, addend)
	AND_16B(code, code, t)
	USHR_4S(code, code, const_mantissaBits)
	UQSUB_4S(code, code, emax)
	SUB_4S(factor, twiceBias, code)
	SHL_4S(factor, factor, const_mantissaBits)
	STORE_AND_REPEAT(powerOfTwo)

nvfp4:
	SPLAT($0x7f, nanCode)
	SPLAT($0x3c800000, smallest) // 2^-6
	SPLAT($0x43e00000, largest)  // 448
	SPLAT($((1<<(const_droppedBits-1))-1), addend)
	SPLAT($1, ones)
	SPLAT($const_rebias, rebias)
	SPLAT(scaler_tensorScale(R(params)), tensorScale)
	SPLAT(scaler_reciprocal(R(params)), reciprocal)

rounded:
	MAXIMA(BLOCK_OF_16)
	FDIV_4S(code, amax, divisor)
	FDIV_4S(code, code, tensorScale)
	UMAX_4S(code, code, smallest)
	UMIN_4S(code, code, largest)
	USHR_4S(t, code, const_droppedBits)
	AND_16B(t, t, ones)
	ADD_4S(code, code, addend)
	ADD_4S(code, code, t)
	USHR_4S(code, code, const_droppedBits)
	SHL_4S(factor, code, const_droppedBits)
	FDIV_4S(factor, reciprocal, factor)
	SUB_4S(code, code, rebias)
	STORE_AND_REPEAT(rounded)
