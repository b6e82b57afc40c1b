//go:build !purego

#include "strip_amd64.h"

#define HALF_PLAN stripJob_half(task)
#include "read_amd64.h"

// The strip kernel in AVX2. A DECODE takes half a step, in the order of avx2Orders.

#define VECTOR_SIZE 32
#define S0 Y0
#define S1 Y1
#define S2 Y2
#define S3 Y3
#define S4 Y4
#define S5 Y5
#define S6 Y6
#define S7 Y7

#define FOLD_SUMS
#define EACH_OF_STEP(DO) EACH_SUM(DO)

#define ONE_ROW(DECODE, USE) \
	DECODE(USE, 0, (codes), (blocks), S0, S1, S2, S3) \
	DECODE(USE, 1, (codes), (blocks), S0, S1, S2, S3)

#define TWO_ROWS(DECODE, USE) \
	DECODE(USE, 0, (codes), (blocks), S0, S1, S2, S3)   \
	DECODE(USE, 0, (codes2), (blocks2), S4, S5, S6, S7) \
	DECODE(USE, 1, (codes), (blocks), S0, S1, S2, S3)   \
	DECODE(USE, 1, (codes2), (blocks2), S4, S5, S6, S7)

#define ACROSS_SUMS(DECODE, USE) \
	DECODE(USE, 0, (codes), (blocks), S0, S1, S2, S3) \
	DECODE(USE, 1, (codes), (blocks), S4, S5, S6, S7)

// USE_HALVES takes the Halfs that a reader left in u and v.
#define USE_HALVES(USE, FINISH, at, a, b, c, d) \
	WIDEN(X9, t, u)               \
	FINISH(t, u)                  \
	USE(t, 4*at, a, a, b, c, d)   \
	USE(u, 4*at+1, b, a, b, c, d) \
	WIDEN(X10, t, v)              \
	FINISH(t, v)                  \
	USE(t, 4*at+2, c, a, b, c, d) \
	USE(v, 4*at+3, d, a, b, c, d)

#define AS_THEY_ARE(w0, w1)
#define TIMES_PART(w0, w1) \
	VMULPS part, w0, w0 \
	VMULPS part, w1, w1

// A block's scale goes on its weights, with the plan's unit, so that no product is smaller than the weight.
#define USE_BLOCK(USE, at, scales, a, b, c, d) \
	MOVBLZX      (at)scales, AX                         \
	VBROADCASTSS weightTables_Scales(table)(AX*4), part \
	VBROADCASTSS stripJob_unit(task), t                 \
	VMULPS       t, part, part                          \
	USE_HALVES(USE, TIMES_PART, at, a, b, c, d)

#define BYTES(USE, at, row, scales, a, b, c, d) \
	READ_BYTES(at, row) \
	USE_HALVES(USE, AS_THEY_ARE, at, a, b, c, d)

#define TOP_BYTES(USE, at, row, scales, a, b, c, d) \
	READ_TOP_BYTES(at, row) \
	USE_HALVES(USE, AS_THEY_ARE, at, a, b, c, d)

#define BYTE_BLOCK(USE, at, row, scales, a, b, c, d) \
	READ_BYTES(at, row) \
	USE_BLOCK(USE, at, scales, a, b, c, d)

#define TOP_BYTE_BLOCK(USE, at, row, scales, a, b, c, d) \
	READ_TOP_BYTES(at, row) \
	USE_BLOCK(USE, at, scales, a, b, c, d)

#define SIX_BLOCK(USE, at, row, scales, a, b, c, d) \
	READ_SIXES(at, row) \
	USE_BLOCK(USE, at, scales, a, b, c, d)

#define USE_NIBBLES(USE, at, a, b, c, d) \
	LOOK_UP_NIBBLES                  \
	VPSLLD $16, t, v                 \
	VPAND  highWord, t, t            \
	VPSLLD $16, u, part              \
	VPAND  highWord, u, u            \
	USE(v, 4*at, a, a, b, c, d)      \
	USE(t, 4*at+1, b, a, b, c, d)    \
	USE(part, 4*at+2, c, a, b, c, d) \
	USE(u, 4*at+3, d, a, b, c, d)

#define NIBBLES(USE, at, row, scales, a, b, c, d) \
	READ_BLOCK(at, row, scales) \
	USE_NIBBLES(USE, at, a, b, c, d)

#define SHORT_NIBBLES(USE, at, row, scales, a, b, c, d) \
	READ_TWO_BLOCKS(at, row, scales) \
	USE_NIBBLES(USE, at, a, b, c, d)

TEXT ·stripsSIMD(SB), NOSPLIT, $0-24
	READ_JOB
	GO_IF(const_bodyNibbles, stripNibbles<>)
	GO_IF(const_bodyShortNibbles, stripShortNibbles<>)
	GO_IF(const_bodySixBlocks, stripSixBlocks<>)
	MOVQ HALF_PLAN, AX
	CMPL halfPlan_SpareBits(AX), $0
	JEQ  topBytes
	GO_IF(const_bodyBytes, stripBytes<>)
	JMP  stripByteBlocks<>(SB)

topBytes:
	GO_IF(const_bodyBytes, stripTopBytes<>)
	JMP stripTopByteBlocks<>(SB)

BODY(stripBytes<>, FRAME)
	SET_UP_BYTES
	KERNELS(BYTES, 64, CHECK_BYTES)

BODY(stripByteBlocks<>, FRAME)
	SET_UP_BYTES
	KERNELS(BYTE_BLOCK, 64, CHECK_BYTES)

BODY(stripTopBytes<>, FRAME)
	SET_UP_BYTES
	KERNELS(TOP_BYTES, 64, NO_CHECK)

BODY(stripTopByteBlocks<>, FRAME)
	SET_UP_BYTES
	KERNELS(TOP_BYTE_BLOCK, 64, NO_CHECK)

BODY(stripSixBlocks<>, FRAME)
	SET_UP_SIXES
	KERNELS(SIX_BLOCK, 48, NO_CHECK)

BODY(stripNibbles<>, FRAME)
	SET_UP_NIBBLES(blockShifts)
	KERNELS(NIBBLES, 32, NO_CHECK)

BODY(stripShortNibbles<>, FRAME)
	SET_UP_NIBBLES(twoBlockShifts)
	KERNELS(SHORT_NIBBLES, 32, NO_CHECK)
