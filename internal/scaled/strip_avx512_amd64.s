//go:build !purego

#include "strip_amd64.h"
#include "../isa/avx512.h"
#include "read_avx512_amd64.h"

// The strip kernel in AVX-512. A DECODE takes a whole step, in its own order.

#define VECTOR_SIZE 64
#define S0 Z0
#define S1 Z1
#define S2 Z2
#define S3 Z3
#define S4 Z4
#define S5 Z5
#define S6 Z6
#define S7 Z7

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

#define ONE_ROW(DECODE, USE) DECODE(USE, (codes), (blocks), S0, S1, S2, S3)
#define ACROSS_SUMS(DECODE, USE) ONE_ROW(DECODE, USE)
#define TWO_ROWS(DECODE, USE) \
	ONE_ROW(DECODE, USE) \
	DECODE(USE, (codes2), (blocks2), S4, S5, S6, S7)

// USE_WORDS takes the BF16s that a reader left in t and u.
#define USE_WORDS(USE, FINISH, scales, a, b, c, d) \
	SPLIT(t)                 \
	FINISH((0)scales)        \
	USE(v, 0, a, a, b, c, d) \
	USE(w, 1, b, a, b, c, d) \
	SPLIT(u)                 \
	FINISH((1)scales)        \
	USE(v, 2, c, a, b, c, d) \
	USE(w, 3, d, a, b, c, d)

#define AS_THEY_ARE(scale)
#define TIMES(scale) \
	MOVBLZX     scale, AX                              \
	VMULPS.BCST weightTables_Scales(table)(AX*4), v, v \
	VMULPS.BCST weightTables_Scales(table)(AX*4), w, w

#define BYTES(USE, row, scales, a, b, c, d) \
	READ_BYTES(row) \
	USE_WORDS(USE, AS_THEY_ARE, scales, a, b, c, d)

#define BYTE_BLOCKS(USE, row, scales, a, b, c, d) \
	READ_BYTES(row) \
	USE_WORDS(USE, TIMES, scales, a, b, c, d)

#define SIX_BLOCKS(USE, row, scales, a, b, c, d) \
	READ_SIXES(row) \
	USE_WORDS(USE, TIMES, scales, a, b, c, d)

#define USE_NIBBLES(READ, USE, row, scales, a, b, c, d) \
	READ(0, row, scales)     \
	USE(t, 0, a, a, b, c, d) \
	USE(u, 1, b, a, b, c, d) \
	READ(1, row, scales)     \
	USE(t, 2, c, a, b, c, d) \
	USE(u, 3, d, a, b, c, d)

#define NIBBLES(USE, row, scales, a, b, c, d) USE_NIBBLES(READ_BLOCK, USE, row, scales, a, b, c, d)
#define SHORT_NIBBLES(USE, row, scales, a, b, c, d) USE_NIBBLES(READ_TWO_BLOCKS, USE, row, scales, a, b, c, d)

TEXT ·stripsAVX512(SB), NOSPLIT, $0-24
	NEEDS(ISA_AVX512|ISA_VBMI)
	READ_JOB
	GO_IF(const_bodyBytes, stripBytesAVX512<>)
	GO_IF(const_bodyByteBlocks, stripByteBlocksAVX512<>)
	GO_IF(const_bodySixBlocks, stripSixBlocksAVX512<>)
	GO_IF(const_bodyNibbles, stripNibblesAVX512<>)
	JMP stripShortNibblesAVX512<>(SB)

BODY(stripBytesAVX512<>, FRAME)
	SET_UP_BYTES
	KERNELS(BYTES, 64, NO_CHECK)

BODY(stripByteBlocksAVX512<>, FRAME)
	SET_UP_BYTES
	KERNELS(BYTE_BLOCKS, 64, NO_CHECK)

BODY(stripSixBlocksAVX512<>, FRAME)
	SET_UP_SIXES
	KERNELS(SIX_BLOCKS, 48, NO_CHECK)

BODY(stripNibblesAVX512<>, FRAME)
	VMOVDQU64 nibbleStarts<>(SB), order
	KERNELS(NIBBLES, 32, NO_CHECK)

BODY(stripShortNibblesAVX512<>, FRAME)
	VMOVDQU64 nibbleStarts<>(SB), order
	KERNELS(SHORT_NIBBLES, 32, NO_CHECK)
