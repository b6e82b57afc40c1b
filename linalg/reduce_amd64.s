//go:build !purego

#include "kinds_amd64.h"

// Eight sums, or four of each of the cosine's three, hide the latency of an FMA.

#define out DX
#define xs SI
#define ys DI
#define left CX

#define u Y12
#define v Y13
#define control Y15

// A term adds to sum, or else to xy, xx and yy.
#define PRODUCT(sum, xy, xx, yy) VFMADD231PS u, v, sum

#define DIFFERENCE(sum, xy, xx, yy) \
	VSUBPS      v, u, u \
	VFMADD231PS u, u, sum

#define PRODUCT_AND_SQUARES(sum, xy, xx, yy) \
	VFMADD231PS u, v, xy \
	VFMADD231PS u, u, xx \
	VFMADD231PS v, v, yy

#define ADD4(a, b, c, d) \
	VADDPS b, a, a \
	VADDPS d, c, c \
	VADDPS c, a, a

#define ONE_TOTAL \
	ADD4(Y0, Y1, Y2, Y3)    \
	ADD4(Y4, Y5, Y6, Y7)    \
	VADDPS       Y4, Y0, Y0 \
	VEXTRACTF128 $1, Y0, X1 \
	VADDPS       X1, X0, X0 \
	VMOVHLPS     X0, X0, X1 \
	VADDPS       X1, X0, X0 \
	VMOVSHDUP    X0, X1     \
	VADDSS       X1, X0, X0 \
	VMOVSS       X0, (out)

#define THREE_TOTALS \
	ADD4(Y0, Y1, Y2, Y3)              \
	ADD4(Y4, Y5, Y6, Y7)              \
	ADD4(Y8, Y9, Y10, Y11)            \
	SUM_LANES(Y0, Y4, Y8, Y8, X0, X1) \
	VMOVUPS X0, (out)

#define READ(X, xSize, Y, ySize, group) \
	X((8*xSize*group)(xs), u, control) \
	Y((8*ySize*group)(ys), v, control)

#define REDUCE(TERM, TOTALS, X, xSize, Y, ySize) \
	SUBQ    $64, left                                  \
	JLT     groups                                     \
	PCALIGN $64                                        \
block:                                                 \
	READ(X, xSize, Y, ySize, 0); TERM(Y0, Y0, Y4, Y8)  \
	READ(X, xSize, Y, ySize, 1); TERM(Y1, Y1, Y5, Y9)  \
	READ(X, xSize, Y, ySize, 2); TERM(Y2, Y2, Y6, Y10) \
	READ(X, xSize, Y, ySize, 3); TERM(Y3, Y3, Y7, Y11) \
	READ(X, xSize, Y, ySize, 4); TERM(Y4, Y0, Y4, Y8)  \
	READ(X, xSize, Y, ySize, 5); TERM(Y5, Y1, Y5, Y9)  \
	READ(X, xSize, Y, ySize, 6); TERM(Y6, Y2, Y6, Y10) \
	READ(X, xSize, Y, ySize, 7); TERM(Y7, Y3, Y7, Y11) \
	ADDQ    $(64*xSize), xs                            \
	ADDQ    $(64*ySize), ys                            \
	SUBQ    $64, left                                  \
	JGE     block                                      \
groups:                                                \
	ADDQ    $(64-8), left                              \
	JLT     tail                                       \
group:                                                 \
	READ(X, xSize, Y, ySize, 0); TERM(Y0, Y0, Y4, Y8)  \
	ADDQ    $(8*xSize), xs                             \
	ADDQ    $(8*ySize), ys                             \
	SUBQ    $8, left                                   \
	JGE     group                                      \
tail:                                                  \
	LEAQ    (xs)(left*xSize), xs                       \
	LEAQ    (ys)(left*ySize), ys                       \
	ADDQ    $8, left                                   \
	JEQ     done                                       \
	TAIL_MASK(left)                                    \
	READ(X, xSize, Y, ySize, 0)                        \
	VANDPS  (AX), u, u                                 \
	VANDPS  (AX), v, v                                 \
	TERM(Y1, Y1, Y5, Y9)                               \
done:                                                  \
	TOTALS                                             \
	VZEROUPPER                                         \
	RET

// KERNEL ends an entry, and defines its body for each pair of kinds in order.
#define KERNEL(TERM, TOTALS, hh, hb, hf, bb, bf, ff) \
	MOVQ    t+0(FP), out                                  \
	MOVQ    x+8(FP), xs                                   \
	MOVQ    y+16(FP), ys                                  \
	MOVQ    n+24(FP), left                                \
	VMOVDQU spreadBF16<>(SB), control                     \
	ZERO4(Y0, Y1, Y2, Y3)                                 \
	ZERO4(Y4, Y5, Y6, Y7)                                 \
	ZERO4(Y8, Y9, Y10, Y11)                               \
	BY_KINDS(hh, hb, hf, bb, bf, ff)                      \
TEXT hh(SB), NOSPLIT, $0                                  \
	REDUCE(TERM, TOTALS, WIDEN_HALF, 2, WIDEN_HALF, 2)    \
TEXT hb(SB), NOSPLIT, $0                                  \
	REDUCE(TERM, TOTALS, WIDEN_HALF, 2, WIDEN_BF16, 2)    \
TEXT hf(SB), NOSPLIT, $0                                  \
	REDUCE(TERM, TOTALS, WIDEN_HALF, 2, WIDEN_FLOAT32, 4) \
TEXT bb(SB), NOSPLIT, $0                                  \
	REDUCE(TERM, TOTALS, WIDEN_BF16, 2, WIDEN_BF16, 2)    \
TEXT bf(SB), NOSPLIT, $0                                  \
	REDUCE(TERM, TOTALS, WIDEN_BF16, 2, WIDEN_FLOAT32, 4) \
TEXT ff(SB), NOSPLIT, $0                                  \
	REDUCE(TERM, TOTALS, WIDEN_FLOAT32, 4, WIDEN_FLOAT32, 4)

TEXT ·dotSIMD(SB), NOSPLIT, $0-48
	IF_HAS_FROM(ISA_AVX512, 128, n+24(FP), ·dotAVX512)
	KERNEL(PRODUCT, ONE_TOTAL, dotHH<>, dotHB<>, dotHF<>, dotBB<>, dotBF<>, dotFF<>)

TEXT ·distanceSIMD(SB), NOSPLIT, $0-48
	IF_HAS_FROM(ISA_AVX512, 128, n+24(FP), ·distanceAVX512)
	KERNEL(DIFFERENCE, ONE_TOTAL, distanceHH<>, distanceHB<>, distanceHF<>, distanceBB<>, distanceBF<>, distanceFF<>)

TEXT ·cosineSIMD(SB), NOSPLIT, $0-48
	IF_HAS_FROM(ISA_AVX512, 128, n+24(FP), ·cosineAVX512)
	KERNEL(PRODUCT_AND_SQUARES, THREE_TOTALS, cosineHH<>, cosineHB<>, cosineHF<>, cosineBB<>, cosineBF<>, cosineFF<>)
