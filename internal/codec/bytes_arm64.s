//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// Kernels from bytes to bytes: byte maps, and packing. kernels_simd.go has the
// contracts.

#define to 0
#define from 1
#define left 2
#define map 3
#define size 4
#define scratch 5
#define last 6

#define NEXT(count) \
	SUBS $count, R(left) \
	BGT  loop            \
	RET

// Both forms of a byte map take two registers of codes at a step.

#define code0 0
#define code1 1
#define index0 2
#define index1 3
#define out0 4
#define out1 5
#define t 6
#define u 7
#define indexMask 8
#define fromSign 9
#define toSign 10

#define SETUP_MAP \
	LDR_Q(indexMask, map, mapRegisters_indexMask) \
	LDR_Q(fromSign, map, mapRegisters_fromSign)   \
	LDR_Q(toSign, map, mapRegisters_toSign)

#define LOAD_INDEXES \
	LDP_Q_POST(code0, code1, from, 32) \
	AND_16B(index0, code0, indexMask)  \
	AND_16B(index1, code1, indexMask)

#define MOVE_SIGN(code, out) \
	CMTST_16B(code, code, fromSign) \
	AND_16B(code, code, toSign)     \
	EOR_16B(out, out, code)

#define STORE_SIGNED \
	MOVE_SIGN(code0, out0) \
	MOVE_SIGN(code1, out1) \
	STP_Q_POST(out0, out1, to, 32)

// The table fills V16-V31, and one instruction looks in four of them.
#define sixtyFour 11

#define LOAD_QUARTER(k) \
	LDP_Q(16+4*k, 17+4*k, map, mapRegisters_table+64*k) \
	LDP_Q(18+4*k, 19+4*k, map, mapRegisters_table+64*k+32)

#define NEXT_QUARTER(k) \
	CMP $(4*k), R(size)                \
	BLE store                          \
	SUB_16B(index0, index0, sixtyFour) \
	SUB_16B(index1, index1, sixtyFour) \
	TBX4_16B(out0, 16+4*k, index0)     \
	TBX4_16B(out1, 16+4*k, index1)

TEXT ·lookUpSIMD(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R(to)
	MOVD codes+8(FP), R(from)
	MOVD n+16(FP), R(left)
	MOVD m+24(FP), R(map)
	MOVD mapRegisters_rows(R(map)), R(size)
	MOVD $64, R(scratch)
	DUP_16B(sixtyFour, scratch)
	SETUP_MAP
	LOAD_QUARTER(0)
	LOAD_QUARTER(1)
	LOAD_QUARTER(2)
	LOAD_QUARTER(3)

loop:
	LOAD_INDEXES
	TBL4_16B(out0, 16, index0)
	TBL4_16B(out1, 16, index1)
	NEXT_QUARTER(1)
	NEXT_QUARTER(2)
	NEXT_QUARTER(3)

store:
	STORE_SIGNED
	NEXT(32)

#define after 11
#define shift 12
#define addend 13

#define LOAD_LINE \
	LDR_Q(shift, scratch, pieceRegisters_shift) \
	LDR_Q(addend, scratch, pieceRegisters_add)

#define LINE(index, out) \
	USHL_16B(out, index, shift) \
	ADD_16B(out, out, addend)

#define TAKE_OVER(index, out) \
	LINE(index, t)            \
	CMGT_16B(u, index, after) \
	BIT_16B(out, t, u)

TEXT ·piecesSIMD(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R(to)
	MOVD codes+8(FP), R(from)
	MOVD n+16(FP), R(left)
	MOVD m+24(FP), R(map)
	MOVD mapRegisters_count(R(map)), R(last)
	MOVD $pieceRegisters__size, R(scratch)
	MUL  R(scratch), R(last)
	ADD  R(map), R(last)
	ADD  $(mapRegisters_pieces-pieceRegisters__size), R(last)
	SETUP_MAP

loop:
	LOAD_INDEXES
	ADD $mapRegisters_pieces, R(map), R(scratch)
	LOAD_LINE
	LINE(index0, out0)
	LINE(index1, out1)
	CMP R(last), R(scratch)
	BEQ store

piece:
	ADD $pieceRegisters__size, R(scratch)
	LOAD_LINE
	LDR_Q(after, scratch, pieceRegisters_after)
	TAKE_OVER(index0, out0)
	TAKE_OVER(index1, out1)
	CMP R(last), R(scratch)
	BLO piece

store:
	STORE_SIGNED
	NEXT(32)

#define codeMask 16
#define shuffled 17

TEXT ·lookUpNibblesSIMD(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R(to)
	MOVD src+8(FP), R(from)
	MOVD n+16(FP), R(left)
	MOVD table+24(FP), R(map)
	LDR_Q(shuffled, map, 0)
	MOVD $0x0f, R(scratch)
	DUP_16B(codeMask, scratch)

loop:
	LDR_Q_POST(code0, from, 16)
	USHR_16B(code1, code0, 4)
	AND_16B(code0, code0, codeMask)
	TBL_16B(code0, shuffled, code0)
	TBL_16B(code1, shuffled, code1)
	ZIP1_16B(out0, code0, code1)
	ZIP2_16B(out1, code0, code1)
	STP_Q_POST(out0, out1, to, 32)
	NEXT(32)

TEXT ·packNibblesSIMD(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R(to)
	MOVD codes+8(FP), R(from)
	MOVD n+16(FP), R(left)

loop:
	LDP_Q_POST(code0, code1, from, 32)
	UZP1_16B(out0, code0, code1)
	UZP2_16B(out1, code0, code1)
	SLI_16B(out0, out1, 4)
	STR_Q_POST(out0, to, 16)
	NEXT(32)

// At other widths, lanes close up or part in pairs: bytes, words, double words.
// A gap is what a lane has to spare, and a negative shift goes right.

#define gap1 18
#define gap2 19
#define gap4 20
#define low1 21
#define low2 22
#define low4 23

// GAPS takes the gap of one code in scratch.
#define GAPS \
	DUP_16B(gap1, scratch)    \
	ADD_16B(gap2, gap1, gap1) \
	ADD_16B(gap4, gap2, gap2)

// LOW_BITS masks the low count bits of each lane, given its DUP.
#define LOW_BITS(DUP, count, v) \
	MOVD $1, R(scratch)       \
	LSL  R(count), R(scratch) \
	SUB  $1, R(scratch)       \
	DUP(v, scratch)

// SHIFT_REST shifts all of each lane but the bits under low.
#define SHIFT_REST(USHL, gap, low) \
	USHL(t, code0, gap) \
	BIF_16B(code0, t, low)

TEXT ·packSIMD(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R(to)
	MOVD codes+8(FP), R(from)
	MOVD n+16(FP), R(left)
	MOVD width+24(FP), R(size)
	MOVD shuffle+32(FP), R(map)
	LDR_Q(shuffled, map, 0)
	SUB  $8, R(size), R(scratch)
	GAPS
	LOW_BITS(DUP_8H, size, low1)
	LSL  $1, R(size)
	LOW_BITS(DUP_4S, size, low2)
	LSL  $1, R(size), R(last)
	LOW_BITS(DUP_2D, last, low4)

loop:
	LDR_Q_POST(code0, from, 16)
	SHIFT_REST(USHL_8H, gap1, low1)
	SHIFT_REST(USHL_4S, gap2, low2)
	SHIFT_REST(USHL_2D, gap4, low4)
	TBL_16B(code0, code0, shuffled)
	STR_Q(code0, to, 0)
	ADD R(size), R(to)
	NEXT(16)

TEXT ·unpackSIMD(SB), NOSPLIT, $0-40
	MOVD codes+0(FP), R(to)
	MOVD src+8(FP), R(from)
	MOVD n+16(FP), R(left)
	MOVD width+24(FP), R(size)
	MOVD shuffle+32(FP), R(map)
	LDR_Q(shuffled, map, 0)
	MOVD $8, R(scratch)
	SUB  R(size), R(scratch)
	GAPS
	LOW_BITS(DUP_16B, size, codeMask)
	MOVD $0xff, R(scratch)
	DUP_8H(low1, scratch)
	MOVD $0xffff, R(scratch)
	DUP_4S(low2, scratch)
	MOVD $0xffffffff, R(scratch)
	DUP_2D(low4, scratch)

loop:
	LDR_Q(code0, from, 0)
	ADD R(size)<<1, R(from)
	TBL_16B(code0, code0, shuffled)
	SHIFT_REST(USHL_2D, gap4, low4)
	SHIFT_REST(USHL_4S, gap2, low2)
	SHIFT_REST(USHL_8H, gap1, low1)
	AND_16B(code0, code0, codeMask)
	STR_Q_POST(code0, to, 16)
	NEXT(16)
