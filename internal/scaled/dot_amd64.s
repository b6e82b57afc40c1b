//go:build !purego

#include "dot_amd64.h"

#define HALF_PLAN dotJob_half(task)
#include "read_amd64.h"

// Row k of a tile is summed in Yk and Y(k+4), and its whole tiles in the frame.
#define total(k) (16+32*k)(SP)

#define EACH_SUM(DO_ONE) \
	DO_ONE(0, Y0, Y4) \
	DO_ONE(1, Y1, Y5) \
	DO_ONE(2, Y2, Y6) \
	DO_ONE(3, Y3, Y7)

#define CLEAR_ROW(k, a, b) \
	VMOVUPS seen, total(k) \
	VMOVUPS seen, total((k+4))

#define START_ROUND \
	VPXOR seen, seen, seen \
	EACH_SUM(CLEAR_ROW)

#define HALF_STEP(ROW, READ, ADD, ALSO, at) \
	ROW(READ, ADD, ALSO, at, (codes), (blocks), Y0, Y4)                        \
	ROW(READ, ADD, ALSO, at, (codes)(apart*1), (blocks)(blockApart*1), Y1, Y5) \
	ROW(READ, ADD, ALSO, at, (codes)(apart*2), (blocks)(blockApart*2), Y2, Y6) \
	ROW(READ, ADD, ALSO, at, (codes)(apart3*1), (blocks)(blockApart3*1), Y3, Y7)

#define STEP(ROW, READ, ADD, ALSO) \
	HALF_STEP(ROW, READ, ADD, ALSO, 0) \
	HALF_STEP(ROW, READ, ADD, ALSO, 1)

#define SCALE_ROW(k, a, b) \
	MOVQ         (dotJob_tilesApart+8*k)(task), AX \
	VBROADCASTSS (tileScale)(AX*1), t              \
	VFMADD213PS  total(k), t, a                    \
	VFMADD213PS  total((k+4)), t, b                \
	VMOVUPS      a, total(k)                       \
	VMOVUPS      b, total((k+4))

#define END_TILE EACH_SUM(SCALE_ROW)
#define END_ROUND

#define ADD_AT(ADD, w0, w1, offset, a, b) \
	ADD(w0, w1, (offset)(x), (offset+32)(x), (second+offset)(x), (second+offset+32)(x), a, b)

TEXT ·dotsSIMD(SB), NOSPLIT, $0-24
	READ_JOB
	CMPL    BX, $const_bodyNibbles
	JLT     bytes
	JGT     2(PC)
	JMP     dotNibbles<>(SB)
	JMP     dotShortNibbles<>(SB)

bytes:
	CMPL BX, $const_bodySixBlocks
	JNE  2(PC)
	JMP  dotSixBlocks<>(SB)
	MOVQ dotJob_half(task), AX
	CMPL halfPlan_SpareBits(AX), $0
	JEQ  topBytes
	CMPL BX, $const_bodyBytes
	JNE  2(PC)
	JMP  dotBytes<>(SB)
	JMP  dotByteBlocks<>(SB)

topBytes:
	CMPL BX, $const_bodyBytes
	JNE  2(PC)
	JMP  dotTopBytes<>(SB)
	JMP  dotTopByteBlocks<>(SB)

#define BYTES(READ, ADD, ALSO, at, row, scales, a, b) \
	READ(at, row)                   \
	WIDEN(X9, t, u)                 \
	ADD_AT(ADD, t, u, 128*at, a, b) \
	WIDEN(X10, t, v)                \
	ADD_AT(ADD, t, v, 128*at+64, a, b)

#define ADD_SIXTEEN(FIRST, w0, w1, offset, sum) \
	FIRST       (offset)(x), w0, sum \
	VFMADD231PS (offset+32)(x), w1, sum

#define ADD_SCALED(scale, block, sum) VFMADD231PS scale, block, sum

// The block is summed in part, and for a second input in t.
#define BYTE_BLOCK(READ, ADD, ALSO, at, row, scales, a, b) \
	READ(at, row)                                             \
	WIDEN(X9, t, u)                                           \
	ADD_SIXTEEN(VMULPS, t, u, 128*at, part)                   \
	ALSO(ADD_SIXTEEN(VMULPS, t, u, second+128*at, t))         \
	WIDEN(X10, u, v)                                          \
	ADD_SIXTEEN(VFMADD231PS, u, v, 128*at+64, part)           \
	ALSO(ADD_SIXTEEN(VFMADD231PS, u, v, second+128*at+64, t)) \
	MOVBLZX      (at)scales, AX                               \
	VBROADCASTSS weightTables_Scales(table)(AX*4), u          \
	ADD_SCALED(u, part, a)                                    \
	ALSO(ADD_SCALED(u, t, b))

BODY(dotBytes<>, 272)
	SET_UP_BYTES
	ROUNDS(BYTES, READ_BYTES, 64, NO_BLOCKS, CHECK_BYTES)

BODY(dotByteBlocks<>, 272)
	SET_UP_BYTES
	ROUNDS(BYTE_BLOCK, READ_BYTES, 64, NEXT_BLOCKS, CHECK_BYTES)

BODY(dotTopBytes<>, 272)
	SET_UP_BYTES
	ROUNDS(BYTES, READ_TOP_BYTES, 64, NO_BLOCKS, NO_CHECK)

BODY(dotTopByteBlocks<>, 272)
	SET_UP_BYTES
	ROUNDS(BYTE_BLOCK, READ_TOP_BYTES, 64, NEXT_BLOCKS, NO_CHECK)

BODY(dotSixBlocks<>, 272)
	SET_UP_SIXES
	ROUNDS(BYTE_BLOCK, READ_SIXES, 48, NEXT_BLOCKS, NO_CHECK)

#define ADD_PAIRS(ADD, y, offset, a, b) \
	VPSLLD $16, y, v      \
	VPAND  highWord, y, y \
	ADD_AT(ADD, v, y, offset, a, b)

#define NIBBLES(READ, ADD, ALSO, at, row, scales, a, b) \
	READ(at, row, scales)           \
	LOOK_UP_NIBBLES                 \
	ADD_PAIRS(ADD, t, 128*at, a, b) \
	ADD_PAIRS(ADD, u, 128*at+64, a, b)

BODY(dotNibbles<>, 272)
	SET_UP_NIBBLES(blockShifts)
	ROUNDS(NIBBLES, READ_BLOCK, 32, NEXT_BLOCKS, NO_CHECK)

BODY(dotShortNibbles<>, 272)
	SET_UP_NIBBLES(twoBlockShifts)
	ROUNDS(NIBBLES, READ_TWO_BLOCKS, 32, NEXT_BLOCKS, NO_CHECK)
