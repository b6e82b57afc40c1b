//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// narrow_plan.go has the idea and kernels_simd.go the contract. A step is half a
// group: four registers of float32s, which become one of codes.

#define to 0
#define from 1
#define index 2
#define total 3
#define p 4
#define flags 5
#define factor 6
#define shift 7
#define cleanUntil 8
#define scratch 9
#define specialFrom 10 // the magnitude from which a step takes the detour

#define a0 0
#define a1 1
#define a2 2
#define a3 3
#define r0 4
#define r1 5
#define r2 6
#define r3 7
#define signs 8 // all ones in the byte of each negative element
#define t 9
#define u 10
#define limit 11
#define highCodes 12
#define codes 13
#define magnitude 16
#define exponent 17
#define smallestNormal 18
#define lift 19
#define origin 20
#define toCodes 21
#define positiveLimit 22
#define signBit 23
#define ones32 24
#define ones8 25

#define SPLAT32(value, v) \
	MOVW $(value), R(scratch) \
	DUP_4S(v, scratch)

// TO_BYTES narrows four registers to one, with saturation.
#define TO_BYTES(w, x, y, z, out, spare) \
	SQXTN_4H(out, w)    \
	SQXTN2_8H(out, x)   \
	SQXTN_4H(spare, y)  \
	SQXTN2_8H(spare, z) \
	SQXTN_8B(out, out)  \
	SQXTN2_16B(out, spare)

#define ROUND(a, r) \
	AND_16B(t, a, exponent)       \
	UMAX_4S(t, t, smallestNormal) \
	MOV_16B(r, a)                 \
	FMLA_4S(r, t, lift)

#define ROUND_ALL \
	ROUND(a0, r0) \
	ROUND(a1, r1) \
	ROUND(a2, r2) \
	ROUND(a3, r3)

// TO_WORDS leaves the codes of x and y in x, not yet clamped.
#define TO_WORDS(x, y) \
	UZP1_8H(t, x, y)       \
	UZP2_8H(x, x, y)       \
	SUB_8H(x, x, origin)   \
	SSHL_8H(x, x, toCodes) \
	SQADD_8H(x, x, t)

// Every tie has float32's last bit clear, so setting it moves ties away from zero
// and nothing else across a boundary.
#define ROUND_TIES_AWAY(a, r) \
	ORR_16B(r, a, ones32) \
	ROUND(r, r)

// REMAINDER leaves an integer with the sign of a minus its rounded value.
#define REMAINDER(a, r, out) \
	AND_16B(out, r, exponent) \
	FSUB_4S(out, r, out)      \
	SUB_4S(out, a, out)

// RESCALE takes the pivot in limit, and the two scales in t and u.
#define RESCALE(a, isHigh) \
	CMGT_4S(isHigh, a, limit) \
	MOV_16B(codes, isHigh)    \
	BSL_16B(codes, u, t)      \
	FMUL_4S(a, a, codes)

// BY_SIGN picks from a pair of vectors in the plan.
#define BY_SIGN(pair, out) \
	LDR_Q(out, p, pair)               \
	LDR_Q(t, p, pair+const_vectorLen) \
	BIT_16B(out, t, signs)

// REPLACE sets the codes that a mask selects to one from the plan.
#define REPLACE(mask, code) \
	LDR_Q(t, p, code) \
	BIT_16B(codes, t, mask)

#define EACH(OP, operand) \
	OP(a0, a0, operand) \
	OP(a1, a1, operand) \
	OP(a2, a2, operand) \
	OP(a3, a3, operand)

#define NEXT \
	ADD $16, R(index)      \
	CMP R(total), R(index) \
	BLT loop               \
	B   done

TEXT ·narrowSIMD(SB), NOSPLIT, $0-64
	MOVD  dst+0(FP), R(to)
	MOVD  src+8(FP), R(from)
	MOVD  n+16(FP), R(total)
	MOVD  plan+24(FP), R(p)
	MOVWU options+32(FP), R(flags)
	MOVD  factors+40(FP), R(factor)
	MOVD  blockShift+48(FP), R(shift)
	MOVD  ZR, R(index)
	MOVD  R(total), R(cleanUntil)
	MOVD  $0x7f800000, R(specialFrom)
	DUP_4S(exponent, specialFrom)
	SPLAT32(1, ones32)
	SPLAT32(0x01010101, ones8)
	LDR_Q(magnitude, p, narrowRegisters_magnitude)
	LDR_Q(smallestNormal, p, narrowRegisters_smallestNormal)
	LDR_Q(lift, p, narrowRegisters_lift)
	LDR_Q(origin, p, narrowRegisters_origin)
	LDR_Q(positiveLimit, p, narrowRegisters_limit)
	LDR_Q(signBit, p, narrowRegisters_signBit)
	MOVBU narrowRegisters_shift(R(p)), R(scratch)
	NEG   R(scratch), R(scratch)
	DUP_8H(toCodes, scratch)
	MOVI_2D(highCodes)

loop:
	ON(const_optionBF16|const_optionHalf, load16)
	LDP_Q(a2, a3, from, 32)
	LDP_Q_POST(a0, a1, from, 64)

loaded:
	ON(const_optionMultiply|const_optionDivide, scale)

scaled:
	UZP2_8H(signs, a0, a1)
	UZP2_8H(t, a2, a3)
	UZP2_16B(signs, signs, t)
	CMLT_16B_ZERO(signs, signs)
	EACH(AND_16B, magnitude)
	ON(const_optionWide, wide)

inRange:
	ON(const_optionTiesAway|const_optionDirected, otherModes)
	ROUND_ALL

nearest:
	TO_WORDS(r0, r1)
	TO_WORDS(r2, r3)
	MOV_16B(limit, positiveLimit)

rounded:
	SQXTUN_8B(codes, r0)
	SQXTUN2_16B(codes, r2)
	UQADD_16B(codes, codes, highCodes)
	UMIN_16B(codes, codes, limit)
	ON(const_optionNoNegativeZero, unsignZeros)

adjusted:
	// Inf, NaN, and a sign that magnitude has kept all count as special.
	UMAX_4S(t, a0, a1)
	UMAX_4S(u, a2, a3)
	UMAX_4S(t, t, u)
	UMAXV_4S(t, t)
	FMOVS F(t), R(scratch)
	CMPW  R(specialFrom), R(scratch)
	BHS   specials

sign:
	AND_16B(signs, signs, signBit)
	ORR_16B(codes, codes, signs)
	ON(const_optionNibbles, nibbles)
	STR_Q_POST(codes, to, 16)
	NEXT

nibbles:
	USHR_8H(t, codes, 4)
	ORR_16B(codes, codes, t)
	XTN_8B(codes, codes)
	STR_D_POST(codes, to, 8)
	NEXT

done:
	MOVD R(cleanUntil), clean+56(FP)
	RET

load16:
	LDP_Q_POST(a1, a3, from, 32)
	ON(const_optionHalf, loadHalf)
	SHLL_4S(a0, a1)
	SHLL2_4S(a1, a1)
	SHLL_4S(a2, a3)
	SHLL2_4S(a3, a3)
	B loaded

loadHalf:
	FCVTL_4S(a0, a1)
	FCVTL2_4S(a1, a1)
	FCVTL_4S(a2, a3)
	FCVTL2_4S(a3, a3)
	B loaded

scale:
	ON(const_optionDivide, divide)
	LSR R(shift), R(index), R(scratch)
	ADD R(scratch)<<2, R(factor), R(scratch)
	LD1R_4S(t, scratch)
	EACH(FMUL_4S, t)
	ON(const_optionBlank, blank)
	B   scaled

blank:
	CMTST_4S(t, t, t)
	EACH(AND_16B, t)
	B scaled

divide:
	LD1R_4S(t, factor)
	EACH(FDIV_4S, t)
	B scaled

wide:
	LDR_Q(limit, p, narrowRegisters_pivot)
	LDR_Q(t, p, narrowRegisters_lowScale)
	LDR_Q(u, p, narrowRegisters_highScale)
	RESCALE(a0, r0)
	RESCALE(a1, r1)
	RESCALE(a2, r2)
	RESCALE(a3, r3)
	UZP1_8H(r0, r0, r1)
	UZP1_8H(r2, r2, r3)
	UZP1_16B(r0, r0, r2)
	LDR_Q(highCodes, p, narrowRegisters_highCodes)
	AND_16B(highCodes, highCodes, r0)
	B inRange

unsignZeros:
	CMEQ_16B_ZERO(t, codes)
	BIC_16B(signs, signs, t)
	B adjusted

otherModes:
	ON(const_optionDirected, directed)
	ROUND_TIES_AWAY(a0, r0)
	ROUND_TIES_AWAY(a1, r1)
	ROUND_TIES_AWAY(a2, r2)
	ROUND_TIES_AWAY(a3, r3)
	B nearest

directed:
	ROUND_ALL
	REMAINDER(a0, r0, u)
	REMAINDER(a1, r1, t)
	REMAINDER(a2, r2, limit)
	REMAINDER(a3, r3, codes)
	TO_BYTES(u, t, limit, codes, u, limit)
	TO_WORDS(r0, r1)
	TO_WORDS(r2, r3)

	// The step is the remainder clamped to [0, 1] going up, and [-1, 0] going down.
	BY_SIGN(narrowRegisters_roundsUp, r1)
	SMIN_16B(u, u, r1)
	SUB_16B(r1, r1, ones8)
	SMAX_16B(u, u, r1)
	SADDW_8H(r0, r0, u)
	SADDW2_8H(r2, r2, u)
	BY_SIGN(narrowRegisters_limit, limit)
	B rounded

#define isNaN r1
#define isInf r2
#define isOutside r3

specials:
	// Every later step comes here too, so that no data can make the branch miss twice.
	MOVD ZR, R(specialFrom)
	MOVI_2D(isOutside)
	ON(const_optionUnsigned, negatives)

classify:
	// Beyond the largest finite float32, Inf lies one step and NaNs further.
	SUB_4S(t, exponent, ones32)
	EACH(SUB_4S, t)
	TO_BYTES(a0, a1, a2, a3, a0, a2)
	CMEQ_16B(isInf, a0, ones8)
	CMGT_16B(isNaN, a0, ones8)
	REPLACE(isInf, narrowRegisters_infCode)
	REPLACE(isOutside, narrowRegisters_negativeCode)
	REPLACE(isNaN, narrowRegisters_nanCode)
	LDR_Q(t, p, narrowRegisters_lacksNaN)
	AND_16B(t, t, isNaN)
	BIC_16B(signs, signs, t)
	BIT_16B(isOutside, t, isNaN)
	ON(const_optionDivide, reportInf)

report:
	CMP   R(total), R(cleanUntil)
	BNE   sign
	UMAXV_4S(t, isOutside)
	FMOVS F(t), R(scratch)
	CMPW  $0, R(scratch)
	CSEL  NE, R(index), R(total), R(cleanUntil)
	B     sign

reportInf:
	ORR_16B(isOutside, isOutside, isInf)
	B report

negatives:
	FABS_4S(a0, a0)
	FABS_4S(a1, a1)
	FABS_4S(a2, a2)
	FABS_4S(a3, a3)
	TO_BYTES(a0, a1, a2, a3, t, u)
	CMGT_16B(t, t, isOutside)
	AND_16B(isOutside, t, signs)
	B classify
