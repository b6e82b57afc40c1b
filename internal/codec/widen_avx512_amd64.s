//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

// widenSIMD by widenTables, 64 codes a step: look up the two bytes of each BF16,
// and then interleave them.

#define to DI
#define from SI
#define left DX
#define p R8
#define flags R9
#define size R10 // of a step's codes
#define halfSize CX
#define scaleValues R11
#define scaleCode R12
#define secondScale R13 // the distance to the code for a group's second half
#define scaleStep BX

#define codes Z0
#define lows Z1
#define highs Z2
#define t Z3
#define u Z4
#define tensor Z5
#define firstWidest Z6
#define secondWidest Z7
#define spread Z16
#define starts Z17
#define firstOrder Z18
#define secondOrder Z19
#define topWords Z20

// Each masked step replaces the codes of one half of the table, and leaves the rest.
#define LOOK_UP(out, a, b, c, d) \
	VMOVDQA64 codes, out    \
	VPERMI2B  b, a, K3, out \
	VPERMI2B  d, c, K2, out

#define READ_BYTES \
	VPMOVB2M codes, K2                \
	KNOTQ    K2, K3                   \
	LOOK_UP(lows, Z24, Z25, Z26, Z27) \
	LOOK_UP(highs, Z28, Z29, Z30, Z31)

// The tables repeat, so the bits above a code need no mask.
#define READ_PACKED \
	VPERMB         codes, spread, codes \
	VPMULTISHIFTQB codes, starts, codes \
	VPERMB         Z24, codes, lows     \
	VPERMB         Z28, codes, highs

// Writers store half a step.

#define WRITE_WORDS(STORE, order) \
	PERMUTE2(VPERMI2B, order, lows, highs, t) \
	STORE t, (to)                             \
	ADDQ  $64, to

#define TO_FLOATS(order) \
	PERMUTE2(VPERMI2B, order, lows, highs, u) \
	VPSLLD $16, u, t                          \
	VPANDD topWords, u, u

#define STORE_FLOATS(STORE) \
	STORE t, (to)   \
	STORE u, 64(to) \
	SUBQ  $-128, to

#define WRITE_FLOATS(STORE, order) \
	TO_FLOATS(order) \
	STORE_FLOATS(STORE)

#define MULTIPLY(address, z, widest) \
	MOVBLZX     address, AX                        \
	VMULPS.BCST (scaleValues)(AX*4), tensor, codes \
	VMULPS      codes, z, z                        \
	VRANGEPS    LARGER_MAGNITUDE, codes, widest, widest

#define WRITE_PRODUCTS(STORE, order) \
	TO_FLOATS(order)                                      \
	MULTIPLY((scaleCode), t, firstWidest)                 \
	MULTIPLY((scaleCode)(secondScale*1), u, secondWidest) \
	ADDQ scaleStep, scaleCode                             \
	STORE_FLOATS(STORE)

// Masked loads hinder the CPU's prefetching. So a step reads 64 bytes while there
// are that many in any width, and masked half steps do the rest.
#define LOOP(start, loop, last, READ, WRITE, STORE) \
	PCALIGN    $64               \
loop:                            \
	VMOVDQU64  (from), codes     \
	READ                         \
	WRITE(STORE, firstOrder)     \
	WRITE(STORE, secondOrder)    \
	ADDQ       size, from        \
	SUBQ       $64, left         \
start:                           \
	CMPQ       left, $128        \
	JGE        loop              \
last:                            \
	VMOVDQU8.Z (from), K1, codes \
	READ                         \
	WRITE(STORE, firstOrder)     \
	ADDQ       halfSize, from    \
	SUBQ       $32, left         \
	JGT        last              \
	JMP        done

#define EACH_READER(WRITE, STORE) \
	ON(const_optionNibbles|const_optionSixes, packed)               \
	JMP    bytes                                                    \
	LOOP(bytes, byteStep, lastBytes, READ_BYTES, WRITE, STORE)      \
	LOOP(packed, packedStep, lastPacked, READ_PACKED, WRITE, STORE) \
done:                                                               \
	VMAXSS X7, X6, X6                                               \
	VMOVSS X6, largest+72(FP)                                       \
	VZEROUPPER

#define GO_TO_IF(options, body) \
	TESTL $(options), flags \
	JEQ   2(PC)             \
	JMP   body<>(SB)

#define TABLE(bytes, quarter) (widenRegisters_tables+bytes+64*quarter)(p)

BODY(·widenAVX512, 0)
	MOVQ      dst+0(FP), to
	MOVQ      src+8(FP), from
	MOVQ      n+16(FP), left
	MOVQ      plan+24(FP), p
	MOVL      options+32(FP), flags
	VPXOR     X6, X6, X6
	VPXOR     X7, X7, X7
	VMOVDQU64 TABLE(widenTables_lowBytes, 0), Z24
	VMOVDQU64 TABLE(widenTables_highBytes, 0), Z28
	ON(const_optionNibbles|const_optionSixes, packed)
	VMOVDQU64 TABLE(widenTables_lowBytes, 1), Z25
	VMOVDQU64 TABLE(widenTables_lowBytes, 2), Z26
	VMOVDQU64 TABLE(widenTables_lowBytes, 3), Z27
	VMOVDQU64 TABLE(widenTables_highBytes, 1), Z29
	VMOVDQU64 TABLE(widenTables_highBytes, 2), Z30
	VMOVDQU64 TABLE(widenTables_highBytes, 3), Z31
	MOVL      $64, size
	JMP       sized

packed:
	LEAQ ·permuting(SB), CX
	MOVL $32, size
	ON(const_optionNibbles, ordered)
	ADDQ $64, CX
	MOVL $48, size

ordered:
	VMOVDQU64 permutations_spread(CX), spread
	VMOVDQU64 permutations_starts(CX), starts

sized:
	MOVL      size, halfSize
	SHRL      $1, halfSize
	FIRST_LANES(halfSize, K1)
	ON(const_optionBF16, toWords)
	SPLAT_D(0xffff0000, topWords)
	VMOVDQU64 ·permuting+permutations_toPairs(SB), firstOrder
	VMOVDQU64 ·permuting+(permutations_toPairs+64)(SB), secondOrder
	ON(const_optionMultiply, multiply)
	GO_TO_IF(const_optionStream, streamedFloats512)
	JMP       floats512<>(SB)

toWords:
	VMOVDQU64 ·permuting+permutations_toWords(SB), firstOrder
	VMOVDQU64 ·permuting+(permutations_toWords+64)(SB), secondOrder
	GO_TO_IF(const_optionStream, streamedWords512)
	JMP       words512<>(SB)

multiply:
	MOVQ         values+40(FP), scaleValues
	MOVQ         scaleCodes+48(FP), scaleCode
	MOVQ         perGroup+56(FP), scaleStep
	VBROADCASTSS factor+64(FP), tensor
	MOVQ         scaleStep, secondScale
	SHRQ         $1, secondScale
	GO_TO_IF(const_optionStream, streamedProducts512)
	JMP          products512<>(SB)

BODY(floats512<>, 0)
	EACH_READER(WRITE_FLOATS, VMOVUPS)
	RET

BODY(streamedFloats512<>, 0)
	EACH_READER(WRITE_FLOATS, VMOVNTDQ)
	SFENCE
	RET

BODY(words512<>, 0)
	EACH_READER(WRITE_WORDS, VMOVUPS)
	RET

BODY(streamedWords512<>, 0)
	EACH_READER(WRITE_WORDS, VMOVNTDQ)
	SFENCE
	RET

BODY(products512<>, 0)
	EACH_READER(WRITE_PRODUCTS, VMOVUPS)
	RET

BODY(streamedProducts512<>, 0)
	EACH_READER(WRITE_PRODUCTS, VMOVNTDQ)
	SFENCE
	RET

// lookUpSIMD, as READ_BYTES does it.
BODY(·lookUpAVX512, 0)
	MOVQ      dst+0(FP), to
	MOVQ      src+8(FP), from
	MOVQ      n+16(FP), left
	MOVQ      m+24(FP), p
	VMOVDQU64 mapRegisters_table(p), Z24
	VMOVDQU64 (mapRegisters_table+64)(p), Z25
	VMOVDQU64 (mapRegisters_table+128)(p), Z26
	VMOVDQU64 (mapRegisters_table+192)(p), Z27

loop:
	VMOVDQU64 (from), Z0
	VPMOVB2M  Z0, K2
	KNOTQ     K2, K3
	LOOK_UP(t, Z24, Z25, Z26, Z27)
	VMOVDQU64 t, (to)
	ADDQ      $64, from
	ADDQ      $64, to
	SUBQ      $64, left
	JGT       loop
	VZEROUPPER
	RET

BODY(·lookUpNibblesAVX512, 0)
	MOVQ            dst+0(FP), to
	MOVQ            src+8(FP), from
	MOVQ            n+16(FP), left
	MOVQ            table+24(FP), p
	VBROADCASTI32X4 (p), u
	VMOVDQU64       ·permuting+permutations_spread(SB), spread
	VMOVDQU64       ·permuting+permutations_starts(SB), starts

loop:
	VMOVDQU        (from), Y3
	VPERMB         t, spread, t
	VPMULTISHIFTQB t, starts, t
	VPERMB         u, t, t
	VMOVDQU64      t, (to)
	ADDQ           $32, from
	ADDQ           $64, to
	SUBQ           $64, left
	JGT            loop
	VZEROUPPER
	RET
