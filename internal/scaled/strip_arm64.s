//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// The strip kernel in NEON. strip_simd.go has the contract.
//
// A DECODE hands half a step's weights, sixteen at a time, to a USE. USE(k, s) takes
// the k-th sixteen of the step, for the row whose sums start at register s.

#define nextSums 0
#define x 1
#define task 2
#define table 3
#define codes 4
#define blocks 5
#define ahead 6
#define codes2 7 // These three are the second row's.
#define blocks2 8
#define ahead2 9
#define nextPlace 10
#define laterInputs 11
#define tileScale 12
#define roundsLeft 13
#define stepsLeft 14
#define tileLeft 15
#define scratch 16
#define distance 17
#define blocksPerStep 19
#define terms 20
#define secondPlace 21

// The sums are V0 to V7, and their whole tiles V8 to V15. byFactor has sums in all sixteen.
#define totals 8
#define inputs 16 // to 19
#define factor 16
#define unit 31

#define HALF_PLAN stripJob_half(R(task))
#include "read_arm64.h"

// How many bytes after one input's step the next one's lies.
#define INPUT (4*const_dotStep)

#define ADD_SIXTEEN(a, b, c, d, x0, x1, x2, x3) \
	FMLA_4S(a, t, x0) \
	FMLA_4S(b, u, x1) \
	FMLA_4S(c, v, x2) \
	FMLA_4S(d, w, x3)

#define TIMES_INPUT(from, offset, a, b, c, d) \
	LDP_Q(inputs, inputs+1, from, offset)      \
	LDP_Q(inputs+2, inputs+3, from, offset+32) \
	ADD_SIXTEEN(a, b, c, d, inputs, inputs+1, inputs+2, inputs+3)

#define TO_FOUR(from, k, s) \
	TIMES_INPUT(from, 64*(k), s, s, s, s)                 \
	TIMES_INPUT(from, 64*(k)+INPUT, s+1, s+1, s+1, s+1)   \
	TIMES_INPUT(from, 64*(k)+2*INPUT, s+2, s+2, s+2, s+2) \
	TIMES_INPUT(from, 64*(k)+3*INPUT, s+3, s+3, s+3, s+3)

#define BY_ONE(k, s) TIMES_INPUT(x, 64*(k), s, s+1, s+2, s+3)
#define BY_FOUR(k, s) TO_FOUR(x, k, s)
#define BY_ITSELF(k, s) ADD_SIXTEEN(s, s+1, s+2, s+3, t, u, v, w)
#define BY_FACTOR(k, s) ADD_SIXTEEN(4*(k), 4*(k)+1, 4*(k)+2, 4*(k)+3, factor, factor, factor, factor)
#define BY_EIGHT(k, s) \
	TO_FOUR(x, k, 0) \
	TO_FOUR(laterInputs, k, 4)

#define BYTES(USE, at, row, scales, s) \
	READ_BYTES(row) \
	USE(2*at, s)    \
	READ_BYTES(row) \
	USE(2*at+1, s)

#define READ_SCALED_BYTES(row) \
	READ_BYTES(row)          \
	FMUL_4S_LANE(t, t, y, 0) \
	FMUL_4S_LANE(u, u, y, 0) \
	FMUL_4S_LANE(v, v, y, 0) \
	FMUL_4S_LANE(w, w, y, 0)

// A block's scale goes on its weights, with the plan's unit, so that no product is smaller than the weight.
#define BYTE_BLOCK(USE, at, row, scales, s) \
	READ_SCALE(at, scales) \
	FMUL_4S(y, y, unit)    \
	READ_SCALED_BYTES(row) \
	USE(2*at, s)           \
	READ_SCALED_BYTES(row) \
	USE(2*at+1, s)

#define NIBBLES(USE, at, row, scales, s) \
	READ_NIBBLES(row)       \
	READ_TABLES(at, scales) \
	LOOK_UP_NIBBLES(t)      \
	USE(2*at, s)            \
	LOOK_UP_NIBBLES(second) \
	USE(2*at+1, s)

#define SHORT_NIBBLES(USE, at, row, scales, s) \
	READ_NIBBLES(row)           \
	READ_TABLES(2*at, scales)   \
	LOOK_UP_NIBBLES(t)          \
	USE(2*at, s)                \
	READ_TABLES(2*at+1, scales) \
	LOOK_UP_NIBBLES(second)     \
	USE(2*at+1, s)

// STEP takes a row's step, and leaves its pointers at the next.
#define STEP(DECODE, USE, row, scales, toFetch, s) \
	ADD  R(toFetch), R(row), R(scratch) \
	PRFM (R16), PLDL2KEEP               \
	DECODE(USE, 0, row, scales, s)      \
	DECODE(USE, 1, row, scales, s)      \
	ADD  R(blocksPerStep), R(scales)

#define STEPS_OF_TWO_ROWS(label, DECODE, USE, count) \
label:                                            \
	STEP(DECODE, USE, codes, blocks, ahead, 0)    \
	STEP(DECODE, USE, codes2, blocks2, ahead2, 4) \
	ADD  $(count*INPUT), R(x)                     \
	SUBS $1, R(tileLeft)                          \
	BNE  label

// AIM points at the row whose place is at a register, and finds how far on to prefetch.
#define AIM(at, row, scales, toFetch) \
	MOVD stripJob_placesAhead(R(task)), R(scratch) \
	ADD  R(at), R(scratch)                         \
	MOVD place_codes(R(scratch)), R(toFetch)       \
	MOVD place_codes(R(at)), R(row)                \
	SUB  R(row), R(toFetch)                        \
	MOVD stripJob_codesAhead(R(task)), R(scratch)  \
	ADD  R(scratch), R(toFetch)                    \
	MOVD stripJob_codes(R(task)), R(scratch)       \
	ADD  R(scratch), R(row)                        \
	MOVD place_blocks(R(at)), R(scales)            \
	MOVD stripJob_blockCodes(R(task)), R(scratch)  \
	ADD  R(scratch), R(scales)

#define TILE_SCALE(at, scale) \
	MOVD  place_tiles(R(at)), R(scratch) \
	ADD   R(tileScale), R(scratch)       \
	FMOVS 0(R(scratch)), F(scale)

// WITH_SCALES gives each sum its row's scale.
#define WITH_SCALES(DO) \
	TILE_SCALE(nextPlace, t)   \
	TILE_SCALE(secondPlace, u) \
	DO(0, t)                   \
	DO(1, t)                   \
	DO(2, t)                   \
	DO(3, t)                   \
	DO(4, u)                   \
	DO(5, u)                   \
	DO(6, u)                   \
	DO(7, u)

#define SCALE(sum, scale) FMUL_4S_LANE(sum, sum, scale, 0)
#define ADD_TO_TOTAL(sum, scale) FMLA_4S_LANE(totals+sum, sum, scale, 0)

#define ZERO8(first) \
	MOVI_2D(first)   \
	MOVI_2D(first+1) \
	MOVI_2D(first+2) \
	MOVI_2D(first+3) \
	MOVI_2D(first+4) \
	MOVI_2D(first+5) \
	MOVI_2D(first+6) \
	MOVI_2D(first+7)

// ADD_ACROSS adds the lanes of each of four registers to one lane of sum. y spoils them, if it is a NaN.
#define ADD_ACROSS(sum, first) \
	FADDP_4S(t, first, first+1)   \
	FADDP_4S(u, first+2, first+3) \
	FADDP_4S(t, t, u)             \
	FADD_4S(t, t, y)              \
	FADD_4S(sum, sum, t)

#define SUM_STRIPS(DECODE, CHECK) \
	ADD  $stripJob_places, R(task), R(nextPlace)      \
	MOVD stripJob_rounds(R(task)), R(roundsLeft)      \
round:                                                \
	MOVD stripJob_secondPlace(R(task)), R(scratch)    \
	ADD  R(scratch), R(nextPlace), R(secondPlace)     \
	AIM(nextPlace, codes, blocks, ahead)              \
	AIM(secondPlace, codes2, blocks2, ahead2)         \
	MOVD input+8(FP), R(x)                            \
	MOVD stripJob_tileScales(R(task)), R(tileScale)   \
	MOVD stripJob_steps(R(task)), R(stepsLeft)        \
	MOVD stripJob_firstSteps(R(task)), R(tileLeft)    \
	MOVI_2D(seen)                                     \
	ZERO8(totals)                                     \
tile:                                                 \
	CMP  R(stepsLeft), R(tileLeft)                    \
	CSEL GT, R(stepsLeft), R(tileLeft), R(tileLeft)   \
	SUB  R(tileLeft), R(stepsLeft)                    \
	ZERO8(0)                                          \
	CMP  $const_byFour, R(terms)                      \
	BEQ  byFour                                       \
	BGT  byEight                                      \
	CMP  $const_byOne, R(terms)                       \
	BEQ  byOne                                        \
	STEPS_OF_TWO_ROWS(byItself, DECODE, BY_ITSELF, 0) \
	WITH_SCALES(SCALE)                                \
	B    endTile                                      \
	STEPS_OF_TWO_ROWS(byOne, DECODE, BY_ONE, 1)       \
	B    endTile                                      \
byEight:                                              \
	ADD  $(4*INPUT), R(x), R(laterInputs)             \
	STEP(DECODE, BY_EIGHT, codes, blocks, ahead, 0)   \
	ADD  $(8*INPUT), R(x)                             \
	SUBS $1, R(tileLeft)                              \
	BNE  byEight                                      \
	B    endTile                                      \
	STEPS_OF_TWO_ROWS(byFour, DECODE, BY_FOUR, 4)     \
endTile:                                              \
	WITH_SCALES(ADD_TO_TOTAL)                         \
	ADD  $4, R(tileScale)                             \
	MOVD stripJob_tileSteps(R(task)), R(tileLeft)     \
	CBNZ R(stepsLeft), tile                           \
	CHECK                                             \
	LDP_Q(0, 1, nextSums, 0)                          \
	ADD_ACROSS(0, totals)                             \
	ADD_ACROSS(1, totals+4)                           \
	STP_Q(0, 1, nextSums, 0)                          \
	ADD  $32, R(nextSums)                             \
	ADD  $place__size, R(secondPlace), R(nextPlace)   \
	SUBS $1, R(roundsLeft)                            \
	BNE  round                                        \
	RET

#define EACH_PAIR_OF_SUMS(DO) \
	DO(0, 1, nextSums, 0)     \
	DO(2, 3, nextSums, 32)    \
	DO(4, 5, nextSums, 64)    \
	DO(6, 7, nextSums, 96)    \
	DO(8, 9, nextSums, 128)   \
	DO(10, 11, nextSums, 160) \
	DO(12, 13, nextSums, 192) \
	DO(14, 15, nextSums, 224)

#define SPOIL_AND_STORE(a, b, to, offset) \
	FADD_4S(a, a, y) \
	FADD_4S(b, b, y) \
	STP_Q(a, b, to, offset)

#define GO_DOWN(field, r) \
	MOVD (stripJob_down+field)(R(task)), R(scratch) \
	ADD  R(scratch), R(r)

// ADD_STRIPS keeps one step's sums in registers, and goes down the rows. A step takes size bytes.
#define ADD_STRIPS(DECODE, size, CHECK) \
	MOVD  stripJob_codes(R(task)), R(codes2)         \
	MOVD  stripJob_blockCodes(R(task)), R(blocks2)   \
	MOVD  stripJob_steps(R(task)), R(stepsLeft)      \
	MOVD  stripJob_codesAhead(R(task)), R(ahead)     \
step:                                                \
	MOVD  R(codes2), R(codes)                        \
	MOVD  R(blocks2), R(blocks)                      \
	MOVD  input+8(FP), R(x)                          \
	MOVD  stripJob_tileScales(R(task)), R(tileScale) \
	MOVD  stripJob_rounds(R(task)), R(roundsLeft)    \
	MOVI_2D(seen)                                    \
	EACH_PAIR_OF_SUMS(LDP_Q)                         \
row:                                                 \
	VLD1R.P 4(R1), [V16.S4]                          \
	FMOVS 0(R(tileScale)), F(t)                      \
	FMUL_4S_LANE(factor, factor, t, 0)               \
	STEP(DECODE, BY_FACTOR, codes, blocks, ahead, 0) \
	SUB   $size, R(codes)                            \
	SUB   R(blocksPerStep), R(blocks)                \
	GO_DOWN(place_codes, codes)                      \
	GO_DOWN(place_blocks, blocks)                    \
	GO_DOWN(place_tiles, tileScale)                  \
	SUBS  $1, R(roundsLeft)                          \
	BNE   row                                        \
	CHECK                                            \
	EACH_PAIR_OF_SUMS(SPOIL_AND_STORE)               \
	ADD   $INPUT, R(nextSums)                        \
	ADD   $size, R(codes2)                           \
	ADD   R(blocksPerStep), R(blocks2)               \
	SUBS  $1, R(stepsLeft)                           \
	BNE   step                                       \
	RET

// A CHECK leaves NaNs in y if the sums must be NaN, and otherwise zeros.
#define NO_CHECK MOVI_2D(y)
#define CHECK_BYTES \
	MOVI_2D(y)            \
	SKIP_IF_ALL_ARE_HALFS \
	CMEQ_16B(y, t, t)

// KERNELS is the two kernels of one body.
#define KERNELS(DECODE, size, CHECK) \
	CMP $const_byFactor, R(terms) \
	BEQ addStrips                 \
	SUM_STRIPS(DECODE, CHECK)     \
addStrips:                        \
	ADD_STRIPS(DECODE, size, CHECK)

#define GO_IF(body, name) \
	CMP $(body), R(scratch) \
	BNE 2(PC)               \
	JMP name(SB)

TEXT ·stripsSIMD(SB), NOSPLIT, $0-24
	MOVD  sums+0(FP), R(nextSums)
	MOVD  job+16(FP), R(task)
	MOVD  stripJob_tables(R(task)), R(table)
	MOVD  stripJob_blocksPerStep(R(task)), R(blocksPerStep)
	MOVBU stripJob_terms(R(task)), R(terms)
	FMOVS stripJob_unit(R(task)), F(unit)
	MOVBU stripJob_body(R(task)), R(scratch)
	GO_IF(const_bodyBytes, stripBytes<>)
	GO_IF(const_bodyByteBlocks, stripByteBlocks<>)
	GO_IF(const_bodyNibbles, stripNibbles<>)
	JMP   stripShortNibbles<>(SB)

TEXT stripBytes<>(SB), NOSPLIT, $0
	SET_UP_BYTES
	KERNELS(BYTES, 64, CHECK_BYTES)

TEXT stripByteBlocks<>(SB), NOSPLIT, $0
	SET_UP_BYTES
	KERNELS(BYTE_BLOCK, 64, CHECK_BYTES)

TEXT stripNibbles<>(SB), NOSPLIT, $0
	SET_UP_NIBBLES
	KERNELS(NIBBLES, 32, NO_CHECK)

TEXT stripShortNibbles<>(SB), NOSPLIT, $0
	SET_UP_NIBBLES
	KERNELS(SHORT_NIBBLES, 32, NO_CHECK)
