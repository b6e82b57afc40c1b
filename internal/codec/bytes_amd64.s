//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

// Kernels from bytes to bytes: byte maps, and packing. kernels_simd.go has the
// contracts.

#define to DI
#define from SI
#define left DX

#define NEXT(written, read, count) \
	ADDQ $written, to \
	ADDQ $read, from  \
	SUBQ $count, left \
	JGT  loop         \
	VZEROUPPER        \
	RET

// Both forms of a byte map keep indexes in Y0 and Y1, and results in Y2 and Y3.

#define map R8
#define indexMask Y15
#define fromSign Y14
#define toSign Y13
#define zero Y12

#define SETUP_MAP \
	VMOVDQU mapRegisters_indexMask(map), indexMask \
	VMOVDQU mapRegisters_fromSign(map), fromSign   \
	VMOVDQU mapRegisters_toSign(map), toSign       \
	VPXOR   zero, zero, zero

#define LOAD_INDEXES \
	VPAND (from), indexMask, Y0 \
	VPAND 32(from), indexMask, Y1

#define STORE_SIGNED(offset, y) \
	VPAND    offset(from), fromSign, Y4 \
	VPCMPEQB zero, Y4, Y4               \
	VPANDN   toSign, Y4, Y4             \
	VPXOR    Y4, y, y                   \
	VMOVDQU  y, offset(to)

#define sixteen Y11
#define topBit Y10

// A shuffle gives zero for a negative index. So an index that falls by 16 a row
// picks from each row up to its own, and the deltas sum to its entry.
#define ROWS_UNTIL(end, label) \
label:                             \
	VBROADCASTI128 (AX), Y4        \
	VPSHUFB        Y0, Y4, Y5      \
	VPSHUFB        Y1, Y4, Y4      \
	VPXOR          Y5, Y2, Y2      \
	VPXOR          Y4, Y3, Y3      \
	VPSUBSB        sixteen, Y0, Y0 \
	VPSUBSB        sixteen, Y1, Y1 \
	ADDQ           $16, AX         \
	CMPQ           AX, end         \
	JCS            label

TEXT ·lookUpSIMD(SB), NOSPLIT, $0-32
	IF_HAS(ISA_AVX512|ISA_VBMI, ·lookUpAVX512)
	MOVQ    dst+0(FP), to
	MOVQ    codes+8(FP), from
	MOVQ    n+16(FP), left
	MOVQ    m+24(FP), map
	SETUP_MAP
	SPLAT(0x10101010, X11, sixteen)
	SPLAT(0x80808080, X10, topBit)
	IMUL3Q  $16, mapRegisters_rows(map), R9
	LEAQ    mapRegisters_deltas(map)(R9*1), R9 // the end of the rows
	LEAQ    (mapRegisters_deltas+128)(map), BX // and of the first eight
	CMPQ    R9, BX
	CMOVQCS R9, BX
	PCALIGN $64

loop:
	LOAD_INDEXES
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	LEAQ  mapRegisters_deltas(map), AX
	ROWS_UNTIL(BX, lowRows)
	CMPQ  AX, R9
	JEQ   store
	VPXOR (from), topBit, Y0
	VPXOR 32(from), topBit, Y1
	ROWS_UNTIL(R9, highRows)

store:
	STORE_SIGNED(0, Y2)
	STORE_SIGNED(32, Y3)
	NEXT(64, 64, 64)

// keep has cleared the bits that would cross into the next byte.
#define LINE(index, out) \
	VPAND   pieceRegisters_keep(AX), index, out \
	VPMULLW pieceRegisters_factor(AX), out, out \
	VPADDB  pieceRegisters_add(AX), out, out

#define TAKE_OVER(index, out) \
	LINE(index, Y4)                               \
	VPCMPGTB  pieceRegisters_after(AX), index, Y5 \
	VPBLENDVB Y5, Y4, out, out

TEXT ·piecesSIMD(SB), NOSPLIT, $0-32
	MOVQ    dst+0(FP), to
	MOVQ    codes+8(FP), from
	MOVQ    n+16(FP), left
	MOVQ    m+24(FP), map
	SETUP_MAP
	IMUL3Q  $pieceRegisters__size, mapRegisters_count(map), BX
	LEAQ    (mapRegisters_pieces-pieceRegisters__size)(map)(BX*1), BX // the last piece
	PCALIGN $64

loop:
	LOAD_INDEXES
	LEAQ mapRegisters_pieces(map), AX
	LINE(Y0, Y2)
	LINE(Y1, Y3)
	CMPQ AX, BX
	JEQ  store

piece:
	ADDQ $pieceRegisters__size, AX
	TAKE_OVER(Y0, Y2)
	TAKE_OVER(Y1, Y3)
	CMPQ AX, BX
	JCS  piece

store:
	STORE_SIGNED(0, Y2)
	STORE_SIGNED(32, Y3)
	NEXT(64, 64, 64)

#define codeMask Y15
#define shuffled Y14
#define pairWeights Y13

TEXT ·lookUpNibblesSIMD(SB), NOSPLIT, $0-32
	IF_HAS(ISA_AVX512|ISA_VBMI, ·lookUpNibblesAVX512)
	MOVQ           dst+0(FP), to
	MOVQ           src+8(FP), from
	MOVQ           n+16(FP), left
	MOVQ           table+24(FP), AX
	VBROADCASTI128 (AX), shuffled
	SPLAT(0x0f0f0f0f, X15, codeMask)
	PCALIGN        $64

loop:
	VPERMQ     PACK_ORDER, (from), Y0
	VPSRLW     $4, Y0, Y1
	VPAND      codeMask, Y0, Y0
	VPAND      codeMask, Y1, Y1
	VPSHUFB    Y0, shuffled, Y0
	VPSHUFB    Y1, shuffled, Y1
	VPUNPCKLBW Y1, Y0, Y2
	VPUNPCKHBW Y1, Y0, Y3
	VMOVDQU    Y2, (to)
	VMOVDQU    Y3, 32(to)
	NEXT(64, 32, 64)

TEXT ·packNibblesSIMD(SB), NOSPLIT, $0-24
	MOVQ    dst+0(FP), to
	MOVQ    codes+8(FP), from
	MOVQ    n+16(FP), left
	SPLAT(0x0f0f0f0f, X15, codeMask)
	SPLAT(0x10011001, X13, pairWeights)
	PCALIGN $64

loop:
	VPAND      (from), codeMask, Y0
	VPAND      32(from), codeMask, Y1
	VPMADDUBSW pairWeights, Y0, Y0
	VPMADDUBSW pairWeights, Y1, Y1
	VPACKUSWB  Y1, Y0, Y0
	VPERMQ     PACK_ORDER, Y0, Y0
	VMOVDQU    Y0, (to)
	NEXT(32, 64, 64)

// At other widths, lanes close up or part in pairs: bytes, words, double words.
// A gap is what a lane has to spare, and width is in CX.

#define GAP(codes, x) \
	IMUL3Q $-codes, CX, AX \
	ADDQ   $(8*codes), AX  \
	VMOVQ  AX, x

#define SETUP_WIDTH \
	VBROADCASTI128 (AX), shuffled \
	MOVL           $1, BX         \
	SHLL           CX, BX         \
	LEAL           -1(BX), AX     \
	VMOVD          AX, X15        \
	VPBROADCASTB   X15, codeMask  \
	GAP(4, X10)

#define quadWeights Y12
#define lowGaps Y11

TEXT ·packSIMD(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), to
	MOVQ         codes+8(FP), from
	MOVQ         n+16(FP), left
	MOVQ         width+24(FP), CX
	MOVQ         shuffle+32(FP), AX
	SETUP_WIDTH
	VPBROADCASTQ X10, lowGaps
	SHLL         $8, BX // 1 and 2^width, as bytes
	LEAL         1(BX), AX
	VMOVD        AX, X13
	VPBROADCASTW X13, pairWeights
	IMULL        BX, BX // 1 and 4^width, as words
	INCL         BX
	VMOVD        BX, X12
	VPBROADCASTD X12, quadWeights
	SHLL         $2, CX
	MOVL         CX, BX
	SHRL         $1, BX
	PCALIGN      $64

loop:
	VPAND        (from), codeMask, Y0
	VPMADDUBSW   Y0, pairWeights, Y0
	VPMADDWD     quadWeights, Y0, Y0
	VPSLLVD      lowGaps, Y0, Y0
	VPSRLQ       X10, Y0, Y0
	VPSHUFB      shuffled, Y0, Y0
	VMOVDQU      X0, (to)
	VEXTRACTI128 $1, Y0, (to)(BX*1)
	ADDQ         CX, to
	NEXT(0, 32, 32)

#define evenCodes Y13
#define oddCodes Y12

TEXT ·unpackSIMD(SB), NOSPLIT, $0-40
	MOVQ    codes+0(FP), to
	MOVQ    src+8(FP), from
	MOVQ    n+16(FP), left
	MOVQ    width+24(FP), CX
	MOVQ    shuffle+32(FP), AX
	SETUP_WIDTH
	GAP(2, X9)
	GAP(1, X8)
	VPSRLW  $8, codeMask, evenCodes
	VPSLLW  $8, codeMask, oddCodes
	PCALIGN $64

loop:
	VMOVDQU     (from), X0
	VINSERTI128 $1, (from)(CX*2), Y0, Y0
	VPSHUFB     shuffled, Y0, Y0
	VPSLLQ      X10, Y0, Y1
	VPBLENDD    $0xaa, Y1, Y0, Y0
	VPSLLD      X9, Y0, Y1
	VPBLENDW    $0xaa, Y1, Y0, Y0
	VPSLLW      X8, Y0, Y1
	VPAND       evenCodes, Y0, Y0
	VPAND       oddCodes, Y1, Y1
	VPOR        Y1, Y0, Y0
	VMOVDQU     Y0, (to)
	LEAQ        (from)(CX*4), from
	NEXT(32, 0, 32)
