//go:build !purego

#include "kinds_arm64.h"

// The main sums are V0-V7. The cosine's squares are V8-V15 and V16-V23.

#define out 0
#define xs 1
#define ys 2
#define left 3

#define u0 24
#define u1 25
#define w0 26
#define w1 27

#define PRODUCT(sum, u, w) FMLA_4S(sum, u, w)

#define DIFFERENCE(sum, u, w) \
	FSUB_4S(u, u, w) \
	FMLA_4S(sum, u, u)

#define PRODUCT_AND_SQUARES(sum, u, w) \
	FMLA_4S(sum, u, w)   \
	FMLA_4S(sum+8, u, u) \
	FMLA_4S(sum+16, w, w)

#define ADD8(v) \
	FADD_4S(v, v, v+1)     \
	FADD_4S(v+2, v+2, v+3) \
	FADD_4S(v+4, v+4, v+5) \
	FADD_4S(v+6, v+6, v+7) \
	FADD_4S(v, v, v+2)     \
	FADD_4S(v+4, v+4, v+6) \
	FADD_4S(v, v, v+4)

#define ONE_SUM(DO) DO(0)
#define THREE_SUMS(DO) DO(0); DO(8); DO(16)

#define GROUP(TERM, X, Y, FILTER, sum) \
	X(xs, u0, u1)     \
	Y(ys, w0, w1)     \
	FILTER(u0, u1)    \
	FILTER(w0, w1)    \
	TERM(sum, u0, w0) \
	TERM(sum+1, u1, w1)

// FMLAL is the FMA of two widened Halfs, so this has GROUP's bits.
#define HALF_GROUP(TERM, FILTER, sum) \
	LDR_Q_POST(u0, xs, 16) \
	LDR_Q_POST(w0, ys, 16) \
	FILTER(u0, w0)         \
	TERM(sum, u0, w0)

#define HALF_PRODUCT(sum, u, w) \
	FMLAL_4S(sum, u, w) \
	FMLAL2_4S(sum+1, u, w)

#define HALF_PRODUCT_AND_SQUARES(sum, u, w) \
	HALF_PRODUCT(sum, u, w)   \
	HALF_PRODUCT(sum+8, u, u) \
	HALF_PRODUCT(sum+16, w, w)

#define MASK_HALFS(a, b) \
	UZP1_8H(maskLow, maskLow, maskHigh) \
	AND_16B(a, a, maskLow)              \
	AND_16B(b, b, maskLow)

// These give REDUCE a group whole, or as the last one, which overlaps.
#define WHOLE(TERM, X, Y, sum) GROUP(TERM, X, Y, KEEP, sum)
#define LAST(TERM, X, Y, sum) GROUP(TERM, X, Y, MASK, sum)
#define WHOLE_HALFS(TERM, X, Y, sum) HALF_GROUP(TERM, KEEP, sum)
#define LAST_HALFS(TERM, X, Y, sum) HALF_GROUP(TERM, MASK_HALFS, sum)

#define REDUCE(TERM, SUMS, X, xShift, Y, yShift) SWEEP(WHOLE, LAST, TERM, SUMS, X, xShift, Y, yShift)
#define REDUCE_HALFS(TERM, SUMS) SWEEP(WHOLE_HALFS, LAST_HALFS, TERM, SUMS, READ_HALF, 1, READ_HALF, 1)

#define SWEEP(ADD_WHOLE, ADD_LAST, TERM, SUMS, X, xShift, Y, yShift) \
	SUBS $32, R(left)           \
	BLT  groups                 \
block:                          \
	ADD_WHOLE(TERM, X, Y, 0)    \
	ADD_WHOLE(TERM, X, Y, 2)    \
	ADD_WHOLE(TERM, X, Y, 4)    \
	ADD_WHOLE(TERM, X, Y, 6)    \
	SUBS $32, R(left)           \
	BGE  block                  \
groups:                         \
	ADDS $(32-8), R(left)       \
	BLT  tail                   \
group:                          \
	ADD_WHOLE(TERM, X, Y, 0)    \
	SUBS $8, R(left)            \
	BGE  group                  \
tail:                           \
	ADD  R(left)<<xShift, R(xs) \
	ADD  R(left)<<yShift, R(ys) \
	ADDS $8, R(left)            \
	BEQ  done                   \
	TAIL_MASK(left)             \
	ADD_LAST(TERM, X, Y, 2)     \
done:                           \
	SUMS(ADD8)                  \
	SUM_LANES(0, 8, 16, 16)     \
	STR_Q(0, out, 0)            \
	RET

// KERNEL ends an entry, and defines its body for each pair of kinds in order.
#define KERNEL(TERM, SUMS, FOR_HALFS, hh, hb, hf, bb, bf, ff) \
	MOVD t+0(FP), R(out)                              \
	MOVD x+8(FP), R(xs)                               \
	MOVD y+16(FP), R(ys)                              \
	MOVD n+24(FP), R(left)                            \
	MOVI_2D(8)                                        \
	MOVI_2D(16)                                       \
	SUMS(ZERO8)                                       \
	MOVD xKind+32(FP), R4                             \
	MOVD yKind+40(FP), R5                             \
	CMP  R4, R5                                       \
	BEQ  same                                         \
	CMP  $const_kindHalf, R4                          \
	BEQ  fromHalf                                     \
	BY_KIND(5, hb, bb, bf)                            \
fromHalf:                                             \
	BY_KIND(5, hh, hb, hf)                            \
same:                                                 \
	BY_KIND(5, hh, bb, ff)                            \
TEXT hh(SB), NOSPLIT, $0                              \
	FOR_HALFS                                         \
	REDUCE(TERM, SUMS, READ_HALF, 1, READ_HALF, 1)    \
TEXT hb(SB), NOSPLIT, $0                              \
	REDUCE(TERM, SUMS, READ_HALF, 1, READ_BF16, 1)    \
TEXT hf(SB), NOSPLIT, $0                              \
	REDUCE(TERM, SUMS, READ_HALF, 1, READ_FLOAT32, 2) \
TEXT bb(SB), NOSPLIT, $0                              \
	REDUCE(TERM, SUMS, READ_BF16, 1, READ_BF16, 1)    \
TEXT bf(SB), NOSPLIT, $0                              \
	REDUCE(TERM, SUMS, READ_BF16, 1, READ_FLOAT32, 2) \
TEXT ff(SB), NOSPLIT, $0                              \
	REDUCE(TERM, SUMS, READ_FLOAT32, 2, READ_FLOAT32, 2)

#define DOT_BY_FHM IF_HAS(ISA_FHM, dotFHM<>)
#define COSINE_BY_FHM IF_HAS(ISA_FHM, cosineFHM<>)
#define ONLY_WIDENED

TEXT dotFHM<>(SB), NOSPLIT, $0
	REDUCE_HALFS(HALF_PRODUCT, ONE_SUM)

TEXT cosineFHM<>(SB), NOSPLIT, $0
	REDUCE_HALFS(HALF_PRODUCT_AND_SQUARES, THREE_SUMS)

TEXT ·dotSIMD(SB), NOSPLIT, $0-48
	KERNEL(PRODUCT, ONE_SUM, DOT_BY_FHM, dotHH<>, dotHB<>, dotHF<>, dotBB<>, dotBF<>, dotFF<>)

TEXT ·distanceSIMD(SB), NOSPLIT, $0-48
	KERNEL(DIFFERENCE, ONE_SUM, ONLY_WIDENED, distanceHH<>, distanceHB<>, distanceHF<>, distanceBB<>, distanceBF<>, distanceFF<>)

TEXT ·cosineSIMD(SB), NOSPLIT, $0-48
	KERNEL(PRODUCT_AND_SQUARES, THREE_SUMS, COSINE_BY_FHM, cosineHH<>, cosineHB<>, cosineHF<>, cosineBB<>, cosineBF<>, cosineFF<>)
