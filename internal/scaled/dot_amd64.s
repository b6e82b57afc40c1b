//go:build !purego

#include "dot_amd64.h"
#include "../isa/sixes.h"

// Row k of a tile is summed in Yk and Y(k+4), and its whole tiles in the frame.
#define total(k) (16+32*k)(SP)
#define t Y8
#define u Y9
#define v Y10
#define part Y11
#define seen Y12 // the largest magnitude of an 8-bit code, doubled
#define evens Y13
#define odds Y14
#define fields Y15
#define toTop Y13
#define spareBits X14
#define shifts Y13
#define nibble Y14
#define highWord Y15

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

// Readers of 32 bytes leave the even ones in u as Halfs, and the odd ones in v.

// VPMADDUBSW picks a byte, extends its sign and shifts it, all at once.
#define READ_BYTES(at, row) \
	VMOVDQU    (32*at)row, v \
	VPADDB     v, v, t       \
	VPMAXUB    t, seen, seen \
	VPMADDUBSW v, evens, u   \
	VPMADDUBSW v, odds, v    \
	VPAND      fields, u, u  \
	VPAND      fields, v, v

#define SET_UP_BYTES \
	MOVQ         dotJob_half(task), AX    \
	VPBROADCASTW halfPlan_Lift(AX), evens \
	VPSLLW       $8, evens, odds          \
	VPBROADCASTW halfPlan_Fields(AX), fields

// A code that Half reads differently carries, when twice the headroom is added.
#define CHECK_BYTES \
	MOVQ         dotJob_half(task), AX    \
	VPBROADCASTB halfPlan_Headroom(AX), t \
	VPADDUSB     t, seen, seen            \
	VPADDUSB     t, seen, seen            \
	VPCMPEQB     t, t, t                  \
	VPCMPEQB     t, seen, seen            \
	VPTEST       seen, seen               \
	JEQ          2(PC)                    \
	VMOVAPS      X8, spoiler

// With five exponent bits, a code is the top byte of a Half.
#define READ_TOP_BYTES(at, row) \
	VMOVDQU (32*at)row, v \
	VPSLLW  $8, v, u      \
	VPAND   fields, v, v

// This leaves the first sixteen codes in u, and the rest in v.
#define SIXTEEN_SIXES(address, order, y) \
	VBROADCASTI128 address, y        \
	VPSHUFB        order<>(SB), y, y \
	VPMULLW        toTop, y, y       \
	VPSRAW         spareBits, y, y   \
	VPAND          fields, y, y

#define READ_SIXES(at, row) \
	SIXTEEN_SIXES((24*at)row, firstSixes, u) \
	SIXTEEN_SIXES((24*at+8)row, secondSixes, v)

// WIDEN leaves the Halfs of y, whose low half is low, in first and y.
#define WIDEN(low, first, y) \
	VCVTPH2PS    low, first \
	VEXTRACTI128 $1, y, low \
	VCVTPH2PS    low, y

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
	VBROADCASTSS weightTables_Scales(table)(AX*4), u               \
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
	SET_UP_BYTES
	VMOVD halfPlan_SpareBits(AX), spareBits
	SPLAT64(TO_BIT_TEN, X13, toTop)
	ROUNDS(BYTE_BLOCK, READ_SIXES, 48, NEXT_BLOCKS, NO_CHECK)

// Readers of 32 nibbles leave each byte twice in t, and the tables of the
// weights' low and high bytes in u and v.

// Offsets in an entry of NibbleBytes.
#define lowBytes 0
#define highBytes 16

#define TABLE_OFFSET(address, r) \
	MOVBLZX address, r \
	SHLL    $5, r

#define READ_BLOCK(at, row, scales) \
	TABLE_OFFSET((at)scales, AX)                      \
	VBROADCASTI128 (16*at)row, t                      \
	VBROADCASTI128 lowBytes(table)(AX*1), u \
	VBROADCASTI128 highBytes(table)(AX*1), v

// Of four blocks, each half of a register takes its first, and later its second.
#define READ_TWO_BLOCKS(at, row, scales) \
	TABLE_OFFSET((at)scales, AX)                          \
	TABLE_OFFSET((at+2)scales, BX)                        \
	VPERMILPD   $(15*at), row, t                          \
	VMOVDQU     lowBytes(table)(AX*1), X9       \
	VMOVDQU     highBytes(table)(AX*1), X10     \
	VINSERTI128 $1, lowBytes(table)(BX*1), u, u \
	VINSERTI128 $1, highBytes(table)(BX*1), v, v

#define ADD_PAIRS(ADD, y, offset, a, b) \
	VPSLLD $16, y, v      \
	VPAND  highWord, y, y \
	ADD_AT(ADD, v, y, offset, a, b)

#define NIBBLES(READ, ADD, ALSO, at, row, scales, a, b) \
	READ(at, row, scales)           \
	VPSRLVQ    shifts, t, t         \
	VPAND      nibble, t, t         \
	VPSHUFB    t, u, u              \
	VPSHUFB    t, v, v              \
	VPUNPCKLBW v, u, t              \
	VPUNPCKHBW v, u, u              \
	ADD_PAIRS(ADD, t, 128*at, a, b) \
	ADD_PAIRS(ADD, u, 128*at+64, a, b)

// These bring the high nibbles of each second copy down.
VECTOR(blockShifts, 0, 0, 4, 4)
VECTOR(twoBlockShifts, 0, 4, 0, 4)

#define SET_UP_NIBBLES(amounts) \
	VMOVDQU amounts<>(SB), shifts  \
	SPLAT(0x0f0f0f0f, X14, nibble) \
	SPLAT(0xffff0000, X15, highWord)

BODY(dotNibbles<>, 272)
	SET_UP_NIBBLES(blockShifts)
	ROUNDS(NIBBLES, READ_BLOCK, 32, NEXT_BLOCKS, NO_CHECK)

BODY(dotShortNibbles<>, 272)
	SET_UP_NIBBLES(twoBlockShifts)
	ROUNDS(NIBBLES, READ_TWO_BLOCKS, 32, NEXT_BLOCKS, NO_CHECK)
