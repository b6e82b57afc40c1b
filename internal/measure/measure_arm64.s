//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

#define from 0
#define left 1
#define scratch 2
#define magnitude 30
#define liftBy 31

#define LIFT(ADD, MAX, v, largest) \
	AND_16B(v, v, magnitude) \
	ADD(v, v, liftBy)        \
	MAX(largest, largest, v)

// Leaves the maximum in R(scratch).
#define MAX_LIFTED(mask, DUP, ADD, MAX, MAXV) \
	MOVD  src+0(FP), R(from)      \
	MOVD  size+8(FP), R(left)     \
	MOVWU lift+16(FP), R(scratch) \
	DUP(liftBy, scratch)          \
	MOVD  $(mask), R(scratch)     \
	DUP(magnitude, scratch)       \
	EOR_16B(4, 4, 4)              \
	EOR_16B(5, 5, 5)              \
loop:                             \
	LDP_Q(2, 3, from, 32)         \
	LDP_Q_POST(0, 1, from, 64)    \
	LIFT(ADD, MAX, 0, 4)          \
	LIFT(ADD, MAX, 1, 5)          \
	LIFT(ADD, MAX, 2, 4)          \
	LIFT(ADD, MAX, 3, 5)          \
	SUBS  $64, R(left)            \
	BGT   loop                    \
	MAX(4, 4, 5)                  \
	MAXV(4, 4)                    \
	FMOVS F4, R(scratch)

TEXT ·maxLifted16SIMD(SB), NOSPLIT, $0-28
	MAX_LIFTED(0x7fff, DUP_8H, ADD_8H, SMAX_8H, SMAXV_8H)
	MOVW R(scratch), ret+24(FP)
	RET

TEXT ·maxLifted32SIMD(SB), NOSPLIT, $0-28
	MAX_LIFTED(0x7fffffff, DUP_4S, ADD_4S, SMAX_4S, SMAXV_4S)
	MOVW R(scratch), ret+24(FP)
	RET

#define state 3
#define other 4
#define overflows 8
#define underflows 9
#define nanCount 10
#define skipped 11
#define sums 16    // to V19
#define maxima 20  // to V23
#define threshold 28
#define infinity 29

#define ADD_ERRORS(WIDEN, o, c, k) \
	WIDEN(4, o)                      \
	WIDEN(5, c)                      \
	FABD_2D(4, 4, 5)                 \
	FMAX_2D(maxima+k, maxima+k, 4) \
	FMUL_2D(4, 4, 4)                 \
	FADD_2D(sums+k, sums+k, 4)

// Counts are kept by subtracting masks, which are -1. A pair that is not both
// finite is zeroed, so that it adds no error.
#define TALLY4(o, c, k) \
	AND_16B(6, o, magnitude)            \
	CMHI_4S(4, 6, infinity)             \
	SUB_4S(nanCount, nanCount, 4)         \
	FCMGT_4S_ZERO(4, 6)                 \
	FCMEQ_4S_ZERO(5, c)                 \
	AND_16B(4, 4, 5)                    \
	SUB_4S(underflows, underflows, 4)   \
	CMHI_4S(7, infinity, 6)             \
	CMHI_4S(4, threshold, 6)            \
	BIC_16B(4, 7, 4)                    \
	SUB_4S(overflows, overflows, 4)     \
	FACGT_4S(4, infinity, c)            \
	AND_16B(7, 7, 4)                    \
	MVN_16B(4, 7)                       \
	SUB_4S(skipped, skipped, 4)     \
	AND_16B(o, o, 7)                    \
	AND_16B(c, c, 7)                    \
	ADD_ERRORS(FCVTL_2D, o, c, k)       \
	ADD_ERRORS(FCVTL2_2D, o, c, k+1)

TEXT ·tallySIMD(SB), NOSPLIT, $0-44
	MOVD  t+0(FP), R(state)
	MOVD  converted+16(FP), R(other)
	MOVD  original+24(FP), R(from)
	MOVD  n+32(FP), R(left)
	MOVWU overflow+40(FP), R(scratch)
	DUP_4S(threshold, scratch)
	MOVD  $0x7fffffff, R(scratch)
	DUP_4S(magnitude, scratch)
	MOVD  $0x7f800000, R(scratch)
	DUP_4S(infinity, scratch)
	LDP_Q(sums, sums+1, state, Tally_squares)
	LDP_Q(sums+2, sums+3, state, Tally_squares+32)
	LDP_Q(maxima, maxima+1, state, Tally_largest)
	LDP_Q(maxima+2, maxima+3, state, Tally_largest+32)
	EOR_16B(overflows, overflows, overflows)
	EOR_16B(underflows, underflows, underflows)
	EOR_16B(nanCount, nanCount, nanCount)
	EOR_16B(skipped, skipped, skipped)

loop:
	LDP_Q_POST(0, 1, from, 32)
	LDP_Q_POST(2, 3, other, 32)
	TALLY4(0, 2, 0)
	TALLY4(1, 3, 2)
	SUBS $8, R(left)
	BGT  loop

	STP_Q(sums, sums+1, state, Tally_squares)
	STP_Q(sums+2, sums+3, state, Tally_squares+32)
	STP_Q(maxima, maxima+1, state, Tally_largest)
	STP_Q(maxima+2, maxima+3, state, Tally_largest+32)
	ADDP_4S(0, overflows, underflows)
	ADDP_4S(1, nanCount, skipped)
	ADDP_4S(0, 0, 1)
	MOVD counts+8(FP), R(state)
	STR_Q(0, state, 0)
	RET
