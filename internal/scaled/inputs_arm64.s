//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// The kernels that prepare inputs and scales. kernels_simd.go has their contracts.

#define to 0
#define from 1
#define left 2
#define toPitch 3
#define ys 3
#define scratch 4

#define by 31
#define nan 30
#define largest 29
#define sign 28

#define SIXTEEN_TIMES_FACTOR(k) \
	LDP_Q_POST(0, 1, from, 32) \
	LDP_Q_POST(2, 3, from, 32) \
	FMUL_4S_LANE(0, 0, by, 0)  \
	FMUL_4S_LANE(1, 1, by, 0)  \
	FMUL_4S_LANE(2, 2, by, 0)  \
	FMUL_4S_LANE(3, 3, by, 0)  \
	STP_Q(0, 1, to, 64*k)      \
	STP_Q(2, 3, to, 64*k+32)

TEXT ·arrangeSIMD(SB), NOSPLIT, $0-40
	MOVD  dst+0(FP), R(to)
	MOVD  src+8(FP), R(from)
	MOVD  steps+16(FP), R(left)
	MOVD  pitch+24(FP), R(toPitch)
	FMOVS factor+36(FP), F(by)

step:
	SIXTEEN_TIMES_FACTOR(0)
	SIXTEEN_TIMES_FACTOR(1)
	SIXTEEN_TIMES_FACTOR(2)
	SIXTEEN_TIMES_FACTOR(3)
	ADD  R(toPitch), R(to)
	SUBS $1, R(left)
	BNE  step
	RET

#define PRODUCT(a, b) FMUL_4S(a, a, b)

// The product's magnitude is held to the largest finite one, unless a factor is infinite.
#define WEIGHT(a, b) \
	FABS_4S(4, a)          \
	FMUL_4S(a, a, b)       \
	FABS_4S(b, b)          \
	UMAX_4S(4, 4, b)       \
	UMAX_4S(4, 4, largest) \
	BIT_16B(4, a, sign)    \
	FCMEQ_4S(b, a, a)      \
	UMIN_4S(a, a, 4)       \
	BIF_16B(a, nan, b)

#define QUOTIENT(a, b) FDIV_4S(a, a, b)

#define LARGER_MAGNITUDE(a, b) \
	FABS_4S(a, a) \
	UMAX_4S(a, a, b)

#define LOOP(COMBINE, loop) \
loop:                          \
	LDP_Q_POST(0, 1, from, 32) \
	LDP_Q_POST(2, 3, ys, 32)   \
	COMBINE(0, 2)              \
	COMBINE(1, 3)              \
	STP_Q_POST(0, 1, to, 32)   \
	SUBS $8, R(left)           \
	BNE  loop                  \
	RET

TEXT ·combineSIMD(SB), NOSPLIT, $0-33
	MOVD  dst+0(FP), R(to)
	MOVD  x+8(FP), R(from)
	MOVD  y+16(FP), R(ys)
	MOVD  n+24(FP), R(left)
	MOVD  $0x7fc00000, R(scratch)
	DUP_4S(nan, scratch)
	MOVD  $0x7f7fffff, R(scratch)
	DUP_4S(largest, scratch)
	MOVD  $0x80000000, R(scratch)
	DUP_4S(sign, scratch)
	MOVBU c+32(FP), R(scratch)
	CMP   $const_quotient, R(scratch)
	BEQ   quotient
	BGT   largerMagnitude
	CMP   $const_weight, R(scratch)
	BEQ   weight
	LOOP(PRODUCT, product)
	LOOP(WEIGHT, weight)
	LOOP(QUOTIENT, quotient)
	LOOP(LARGER_MAGNITUDE, largerMagnitude)

// A size is in range if it is zero, or at most the span above the least. So the lesser of itself and its excess is zero.
TEXT ·areInRangeSIMD(SB), NOSPLIT, $0-25
	MOVD  scales+0(FP), R(from)
	MOVD  n+8(FP), R(left)
	MOVWU least+16(FP), R(scratch)
	DUP_4S(4, scratch)
	MOVWU span+20(FP), R(scratch)
	DUP_4S(5, scratch)
	MOVI_2D(3)

vector:
	LDR_Q_POST(0, from, 16)
	FABS_4S(0, 0)
	SUB_4S(1, 0, 4)
	UQSUB_4S(1, 1, 5)
	UMIN_4S(1, 1, 0)
	ORR_16B(3, 3, 1)
	SUBS  $4, R(left)
	BGT   vector
	UMAXV_4S(3, 3)
	FMOVS F3, R(scratch)
	CMP   $0, R(scratch)
	CSET  EQ, R(scratch)
	MOVB  R(scratch), ret+24(FP)
	RET
