// How AVX2 kernels read 32 codes. The includer names the register table, and defines HALF_PLAN and spoiler.

#include "../isa/sixes.h"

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
	MOVQ         HALF_PLAN, AX            \
	VPBROADCASTW halfPlan_Lift(AX), evens \
	VPSLLW       $8, evens, odds          \
	VPBROADCASTW halfPlan_Fields(AX), fields

// A code that Half reads differently carries, when twice the headroom is added.
#define CHECK_BYTES \
	MOVQ         HALF_PLAN, AX            \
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

#define SET_UP_SIXES \
	SET_UP_BYTES                            \
	VMOVD halfPlan_SpareBits(AX), spareBits \
	SPLAT64(TO_BIT_TEN, X13, toTop)

#define READ_SIXES(at, row) \
	SIXTEEN_SIXES((24*at)row, firstSixes, u) \
	SIXTEEN_SIXES((24*at+8)row, secondSixes, v)

// WIDEN leaves the Halfs of y, whose low half is low, in first and y.
#define WIDEN(low, first, y) \
	VCVTPH2PS    low, first \
	VEXTRACTI128 $1, y, low \
	VCVTPH2PS    low, y

// Readers of 32 nibbles leave each byte twice in t, and the tables of the
// weights' low and high bytes in u and v.

// Offsets in an entry of NibbleBytes.
#define lowBytes 0
#define highBytes 16

#define TABLE_OFFSET(address, r) \
	MOVBLZX address, r \
	SHLL    $5, r

#define READ_BLOCK(at, row, scales) \
	TABLE_OFFSET((at)scales, AX)            \
	VBROADCASTI128 (16*at)row, t            \
	VBROADCASTI128 lowBytes(table)(AX*1), u \
	VBROADCASTI128 highBytes(table)(AX*1), v

// Of four blocks, each half of a register takes its first, and later its second.
#define READ_TWO_BLOCKS(at, row, scales) \
	TABLE_OFFSET((at)scales, AX)                \
	TABLE_OFFSET((at+2)scales, BX)              \
	VPERMILPD   $(15*at), row, t                \
	VMOVDQU     lowBytes(table)(AX*1), X9       \
	VMOVDQU     highBytes(table)(AX*1), X10     \
	VINSERTI128 $1, lowBytes(table)(BX*1), u, u \
	VINSERTI128 $1, highBytes(table)(BX*1), v, v

// These bring the high nibbles of each second copy down.
VECTOR(blockShifts, 0, 0, 4, 4)
VECTOR(twoBlockShifts, 0, 4, 0, 4)

#define SET_UP_NIBBLES(amounts) \
	VMOVDQU amounts<>(SB), shifts  \
	SPLAT(0x0f0f0f0f, X14, nibble) \
	SPLAT(0xffff0000, X15, highWord)

// LOOK_UP_NIBBLES leaves the BF16s of the first sixteen in t, and of the rest in u.
#define LOOK_UP_NIBBLES \
	VPSRLVQ    shifts, t, t \
	VPAND      nibble, t, t \
	VPSHUFB    t, u, u      \
	VPSHUFB    t, v, v      \
	VPUNPCKLBW v, u, t      \
	VPUNPCKHBW v, u, u
