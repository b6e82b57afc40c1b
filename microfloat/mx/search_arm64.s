//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../internal/isa/neon.h"

// improveBlocks in search.go, with a block in each of four lanes. The blocks are
// transposed into the frame once, and then read for each candidate.

#define codesAt 0
#define factorsAt 1
#define from 2
#define left 3
#define params 4
#define blockSize 5 // in bytes
#define columns 6
#define columnsEnd 7
#define column 8
#define offset 9
#define offsetsEnd 10
#define scratch 11

#define evens 4
#define odds 5
#define t 6
#define u 7
#define usual 8
#define power 9
#define toField 10
#define least 11
#define code 12
#define factor 13
#define scale 14
#define bestCode 15
#define bestFactor 16
#define largest 17
#define smallestNormal 18
#define lift 19
#define exponent 20
#define lowest 21
#define highest 22
#define dropped 23
#define reciprocal 28
#define tensorScale 29
#define zero 30

#define SPLAT(value, vector) \
	MOVW value, R(scratch) \
	DUP_4S(vector, scratch)

#define LOAD_ROW(v) \
	LDR_Q(v, scratch, 0) \
	FABS_4S(v, v)        \
	ADD R(blockSize), R(scratch)

// The fused steps are exact: lift is a power of two.
#define ADD_ERROR(size, sum) \
	FMUL_4S(t, size, factor)      \
	UMIN_4S(t, t, largest)        \
	AND_16B(u, t, exponent)       \
	UMAX_4S(u, u, smallestNormal) \
	FMLA_4S(t, u, lift)           \
	FMLS_4S(t, u, lift)           \
	FMUL_4S(t, t, scale)          \
	FSUB_4S(t, t, size)           \
	FMUL_4S(t, t, t)              \
	FADD_4S(sum, sum, t)

TEXT ·searchSIMD(SB), 0, $528-40
	MOVD codes+0(FP), R(codesAt)
	MOVD factors+8(FP), R(factorsAt)
	MOVD src+16(FP), R(from)
	MOVD blocks+24(FP), R(left)
	MOVD h+32(FP), R(params)
	MOVD search_blockLen(R(params)), R(blockSize)
	LSL  $2, R(blockSize)
	ADD  $16, RSP, R(columns)
	ADD  R(blockSize)<<2, R(columns), R(columnsEnd)
	MOVD search_count(R(params)), R(offsetsEnd)
	ADD  R(offsetsEnd)<<2, R(params), R(offsetsEnd)
	ADD  $search_offsets, R(offsetsEnd)
	MOVI_2D(zero)
	SPLAT($const_infBits, exponent)
	SPLAT(search_largest(R(params)), largest)
	SPLAT(search_smallestNormal(R(params)), smallestNormal)
	SPLAT(search_lift(R(params)), lift)
	SPLAT(search_lowest(R(params)), lowest)
	SPLAT(search_highest(R(params)), highest)
	SPLAT(search_dropped(R(params)), dropped)
	SPLAT(search_reciprocal(R(params)), reciprocal)
	SPLAT(search_tensorScale(R(params)), tensorScale)

fourBlocks:
	LDR_S(usual, codesAt, 0)
	ZIP1_16B(usual, usual, zero)
	ZIP1_8H(usual, usual, zero)
	LDR_Q(bestFactor, factorsAt, 0)
	SPLAT(search_power(R(params)), power)
	SPLAT(search_toField(R(params)), toField)
	MOVD  R(columns), R(column)
	MOVBU search_isRelative(R(params)), R(scratch)
	CBZ   R(scratch), fourColumns
	MOV_16B(power, bestFactor)
	SUB_4S(toField, toField, usual)

fourColumns:
	MOVD R(from), R(scratch)
	LOAD_ROW(0); LOAD_ROW(1); LOAD_ROW(2); LOAD_ROW(3)
	TRANSPOSE4(0)
	FMUL_4S(0, 0, power); FMUL_4S(1, 1, power); FMUL_4S(2, 2, power); FMUL_4S(3, 3, power)
	STP_Q(2, 3, column, 32)
	STP_Q_POST(0, 1, column, 64)
	ADD  $16, R(from)
	CMP  R(columnsEnd), R(column)
	BLO  fourColumns

	ADD R(blockSize)<<2, R(from)
	SUB R(blockSize), R(from)
	MOV_16B(least, exponent) // +Inf
	MOV_16B(bestCode, usual)
	ADD $search_offsets, R(params), R(offset)

candidate:
	LD1R_4S(code, offset)
	ADD_4S(code, code, usual)
	SMAX_4S(code, code, lowest)
	UMIN_4S(code, code, highest)
	ADD_4S(scale, code, toField)
	USHL_4S(scale, scale, dropped)
	FDIV_4S(factor, reciprocal, scale)
	FMUL_4S(scale, scale, tensorScale)
	MOVI_2D(evens)
	MOVI_2D(odds)
	MOVD R(columns), R(column)

twoErrors:
	LDP_Q_POST(0, 1, column, 32)
	ADD_ERROR(0, evens)
	ADD_ERROR(1, odds)
	CMP R(columnsEnd), R(column)
	BLO twoErrors

	// As unsigned integers, errors are in order and NaNs come last.
	FADD_4S(evens, evens, odds)
	CMHI_4S(t, least, evens)
	FMUL_4S(factor, factor, power)
	BIT_16B(least, evens, t)
	BIT_16B(bestCode, code, t)
	BIT_16B(bestFactor, factor, t)
	ADD $4, R(offset)
	CMP R(offsetsEnd), R(offset)
	BLO candidate

	XTN_4H(bestCode, bestCode)
	XTN_8B(bestCode, bestCode)
	STR_S_POST(bestCode, codesAt, 4)
	STR_Q_POST(bestFactor, factorsAt, 16)
	SUBS $4, R(left)
	BGT  fourBlocks
	RET
