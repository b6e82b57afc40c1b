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
	MOVQ sums+0(FP), out                   \
	MOVQ input+8(FP), firstInput           \
	MOVQ weights+16(FP), firstRow          \
	MOVQ n+24(FP), length                  \
	MOVQ k+32(FP), AX                      \
	MOVQ pitch+40(FP), rowPitch            \
	MOVQ rounds+48(FP), roundsLeft         \
	LEAQ (rowPitch)(rowPitch*2), rowPitch3

#define KEEP(y)
#define MASK(y) VANDPS (AX), y, y

// SWEEP goes along the rows once. EVEN and ODD take a group each, and pass what
// they load through their last argument.
#define SWEEP(EVEN, ODD, FETCH, WIDEN, size, LINES) \
	MOVQ firstRow, w            \
	MOVQ firstInput, in         \
	MOVQ length, left           \
	SUBQ $32, left              \
	JLT  groups                 \
	PCALIGN $32                 \
block:                          \
	LINES(FETCH)                \
	EVEN(WIDEN, size, 0, KEEP)  \
	ODD(WIDEN, size, 1, KEEP)   \
	EVEN(WIDEN, size, 2, KEEP)  \
	ODD(WIDEN, size, 3, KEEP)   \
	ADDQ $(32*size), w          \
	ADDQ $(32*size), ahead      \
	SUBQ $-128, in              \
	SUBQ $32, left              \
	JGE  block                  \
groups:                         \
	ADDQ $(32-8), left          \
	JLT  tail                   \
group:                          \
	EVEN(WIDEN, size, 0, KEEP)  \
	ADDQ $(8*size), w           \
	ADDQ $32, in                \
	SUBQ $8, left               \
	JGE  group                  \
tail:                           \
	LEAQ (w)(left*size), w      \
	LEAQ (in)(left*4), in       \
	ADDQ $8, left               \
	JEQ  swept                  \
	TAIL_MASK(left)             \
	ODD(WIDEN, size, 0, MASK)   \
swept:

#define FETCH3(offset) \
	PREFETCHT1 offset(ahead)             \
	PREFETCHT1 offset(ahead)(rowPitch*1) \
	PREFETCHT1 offset(ahead)(rowPitch*2)

#define FETCH4(offset) \
	FETCH3(offset) \
	PREFETCHT1 offset(ahead)(rowPitch3*1)

#define NEXT_ROUND \
	DECQ roundsLeft \
	JNE  round      \
	VZEROUPPER      \
	RET

// Four rows by one input, with two sums for each row.

#define ROW(WIDEN, FILTER, address, sum) \
	WIDEN(address, Y13, Y15) \
	FILTER(Y13)              \
	VFMADD231PS Y13, Y12, sum

#define FOUR_ROWS(WIDEN, size, group, FILTER, a, b, c, d) \
	VMOVUPS (32*group)(in), Y12                          \
	FILTER(Y12)                                          \
	ROW(WIDEN, FILTER, (8*size*group)(w), a)             \
	ROW(WIDEN, FILTER, (8*size*group)(w)(rowPitch*1), b) \
	ROW(WIDEN, FILTER, (8*size*group)(w)(rowPitch*2), c) \
	ROW(WIDEN, FILTER, (8*size*group)(w)(rowPitch3*1), d)

#define EVEN_ROWS(WIDEN, size, group, FILTER) FOUR_ROWS(WIDEN, size, group, FILTER, Y0, Y1, Y2, Y3)
#define ODD_ROWS(WIDEN, size, group, FILTER) FOUR_ROWS(WIDEN, size, group, FILTER, Y4, Y5, Y6, Y7)

#define DOT_ROWS(WIDEN, size, LINES) \
round:                                                     \
	ZERO4(Y0, Y1, Y2, Y3)                                  \
	ZERO4(Y4, Y5, Y6, Y7)                                  \
	LEAQ    (firstRow)(rowPitch*4), ahead                  \
	SWEEP(EVEN_ROWS, ODD_ROWS, FETCH4, WIDEN, size, LINES) \
	VADDPS  Y4, Y0, Y0                                     \
	VADDPS  Y5, Y1, Y1                                     \
	VADDPS  Y6, Y2, Y2                                     \
	VADDPS  Y7, Y3, Y3                                     \
	SUM_LANES(Y0, Y1, Y2, Y3, X0, X1)                      \
	VMOVUPS X0, (out)                                      \
	ADDQ    $16, out                                       \
	LEAQ    (firstRow)(rowPitch*4), firstRow               \
	NEXT_ROUND

TEXT ·dotRowsSIMD(SB), NOSPLIT, $0-56
	ARGUMENTS
	VMOVDQU spreadBF16<>(SB), Y15
	EACH_KIND(DOT_ROWS, AX, dotRowsHalf<>, dotRowsBF16<>, dotRowsFloat32<>)

// Three rows by four inputs. That leaves no register for BF16's control.

#define inPitch R13
#define inPitch3 R14
#define outPitch rowPitch3

#define INPUT(FILTER, address, a, b, c) \
	VMOVUPS     address, Y15 \
	FILTER(Y15)              \
	VFMADD231PS Y12, Y15, a  \
	VFMADD231PS Y13, Y15, b  \
	VFMADD231PS Y14, Y15, c

#define BLOCK(WIDEN, size, group, FILTER) \
	WIDEN((8*size*group)(w), Y12, spreadBF16<>(SB))             \
	WIDEN((8*size*group)(w)(rowPitch*1), Y13, spreadBF16<>(SB)) \
	WIDEN((8*size*group)(w)(rowPitch*2), Y14, spreadBF16<>(SB)) \
	FILTER(Y12); FILTER(Y13); FILTER(Y14)                       \
	INPUT(FILTER, (32*group)(in), Y0, Y1, Y2)                   \
	INPUT(FILTER, (32*group)(in)(inPitch*1), Y3, Y4, Y5)        \
	INPUT(FILTER, (32*group)(in)(inPitch*2), Y6, Y7, Y8)        \
	INPUT(FILTER, (32*group)(in)(inPitch3*1), Y9, Y10, Y11)

#define STORE3(a, b, c, low) \
	SUM_LANES(a, b, c, c, low, X15) \
	VMOVUPS low, (AX)               \
	ADDQ    outPitch, AX

#define DOT_BLOCK(WIDEN, size, LINES) \
round:                                              \
	ZERO4(Y0, Y1, Y2, Y3)                           \
	ZERO4(Y4, Y5, Y6, Y7)                           \
	ZERO4(Y8, Y9, Y10, Y11)                         \
	LEAQ (firstRow)(rowPitch*2), ahead              \
	ADDQ rowPitch, ahead                            \
	SWEEP(BLOCK, BLOCK, FETCH3, WIDEN, size, LINES) \
	MOVQ out, AX                                    \
	STORE3(Y0, Y1, Y2, X0)                          \
	STORE3(Y3, Y4, Y5, X3)                          \
	STORE3(Y6, Y7, Y8, X6)                          \
	STORE3(Y9, Y10, Y11, X9)                        \
	ADDQ $12, out                                   \
	LEAQ (firstRow)(rowPitch*2), firstRow           \
	ADDQ rowPitch, firstRow                         \
	NEXT_ROUND

TEXT ·dotBlockSIMD(SB), NOSPLIT, $0-72
	ARGUMENTS
	MOVQ sumsPitch+56(FP), outPitch
	MOVQ inputPitch+64(FP), inPitch
	LEAQ (inPitch)(inPitch*2), inPitch3
	EACH_KIND(DOT_BLOCK, AX, dotBlockHalf<>, dotBlockBF16<>, dotBlockFloat32<>)
