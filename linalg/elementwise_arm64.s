//go:build !purego

#include "kinds_arm64.h"

#define out 0
#define xs 1
#define ys 2
#define left 3
#define chosen 4

#define alpha 31
#define nan 30
#define ones 29
#define midpoint 28

TEXT ·applySIMD(SB), NOSPLIT, $0-52
	MOVD  dst+0(FP), R(out)
	MOVD  x+8(FP), R(xs)
	MOVD  y+16(FP), R(ys)
	MOVD  size+24(FP), R(left)
	MOVD  op+40(FP), R(chosen)
	MOVWU factor+48(FP), R(scratch)
	DUP_4S(alpha, scratch)
	MOVD  $0x7fc00000, R(scratch)
	DUP_4S(nan, scratch)
	MOVD  k+32(FP), R(scratch)
	BY_KIND(scratch, applyHalf<>, applyBF16<>, applyFloat32<>)

// Operations leave their result in a and a+1, and use a+2 and a+3.
#define WITH_Y(OP, READ, a) \
	READ(ys, a+2, a+3) \
	OP(a, a, a+2)      \
	OP(a+1, a+1, a+3)

#define ADDITION(READ, a) WITH_Y(FADD_4S, READ, a)
#define SUBTRACTION(READ, a) WITH_Y(FSUB_4S, READ, a)
#define PRODUCT(READ, a) WITH_Y(FMUL_4S, READ, a)
#define QUOTIENT(READ, a) WITH_Y(FDIV_4S, READ, a)
#define SCALED(READ, a) FMUL_4S(a, a, alpha); FMUL_4S(a+1, a+1, alpha)
#define SCALED_SUM(READ, a) SCALED(READ, a); ADDITION(READ, a)

#define ONE_NAN(a, spare) \
	FCMEQ_4S(spare, a, a) \
	BIF_16B(a, nan, spare)

#define WRITE_FLOAT32(a) STP_Q_POST(a, a+1, out, 32)

#define WRITE_HALF(a) \
	FCVTN_4H(a, a)    \
	FCVTN2_8H(a, a+1) \
	STR_Q_POST(a, out, 16)

// A top half takes a carry if its last bit and the low half come to more than the midpoint.
#define WRITE_BF16(a) \
	UZP2_8H(a+2, a, a+1)    \
	UZP1_8H(a, a, a+1)      \
	AND_16B(a+3, a+2, ones) \
	ORR_16B(a, a, a+3)      \
	CMHI_8H(a, a, midpoint) \
	SUB_8H(a, a+2, a)       \
	STR_Q_POST(a, out, 16)

#define GROUP(OPERATE, READ, WRITE, a) \
	READ(xs, a, a+1)  \
	OPERATE(READ, a)  \
	ONE_NAN(a, a+2)   \
	ONE_NAN(a+1, a+3) \
	WRITE(a)

#define LOOP(OPERATE, READ, WRITE, size, loop) \
loop:                              \
	GROUP(OPERATE, READ, WRITE, 0) \
	GROUP(OPERATE, READ, WRITE, 4) \
	SUBS $(16*size), R(left)       \
	BNE  loop                      \
	RET

#define WHEN(operation, loop) \
	CMP $operation, R(chosen) \
	BEQ loop

#define LOOPS(READ, WRITE, size) \
	WHEN(const_opAdd, add)                         \
	WHEN(const_opSub, sub)                         \
	WHEN(const_opMul, mul)                         \
	WHEN(const_opDiv, div)                         \
	WHEN(const_opScale, scale)                     \
	LOOP(SCALED_SUM, READ, WRITE, size, addScaled) \
	LOOP(ADDITION, READ, WRITE, size, add)         \
	LOOP(SUBTRACTION, READ, WRITE, size, sub)      \
	LOOP(PRODUCT, READ, WRITE, size, mul)          \
	LOOP(QUOTIENT, READ, WRITE, size, div)         \
	LOOP(SCALED, READ, WRITE, size, scale)

// The operations with a factor are in float32.
TEXT applyHalf<>(SB), NOSPLIT, $0
	CMP $const_opScale, R(chosen)
	BGE widened
	IF_HAS(ISA_FP16, applyHalfFP16<>)

widened:
	LOOPS(READ_HALF, WRITE_HALF, 2)

// One rounding to Half gives the bits of two, since float32 has over twice the precision.
#define HALF_GROUP(OP, a, b) \
	OP(a, a, b)       \
	FCMEQ_8H(b, a, a) \
	BIF_16B(a, nan, b)

#define HALF_LOOP(OP, loop) \
loop:                         \
	LDP_Q_POST(0, 1, xs, 32)  \
	LDP_Q_POST(2, 3, ys, 32)  \
	HALF_GROUP(OP, 0, 2)      \
	HALF_GROUP(OP, 1, 3)      \
	STP_Q_POST(0, 1, out, 32) \
	SUBS $32, R(left)         \
	BNE  loop                 \
	RET

TEXT applyHalfFP16<>(SB), NOSPLIT, $0
	MOVD $0x7e00, R(scratch)
	DUP_8H(nan, scratch)
	WHEN(const_opAdd, add)
	WHEN(const_opSub, sub)
	WHEN(const_opMul, mul)
	HALF_LOOP(FDIV_8H, div)
	HALF_LOOP(FADD_8H, add)
	HALF_LOOP(FSUB_8H, sub)
	HALF_LOOP(FMUL_8H, mul)

TEXT applyBF16<>(SB), NOSPLIT, $0
	MOVD $1, R(scratch)
	DUP_8H(ones, scratch)
	MOVD $0x8000, R(scratch)
	DUP_8H(midpoint, scratch)
	LOOPS(READ_BF16, WRITE_BF16, 2)

TEXT applyFloat32<>(SB), NOSPLIT, $0
	LOOPS(READ_FLOAT32, WRITE_FLOAT32, 4)
