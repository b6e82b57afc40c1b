//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// widen_plan.go has the idea and kernels_simd.go the contract. A step is half a
// group: one register of codes. optionStream is ignored.

#define to 0
#define from 1
#define index 2
#define total 3
#define p 4
#define flags 5
#define patchesEnd 6
#define scaleValues 7
#define scaleCode 8
#define step 9 // scale codes for each group
#define scratch 10

#define codes 0
#define lows 1  // the low bytes of the BF16s
#define highs 2 // and the high ones
#define t 3
#define u 4
#define v 5
#define w 6
#define nibble 16
#define zero 17
#define lowLows 18
#define lowHighs 19
#define highLows 20
#define highHighs 21
#define indexMask 22
#define tensor 23
#define widest 24
#define nanSigns 25

#define LOAD_TABLE(table, base, x, y) \
	LDR_Q(x, base, table+wordRegisters_lowBytes) \
	LDR_Q(y, base, table+wordRegisters_highBytes)

// TBL gives zero for an index from 16 on.
#define ADD_TERMS(x, y) \
	TBL_16B(u, x, t)       \
	TBL_16B(v, y, t)       \
	ADD_16B(lows, lows, u) \
	ADD_16B(highs, highs, v)

#define NEXT \
	ADD $16, R(index)      \
	CMP R(total), R(index) \
	BLT loop               \
	B   done

TEXT ·widenSIMD(SB), NOSPLIT, $0-76
	MOVD  dst+0(FP), R(to)
	MOVD  src+8(FP), R(from)
	MOVD  n+16(FP), R(total)
	MOVD  plan+24(FP), R(p)
	MOVWU options+32(FP), R(flags)
	MOVD  values+40(FP), R(scaleValues)
	MOVD  scaleCodes+48(FP), R(scaleCode)
	MOVD  perGroup+56(FP), R(step)
	FMOVS factor+64(FP), F(tensor)
	MOVD  ZR, R(index)
	MOVD  widenRegisters_count(R(p)), R(patchesEnd)
	MOVD  $patchRegisters__size, R(scratch)
	MUL   R(scratch), R(patchesEnd)
	ADD   R(p), R(patchesEnd)
	ADD   $widenRegisters_patches, R(patchesEnd)
	MOVD  $0x0f, R(scratch)
	DUP_16B(nibble, scratch)
	MOVI_2D(zero)
	MOVI_2D(widest)
	LOAD_TABLE(widenRegisters_low, p, lowLows, lowHighs)
	LOAD_TABLE(widenRegisters_high, p, highLows, highHighs)
	LDR_Q(nanSigns, p, widenRegisters_nanSigns)
	LDR_Q(indexMask, p, widenRegisters_indexMask)

loop:
	ON(const_optionNibbles, nibbles)
	LDR_Q_POST(codes, from, 16)

loaded:
	AND_16B(t, codes, nibble)
	TBL_16B(lows, lowLows, t)
	TBL_16B(highs, lowHighs, t)
	ON(const_optionOneTable, join)
	USHR_16B(t, codes, 4)
	ADD_TERMS(highLows, highHighs)

	// There may be no patch; the first is then all zeros.
	ADD $widenRegisters_patches, R(p), R(scratch)

patch:
	LDR_Q(t, scratch, patchRegisters_first)
	LOAD_TABLE(patchRegisters_terms, scratch, u, v)
	SUB_16B(t, codes, t)
	AND_16B(t, t, indexMask)
	ADD_TERMS(u, v)
	ADD $patchRegisters__size, R(scratch)
	CMP R(patchesEnd), R(scratch)
	BLO patch
	TBL_16B(t, nanSigns, t)
	BIC_16B(highs, highs, t)

join:
	ZIP1_16B(u, lows, highs)
	ZIP2_16B(w, lows, highs)
	ON(const_optionBF16, words)
	ZIP1_8H(t, zero, u)
	ZIP2_8H(u, zero, u)
	ZIP1_8H(v, zero, w)
	ZIP2_8H(w, zero, w)
	ON(const_optionMultiply, multiply)

floats:
	STP_Q(v, w, to, 32)
	STP_Q_POST(t, u, to, 64)
	NEXT

words:
	STP_Q_POST(u, w, to, 32)
	NEXT

nibbles:
	LDR_D_POST(codes, from, 8)
	USHR_16B(t, codes, 4)
	ZIP1_16B(codes, codes, t)
	B loaded

multiply:
	MUL     R(step), R(index), R(scratch)
	ADD     R(scratch)>>5, R(scaleCode), R(scratch)
	MOVBU   0(R(scratch)), R(scratch)
	ADD     R(scratch)<<2, R(scaleValues), R(scratch)
	FMOVS   0(R(scratch)), F(lows)
	FMULS   F(tensor), F(lows)
	FMUL_4S_LANE(t, t, lows, 0)
	FMUL_4S_LANE(u, u, lows, 0)
	FMUL_4S_LANE(v, v, lows, 0)
	FMUL_4S_LANE(w, w, lows, 0)
	FABSS   F(lows), F(lows)
	FMAXNMS F(lows), F(widest)
	B       floats

done:
	FMOVS F(widest), largest+72(FP)
	RET
