//go:build !purego

#include "strip_amd64.h"
#include "../isa/avx512.h"
#include "read_avx512_amd64.h"

// The strip kernel in AVX-512. Each body decodes a step in its own order, into four registers.

#define VECTOR_SIZE 64
#define S0 Z0
#define S1 Z1
#define S2 Z2
#define S3 Z3
#define S4 Z4
#define S5 Z5
#define S6 Z6
#define S7 Z7

// FOLD adds the high half of z to y, its low half.
#define FOLD(z, y) \
	VEXTRACTF32X8 $1, z, Y8 \
	VADDPS        Y8, y, y

#define FOLD_SUMS \
	FOLD(Z0, Y0) \
	FOLD(Z1, Y1) \
	FOLD(Z2, Y2) \
	FOLD(Z3, Y3) \
	FOLD(Z4, Y4) \
	FOLD(Z5, Y5) \
	FOLD(Z6, Y6) \
	FOLD(Z7, Y7)

#define EACH_OF_STEP(DO) \
	DO(0, S0) \
	DO(1, S1) \
	DO(2, S2) \
	DO(3, S3)

// byOne loads a step of the input once, for both rows.
#define LOAD_INPUT \
	VMOVUPS (x), Z20    \
	VMOVUPS 64(x), Z21  \
	VMOVUPS 128(x), Z22 \
	VMOVUPS 192(x), Z23

#define factor Z16
#define LOAD_FACTOR \
	VBROADCASTSS (x), factor \
	VMULPS.BCST  (rowScale), factor, factor

// USE_WORDS widens the BF16s that a reader left in t and u, and hands them to a USE.
#define USE_WORDS(USE, FINISH, scales, a, b, c, d) \
	SPLIT(t)          \
	FINISH((0)scales) \
	USE(v, 0, a, Z20) \
	USE(w, 1, b, Z21) \
	SPLIT(u)          \
	FINISH((1)scales) \
	USE(v, 2, c, Z22) \
	USE(w, 3, d, Z23)

#define AS_THEY_ARE(scale)
#define TIMES_SCALE(scale) \
	MOVBLZX     scale, AX                              \
	VMULPS.BCST weightTables_Scales(table)(AX*4), v, v \
	VMULPS.BCST weightTables_Scales(table)(AX*4), w, w

#define USE_NIBBLES(READ, USE, row, scales, a, b, c, d) \
	READ(0, row, scales) \
	USE(t, 0, a, Z20)    \
	USE(u, 1, b, Z21)    \
	READ(1, row, scales) \
	USE(t, 2, c, Z22)    \
	USE(u, 3, d, Z23)

TEXT ·stripsAVX512(SB), NOSPLIT, $0-24
	NEEDS(ISA_AVX512|ISA_VBMI)
	READ_JOB
	GO_IF(const_bodyBytes, stripBytesAVX512<>)
	GO_IF(const_bodyByteBlocks, stripByteBlocksAVX512<>)
	GO_IF(const_bodySixBlocks, stripSixBlocksAVX512<>)
	GO_IF(const_bodyNibbles, stripNibblesAVX512<>)
	JMP stripShortNibblesAVX512<>(SB)

#define STEP_SIZE 64
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_BYTES(row) \
	USE_WORDS(USE, AS_THEY_ARE, scales, a, b, c, d)

BODY(stripBytesAVX512<>, FRAME)
	SET_UP_BYTES
#include "strip_body_amd64.h"

#define STEP_SIZE 64
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_BYTES(row) \
	USE_WORDS(USE, TIMES_SCALE, scales, a, b, c, d)

BODY(stripByteBlocksAVX512<>, FRAME)
	SET_UP_BYTES
#include "strip_body_amd64.h"

#define STEP_SIZE 48
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_SIXES(row) \
	USE_WORDS(USE, TIMES_SCALE, scales, a, b, c, d)

BODY(stripSixBlocksAVX512<>, FRAME)
	SET_UP_SIXES
#include "strip_body_amd64.h"

#define STEP_SIZE 32
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) USE_NIBBLES(READ_BLOCK, USE, row, scales, a, b, c, d)

BODY(stripNibblesAVX512<>, FRAME)
	VMOVDQU64 nibbleStarts<>(SB), order
#include "strip_body_amd64.h"

#define STEP_SIZE 32
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) USE_NIBBLES(READ_TWO_BLOCKS, USE, row, scales, a, b, c, d)

#define bareValues Z17

// ROUNDED_BLOCK looks up the bare codes of block k, and leaves their whole scale to BY_DIFFERENCE.
#define ROUNDED_BLOCK(k, row, scales, sum) \
	MOVBLZX             (k)scales, AX                                            \
	VMULPS.BCST         weightTables_Scales(table)(AX*4), tileScale, weightScale \
	VPMULTISHIFTQB.BCST (8*k)row, order, t                                       \
	VPERMPS             bareValues, t, t                                         \
	BY_DIFFERENCE(t, k, sum, none)

#undef DECODE_ROUNDED
#define DECODE_ROUNDED(row, scales) \
	ROUNDED_BLOCK(0, row, scales, S0) \
	ROUNDED_BLOCK(1, row, scales, S1) \
	ROUNDED_BLOCK(2, row, scales, S2) \
	ROUNDED_BLOCK(3, row, scales, S3)

BODY(stripShortNibblesAVX512<>, FRAME)
	VMOVDQU64 nibbleStarts<>(SB), order
	VMOVUPS   (weightTables_NibbleFloats+64*const_oneInE4M3)(table), bareValues
#include "strip_body_amd64.h"
