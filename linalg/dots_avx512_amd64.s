//go:build !purego

#include "kinds_amd64.h"
#include "../internal/isa/avx512.h"

// The AVX-512 bodies of dots_amd64.s, which both take four rows a round.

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
	SETUP_WIDE_BF16                \
	MOVQ sums+0(FP), out           \
	MOVQ input+8(FP), firstInput   \
	MOVQ weights+16(FP), firstRow  \
	MOVQ n+24(FP), length          \
	MOVQ k+32(FP), AX              \
	MOVQ pitch+40(FP), rowPitch    \
	MOVQ rounds+48(FP), roundsLeft \
	LEAQ (rowPitch)(rowPitch*2), rowPitch3

// SWEEP goes along the rows once. GROUP is offered two sets of sums by turns.
#define SWEEP(GROUP, WIDEN, MASKED, size, LINES) \
	LEAQ    (firstRow)(rowPitch*4), ahead                       \
	MOVQ    firstRow, w                                         \
	MOVQ    firstInput, in                                      \
	MOVQ    length, left                                        \
	SUBQ    $32, left                                           \
	JLT     tail                                                \
	PCALIGN $32                                                 \
block:                                                          \
	LINES(FETCH4)                                               \
	GROUP(WIDEN, WIDE_FLOAT32, size, 0, Z0, Z1, Z2, Z3)         \
	GROUP(WIDEN, WIDE_FLOAT32, size, 1, Z4, Z5, Z6, Z7)         \
	ADDQ    $(32*size), w                                       \
	ADDQ    $(32*size), ahead                                   \
	SUBQ    $-128, in                                           \
	SUBQ    $32, left                                           \
	JGE     block                                               \
tail:                                                           \
	ADDQ    $32, left                                           \
	JEQ     swept                                               \
group:                                                          \
	FIRST_LANES(left, K1)                                       \
	GROUP(MASKED, WIDE_FLOAT32_MASKED, size, 0, Z0, Z1, Z2, Z3) \
	ADDQ    $(16*size), w                                       \
	ADDQ    $64, in                                             \
	SUBQ    $16, left                                           \
	JGT     group                                               \
swept:

#define WIDEN_ROWS(WIDEN, size, group) \
	WIDEN((16*size*group)(w), Y20, Z20)             \
	WIDEN((16*size*group)(w)(rowPitch*1), Y21, Z21) \
	WIDEN((16*size*group)(w)(rowPitch*2), Y22, Z22) \
	WIDEN((16*size*group)(w)(rowPitch3*1), Y23, Z23)

#define ADD_INPUT(LOAD, address, a, b, c, d) \
	LOAD(address, Y24, Z24) \
	VFMADD231PS Z20, Z24, a \
	VFMADD231PS Z21, Z24, b \
	VFMADD231PS Z22, Z24, c \
	VFMADD231PS Z23, Z24, d

#define NEXT_ROUND \
	ADDQ $16, out                         \
	LEAQ (firstRow)(rowPitch*4), firstRow \
	DECQ roundsLeft                       \
	JNE  round                            \
	VZEROUPPER                            \
	RET

// Four rows by one input, with two sums for each row.

#define FOUR_ROWS(WIDEN, LOAD, size, group, a, b, c, d) \
	WIDEN_ROWS(WIDEN, size, group) \
	ADD_INPUT(LOAD, (64*group)(in), a, b, c, d)

#define DOT_ROWS(WIDEN, MASKED, size, LINES) \
round:                                           \
	ZERO4(X0, X1, X2, X3)                        \
	ZERO4(X4, X5, X6, X7)                        \
	SWEEP(FOUR_ROWS, WIDEN, MASKED, size, LINES) \
	VADDPS       Z4, Z0, Z0                      \
	VADDPS       Z5, Z1, Z1                      \
	VADDPS       Z6, Z2, Z2                      \
	VADDPS       Z7, Z3, Z3                      \
	SUM_QUARTERS(Z0, Z1, Z2, Z3)                 \
	FOLD(Z0, Y0)                                 \
	VEXTRACTF128 $1, Y0, X1                      \
	VADDPS       X1, X0, X0                      \
	VMOVUPS      X0, (out)                       \
	NEXT_ROUND

BODY(·dotRowsAVX512, 0)
	ARGUMENTS
	BY_KIND(AX, dotRowsHalfAVX512<>, dotRowsBF16AVX512<>, dotRowsFloat32AVX512<>)

TEXT dotRowsHalfAVX512<>(SB), NOSPLIT, $0
	DOT_ROWS(WIDE_HALF, WIDE_HALF_MASKED, 2, ONE_LINE)

TEXT dotRowsBF16AVX512<>(SB), NOSPLIT, $0
	DOT_ROWS(WIDE_BF16, WIDE_BF16_MASKED, 2, ONE_LINE)

TEXT dotRowsFloat32AVX512<>(SB), NOSPLIT, $0
	DOT_ROWS(WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4, TWO_LINES)

// Four rows by four inputs.

#define inPitch R13
#define inPitch3 R14

// This has sixteen sums of its own.
#define BLOCK(WIDEN, LOAD, size, group, unusedA, unusedB, unusedC, unusedD) \
	WIDEN_ROWS(WIDEN, size, group)                               \
	ADD_INPUT(LOAD, (64*group)(in), Z0, Z1, Z2, Z3)              \
	ADD_INPUT(LOAD, (64*group)(in)(inPitch*1), Z4, Z5, Z6, Z7)   \
	ADD_INPUT(LOAD, (64*group)(in)(inPitch*2), Z8, Z9, Z10, Z11) \
	ADD_INPUT(LOAD, (64*group)(in)(inPitch3*1), Z12, Z13, Z14, Z15)

#define DOT_BLOCK(WIDEN, MASKED, size, LINES) \
round:                                       \
	ZERO4(X0, X1, X2, X3)                    \
	ZERO4(X4, X5, X6, X7)                    \
	ZERO4(X8, X9, X10, X11)                  \
	ZERO4(X12, X13, X14, X15)                \
	SWEEP(BLOCK, WIDEN, MASKED, size, LINES) \
	SUM_SIXTEEN                              \
	MOVQ          sumsPitch+56(FP), AX       \
	LEAQ          (out)(AX*2), left          \
	VMOVUPS       X0, (out)                  \
	VEXTRACTF32X4 $1, Z0, (out)(AX*1)        \
	VEXTRACTF32X4 $2, Z0, (left)             \
	VEXTRACTF32X4 $3, Z0, (left)(AX*1)       \
	NEXT_ROUND

TEXT ·dotBlockAVX512(SB), NOSPLIT, $0-72
	NEEDS(ISA_AVX512)
	ARGUMENTS
	MOVQ inputPitch+64(FP), inPitch
	LEAQ (inPitch)(inPitch*2), inPitch3
	BY_KIND(AX, dotBlockHalfAVX512<>, dotBlockBF16AVX512<>, dotBlockFloat32AVX512<>)

TEXT dotBlockHalfAVX512<>(SB), NOSPLIT, $0
	DOT_BLOCK(WIDE_HALF, WIDE_HALF_MASKED, 2, ONE_LINE)

TEXT dotBlockBF16AVX512<>(SB), NOSPLIT, $0
	DOT_BLOCK(WIDE_BF16, WIDE_BF16_MASKED, 2, ONE_LINE)

TEXT dotBlockFloat32AVX512<>(SB), NOSPLIT, $0
	DOT_BLOCK(WIDE_FLOAT32, WIDE_FLOAT32_MASKED, 4, TWO_LINES)
