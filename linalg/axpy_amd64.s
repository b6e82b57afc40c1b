//go:build !purego

#include "kinds_amd64.h"

#define firstSum DX
#define factor DI
#define firstRow SI
#define length R8
#define rowPitch BX
#define rowPitch3 R9
#define roundsLeft R10
#define w R11
#define out R12
#define left CX
#define ahead AX

#define last Y4
#define control Y15

#define ARGUMENTS \
	MOVQ    sums+0(FP), firstSum     \
	MOVQ    factors+8(FP), factor    \
	MOVQ    weights+16(FP), firstRow \
	MOVQ    n+24(FP), length         \
	MOVQ    k+32(FP), AX             \
	VMOVDQU spreadBF16<>(SB), control

// These load the sums at address, and add to them the group that is offset bytes on from w.

#define ONE_ROW(WIDEN, offset, address, sum) \
	VMOVUPS address, sum \
	WIDEN(offset(w), Y12, control); VFMADD231PS Y12, Y8, sum

#define FOUR_ROWS(WIDEN, offset, address, sum) \
	VMOVUPS address, sum                                                  \
	WIDEN(offset(w), Y12, control); VFMADD231PS Y12, Y8, sum              \
	WIDEN(offset(w)(rowPitch*1), Y12, control); VFMADD231PS Y12, Y9, sum  \
	WIDEN(offset(w)(rowPitch*2), Y12, control); VFMADD231PS Y12, Y10, sum \
	WIDEN(offset(w)(rowPitch3*1), Y12, control); VFMADD231PS Y12, Y11, sum

#define gains Y13

#define ADD_SQUARE(centre, sum) VFMSUB213PS centre, gains, Y12; VFMADD231PS Y12, Y12, sum

#define FOUR_SQUARES(WIDEN, offset, address, sum) \
	VMOVUPS address, sum                                             \
	WIDEN(offset(w), Y12, control); ADD_SQUARE(Y8, sum)              \
	WIDEN(offset(w)(rowPitch*1), Y12, control); ADD_SQUARE(Y9, sum)  \
	WIDEN(offset(w)(rowPitch*2), Y12, control); ADD_SQUARE(Y10, sum) \
	WIDEN(offset(w)(rowPitch3*1), Y12, control); ADD_SQUARE(Y11, sum)

#define NO_FETCH(offset)

// SWEEP goes along the rows once. The last group is computed first and stored
// last, so it may overlap the one before it.
#define SWEEP(ROWS, FETCH, WIDEN, size, LINES) \
	LEAQ    (-8*size)(firstRow)(length*size), w              \
	ROWS(WIDEN, 0, -32(firstSum)(length*4), last)            \
	MOVQ    firstRow, w                                      \
	MOVQ    firstSum, out                                    \
	MOVQ    length, left                                     \
	SUBQ    $32, left                                        \
	JLT     groups                                           \
	PCALIGN $32                                              \
block:                                                       \
	LINES(FETCH)                                             \
	ROWS(WIDEN, (0*size), 0(out), Y0); VMOVUPS Y0, 0(out)    \
	ROWS(WIDEN, (8*size), 32(out), Y1); VMOVUPS Y1, 32(out)  \
	ROWS(WIDEN, (16*size), 64(out), Y2); VMOVUPS Y2, 64(out) \
	ROWS(WIDEN, (24*size), 96(out), Y3); VMOVUPS Y3, 96(out) \
	ADDQ    $(32*size), w                                    \
	ADDQ    $(32*size), ahead                                \
	SUBQ    $-128, out                                       \
	SUBQ    $32, left                                        \
	JGE     block                                            \
groups:                                                      \
	ADDQ    $(32-8), left                                    \
	JLE     swept                                            \
group:                                                       \
	ROWS(WIDEN, (0*size), 0(out), Y0); VMOVUPS Y0, 0(out)    \
	ADDQ    $(8*size), w                                     \
	ADDQ    $32, out                                         \
	SUBQ    $8, left                                         \
	JGT     group                                            \
swept:                                                       \
	VMOVUPS last, -32(firstSum)(length*4)

#define AXPY(WIDEN, size, LINES) \
	VBROADCASTSS (factor), Y8                    \
	SWEEP(ONE_ROW, NO_FETCH, WIDEN, size, LINES) \
	VZEROUPPER                                   \
	RET

TEXT ·axpySIMD(SB), NOSPLIT, $0-40
	IF_HAS_FROM(ISA_AVX512, 64, n+24(FP), ·axpyAVX512)
	ARGUMENTS
	BY_KIND(AX, axpyHalf<>, axpyBF16<>, axpyFloat32<>)

TEXT axpyHalf<>(SB), NOSPLIT, $0
	AXPY(WIDEN_HALF, 2, ONE_LINE)

TEXT axpyBF16<>(SB), NOSPLIT, $0
	AXPY(WIDEN_BF16, 2, ONE_LINE)

TEXT axpyFloat32<>(SB), NOSPLIT, $0
	AXPY(WIDEN_FLOAT32, 4, TWO_LINES)

// Four rows share each load and store of the sums, and prefetch the next four.
#define ADD_ROWS(ROWS, WIDEN, size, LINES) \
round:                                            \
	VBROADCASTSS (factor), Y8                     \
	VBROADCASTSS 4(factor), Y9                    \
	VBROADCASTSS 8(factor), Y10                   \
	VBROADCASTSS 12(factor), Y11                  \
	LEAQ         (firstRow)(rowPitch*4), ahead    \
	SWEEP(ROWS, FETCH4, WIDEN, size, LINES)       \
	ADDQ         $16, factor                      \
	LEAQ         (firstRow)(rowPitch*4), firstRow \
	DECQ         roundsLeft                       \
	JNE          round                            \
	VZEROUPPER                                    \
	RET

TEXT ·addRowsSIMD(SB), NOSPLIT, $0-56
	IF_HAS_FROM(ISA_AVX512, 64, n+24(FP), ·addRowsAVX512)
	ARGUMENTS
	MOVQ pitch+40(FP), rowPitch
	MOVQ rounds+48(FP), roundsLeft
	LEAQ (rowPitch)(rowPitch*2), rowPitch3
	BY_KIND(AX, addRowsHalf<>, addRowsBF16<>, addRowsFloat32<>)

TEXT addRowsHalf<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, WIDEN_HALF, 2, ONE_LINE)

TEXT addRowsBF16<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, WIDEN_BF16, 2, ONE_LINE)

TEXT addRowsFloat32<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, WIDEN_FLOAT32, 4, TWO_LINES)

TEXT ·addSquaresSIMD(SB), NOSPLIT, $0-60
	IF_HAS_FROM(ISA_AVX512, 64, n+24(FP), ·addSquaresAVX512)
	ARGUMENTS
	MOVQ         pitch+40(FP), rowPitch
	MOVQ         rounds+48(FP), roundsLeft
	VBROADCASTSS gain+56(FP), gains
	LEAQ         (rowPitch)(rowPitch*2), rowPitch3
	BY_KIND(AX, addSquaresHalf<>, addSquaresBF16<>, addSquaresFloat32<>)

TEXT addSquaresHalf<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, WIDEN_HALF, 2, ONE_LINE)

TEXT addSquaresBF16<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, WIDEN_BF16, 2, ONE_LINE)

TEXT addSquaresFloat32<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, WIDEN_FLOAT32, 4, TWO_LINES)

TEXT ·scaleSIMD(SB), NOSPLIT, $0-20
	MOVQ         y+0(FP), out
	MOVQ         n+8(FP), left
	VBROADCASTSS alpha+16(FP), Y8

group:
	VMULPS  (out), Y8, Y0
	VMOVUPS Y0, (out)
	ADDQ    $32, out
	SUBQ    $8, left
	JGT     group
	VZEROUPPER
	RET
