//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/neon.h"

// The strip kernel in NEON. kernels_simd.go has the contract, and strip_body_arm64.h the loops.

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
#define tileAt 12 // from a row's first scale to that of the tile in hand
#define roundsLeft 13
#define stepsLeft 14
#define tileLeft 15
#define scratch 16
#define distance 17
#define blocksPerStep 19
#define terms 20
#define secondPlace 21

// byFactor has other uses for some registers.
#define rowsLeft roundsLeft
#define rowScale tileAt
#define stepCodes codes2
#define stepBlocks blocks2

// The sums are V0 to V7, and their whole tiles V8 to V15. byFactor has sums in all sixteen.
#define totals 8
#define inputs 16 // to 19
#define factor 16
#define unit 31

// byDifference has four sums, and these in place of the others.
#define tileScale 4
#define weightScale 5 // the same, times the block's scale in NVFP4
#define factors 8     // to 11

#define HALF_PLAN stripJob_half(R(task))
#include "read_arm64.h"

// How many bytes after one input's step the next one's lies.
#define INPUT (4*const_Step)

// A USE takes the k-th sixteen weights of a step, which are in t, u, v and w, for the row whose sums start at register s.

#define BY_FACTOR(k, s) ADD_SIXTEEN(4*(k), 4*(k)+1, 4*(k)+2, 4*(k)+3, factor, factor, factor, factor)
#define BY_ITSELF(k, s) ADD_SIXTEEN(s, s+1, s+2, s+3, t, u, v, w)
#define BY_ONE(k, s) TIMES_INPUT(x, 64*(k), s, s+1, s+2, s+3)

#define BY_FOUR(k, s) \
	TIMES_INPUT(x, 64*(k), s, s, s, s)                 \
	TIMES_INPUT(x, 64*(k)+INPUT, s+1, s+1, s+1, s+1)   \
	TIMES_INPUT(x, 64*(k)+2*INPUT, s+2, s+2, s+2, s+2) \
	TIMES_INPUT(x, 64*(k)+3*INPUT, s+3, s+3, s+3, s+3)

// A load reaches only so far, so the last four inputs have a pointer of their own.
#define BY_EIGHT(k, s) \
	TIMES_INPUT(x, 64*(k), 0, 0, 0, 0)                   \
	TIMES_INPUT(x, 64*(k)+INPUT, 1, 1, 1, 1)             \
	TIMES_INPUT(x, 64*(k)+2*INPUT, 2, 2, 2, 2)           \
	TIMES_INPUT(x, 64*(k)+3*INPUT, 3, 3, 3, 3)           \
	TIMES_INPUT(laterInputs, 64*(k), 4, 4, 4, 4)         \
	TIMES_INPUT(laterInputs, 64*(k)+INPUT, 5, 5, 5, 5)   \
	TIMES_INPUT(laterInputs, 64*(k)+2*INPUT, 6, 6, 6, 6) \
	TIMES_INPUT(laterInputs, 64*(k)+3*INPUT, 7, 7, 7, 7)

// The second input has a factor for each column.
#define BY_DIFFERENCE(k, s) \
	LDP_Q(inputs, inputs+1, x, 64*(k))              \
	LDP_Q(inputs+2, inputs+3, x, 64*(k)+32)         \
	LDP_Q(factors, factors+1, x, 64*(k)+INPUT)      \
	LDP_Q(factors+2, factors+3, x, 64*(k)+INPUT+32) \
	SQUARE_DIFFERENCE(0, t)                         \
	SQUARE_DIFFERENCE(1, u)                         \
	SQUARE_DIFFERENCE(2, v)                         \
	SQUARE_DIFFERENCE(3, w)

// The weight is rounded before the input is taken from it.
#define SQUARE_DIFFERENCE(i, weights) \
	FMUL_4S_LANE(factors+i, factors+i, weightScale, 0) \
	FMUL_4S(weights, weights, factors+i)               \
	FSUB_4S(weights, weights, inputs+i)                \
	FMLA_4S(i, weights, weights)

// DECODE_ROUNDED is a step of byDifference. NVFP4 has its own, since a block's scale must first be rounded with the second scale.
#define DECODE_ROUNDED(row, scales) DECODE(BY_DIFFERENCE, row, scales, 0)

#define ADD_SIXTEEN(a, b, c, d, x0, x1, x2, x3) \
	FMLA_4S(a, t, x0) \
	FMLA_4S(b, u, x1) \
	FMLA_4S(c, v, x2) \
	FMLA_4S(d, w, x3)

#define TIMES_INPUT(from, offset, a, b, c, d) \
	LDP_Q(inputs, inputs+1, from, offset)      \
	LDP_Q(inputs+2, inputs+3, from, offset+32) \
	FMLA_4S(a, t, inputs)                      \
	FMLA_4S(b, u, inputs+1)                    \
	FMLA_4S(c, v, inputs+2)                    \
	FMLA_4S(d, w, inputs+3)

// These are the steps of the loops.

#define ADD_FIELD(field, r) \
	MOVD (field)(R(task)), R(scratch) \
	ADD  R(scratch), R(r)

// AIM points at the row whose place is at a register, and finds how far on to prefetch.
#define AIM(at, row, scales, toFetch) \
	MOVD stripJob_placesAhead(R(task)), R(scratch) \
	ADD  R(at), R(scratch)                         \
	MOVD place_codes(R(scratch)), R(toFetch)       \
	MOVD place_codes(R(at)), R(row)                \
	MOVD place_blocks(R(at)), R(scales)            \
	SUB  R(row), R(toFetch)                        \
	ADD_FIELD(stripJob_codesAhead, toFetch)        \
	ADD_FIELD(stripJob_start+distance_codes, row)  \
	ADD_FIELD(stripJob_start+distance_blocks, scales)

#define START_ROUND \
	MOVD input+8(FP), R(x)                                   \
	MOVD (stripJob_start+distance_tiles)(R(task)), R(tileAt) \
	MOVD stripJob_steps(R(task)), R(stepsLeft)               \
	MOVD stripJob_firstSteps(R(task)), R(tileLeft)           \
	MOVI_2D(seen)

// START_TILE takes a tile's steps out of those that are left.
#define START_TILE \
	CMP  R(stepsLeft), R(tileLeft)                  \
	CSEL GT, R(stepsLeft), R(tileLeft), R(tileLeft) \
	SUB  R(tileLeft), R(stepsLeft)

// END_STEP moves on to a row's next scale codes, and prefetches. The readers have moved its codes on.
#define END_STEP(row, scales, toFetch) \
	ADD  R(blocksPerStep), R(scales)    \
	ADD  R(toFetch), R(row), R(scratch) \
	PRFM (R16), PLDL2KEEP

#define LOAD_SCALE(at, scale) \
	MOVD  place_tiles(R(at)), R(scratch) \
	ADD   R(tileAt), R(scratch)          \
	FMOVS 0(R(scratch)), F(scale)

// WITH_SCALES does something to each sum and its row's scale.
#define WITH_SCALES(DO) \
	LOAD_SCALE(nextPlace, t)               \
	LOAD_SCALE(secondPlace, u)             \
	DO(0, t); DO(1, t); DO(2, t); DO(3, t) \
	DO(4, u); DO(5, u); DO(6, u); DO(7, u)

#define SCALE(sum, scale) FMUL_4S_LANE(sum, sum, scale, 0)
#define ADD_TO_TOTAL(sum, scale) FMLA_4S_LANE(totals+sum, sum, scale, 0)

#define ZERO4(first) MOVI_2D(first); MOVI_2D(first+1); MOVI_2D(first+2); MOVI_2D(first+3)

// ADD_ACROSS adds the lanes of each of four registers to one lane of sum. y spoils them, if it is a NaN.
#define ADD_ACROSS(sum, first) \
	FADDP_4S(t, first, first+1)   \
	FADDP_4S(u, first+2, first+3) \
	FADDP_4S(t, t, u)             \
	FADD_4S(t, t, y)              \
	FADD_4S(sum, sum, t)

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

// CHECK_BYTES leaves NaNs in y if a code was misread, and otherwise zeros.
#define CHECK_BYTES \
	MOVI_2D(y)            \
	SKIP_IF_ALL_ARE_HALFS \
	CMEQ_16B(y, t, t)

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

#define STEP_SIZE 64
#define CHECK CHECK_BYTES
#define DECODE(USE, row, scales, s) \
	READ_BYTES(row); USE(0, s) \
	READ_BYTES(row); USE(1, s) \
	READ_BYTES(row); USE(2, s) \
	READ_BYTES(row); USE(3, s)

TEXT stripBytes<>(SB), NOSPLIT, $0
	SET_UP_BYTES
#include "strip_body_arm64.h"

// A block's scale takes the plan's unit now, so that no product is smaller than the weight.
#define READ_WHOLE_SCALE(at, scales) \
	READ_SCALE(at, scales) \
	FMUL_4S(y, y, unit)

#define READ_SCALED_BYTES(row) \
	READ_BYTES(row)          \
	FMUL_4S_LANE(t, t, y, 0) \
	FMUL_4S_LANE(u, u, y, 0) \
	FMUL_4S_LANE(v, v, y, 0) \
	FMUL_4S_LANE(w, w, y, 0)

#define STEP_SIZE 64
#define CHECK CHECK_BYTES
#define DECODE(USE, row, scales, s) \
	READ_WHOLE_SCALE(0, scales)       \
	READ_SCALED_BYTES(row); USE(0, s) \
	READ_SCALED_BYTES(row); USE(1, s) \
	READ_WHOLE_SCALE(1, scales)       \
	READ_SCALED_BYTES(row); USE(2, s) \
	READ_SCALED_BYTES(row); USE(3, s)

TEXT stripByteBlocks<>(SB), NOSPLIT, $0
	SET_UP_BYTES
#include "strip_body_arm64.h"

#define STEP_SIZE 32
#define CHECK MOVI_2D(y)
#define DECODE(USE, row, scales, s) \
	READ_NIBBLES(row)                  \
	READ_TABLES(0, scales)             \
	LOOK_UP_NIBBLES(t); USE(0, s)      \
	LOOK_UP_NIBBLES(second); USE(1, s) \
	READ_NIBBLES(row)                  \
	READ_TABLES(1, scales)             \
	LOOK_UP_NIBBLES(t); USE(2, s)      \
	LOOK_UP_NIBBLES(second); USE(3, s)

TEXT stripNibbles<>(SB), NOSPLIT, $0
	SET_UP_NIBBLES
#include "strip_body_arm64.h"

#define STEP_SIZE 32
#define CHECK MOVI_2D(y)
#define DECODE(USE, row, scales, s) \
	READ_NIBBLES(row)                                          \
	READ_TABLES(0, scales); LOOK_UP_NIBBLES(t); USE(0, s)      \
	READ_TABLES(1, scales); LOOK_UP_NIBBLES(second); USE(1, s) \
	READ_NIBBLES(row)                                          \
	READ_TABLES(2, scales); LOOK_UP_NIBBLES(t); USE(2, s)      \
	READ_TABLES(3, scales); LOOK_UP_NIBBLES(second); USE(3, s)

// READ_UNSCALED is READ_TABLES for the bare codes. It leaves the block's whole scale in weightScale.
#define READ_UNSCALED(at, scales) \
	READ_SCALE(at, scales)                          \
	FMUL_4S(weightScale, y, tileScale)              \
	ADD $(32*const_oneInE4M3), R(table), R(scratch) \
	LDP_Q(y, part, scratch, 0)

#undef DECODE_ROUNDED
#define DECODE_ROUNDED(row, scales) \
	READ_NIBBLES(row)                                                      \
	READ_UNSCALED(0, scales); LOOK_UP_NIBBLES(t); BY_DIFFERENCE(0, 0)      \
	READ_UNSCALED(1, scales); LOOK_UP_NIBBLES(second); BY_DIFFERENCE(1, 0) \
	READ_NIBBLES(row)                                                      \
	READ_UNSCALED(2, scales); LOOK_UP_NIBBLES(t); BY_DIFFERENCE(2, 0)      \
	READ_UNSCALED(3, scales); LOOK_UP_NIBBLES(second); BY_DIFFERENCE(3, 0)

TEXT stripShortNibbles<>(SB), NOSPLIT, $0
	SET_UP_NIBBLES
#include "strip_body_arm64.h"
