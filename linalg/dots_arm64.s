//go:build !purego

#include "kinds_arm64.h"

// These take four rows of weights together, so that each load of an input
// serves four sums.

#define left 4
#define in0 11
#define in1 12
#define in2 13
#define in3 14
#define outPitch 15
#define inPitch 17

#define ARGUMENTS \
	MOVD sums+0(FP), R(firstSum)     \
	MOVD input+8(FP), R(firstInput)  \
	MOVD weights+16(FP), R(firstRow) \
	MOVD n+24(FP), R(length)         \
	MOVD k+32(FP), R(scratch)        \
	MOVD pitch+40(FP), R(rowPitch)   \
	MOVD rounds+48(FP), R(roundsLeft)

// ADD_INPUT adds the products of a group's halves to four sums from low, and from high.
#define ADD_INPUT(low, high) \
	FMLA_4S(low, 16, 24)    \
	FMLA_4S(low+1, 17, 24)  \
	FMLA_4S(low+2, 18, 24)  \
	FMLA_4S(low+3, 19, 24)  \
	FMLA_4S(high, 20, 25)   \
	FMLA_4S(high+1, 21, 25) \
	FMLA_4S(high+2, 22, 25) \
	FMLA_4S(high+3, 23, 25)

// SWEEP goes along the rows once, and steps back for a masked last group.
#define SWEEP(INPUTS, READ, shift) \
	POINT_AT_ROWS(firstRow)      \
	SUB  $8, R(length), R(left)  \
group:                           \
	READ_ROWS(READ, KEEP)        \
	INPUTS(KEEP)                 \
	SUBS $8, R(left)             \
	BGE  group                   \
	ADD  R(left)<<shift, R(row0) \
	ADD  R(left)<<2, R(in0)      \
	ADDS $8, R(left)             \
	BEQ  swept                   \
	POINT_AT_ROWS(row0)          \
	POINT_AT_INPUTS              \
	TAIL_MASK(left)              \
	READ_ROWS(READ, MASK)        \
	INPUTS(MASK)                 \
swept:

#define POINT_AT_INPUTS \
	ADD R(inPitch), R(in0), R(in1) \
	ADD R(inPitch), R(in1), R(in2) \
	ADD R(inPitch), R(in2), R(in3)

#define ONE_INPUT(FILTER) READ_FLOAT32(in0, 24, 25); FILTER(24, 25); ADD_INPUT(0, 4)

#define DOT_ROWS(READ, shift) \
round:                            \
	ZERO8(0)                      \
	MOVD R(firstInput), R(in0)    \
	SWEEP(ONE_INPUT, READ, shift) \
	FADD_4S(0, 0, 4)              \
	FADD_4S(1, 1, 5)              \
	FADD_4S(2, 2, 6)              \
	FADD_4S(3, 3, 7)              \
	SUM_LANES(0, 1, 2, 3)         \
	STR_Q_POST(0, firstSum, 16)   \
	NEXT_ROUND

TEXT ·dotRowsSIMD(SB), NOSPLIT, $0-56
	ARGUMENTS
	BY_KIND(scratch, dotRowsHalf<>, dotRowsBF16<>, dotRowsFloat32<>)

TEXT dotRowsHalf<>(SB), NOSPLIT, $0
	DOT_ROWS(READ_HALF, 1)

TEXT dotRowsBF16<>(SB), NOSPLIT, $0
	DOT_ROWS(READ_BF16, 1)

TEXT dotRowsFloat32<>(SB), NOSPLIT, $0
	DOT_ROWS(READ_FLOAT32, 2)

#define FOUR_INPUTS(FILTER) \
	READ_FLOAT32(in0, 24, 25); FILTER(24, 25); ADD_INPUT(0, 0) \
	READ_FLOAT32(in1, 24, 25); FILTER(24, 25); ADD_INPUT(4, 4) \
	READ_FLOAT32(in2, 24, 25); FILTER(24, 25); ADD_INPUT(8, 8) \
	READ_FLOAT32(in3, 24, 25); FILTER(24, 25); ADD_INPUT(12, 12)

#define STORE4(v) \
	SUM_LANES(v, v+1, v+2, v+3) \
	STR_Q(v, scratch, 0)        \
	ADD R(outPitch), R(scratch)

#define DOT_BLOCK(READ, shift) \
round:                                          \
	ZERO8(0)                                    \
	ZERO8(8)                                    \
	MOVD R(firstInput), R(in0)                  \
	POINT_AT_INPUTS                             \
	SWEEP(FOUR_INPUTS, READ, shift)             \
	MOVD R(firstSum), R(scratch)                \
	STORE4(0); STORE4(4); STORE4(8); STORE4(12) \
	ADD  $16, R(firstSum)                       \
	NEXT_ROUND

TEXT ·dotBlockSIMD(SB), NOSPLIT, $0-72
	ARGUMENTS
	MOVD sumsPitch+56(FP), R(outPitch)
	MOVD inputPitch+64(FP), R(inPitch)
	BY_KIND(scratch, dotBlockHalf<>, dotBlockBF16<>, dotBlockFloat32<>)

TEXT dotBlockHalf<>(SB), NOSPLIT, $0
	DOT_BLOCK(READ_HALF, 1)

TEXT dotBlockBF16<>(SB), NOSPLIT, $0
	DOT_BLOCK(READ_BF16, 1)

TEXT dotBlockFloat32<>(SB), NOSPLIT, $0
	DOT_BLOCK(READ_FLOAT32, 2)
