// How AVX-512 kernels read codes, in their own order. The includer names the register table.

#define t Z24
#define u Z25
#define v Z26
#define w Z27
#define order Z28
#define lows Z29
#define highs Z30
#define highWord Z31

// Each magnitude looks up the two bytes of its BF16, NaN included.

DATA signs<>+0(SB)/4, $0x80808080
GLOBL signs<>(SB), RODATA|NOPTR, $4

#define SET_UP_BYTES \
	VMOVDQU64 ·byteOrder(SB), order                  \
	VMOVDQU64 (weightTables_LowBytes)(table), lows   \
	VMOVDQU64 (weightTables_HighBytes)(table), highs \
	SPLAT_D(0xffff0000, highWord)

// READ_BYTES leaves the words of the first 32 weights in t, and of the rest in u.
#define READ_BYTES(row) \
	VPERMB row, order, t \
	LOOK_UP_BYTES(t, u)

// LOOK_UP_BYTES takes the codes in t. first gets the BF16s of the first eight in each quarter, and second the rest.
#define LOOK_UP_BYTES(first, second) \
	VMOVDQA64       t, u                                         \
	VMOVDQA64       t, v                                         \
	VPERMI2B        (weightTables_LowBytes+64)(table), lows, u   \
	VPERMI2B        (weightTables_HighBytes+64)(table), highs, v \
	VPTERNLOGD.BCST A_OR_B_AND_C, signs<>(SB), t, v              \
	VPUNPCKLBW      v, u, first                                  \
	VPUNPCKHBW      v, u, second

// The bits at which a lane's codes start: 0, 6, 12 and 18, in each of its halves by turns.
DATA sixStarts<>+0(SB)/8, $0x32122c0c26062000
GLOBL sixStarts<>(SB), RODATA|NOPTR, $8

#define SET_UP_SIXES \
	SET_UP_BYTES                     \
	VMOVDQU64 ·sixesOrder(SB), order \
	MOVQ      $(1<<48-1), AX         \
	KMOVQ     AX, K1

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

// VPMULTISHIFTQB brings nibble i of sixteen to the bottom of lane i, and VPERMPS
// looks no higher.
RAMP(nibbleStarts, 0x0000000400000000, 0x0000000800000008)

#define TABLE_OFFSET(address) \
	MOVBLZX address, AX \
	SHLL    $6, AX

// Readers of 32 nibbles leave their weights in t and u.
#define READ_BLOCK(at, row, scales) \
	TABLE_OFFSET((at)scales)                                      \
	VMOVUPS             weightTables_NibbleFloats(table)(AX*1), v \
	VPMULTISHIFTQB.BCST (16*at)row, order, t                      \
	VPMULTISHIFTQB.BCST (16*at+8)row, order, u                    \
	VPERMPS             v, t, t                                   \
	VPERMPS             v, u, u

#define READ_TWO_BLOCKS(at, row, scales) \
	TABLE_OFFSET((2*at)scales)                                       \
	VPMULTISHIFTQB.BCST (16*at)row, order, t                         \
	VPERMPS             weightTables_NibbleFloats(table)(AX*1), t, t \
	TABLE_OFFSET((2*at+1)scales)                                     \
	VPMULTISHIFTQB.BCST (16*at+8)row, order, u                       \
	VPERMPS             weightTables_NibbleFloats(table)(AX*1), u, u
