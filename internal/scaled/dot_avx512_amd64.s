//go:build !purego

#include "dot_amd64.h"
#include "../isa/avx512.h"
#include "read_avx512_amd64.h"

// The fused kernel in AVX-512. It takes inputs in their own order.

// Row k of a tile is summed in Zk and Z(k+4), and its whole tiles in Z(k+8) and Z(k+12).
// A step has one input in Z16-Z19, and the other in Z20-Z23.

#define START_ROUND \
	ZERO4(X8, X9, X10, X11) \
	ZERO4(X12, X13, X14, X15)

#define LOAD_INPUT(offset, a, b, c, d) \
	VMOVUPS (offset)(x), a     \
	VMOVUPS (offset+64)(x), b  \
	VMOVUPS (offset+128)(x), c \
	VMOVUPS (offset+192)(x), d

#define STEP(ROW, READ, ADD, ALSO) \
	LOAD_INPUT(0, Z16, Z17, Z18, Z19)                                      \
	ALSO(LOAD_INPUT(second, Z20, Z21, Z22, Z23))                           \
	ROW(READ, ADD, ALSO, (codes), (blocks), Z0, Z4)                        \
	ROW(READ, ADD, ALSO, (codes)(apart*1), (blocks)(blockApart*1), Z1, Z5) \
	ROW(READ, ADD, ALSO, (codes)(apart*2), (blocks)(blockApart*2), Z2, Z6) \
	ROW(READ, ADD, ALSO, (codes)(apart3*1), (blocks)(blockApart3*1), Z3, Z7)

#define SCALE_ROW(k, a, b, totalA, totalB) \
	MOVQ         (dotJob_tilesApart+8*k)(task), AX \
	VBROADCASTSS (tileScale)(AX*1), t              \
	VFMADD231PS  t, a, totalA                      \
	VFMADD231PS  t, b, totalB

#define END_TILE \
	SCALE_ROW(0, Z0, Z4, Z8, Z12)  \
	SCALE_ROW(1, Z1, Z5, Z9, Z13)  \
	SCALE_ROW(2, Z2, Z6, Z10, Z14) \
	SCALE_ROW(3, Z3, Z7, Z11, Z15)

#define FOLD(z, low, y) \
	VEXTRACTF32X8 $1, z, y \
	VADDPS        low, y, y

#define END_ROUND \
	FOLD(Z8, Y8, Y0)   \
	FOLD(Z9, Y9, Y1)   \
	FOLD(Z10, Y10, Y2) \
	FOLD(Z11, Y11, Y3) \
	FOLD(Z12, Y12, Y4) \
	FOLD(Z13, Y13, Y5) \
	FOLD(Z14, Y14, Y6) \
	FOLD(Z15, Y15, Y7)

TEXT ·dotsAVX512(SB), NOSPLIT, $0-24
	NEEDS(ISA_AVX512|ISA_VBMI)
	READ_JOB
	CMPL      BX, $const_bodyNibbles
	JLT       bytes
	VMOVDQU64 nibbleStarts<>(SB), order
	JGT       2(PC)
	JMP       dotNibblesAVX512<>(SB)
	JMP       dotShortNibblesAVX512<>(SB)

bytes:
	CMPL BX, $const_bodySixBlocks
	JNE  2(PC)
	JMP  dotSixBlocksAVX512<>(SB)
	CMPL BX, $const_bodyBytes
	JNE  2(PC)
	JMP  dotBytesAVX512<>(SB)
	JMP  dotByteBlocksAVX512<>(SB)

#define BYTES(READ, ADD, ALSO, row, scales, a, b) \
	READ(row)                           \
	SPLIT(t)                            \
	ADD(v, w, Z16, Z17, Z20, Z21, a, b) \
	SPLIT(u)                            \
	ADD(v, w, Z18, Z19, Z22, Z23, a, b)

#define ADD_PART(x0, x1, part, sum) \
	VMULPS           x0, v, part \
	VFMADD231PS      x1, w, part \
	VFMADD231PS.BCST weightTables_Scales(table)(AX*4), part, sum

#define ADD_BLOCK(ALSO, words, scale, x0, x1, y0, y1, a, b) \
	SPLIT(words)               \
	MOVBLZX scale, AX          \
	ADD_PART(x0, x1, words, a) \
	ALSO(ADD_PART(y0, y1, words, b))

#define BYTE_BLOCKS(READ, ADD, ALSO, row, scales, a, b) \
	READ(row)                                               \
	ADD_BLOCK(ALSO, t, (0)scales, Z16, Z17, Z20, Z21, a, b) \
	ADD_BLOCK(ALSO, u, (1)scales, Z18, Z19, Z22, Z23, a, b)

BODY(dotBytesAVX512<>, 16)
	SET_UP_BYTES
	ROUNDS(BYTES, READ_BYTES, 64, NO_BLOCKS, NO_CHECK)

BODY(dotByteBlocksAVX512<>, 16)
	SET_UP_BYTES
	ROUNDS(BYTE_BLOCKS, READ_BYTES, 64, NEXT_BLOCKS, NO_CHECK)

BODY(dotSixBlocksAVX512<>, 16)
	SET_UP_SIXES
	ROUNDS(BYTE_BLOCKS, READ_SIXES, 48, NEXT_BLOCKS, NO_CHECK)

#define NIBBLES(READ, ADD, ALSO, row, scales, a, b) \
	READ(0, row, scales)                \
	ADD(t, u, Z16, Z17, Z20, Z21, a, b) \
	READ(1, row, scales)                \
	ADD(t, u, Z18, Z19, Z22, Z23, a, b)

BODY(dotNibblesAVX512<>, 16)
	ROUNDS(NIBBLES, READ_BLOCK, 32, NEXT_BLOCKS, NO_CHECK)

BODY(dotShortNibblesAVX512<>, 16)
	ROUNDS(NIBBLES, READ_TWO_BLOCKS, 32, NEXT_BLOCKS, NO_CHECK)
