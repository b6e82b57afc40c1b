//go:build !purego

#include "dot_amd64.h"
#include "../isa/avx512.h"

// The fused kernel in AVX-512. It takes inputs in their own order.

// Row k of a tile is summed in Zk and Z(k+4), and its whole tiles in Z(k+8) and Z(k+12).
// A step has one input in Z16-Z19, and the other in Z20-Z23.
#define t Z24
#define u Z25
#define v Z26
#define w Z27
#define order Z28
#define lows Z29
#define highs Z30
#define highWord Z31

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

// Each magnitude looks up the two bytes of its BF16, NaN included.

DATA signs<>+0(SB)/4, $0x80808080
GLOBL signs<>(SB), RODATA|NOPTR, $4

#define SET_UP_BYTES \
	VMOVDQU64 ·byteOrder(SB), order     \
	VMOVDQU64 (weightTables_LowBytes)(table), lows   \
	VMOVDQU64 (weightTables_HighBytes)(table), highs \
	SPLAT_D(0xffff0000, highWord)

// READ_BYTES leaves the words of the first 32 weights in t, and of the rest in u.
#define READ_BYTES(row) \
	VPERMB          row, order, t                                             \
	VMOVDQA64       t, u                                                      \
	VMOVDQA64       t, v                                                      \
	VPERMI2B        (weightTables_LowBytes+64)(table), lows, u   \
	VPERMI2B        (weightTables_HighBytes+64)(table), highs, v \
	VPTERNLOGD.BCST A_OR_B_AND_C, signs<>(SB), t, v                           \
	VPUNPCKLBW      v, u, t                                                   \
	VPUNPCKHBW      v, u, u

// The bits at which a lane's codes start: 0, 6, 12 and 18, in each of its halves by turns.
DATA sixStarts<>+0(SB)/8, $0x32122c0c26062000
GLOBL sixStarts<>(SB), RODATA|NOPTR, $8

// K1 has the 48 bytes of a step. VPERMB looks at six bits, so the codes need no mask.
#define READ_SIXES(row) \
	VMOVDQU8.Z     row, K1, t         \
	VPBROADCASTQ   sixStarts<>(SB), w \
	VPERMB         t, order, t        \
	VPMULTISHIFTQB t, w, t            \
	VPERMB         lows, t, u         \
	VPERMB         highs, t, v        \
	VPUNPCKLBW     v, u, t            \
	VPUNPCKHBW     v, u, u

#define SPLIT(words) \
	VPSLLD $16, words, v \
	VPANDD highWord, words, w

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
	SET_UP_BYTES
	VMOVDQU64 ·sixesOrder(SB), order
	MOVQ      $(1<<48-1), AX
	KMOVQ     AX, K1
	ROUNDS(BYTE_BLOCKS, READ_SIXES, 48, NEXT_BLOCKS, NO_CHECK)

// VPMULTISHIFTQB brings nibble i of sixteen to the bottom of lane i, and VPERMPS
// looks no higher.
RAMP(nibbleStarts, 0x0000000400000000, 0x0000000800000008)

#define TABLE_OFFSET(address) \
	MOVBLZX address, AX \
	SHLL    $6, AX

// Readers of 32 nibbles leave their weights in t and u.
#define READ_BLOCK(at, row, scales) \
	TABLE_OFFSET((at)scales)                           \
	VMOVUPS             weightTables_NibbleFloats(table)(AX*1), v \
	VPMULTISHIFTQB.BCST (16*at)row, order, t           \
	VPMULTISHIFTQB.BCST (16*at+8)row, order, u         \
	VPERMPS             v, t, t                        \
	VPERMPS             v, u, u

#define READ_TWO_BLOCKS(at, row, scales) \
	TABLE_OFFSET((2*at)scales)                            \
	VPMULTISHIFTQB.BCST (16*at)row, order, t              \
	VPERMPS             weightTables_NibbleFloats(table)(AX*1), t, t \
	TABLE_OFFSET((2*at+1)scales)                          \
	VPMULTISHIFTQB.BCST (16*at+8)row, order, u            \
	VPERMPS             weightTables_NibbleFloats(table)(AX*1), u, u

#define NIBBLES(READ, ADD, ALSO, row, scales, a, b) \
	READ(0, row, scales)                \
	ADD(t, u, Z16, Z17, Z20, Z21, a, b) \
	READ(1, row, scales)                \
	ADD(t, u, Z18, Z19, Z22, Z23, a, b)

BODY(dotNibblesAVX512<>, 16)
	ROUNDS(NIBBLES, READ_BLOCK, 32, NEXT_BLOCKS, NO_CHECK)

BODY(dotShortNibblesAVX512<>, 16)
	ROUNDS(NIBBLES, READ_TWO_BLOCKS, 32, NEXT_BLOCKS, NO_CHECK)
