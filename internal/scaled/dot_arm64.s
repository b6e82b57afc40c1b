//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// kernels.go has the idea, and kernels_simd.go the contract. Inputs are in their own order.

#define nextSums 0
#define x 1
#define task 2
#define table 3
#define codes 4 // to 7, one for each stream
#define codes1 5
#define codes2 6
#define codes3 7
#define blocks 8
#define blocks1 9
#define blocks2 10
#define blocks3 11
#define tileScale 12
#define roundsLeft 13
#define stepsLeft 14
#define tileLeft 15
#define scratch 16
#define distance 17
#define blocksPerStep 19

// Row k of a tile is summed in Vk and V(k+4), and its whole tiles in V(k+8).
#define totals 8
#define inputs 12 // 32 of them, to 19

#define HALF_PLAN dotJob_half(R(task))
#include "read_arm64.h"

#define EACH_ROW(ROW, at) \
	LDP_Q_POST(inputs, inputs+1, x, 32)   \
	LDP_Q_POST(inputs+2, inputs+3, x, 32) \
	LDP_Q_POST(inputs+4, inputs+5, x, 32) \
	LDP_Q_POST(inputs+6, inputs+7, x, 32) \
	ROW(at, codes, blocks, 0, 4)          \
	ROW(at, codes1, blocks1, 1, 5)        \
	ROW(at, codes2, blocks2, 2, 6)        \
	ROW(at, codes3, blocks3, 3, 7)

#define ADD_TO_FOUR(r, a, b, c, d) \
	ADD R(r), R(a) \
	ADD R(r), R(b) \
	ADD R(r), R(c) \
	ADD R(r), R(d)

#define ZERO4(first) \
	MOVI_2D(first)   \
	MOVI_2D(first+1) \
	MOVI_2D(first+2) \
	MOVI_2D(first+3)

#define END_TILE(k) \
	MOVD  (dotJob_tilesApart+8*k)(R(task)), R(scratch) \
	ADD   R(tileScale), R(scratch)                     \
	FMOVS 0(R(scratch)), F(t)                          \
	FADD_4S(k, k, k+4)                                 \
	FMLA_4S_LANE(totals+k, k, t, 0)

// ROUNDS is a kernel. CHECK may spoil the sums in V0.
#define ROUNDS(ROW, CHECK) \
round:                                                            \
	MOVD   input+8(FP), R(x)                                      \
	MOVD   dotJob_steps(R(task)), R(stepsLeft)                    \
	MOVD   dotJob_firstSteps(R(task)), R(tileLeft)                \
	MOVI_2D(seen)                                                 \
	ZERO4(totals)                                                 \
tile:                                                             \
	CMP    R(stepsLeft), R(tileLeft)                              \
	CSEL   GT, R(stepsLeft), R(tileLeft), R(tileLeft)             \
	SUB    R(tileLeft), R(stepsLeft)                              \
	ZERO4(0)                                                      \
	ZERO4(4)                                                      \
step:                                                             \
	EACH_ROW(ROW, 0)                                              \
	EACH_ROW(ROW, 1)                                              \
	ADD_TO_FOUR(blocksPerStep, blocks, blocks1, blocks2, blocks3) \
	SUBS   $1, R(tileLeft)                                        \
	BNE    step                                                   \
	END_TILE(0)                                                   \
	END_TILE(1)                                                   \
	END_TILE(2)                                                   \
	END_TILE(3)                                                   \
	ADD    $4, R(tileScale)                                       \
	MOVD   dotJob_tileSteps(R(task)), R(tileLeft)                 \
	CBNZ   R(stepsLeft), tile                                     \
	FADDP_4S(0, totals, totals+1)                                 \
	FADDP_4S(1, totals+2, totals+3)                               \
	FADDP_4S(0, 0, 1)                                             \
	CHECK                                                         \
	MOVD   R(nextSums), R(scratch)                                \
	MOVD   dotJob_sumsApart(R(task)), R(distance)                 \
	VST1.P V0.S[0], (R16)(R17)                                    \
	VST1.P V0.S[1], (R16)(R17)                                    \
	VST1.P V0.S[2], (R16)(R17)                                    \
	VST1   V0.S[3], (R16)                                         \
	ADD    $4, R(nextSums)                                        \
	MOVD   (dotJob_skip+distance_codes)(R(task)), R(distance)                 \
	ADD_TO_FOUR(distance, codes, codes1, codes2, codes3)          \
	MOVD   (dotJob_skip+distance_blocks)(R(task)), R(distance)                \
	ADD_TO_FOUR(distance, blocks, blocks1, blocks2, blocks3)      \
	MOVD   (dotJob_skip+distance_tiles)(R(task)), R(distance)                 \
	ADD    R(distance), R(tileScale)                              \
	SUBS   $1, R(roundsLeft)                                      \
	BNE    round                                                  \
	RET

#define POINT_AT_STREAMS(start, apart, a, b, c, d) \
	MOVD start(R(task)), R(a)        \
	MOVD apart(R(task)), R(distance) \
	ADD  R(distance), R(a), R(b)     \
	ADD  R(distance), R(b), R(c)     \
	ADD  R(distance), R(c), R(d)

TEXT ·dotsSIMD(SB), NOSPLIT, $0-24
	MOVD  sums+0(FP), R(nextSums)
	MOVD  job+16(FP), R(task)
	POINT_AT_STREAMS((dotJob_first+place_codes), dotJob_codesApart, codes, codes1, codes2, codes3)
	POINT_AT_STREAMS((dotJob_first+place_blocks), dotJob_blocksApart, blocks, blocks1, blocks2, blocks3)
	MOVD  (dotJob_first+place_tiles)(R(task)), R(tileScale)
	MOVD  dotJob_tables(R(task)), R(table)
	MOVD  dotJob_rounds(R(task)), R(roundsLeft)
	MOVD  dotJob_blocksPerStep(R(task)), R(blocksPerStep)
	MOVBU dotJob_body(R(task)), R(distance)
	CMP   $const_bodyNibbles, R(distance)
	BLT   bytes
	SET_UP_NIBBLES
	BGT   2(PC)
	JMP   dotNibbles<>(SB)
	JMP   dotShortNibbles<>(SB)

bytes:
	CMP   $const_bodyBytes, R(distance)
	SET_UP_BYTES
	BNE   2(PC)
	JMP   dotBytes<>(SB)
	JMP   dotByteBlocks<>(SB)

// ADD_SIXTEEN takes the weights in t to w. FIRST may start a afresh.
#define ADD_SIXTEEN(FIRST, from, a, b) \
	FIRST(a, t, from)     \
	FMLA_4S(b, u, from+1) \
	FMLA_4S(a, v, from+2) \
	FMLA_4S(b, w, from+3)

#define SIXTEEN_BYTES(FIRST, row, from, a, b) \
	READ_BYTES(row) \
	ADD_SIXTEEN(FIRST, from, a, b)

#define BYTES(at, row, scales, a, b) \
	SIXTEEN_BYTES(FMLA_4S, row, inputs, a, b) \
	SIXTEEN_BYTES(FMLA_4S, row, inputs+4, a, b)

#define BYTE_BLOCK(at, row, scales, a, b) \
	SIXTEEN_BYTES(FMUL_4S, row, inputs, part, part)   \
	SIXTEEN_BYTES(FMLA_4S, row, inputs+4, part, part) \
	READ_SCALE(at, scales)                            \
	FMLA_4S_LANE(a, part, y, 0)

#define CHECK_BYTES \
	SKIP_IF_ALL_ARE_HALFS \
	CMEQ_16B(0, t, t)

TEXT dotBytes<>(SB), NOSPLIT, $0
	ROUNDS(BYTES, CHECK_BYTES)

TEXT dotByteBlocks<>(SB), NOSPLIT, $0
	ROUNDS(BYTE_BLOCK, CHECK_BYTES)

#define SIXTEEN_NIBBLES(indexes, from, a, b) \
	LOOK_UP_NIBBLES(indexes) \
	ADD_SIXTEEN(FMLA_4S, from, a, b)

#define BLOCK(at, row, scales, a, b) \
	READ_NIBBLES(row)                \
	READ_TABLES(at, scales)          \
	SIXTEEN_NIBBLES(t, inputs, a, b) \
	SIXTEEN_NIBBLES(second, inputs+4, a, b)

#define TWO_BLOCKS(at, row, scales, a, b) \
	READ_NIBBLES(row)                \
	READ_TABLES(2*at, scales)        \
	SIXTEEN_NIBBLES(t, inputs, a, b) \
	READ_TABLES(2*at+1, scales)      \
	SIXTEEN_NIBBLES(second, inputs+4, a, b)

#define NO_CHECK

TEXT dotNibbles<>(SB), NOSPLIT, $0
	ROUNDS(BLOCK, NO_CHECK)

TEXT dotShortNibbles<>(SB), NOSPLIT, $0
	ROUNDS(TWO_BLOCKS, NO_CHECK)
