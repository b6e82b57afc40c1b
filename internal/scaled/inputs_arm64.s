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

#define PRODUCT(a, b) \
	FMUL_4S(a, a, b)  \
	FCMEQ_4S(b, a, a) \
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
	MOVBU c+32(FP), R(scratch)
	CMP   $const_quotient, R(scratch)
	BEQ   quotient
	BGT   largerMagnitude
	LOOP(PRODUCT, product)
	LOOP(QUOTIENT, quotient)
	LOOP(LARGER_MAGNITUDE, largerMagnitude)
