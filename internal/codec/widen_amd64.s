//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

// widen_plan.go has the idea and kernels_simd.go the contract. A group is one
// register of codes, put in the order that the unpacks at the end undo. A loop
// is so short that branching on options would show. So the entry calls a body for
// the way that it is to write, and each body has a loop for each way to read.

#define to DI
#define from SI
#define left DX
#define p R8
#define flags R9
#define patchesEnd R10
#define scaleValues R11
#define scaleCode R12
#define secondScale R13 // the distance to the code for a group's second half
#define scaleStep BX

#define codes Y0
#define lows Y1  // the low bytes of the BF16s
#define highs Y2 // and the high ones
#define t Y3
#define u Y4
#define v Y5
#define order Y6
#define nibble Y7
#define zero Y8
#define lowLows Y9
#define lowHighs Y10
#define highLows Y11
#define highHighs Y12
#define patchLows Y13
#define patchHighs Y14
#define widest Y15

#define tensor CX // points at the factor, in every lane

SPLAT_VECTOR(absolute, ABS32)

// Added with saturation, this gives every index from 16 on the bit that selects zero.
SPLAT_VECTOR(lastSixteen, 0x70707070)

// VPSHUFB controls that put codes in order for each destination. For float32s
// the low half takes every other run of four, and for BF16s every other run of
// eight. Each word also takes the bytes that hold a pair of narrower codes.
VECTOR(floatOrder, 0x0b0a090803020100, 0x0b0a090803020100, 0x0f0e0d0c07060504, 0x0f0e0d0c07060504)
VECTOR(wordOrder, 0x0706050403020100, 0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x0f0e0d0c0b0a0908)
VECTOR(floatSixOrder, 0x0807070602010100, 0x0c0b0b0a06050504, 0x0b0a0a0905040403, 0x0f0e0e0d09080807)
VECTOR(wordSixOrder, 0x0504040302010100, 0x0908080706050504, 0x0b0a0a0908070706, 0x0f0e0e0d0c0b0b0a)
VECTOR(floatNibbleOrder, 0x8005800480018000, 0x800d800c80098008, 0x8007800680038002, 0x800f800e800b800a)
VECTOR(wordNibbleOrder, 0x8003800280018000, 0x800b800a80098008, 0x8007800680058004, 0x800f800e800d800c)

#define LOAD_TABLE(table, base, x, y) \
	VMOVDQU (table+wordRegisters_lowBytes)(base), x \
	VMOVDQU (table+wordRegisters_highBytes)(base), y

#define ADD_TERMS(x, y) \
	VPSHUFB t, x, u       \
	VPSHUFB t, y, v       \
	VPADDB  u, lows, lows \
	VPADDB  v, highs, highs

#define PATCH_INDEX(first) \
	VPSUBB   first, codes, t                   \
	VPAND    widenRegisters_indexMask(p), t, t \
	VPADDUSB lastSixteen<>(SB), t, t

// Readers leave a group in lows and highs.

#define READ_NIBBLES \
	VBROADCASTI128 (from), t        \
	ADDQ           $16, from        \
	VPSHUFB        order, t, t      \
	VPSLLW         $4, t, u         \
	VPOR           u, t, t          \
	VPAND          nibble, t, t     \
	VPSHUFB        t, lowLows, lows \
	VPSHUFB        t, lowHighs, highs

// Two shuffles of overlapping loads have a quarter of VPERMD's latency.
#define LOAD_IN_ORDER(size) \
	VBROADCASTI128 (from), t          \
	VBROADCASTI128 (size-16)(from), u \
	ADDQ           $size, from        \
	VPSHUFB        order, t, t        \
	VPSHUFB        order, u, u        \
	VPBLENDD       $0xcc, u, t, codes

// A word has its pair of codes at bit 0 or at bit 4. Multiplying moves all to bit 4.
SPLAT_VECTOR(toBitFour, 0x00010010)
SPLAT_VECTOR(evenSix, 0x003f003f)
SPLAT_VECTOR(oddSix, 0x3f003f00)

#define PART_SIXES \
	VPMULLW toBitFour<>(SB), codes, t \
	VPSRLW  $4, t, u                  \
	VPSRLW  $2, t, t                  \
	VPAND   evenSix<>(SB), u, u       \
	VPAND   oddSix<>(SB), t, t        \
	VPOR    u, t, codes

// This adds the first patch. A plan without any has zeros there.
#define LOOK_UP \
	VPAND   nibble, codes, t                                      \
	VPSHUFB t, lowLows, lows                                      \
	VPSHUFB t, lowHighs, highs                                    \
	VPSRLW  $4, codes, t                                          \
	VPAND   nibble, t, t                                          \
	ADD_TERMS(highLows, highHighs)                                \
	PATCH_INDEX((widenRegisters_patches+patchRegisters_first)(p)) \
	ADD_TERMS(patchLows, patchHighs)

// These may follow LOOK_UP.
#define AS_IS
#define UNSIGN_NANS \
	VMOVDQU widenRegisters_nanSigns(p), u \
	VPSHUFB t, u, u                       \
	VPANDN  highs, u, highs

// Writers store a group with the instruction that they are given.

#define WRITE_WORDS(STORE) \
	VPUNPCKLBW highs, lows, u \
	VPUNPCKHBW highs, lows, v \
	STORE      u, (to)        \
	STORE      v, 32(to)      \
	ADDQ       $64, to

#define TO_FLOATS \
	VPUNPCKLBW highs, lows, u \
	VPUNPCKHBW highs, lows, v \
	VPUNPCKLWD u, zero, codes \
	VPUNPCKHWD u, zero, t     \
	VPUNPCKLWD v, zero, u     \
	VPUNPCKHWD v, zero, v

#define STORE_FLOATS(STORE) \
	STORE codes, (to) \
	STORE t, 32(to)   \
	STORE u, 64(to)   \
	STORE v, 96(to)   \
	SUBQ  $-128, to

#define LOAD_SCALE(address, y) \
	MOVBLZX      address, AX            \
	VBROADCASTSS (scaleValues)(AX*4), y \
	VMULPS       (tensor), y, y

#define MULTIPLY(first, second) \
	ADDQ   scaleStep, scaleCode \
	VMULPS first, codes, codes  \
	VMULPS first, t, t          \
	VMULPS second, u, u         \
	VMULPS second, v, v

// With a NaN, VMAXPS returns Go's first operand.
#define TRACK(y) \
	VPAND  absolute<>(SB), y, y \
	VMAXPS widest, y, widest

#define WRITE_FLOATS(STORE) \
	TO_FLOATS \
	STORE_FLOATS(STORE)

#define WRITE_ONE_BLOCK(STORE) \
	TO_FLOATS                     \
	LOAD_SCALE((scaleCode), lows) \
	MULTIPLY(lows, lows)          \
	STORE_FLOATS(STORE)           \
	TRACK(lows)

#define WRITE_TWO_BLOCKS(STORE) \
	TO_FLOATS                                     \
	LOAD_SCALE((scaleCode), lows)                 \
	LOAD_SCALE((scaleCode)(secondScale*1), highs) \
	MULTIPLY(lows, highs)                         \
	STORE_FLOATS(STORE)                           \
	TRACK(lows)                                   \
	TRACK(highs)

#define REPEAT(loop) \
	SUBQ    $32, left \
	JGT     loop      \
	JMP     done      \
	PCALIGN $64

#define EACH_READER(WRITE, STORE, FIX_SIGNS) \
	ON(const_optionNibbles, nibbles)                             \
	ON(const_optionSixes, sixes)                                 \
	CMPQ    widenRegisters_count(p), $1                          \
	JGT     patchedBytes                                         \
	PCALIGN $64                                                  \
bytes:                                                           \
	LOAD_IN_ORDER(32)                                            \
	LOOK_UP                                                      \
	FIX_SIGNS                                                    \
	WRITE(STORE)                                                 \
	REPEAT(bytes)                                                \
sixes:                                                           \
	LOAD_IN_ORDER(24)                                            \
	PART_SIXES                                                   \
	LOOK_UP                                                      \
	WRITE(STORE)                                                 \
	REPEAT(sixes)                                                \
nibbles:                                                         \
	READ_NIBBLES                                                 \
	WRITE(STORE)                                                 \
	REPEAT(nibbles)                                              \
patchedBytes:                                                    \
	LOAD_IN_ORDER(32)                                            \
	LOOK_UP                                                      \
	LEAQ    (widenRegisters_patches+patchRegisters__size)(p), AX \
patch:                                                           \
	PATCH_INDEX(patchRegisters_first(AX))                        \
	LOAD_TABLE(patchRegisters_terms, AX, u, v)                   \
	ADD_TERMS(u, v)                                              \
	ADDQ    $patchRegisters__size, AX                            \
	CMPQ    AX, patchesEnd                                       \
	JCS     patch                                                \
	WRITE(STORE)                                                 \
	REPEAT(patchedBytes)                                         \
done:                                                            \
	VZEROUPPER

TEXT floats<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_FLOATS, VMOVDQU, AS_IS)
	RET

TEXT words<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_WORDS, VMOVDQU, AS_IS)
	RET

TEXT oneBlockAGroup<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_ONE_BLOCK, VMOVDQU, UNSIGN_NANS)
	RET

TEXT twoBlocksAGroup<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_TWO_BLOCKS, VMOVDQU, UNSIGN_NANS)
	RET

TEXT streamedFloats<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_FLOATS, VMOVNTDQ, AS_IS)
	SFENCE
	RET

TEXT streamedWords<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_WORDS, VMOVNTDQ, AS_IS)
	SFENCE
	RET

// Memory sets the speed, so one body serves for blocks of any length.
TEXT streamedBlocks<>(SB), NOSPLIT, $0
	EACH_READER(WRITE_TWO_BLOCKS, VMOVNTDQ, UNSIGN_NANS)
	SFENCE
	RET

#define PICK_ORDER(forFloats, forWords) \
	LEAQ    forFloats<>(SB), AX      \
	LEAQ    forWords<>(SB), CX       \
	TESTL   $const_optionBF16, flags \
	CMOVQNE CX, AX                   \
	VMOVDQU (AX), order

#define RUN(body) \
	CALL   body<>(SB)          \
	VMOVSS X15, largest+72(FP) \
	RET

TEXT ·widenSIMD(SB), NOSPLIT, $0-76
	IF_HAS(ISA_AVX512|ISA_VBMI, ·widenAVX512)
	JMP widenAVX2<>(SB)

BODY(widenAVX2<>, 32)
	MOVQ         dst+0(FP), to
	MOVQ         src+8(FP), from
	MOVQ         n+16(FP), left
	MOVQ         plan+24(FP), p
	MOVL         options+32(FP), flags
	MOVQ         values+40(FP), scaleValues
	MOVQ         scaleCodes+48(FP), scaleCode
	MOVQ         perGroup+56(FP), scaleStep
	MOVQ         scaleStep, secondScale
	SHRQ         $1, secondScale
	IMUL3Q       $patchRegisters__size, widenRegisters_count(p), patchesEnd
	LEAQ         widenRegisters_patches(p)(patchesEnd*1), patchesEnd
	VBROADCASTSS factor+64(FP), t
	VMOVUPS      t, 0(SP)
	VPXOR        zero, zero, zero
	VPXOR        widest, widest, widest
	SPLAT(0x0f0f0f0f, X7, nibble)
	LOAD_TABLE(widenRegisters_low, p, lowLows, lowHighs)
	LOAD_TABLE(widenRegisters_high, p, highLows, highHighs)
	LOAD_TABLE(widenRegisters_patches+patchRegisters_terms, p, patchLows, patchHighs)
	PICK_ORDER(floatNibbleOrder, wordNibbleOrder)
	ON(const_optionNibbles, ordered)
	PICK_ORDER(floatSixOrder, wordSixOrder)
	ON(const_optionSixes, ordered)
	PICK_ORDER(floatOrder, wordOrder)

ordered:
	MOVQ SP, tensor
	ON(const_optionStream, stream)
	ON(const_optionBF16, toWords)
	ON(const_optionMultiply, multiply)
	RUN(floats)

toWords:
	RUN(words)

multiply:
	TESTL secondScale, secondScale
	JNE   multiplyHalves
	RUN(oneBlockAGroup)

multiplyHalves:
	RUN(twoBlocksAGroup)

stream:
	ON(const_optionBF16, streamWords)
	ON(const_optionMultiply, streamProducts)
	RUN(streamedFloats)

streamWords:
	RUN(streamedWords)

streamProducts:
	RUN(streamedBlocks)
