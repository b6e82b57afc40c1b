//go:build !purego

#include "kinds_amd64.h"

// These take a few rows of weights together, so that each load of an input
// serves several sums, and prefetch the rows of the next round.

#define out DX
#define firstInput DI
#define firstRow SI
#define length R8
#define rowPitch BX
#define rowPitch3 R9
#define roundsLeft R10
#define w R11
#define in R12
#define left CX
#define ahead AX

#define ARGUMENTS \
	MOVQ sums+0(FP), out           \
	MOVQ input+8(FP), firstInput   \
	MOVQ weights+16(FP), firstRow  \
	MOVQ n+24(FP), length          \
	MOVQ k+32(FP), AX              \
	MOVQ pitch+40(FP), rowPitch    \
	MOVQ rounds+48(FP), roundsLeft \
	LEAQ (rowPitch)(rowPitch*2), rowPitch3

#define KEEP(y)
#define MASK(y) VANDPS (AX), y, y

// SWEEP goes along the rows once. GROUP passes what it loads through its filter,
// and is offered two sets of sums by turns.
#define SWEEP(GROUP, FETCH, WIDEN, size, LINES) \
	MOVQ    firstRow, w                         \
	MOVQ    firstInput, in                      \
	MOVQ    length, left                        \
	SUBQ    $32, left                           \
	JLT     groups                              \
	PCALIGN $32                                 \
block:                                          \
	LINES(FETCH)                                \
	GROUP(WIDEN, size, 0, KEEP, Y0, Y1, Y2, Y3) \
	GROUP(WIDEN, size, 1, KEEP, Y4, Y5, Y6, Y7) \
	GROUP(WIDEN, size, 2, KEEP, Y0, Y1, Y2, Y3) \
	GROUP(WIDEN, size, 3, KEEP, Y4, Y5, Y6, Y7) \
	ADDQ    $(32*size), w                       \
	ADDQ    $(32*size), ahead                   \
	SUBQ    $-128, in                           \
	SUBQ    $32, left                           \
	JGE     block                               \
groups:                                         \
	ADDQ    $(32-8), left                       \
	JLT     tail                                \
group:                                          \
	GROUP(WIDEN, size, 0, KEEP, Y0, Y1, Y2, Y3) \
	ADDQ    $(8*size), w                        \
	ADDQ    $32, in                             \
	SUBQ    $8, left                            \
	JGE     group                               \
tail:                                           \
	LEAQ    (w)(left*size), w                   \
	LEAQ    (in)(left*4), in                    \
	ADDQ    $8, left                            \
	JEQ     swept                               \
	TAIL_MASK(left)                             \
	GROUP(WIDEN, size, 0, MASK, Y4, Y5, Y6, Y7) \
swept:

#define FETCH3(offset) \
	PREFETCHT1 offset(ahead)             \
	PREFETCHT1 offset(ahead)(rowPitch*1) \
	PREFETCHT1 offset(ahead)(rowPitch*2)

#define NEXT_ROUND \
	DECQ roundsLeft \
	JNE  round      \
	VZEROUPPER      \
	RET

// Four rows by one input, with two sums for each row.

#define FOUR_ROWS(WIDEN, size, group, FILTER, a, b, c, d) \
	VMOVUPS (32*group)(in), Y12; FILTER(Y12)                                             \
	WIDEN((8*size*group)(w), Y13, Y15); FILTER(Y13); VFMADD231PS Y13, Y12, a             \
	WIDEN((8*size*group)(w)(rowPitch*1), Y13, Y15); FILTER(Y13); VFMADD231PS Y13, Y12, b \
	WIDEN((8*size*group)(w)(rowPitch*2), Y13, Y15); FILTER(Y13); VFMADD231PS Y13, Y12, c \
	WIDEN((8*size*group)(w)(rowPitch3*1), Y13, Y15); FILTER(Y13); VFMADD231PS Y13, Y12, d

#define DOT_ROWS(WIDEN, size, LINES) \
round:                                           \
	ZERO4(Y0, Y1, Y2, Y3)                        \
	ZERO4(Y4, Y5, Y6, Y7)                        \
	LEAQ    (firstRow)(rowPitch*4), ahead        \
	SWEEP(FOUR_ROWS, FETCH4, WIDEN, size, LINES) \
	VADDPS  Y4, Y0, Y0                           \
	VADDPS  Y5, Y1, Y1                           \
	VADDPS  Y6, Y2, Y2                           \
	VADDPS  Y7, Y3, Y3                           \
	SUM_LANES(Y0, Y1, Y2, Y3, X0, X1)            \
	VMOVUPS X0, (out)                            \
	ADDQ    $16, out                             \
	LEAQ    (firstRow)(rowPitch*4), firstRow     \
	NEXT_ROUND

TEXT ·dotRowsSIMD(SB), NOSPLIT, $0-56
	IF_HAS_FROM(ISA_AVX512, 64, n+24(FP), ·dotRowsAVX512)
	ARGUMENTS
	VMOVDQU spreadBF16<>(SB), Y15
	BY_KIND(AX, dotRowsHalf<>, dotRowsBF16<>, dotRowsFloat32<>)

TEXT dotRowsHalf<>(SB), NOSPLIT, $0
	DOT_ROWS(WIDEN_HALF, 2, ONE_LINE)

TEXT dotRowsBF16<>(SB), NOSPLIT, $0
	DOT_ROWS(WIDEN_BF16, 2, ONE_LINE)

TEXT dotRowsFloat32<>(SB), NOSPLIT, $0
	DOT_ROWS(WIDEN_FLOAT32, 4, TWO_LINES)

// Three rows by four inputs. That leaves no register for BF16's control.

#define inPitch R13
#define inPitch3 R14
#define outPitch rowPitch3

#define ADD_INPUT(a, b, c) \
	VFMADD231PS Y12, Y15, a \
	VFMADD231PS Y13, Y15, b \
	VFMADD231PS Y14, Y15, c

// This has twelve sums of its own.
#define BLOCK(WIDEN, size, group, FILTER, unusedA, unusedB, unusedC, unusedD) \
	WIDEN((8*size*group)(w), Y12, spreadBF16<>(SB)); FILTER(Y12)               \
	WIDEN((8*size*group)(w)(rowPitch*1), Y13, spreadBF16<>(SB)); FILTER(Y13)   \
	WIDEN((8*size*group)(w)(rowPitch*2), Y14, spreadBF16<>(SB)); FILTER(Y14)   \
	VMOVUPS (32*group)(in), Y15; FILTER(Y15); ADD_INPUT(Y0, Y1, Y2)            \
	VMOVUPS (32*group)(in)(inPitch*1), Y15; FILTER(Y15); ADD_INPUT(Y3, Y4, Y5) \
	VMOVUPS (32*group)(in)(inPitch*2), Y15; FILTER(Y15); ADD_INPUT(Y6, Y7, Y8) \
	VMOVUPS (32*group)(in)(inPitch3*1), Y15; FILTER(Y15); ADD_INPUT(Y9, Y10, Y11)

#define STORE3(a, b, c, low) \
	SUM_LANES(a, b, c, c, low, X15) \
	VMOVUPS low, (AX)               \
	ADDQ    outPitch, AX

#define DOT_BLOCK(WIDEN, size, LINES) \
round:                                       \
	ZERO4(Y0, Y1, Y2, Y3)                    \
	ZERO4(Y4, Y5, Y6, Y7)                    \
	ZERO4(Y8, Y9, Y10, Y11)                  \
	LEAQ (firstRow)(rowPitch*2), ahead       \
	ADDQ rowPitch, ahead                     \
	SWEEP(BLOCK, FETCH3, WIDEN, size, LINES) \
	MOVQ out, AX                             \
	STORE3(Y0, Y1, Y2, X0)                   \
	STORE3(Y3, Y4, Y5, X3)                   \
	STORE3(Y6, Y7, Y8, X6)                   \
	STORE3(Y9, Y10, Y11, X9)                 \
	ADDQ $12, out                            \
	LEAQ (firstRow)(rowPitch*2), firstRow    \
	ADDQ rowPitch, firstRow                  \
	NEXT_ROUND

TEXT ·dotBlockSIMD(SB), NOSPLIT, $0-72
	ARGUMENTS
	MOVQ sumsPitch+56(FP), outPitch
	MOVQ inputPitch+64(FP), inPitch
	LEAQ (inPitch)(inPitch*2), inPitch3
	BY_KIND(AX, dotBlockHalf<>, dotBlockBF16<>, dotBlockFloat32<>)

TEXT dotBlockHalf<>(SB), NOSPLIT, $0
	DOT_BLOCK(WIDEN_HALF, 2, ONE_LINE)

TEXT dotBlockBF16<>(SB), NOSPLIT, $0
	DOT_BLOCK(WIDEN_BF16, 2, ONE_LINE)

TEXT dotBlockFloat32<>(SB), NOSPLIT, $0
	DOT_BLOCK(WIDEN_FLOAT32, 4, TWO_LINES)
