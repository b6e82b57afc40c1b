//go:build !purego

#include "kinds_arm64.h"

#define to 0
#define toPitch 1
#define rowsLeft 3

#define ARGUMENTS \
	MOVD dst+0(FP), R(to)             \
	MOVD src+8(FP), R(firstRow)       \
	MOVD k+16(FP), R(scratch)         \
	MOVD dstPitch+24(FP), R(toPitch)  \
	MOVD srcPitch+32(FP), R(rowPitch) \
	MOVD rows+40(FP), R(rowsLeft)

#define lineCount 11
#define lineStep 12
#define linesLeft 13
#define out 14

// The runs are too short for the CPU to see a stream, so prefetch eight rows on.
#define WIDEN_ROWS(READ, shift) \
row:                                         \
	MOVD R(firstRow), R(row0)                \
	MOVD R(to), R(out)                       \
	MOVD R(lineCount), R(linesLeft)          \
line:                                        \
	ADD  R(rowPitch)<<3, R(row0), R(scratch) \
	PRFM 0(R(scratch)), PLDL1KEEP            \
	READ(row0, 0, 1)                         \
	READ(row0, 2, 3)                         \
	STP_Q(0, 1, out, 0)                      \
	STP_Q(2, 3, out, 32)                     \
	ADD  R(lineStep), R(out)                 \
	SUBS $1, R(linesLeft)                    \
	BNE  line                                \
	ADD  R(rowPitch), R(firstRow)            \
	ADD  R(toPitch), R(to)                   \
	SUBS $1, R(rowsLeft)                     \
	BNE  row                                 \
	RET

TEXT ·widenSIMD(SB), NOSPLIT, $0-64
	ARGUMENTS
	MOVD lines+48(FP), R(lineCount)
	MOVD linePitch+56(FP), R(lineStep)
	BY_KIND(scratch, widenHalf<>, widenBF16<>, widenFloat32<>)

TEXT widenHalf<>(SB), NOSPLIT, $0
	WIDEN_ROWS(READ_HALF, 1)

TEXT widenBF16<>(SB), NOSPLIT, $0
	WIDEN_ROWS(READ_BF16, 1)

TEXT widenFloat32<>(SB), NOSPLIT, $0
	WIDEN_ROWS(READ_FLOAT32, 2)

#define row4 11
#define row5 12
#define row6 13
#define row7 14
#define groupTo 15
#define groupsLeft 17

#define WRITE(i) \
	STP_Q(16+i, i, to, 0) \
	ADD R(toPitch), R(to)

// A block is eight rows by eight columns. This goes down each group of columns.
#define TRANSPOSE(READ, shift) \
group:                                     \
	MOVD R(groupTo), R(to)                 \
	MOVD rows+40(FP), R(rowsLeft)          \
	POINT_AT_ROWS(firstRow)                \
	ADD  R(rowPitch)<<2, R(row0), R(row4)  \
	ADD  R(rowPitch)<<2, R(row1), R(row5)  \
	ADD  R(rowPitch)<<2, R(row2), R(row6)  \
	ADD  R(rowPitch)<<2, R(row3), R(row7)  \
block:                                     \
	READ_ROWS(READ, KEEP)                  \
	READ(row4, 0, 4)                       \
	READ(row5, 1, 5)                       \
	READ(row6, 2, 6)                       \
	READ(row7, 3, 7)                       \
	TRANSPOSE4(16); TRANSPOSE4(0)          \
	WRITE(0); WRITE(1); WRITE(2); WRITE(3) \
	SUBS $4, R(rowsLeft)                   \
	BLE  nextGroup                         \
	TRANSPOSE4(20); TRANSPOSE4(4)          \
	WRITE(4); WRITE(5); WRITE(6); WRITE(7) \
	SUBS $4, R(rowsLeft)                   \
	BGT  block                             \
nextGroup:                                 \
	ADD  $32, R(groupTo)                   \
	ADD  R(rowPitch)<<3, R(firstRow)       \
	SUBS $1, R(groupsLeft)                 \
	BNE  group                             \
	RET

TEXT ·transposeSIMD(SB), NOSPLIT, $0-56
	ARGUMENTS
	MOVD R(to), R(groupTo)
	MOVD groups+48(FP), R(groupsLeft)
	BY_KIND(scratch, transposeHalf<>, transposeBF16<>, transposeFloat32<>)

TEXT transposeHalf<>(SB), NOSPLIT, $0
	TRANSPOSE(READ_HALF, 1)

TEXT transposeBF16<>(SB), NOSPLIT, $0
	TRANSPOSE(READ_BF16, 1)

TEXT transposeFloat32<>(SB), NOSPLIT, $0
	TRANSPOSE(READ_FLOAT32, 2)

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD size+8(FP), R1

twoLines:
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	ADD  $128, R0
	SUBS $128, R1
	BGT  twoLines
	RET
