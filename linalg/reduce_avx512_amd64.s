//go:build !purego

#include "kinds_amd64.h"
#include "../internal/isa/avx512.h"

// The AVX-512 bodies of reduce_amd64.s. A step is 32 elements: the first 16 go to
// an even-numbered sum, and the rest to the next.

#define out DX
#define xs SI
#define ys DI
#define left CX

#define u Z12
#define v Z13
#define nextU Z14
#define nextV Z15
#define topWords Z16

// A term adds to sum, or else to xy, xx and yy.
#define PRODUCT(u, v, sum, xy, xx, yy) VFMADD231PS u, v, sum

#define DIFFERENCE(u, v, sum, xy, xx, yy) \
	VSUBPS      v, u, u \
	VFMADD231PS u, u, sum

#define PRODUCT_AND_SQUARES(u, v, sum, xy, xx, yy) \
	VFMADD231PS u, v, xy \
	VFMADD231PS u, u, xx \
	VFMADD231PS v, v, yy

// Readers load a step. A _LAST one reads only the lanes in K2.

#define READ(X, xSize, Y, ySize, step) \
	X((32*xSize*step)(xs), Y12, u)              \
	Y((32*ySize*step)(ys), Y13, v)              \
	X((32*xSize*step+16*xSize)(xs), Y14, nextU) \
	Y((32*ySize*step+16*ySize)(ys), Y15, nextV)

#define READ_LAST(X, xSize, Y, ySize) \
	KMOVW    K2, K1               \
	X((xs), Y12, u)               \
	Y((ys), Y13, v)               \
	KSHIFTRD $16, K2, K1          \
	X((16*xSize)(xs), Y14, nextU) \
	Y((16*ySize)(ys), Y15, nextV)

// Two BF16 operands need no shuffles if the even elements go to one sum and the
// odd to the other. Each lane adds up the same terms, in another place.
#define PART \
	VPSLLD $16, nextU, u          \
	VPSLLD $16, nextV, v          \
	VPANDD topWords, nextU, nextU \
	VPANDD topWords, nextV, nextV

#define READ_PAIRS(X, xSize, Y, ySize, step) \
	VMOVDQU64 (64*step)(xs), nextU \
	VMOVDQU64 (64*step)(ys), nextV \
	PART

#define READ_PAIRS_LAST(X, xSize, Y, ySize) \
	VMOVDQU16.Z (xs), K2, nextU \
	VMOVDQU16.Z (ys), K2, nextV \
	PART

// These add the two sums of a step, lane i to lane i+16.
#define JOIN(a, b) VADDPS b, a, a

RAMP(firstInterleaved, 0x0000001000000000, 0x0000000100000001)
RAMP(secondInterleaved, 0x0000001800000008, 0x0000000100000001)

#define JOIN_PAIRS(a, b) \
	VMOVDQU64 firstInterleaved<>(SB), u  \
	VMOVDQU64 secondInterleaved<>(SB), v \
	VPERMI2PS b, a, u                    \
	VPERMI2PS b, a, v                    \
	VADDPS    v, u, a

#define ADD2(a, b, c, d) VADDPS c, a, a; VADDPS d, b, b

#define ONE_TOTAL(JOIN) \
	ADD2(Z0, Z1, Z2, Z3)    \
	ADD2(Z4, Z5, Z6, Z7)    \
	ADD2(Z0, Z1, Z4, Z5)    \
	JOIN(Z0, Z1)            \
	FOLD(Z0, Y0)            \
	VEXTRACTF128 $1, Y0, X1 \
	VADDPS       X1, X0, X0 \
	VMOVHLPS     X0, X0, X1 \
	VADDPS       X1, X0, X0 \
	VMOVSHDUP    X0, X1     \
	VADDSS       X1, X0, X0 \
	VMOVSS       X0, (out)

#define THREE_TOTALS(JOIN) \
	ADD2(Z0, Z1, Z2, Z3); JOIN(Z0, Z1); FOLD(Z0, Y0)   \
	ADD2(Z4, Z5, Z6, Z7); JOIN(Z4, Z5); FOLD(Z4, Y4)   \
	ADD2(Z8, Z9, Z10, Z11); JOIN(Z8, Z9); FOLD(Z8, Y8) \
	SUM_LANES(Y0, Y4, Y8, Y8, X0, X1)                  \
	VMOVUPS X0, (out)

#define EVEN_STEP(TERM, a, b) TERM(u, v, a, Z0, Z4, Z8); TERM(nextU, nextV, b, Z1, Z5, Z9)
#define ODD_STEP(TERM, a, b) TERM(u, v, a, Z2, Z6, Z10); TERM(nextU, nextV, b, Z3, Z7, Z11)

#define REDUCE(TERM, TOTALS, READ, LAST, JOIN, X, MASKED_X, xSize, Y, MASKED_Y, ySize) \
	SUBQ    $128, left                                             \
	JLT     steps                                                  \
	PCALIGN $64                                                    \
block:                                                             \
	READ(X, xSize, Y, ySize, 0); EVEN_STEP(TERM, Z0, Z1)           \
	READ(X, xSize, Y, ySize, 1); ODD_STEP(TERM, Z2, Z3)            \
	READ(X, xSize, Y, ySize, 2); EVEN_STEP(TERM, Z4, Z5)           \
	READ(X, xSize, Y, ySize, 3); ODD_STEP(TERM, Z6, Z7)            \
	ADDQ    $(128*xSize), xs                                       \
	ADDQ    $(128*ySize), ys                                       \
	SUBQ    $128, left                                             \
	JGE     block                                                  \
steps:                                                             \
	ADDQ    $(128-32), left                                        \
	JLT     tail                                                   \
step:                                                              \
	READ(X, xSize, Y, ySize, 0); EVEN_STEP(TERM, Z0, Z1)           \
	ADDQ    $(32*xSize), xs                                        \
	ADDQ    $(32*ySize), ys                                        \
	SUBQ    $32, left                                              \
	JGE     step                                                   \
tail:                                                              \
	ADDQ    $32, left                                              \
	JEQ     done                                                   \
	FIRST_LANES(left, K2)                                          \
	LAST(MASKED_X, xSize, MASKED_Y, ySize); ODD_STEP(TERM, Z2, Z3) \
done:                                                              \
	TOTALS(JOIN)                                                   \
	VZEROUPPER                                                     \
	RET

// KERNEL is an entry, and its body for each pair of kinds in order.
#define KERNEL(TERM, TOTALS, hh, hb, hf, bb, bf, ff) \
	MOVQ t+0(FP), out \
	MOVQ x+8(FP), xs \
	MOVQ y+16(FP), ys \
	MOVQ n+24(FP), left \
	SETUP_WIDE_BF16 \
	ZERO4(X0, X1, X2, X3) \
	ZERO4(X4, X5, X6, X7) \
	ZERO4(X8, X9, X10, X11) \
	BY_KINDS(hh, hb, hf, bb, bf, ff) \
TEXT hh(SB), NOSPLIT, $0 \
	REDUCE(TERM, TOTALS, READ, READ_LAST, JOIN, WIDE_HALF, WIDE_HALF_MASKED, 2, WIDE_HALF, WIDE_HALF_MASKED, 2) \
TEXT hb(SB), NOSPLIT, $0 \
	REDUCE(TERM, TOTALS, READ, READ_LAST, JOIN, WIDE_HALF, WIDE_HALF_MASKED, 2, WIDE_BF16, WIDE_BF16_MASKED, 2) \
TEXT hf(SB), NOSPLIT, $0 \
	REDUCE(TERM, TOTALS, READ, READ_LAST, JOIN, WIDE_HALF, WIDE_HALF_MASKED, 2, WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4) \
TEXT bb(SB), NOSPLIT, $0 \
	SPLAT_D(0xffff0000, topWords) \
	REDUCE(TERM, TOTALS, READ_PAIRS, READ_PAIRS_LAST, JOIN_PAIRS, WIDE_BF16, WIDE_BF16_MASKED, 2, WIDE_BF16, WIDE_BF16_MASKED, 2) \
TEXT bf(SB), NOSPLIT, $0 \
	REDUCE(TERM, TOTALS, READ, READ_LAST, JOIN, WIDE_BF16, WIDE_BF16_MASKED, 2, WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4) \
TEXT ff(SB), NOSPLIT, $0 \
	REDUCE(TERM, TOTALS, READ, READ_LAST, JOIN, WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4, WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4)

BODY(·dotAVX512, 0)
	KERNEL(PRODUCT, ONE_TOTAL, dotHHAVX512<>, dotHBAVX512<>, dotHFAVX512<>, dotBBAVX512<>, dotBFAVX512<>, dotFFAVX512<>)

BODY(·distanceAVX512, 0)
	KERNEL(DIFFERENCE, ONE_TOTAL, distanceHHAVX512<>, distanceHBAVX512<>, distanceHFAVX512<>, distanceBBAVX512<>, distanceBFAVX512<>, distanceFFAVX512<>)

BODY(·cosineAVX512, 0)
	KERNEL(PRODUCT_AND_SQUARES, THREE_TOTALS, cosineHHAVX512<>, cosineHBAVX512<>, cosineHFAVX512<>, cosineBBAVX512<>, cosineBFAVX512<>, cosineFFAVX512<>)
