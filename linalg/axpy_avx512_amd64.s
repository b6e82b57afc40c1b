//go:build !purego

#include "kinds_amd64.h"
#include "../internal/isa/avx512.h"

// The AVX-512 bodies of axpy_amd64.s.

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

#define ARGUMENTS \
	SETUP_WIDE_BF16               \
	MOVQ sums+0(FP), firstSum     \
	MOVQ factors+8(FP), factor    \
	MOVQ weights+16(FP), firstRow \
	MOVQ n+24(FP), length         \
	MOVQ k+32(FP), AX

// These add to sum the 16 elements that are offset bytes on from w.

#define ONE_ROW(WIDEN, offset, sum) WIDEN(offset(w), Y12, Z12); VFMADD231PS Z12, Z8, sum

#define FOUR_ROWS(WIDEN, offset, sum) \
	WIDEN(offset(w), Y12, Z12); VFMADD231PS Z12, Z8, sum              \
	WIDEN(offset(w)(rowPitch*1), Y12, Z12); VFMADD231PS Z12, Z9, sum  \
	WIDEN(offset(w)(rowPitch*2), Y12, Z12); VFMADD231PS Z12, Z10, sum \
	WIDEN(offset(w)(rowPitch3*1), Y12, Z12); VFMADD231PS Z12, Z11, sum

#define gains Z13

#define ADD_SQUARE(centre, sum) VFMSUB213PS centre, gains, Z12; VFMADD231PS Z12, Z12, sum

#define FOUR_SQUARES(WIDEN, offset, sum) \
	WIDEN(offset(w), Y12, Z12); ADD_SQUARE(Z8, sum)              \
	WIDEN(offset(w)(rowPitch*1), Y12, Z12); ADD_SQUARE(Z9, sum)  \
	WIDEN(offset(w)(rowPitch*2), Y12, Z12); ADD_SQUARE(Z10, sum) \
	WIDEN(offset(w)(rowPitch3*1), Y12, Z12); ADD_SQUARE(Z11, sum)

#define NO_FETCH(offset)

// SWEEP goes along the rows once.
#define SWEEP(ROWS, FETCH, WIDEN, MASKED, size, LINES) \
	MOVQ      firstRow, w                                                      \
	MOVQ      firstSum, out                                                    \
	LEAQ      -32(length), left                                                \
	PCALIGN   $32                                                              \
block:                                                                         \
	LINES(FETCH)                                                               \
	VMOVUPS   (out), Z0; ROWS(WIDEN, (0*size), Z0); VMOVUPS Z0, (out)          \
	VMOVUPS   64(out), Z1; ROWS(WIDEN, (16*size), Z1); VMOVUPS Z1, 64(out)     \
	ADDQ      $(32*size), w                                                    \
	ADDQ      $(32*size), ahead                                                \
	SUBQ      $-128, out                                                       \
	SUBQ      $32, left                                                        \
	JGE       block                                                            \
	ADDQ      $32, left                                                        \
	JEQ       swept                                                            \
group:                                                                         \
	FIRST_LANES(left, K1)                                                      \
	VMOVUPS.Z (out), K1, Z0; ROWS(MASKED, (0*size), Z0); VMOVUPS Z0, K1, (out) \
	ADDQ      $(16*size), w                                                    \
	ADDQ      $64, out                                                         \
	SUBQ      $16, left                                                        \
	JGT       group                                                            \
swept:

#define AXPY(WIDEN, MASKED, size, LINES) \
	VBROADCASTSS (factor), Z8                            \
	SWEEP(ONE_ROW, NO_FETCH, WIDEN, MASKED, size, LINES) \
	VZEROUPPER                                           \
	RET

BODY(·axpyAVX512, 0)
	ARGUMENTS
	BY_KIND(AX, axpyHalfAVX512<>, axpyBF16AVX512<>, axpyFloat32AVX512<>)

TEXT axpyHalfAVX512<>(SB), NOSPLIT, $0
	AXPY(WIDE_HALF, WIDE_HALF_MASKED, 2, ONE_LINE)

TEXT axpyBF16AVX512<>(SB), NOSPLIT, $0
	AXPY(WIDE_BF16, WIDE_BF16_MASKED, 2, ONE_LINE)

TEXT axpyFloat32AVX512<>(SB), NOSPLIT, $0
	AXPY(WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4, TWO_LINES)

#define ADD_ROWS(ROWS, WIDEN, MASKED, size, LINES) \
round:                                              \
	VBROADCASTSS (factor), Z8                       \
	VBROADCASTSS 4(factor), Z9                      \
	VBROADCASTSS 8(factor), Z10                     \
	VBROADCASTSS 12(factor), Z11                    \
	LEAQ         (firstRow)(rowPitch*4), ahead      \
	SWEEP(ROWS, FETCH4, WIDEN, MASKED, size, LINES) \
	ADDQ         $16, factor                        \
	LEAQ         (firstRow)(rowPitch*4), firstRow   \
	DECQ         roundsLeft                         \
	JNE          round                              \
	VZEROUPPER                                      \
	RET

BODY(·addRowsAVX512, 0)
	ARGUMENTS
	MOVQ pitch+40(FP), rowPitch
	MOVQ rounds+48(FP), roundsLeft
	LEAQ (rowPitch)(rowPitch*2), rowPitch3
	BY_KIND(AX, addRowsHalfAVX512<>, addRowsBF16AVX512<>, addRowsFloat32AVX512<>)

TEXT addRowsHalfAVX512<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, WIDE_HALF, WIDE_HALF_MASKED, 2, ONE_LINE)

TEXT addRowsBF16AVX512<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, WIDE_BF16, WIDE_BF16_MASKED, 2, ONE_LINE)

TEXT addRowsFloat32AVX512<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4, TWO_LINES)

BODY(·addSquaresAVX512, 0)
	ARGUMENTS
	MOVQ         pitch+40(FP), rowPitch
	MOVQ         rounds+48(FP), roundsLeft
	VBROADCASTSS gain+56(FP), gains
	LEAQ         (rowPitch)(rowPitch*2), rowPitch3
	BY_KIND(AX, addSquaresHalfAVX512<>, addSquaresBF16AVX512<>, addSquaresFloat32AVX512<>)

TEXT addSquaresHalfAVX512<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, WIDE_HALF, WIDE_HALF_MASKED, 2, ONE_LINE)

TEXT addSquaresBF16AVX512<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, WIDE_BF16, WIDE_BF16_MASKED, 2, ONE_LINE)

TEXT addSquaresFloat32AVX512<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4, TWO_LINES)
