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

#define ADD_ROW(WIDEN, address, by, sum) \
	WIDEN(address, Y12, control) \
	VFMADD231PS Y12, by, sum

#define ONE_ROW(WIDEN, offset, sum) ADD_ROW(WIDEN, offset(w), Y8, sum)

#define FOUR_ROWS(WIDEN, offset, sum) \
	ADD_ROW(WIDEN, offset(w), Y8, sum)              \
	ADD_ROW(WIDEN, offset(w)(rowPitch*1), Y9, sum)  \
	ADD_ROW(WIDEN, offset(w)(rowPitch*2), Y10, sum) \
	ADD_ROW(WIDEN, offset(w)(rowPitch3*1), Y11, sum)

#define GROUP(ROWS, WIDEN, size, group, sum) \
	VMOVUPS (32*group)(out), sum     \
	ROWS(WIDEN, (8*size*group), sum) \
	VMOVUPS sum, (32*group)(out)

#define NO_FETCH(offset)

#define FETCH4(offset) \
	PREFETCHT1 offset(ahead)             \
	PREFETCHT1 offset(ahead)(rowPitch*1) \
	PREFETCHT1 offset(ahead)(rowPitch*2) \
	PREFETCHT1 offset(ahead)(rowPitch3*1)

// SWEEP goes along the rows once. The last group is computed first and stored
// last, so it may overlap the one before it.
#define SWEEP(ROWS, FETCH, WIDEN, size, LINES) \
	LEAQ    (-8*size)(firstRow)(length*size), w \
	VMOVUPS -32(firstSum)(length*4), last       \
	ROWS(WIDEN, 0, last)                        \
	MOVQ    firstRow, w                         \
	MOVQ    firstSum, out                       \
	MOVQ    length, left                        \
	SUBQ    $32, left                           \
	JLT     groups                              \
	PCALIGN $32                                 \
block:                                          \
	LINES(FETCH)                                \
	GROUP(ROWS, WIDEN, size, 0, Y0)             \
	GROUP(ROWS, WIDEN, size, 1, Y1)             \
	GROUP(ROWS, WIDEN, size, 2, Y2)             \
	GROUP(ROWS, WIDEN, size, 3, Y3)             \
	ADDQ    $(32*size), w                       \
	ADDQ    $(32*size), ahead                   \
	SUBQ    $-128, out                          \
	SUBQ    $32, left                           \
	JGE     block                               \
groups:                                         \
	ADDQ    $(32-8), left                       \
	JLE     swept                               \
group:                                          \
	GROUP(ROWS, WIDEN, size, 0, Y0)             \
	ADDQ    $(8*size), w                        \
	ADDQ    $32, out                            \
	SUBQ    $8, left                            \
	JGT     group                               \
swept:                                          \
	VMOVUPS last, -32(firstSum)(length*4)

#define AXPY(WIDEN, size, LINES) \
	VBROADCASTSS (factor), Y8                    \
	SWEEP(ONE_ROW, NO_FETCH, WIDEN, size, LINES) \
	VZEROUPPER                                   \
	RET

TEXT ·axpySIMD(SB), NOSPLIT, $0-40
	ARGUMENTS
	EACH_KIND(AXPY, AX, axpyHalf<>, axpyBF16<>, axpyFloat32<>)

// Four rows share each load and store of the sums, and prefetch the next four.
#define ADD_ROWS(WIDEN, size, LINES) \
round:                                            \
	VBROADCASTSS (factor), Y8                     \
	VBROADCASTSS 4(factor), Y9                    \
	VBROADCASTSS 8(factor), Y10                   \
	VBROADCASTSS 12(factor), Y11                  \
	LEAQ         (firstRow)(rowPitch*4), ahead    \
	SWEEP(FOUR_ROWS, FETCH4, WIDEN, size, LINES)  \
	ADDQ         $16, factor                      \
	LEAQ         (firstRow)(rowPitch*4), firstRow \
	DECQ         roundsLeft                       \
	JNE          round                            \
	VZEROUPPER                                    \
	RET

TEXT ·addRowsSIMD(SB), NOSPLIT, $0-56
	ARGUMENTS
	MOVQ pitch+40(FP), rowPitch
	MOVQ rounds+48(FP), roundsLeft
	LEAQ (rowPitch)(rowPitch*2), rowPitch3
	EACH_KIND(ADD_ROWS, AX, addRowsHalf<>, addRowsBF16<>, addRowsFloat32<>)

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
