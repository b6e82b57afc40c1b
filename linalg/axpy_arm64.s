//go:build !purego

#include "kinds_arm64.h"

#define left 4
#define out 11
#define lastSum 12

#define by 8

#define ARGUMENTS \
	MOVD sums+0(FP), R(firstSum)      \
	MOVD factors+8(FP), R(firstInput) \
	MOVD weights+16(FP), R(firstRow)  \
	MOVD n+24(FP), R(length)          \
	MOVD k+32(FP), R(scratch)

#define ADD_ROW(i, a, b) \
	FMLA_4S_LANE(a, 16+i, by, i) \
	FMLA_4S_LANE(b, 20+i, by, i)

#define ONE_ROW(READ, a, b) \
	READ(row0, 16, 20) \
	ADD_ROW(0, a, b)

#define FOUR_ROWS(READ, a, b) \
	READ(row0, 16, 20) \
	READ(row1, 17, 21) \
	READ(row2, 18, 22) \
	READ(row3, 19, 23) \
	ADD_ROW(0, a, b)   \
	ADD_ROW(1, a, b)   \
	ADD_ROW(2, a, b)   \
	ADD_ROW(3, a, b)

#define gains 9
#define minusOnes 10

// ADD_SQUARE takes four weights of row i. Multiplying by -1 is how NEON takes one lane of a register from all.
#define ADD_SQUARE(i, weights, sum) \
	FMUL_4S(weights, weights, gains)        \
	FMLA_4S_LANE(weights, minusOnes, by, i) \
	FMLA_4S(sum, weights, weights)

#define FOUR_SQUARES(READ, a, b) \
	READ(row0, 16, 20); ADD_SQUARE(0, 16, a); ADD_SQUARE(0, 20, b) \
	READ(row1, 17, 21); ADD_SQUARE(1, 17, a); ADD_SQUARE(1, 21, b) \
	READ(row2, 18, 22); ADD_SQUARE(2, 18, a); ADD_SQUARE(2, 22, b) \
	READ(row3, 19, 23); ADD_SQUARE(3, 19, a); ADD_SQUARE(3, 23, b)

// SWEEP goes along the rows once. The last group is computed first and stored
// last, so it may overlap the one before it.
#define SWEEP(ROWS, READ, shift) \
	SUB  $8, R(length), R(left)               \
	ADD  R(left)<<2, R(firstSum), R(lastSum)  \
	ADD  R(left)<<shift, R(firstRow), R(row0) \
	POINT_AT_ROWS(row0)                       \
	LDP_Q(2, 3, lastSum, 0)                   \
	ROWS(READ, 2, 3)                          \
	POINT_AT_ROWS(firstRow)                   \
	MOVD R(firstSum), R(out)                  \
	CBZ  R(left), swept                       \
group:                                        \
	LDP_Q(0, 1, out, 0)                       \
	ROWS(READ, 0, 1)                          \
	STP_Q_POST(0, 1, out, 32)                 \
	SUBS $8, R(left)                          \
	BGT  group                                \
swept:                                        \
	STP_Q(2, 3, lastSum, 0)

#define AXPY(READ, shift) \
	LDR_S(by, firstInput, 0)    \
	SWEEP(ONE_ROW, READ, shift) \
	RET

TEXT ·axpySIMD(SB), NOSPLIT, $0-40
	ARGUMENTS
	BY_KIND(scratch, axpyHalf<>, axpyBF16<>, axpyFloat32<>)

TEXT axpyHalf<>(SB), NOSPLIT, $0
	AXPY(READ_HALF, 1)

TEXT axpyBF16<>(SB), NOSPLIT, $0
	AXPY(READ_BF16, 1)

TEXT axpyFloat32<>(SB), NOSPLIT, $0
	AXPY(READ_FLOAT32, 2)

// Four rows share each load and store of the sums.
#define ADD_ROWS(ROWS, READ, shift) \
round:                             \
	LDR_Q_POST(by, firstInput, 16) \
	SWEEP(ROWS, READ, shift)       \
	NEXT_ROUND

TEXT ·addRowsSIMD(SB), NOSPLIT, $0-56
	ARGUMENTS
	MOVD pitch+40(FP), R(rowPitch)
	MOVD rounds+48(FP), R(roundsLeft)
	BY_KIND(scratch, addRowsHalf<>, addRowsBF16<>, addRowsFloat32<>)

TEXT addRowsHalf<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, READ_HALF, 1)

TEXT addRowsBF16<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, READ_BF16, 1)

TEXT addRowsFloat32<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_ROWS, READ_FLOAT32, 2)

TEXT ·addSquaresSIMD(SB), NOSPLIT, $0-60
	MOVWU gain+56(FP), R(scratch)
	DUP_4S(gains, scratch)
	MOVD  $0xbf800000, R(scratch) // -1
	DUP_4S(minusOnes, scratch)
	ARGUMENTS
	MOVD  pitch+40(FP), R(rowPitch)
	MOVD  rounds+48(FP), R(roundsLeft)
	BY_KIND(scratch, addSquaresHalf<>, addSquaresBF16<>, addSquaresFloat32<>)

TEXT addSquaresHalf<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, READ_HALF, 1)

TEXT addSquaresBF16<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, READ_BF16, 1)

TEXT addSquaresFloat32<>(SB), NOSPLIT, $0
	ADD_ROWS(FOUR_SQUARES, READ_FLOAT32, 2)

TEXT ·scaleSIMD(SB), NOSPLIT, $0-20
	MOVD  y+0(FP), R(out)
	MOVD  n+8(FP), R(left)
	FMOVS alpha+16(FP), F(by)

group:
	LDP_Q(0, 1, out, 0)
	FMUL_4S_LANE(0, 0, by, 0)
	FMUL_4S_LANE(1, 1, by, 0)
	STP_Q_POST(0, 1, out, 32)
	SUBS $8, R(left)
	BGT  group
	RET
