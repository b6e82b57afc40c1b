//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../../internal/isa/avx2.h"

// widen_plan.go has the idea and kernels_simd.go the contract. A group is one
// register of codes, put in the order that the unpacks at the end undo. A loop
// is so short that branching on stages would show, so each combination has its own.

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

#define tensor 0(SP)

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
	VMOVDQU (table+wordTable_lowBytes)(base), x \
	VMOVDQU (table+wordTable_highBytes)(base), y

#define ADD_TERMS(x, y) \
	VPSHUFB t, x, u       \
	VPSHUFB t, y, v       \
	VPADDB  u, lows, lows \
	VPADDB  v, highs, highs

#define PATCH_INDEX(first) \
	VPSUBB   first, codes, t              \
	VPAND    widenPlan_indexMask(p), t, t \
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

#define LOAD_BYTES LOAD_IN_ORDER(32)

// A word has its pair of codes at bit 0 or at bit 4. Multiplying moves all to bit 4.
SPLAT_VECTOR(toBitFour, 0x00010010)
SPLAT_VECTOR(evenSix, 0x003f003f)
SPLAT_VECTOR(oddSix, 0x3f003f00)

#define LOAD_SIXES \
	LOAD_IN_ORDER(24)                   \
	VPMULLW toBitFour<>(SB), codes, t \
	VPSRLW  $4, t, u                    \
	VPSRLW  $2, t, t                    \
	VPAND   evenSix<>(SB), u, u       \
	VPAND   oddSix<>(SB), t, t        \
	VPOR    u, t, codes

// A plan without patches has zeros in the first.
#define READ(LOAD) \
	LOAD                                            \
	VPAND   nibble, codes, t                        \
	VPSHUFB t, lowLows, lows                        \
	VPSHUFB t, lowHighs, highs                      \
	VPSRLW  $4, codes, t                            \
	VPAND   nibble, t, t                            \
	ADD_TERMS(highLows, highHighs)                  \
	PATCH_INDEX((widenPlan_patches+patch_first)(p)) \
	ADD_TERMS(patchLows, patchHighs)

#define READ_PATCHED(label) \
	READ(LOAD_BYTES)                            \
	LEAQ (widenPlan_patches+patch__size)(p), AX \
label:                                              \
	PATCH_INDEX(patch_first(AX))                \
	LOAD_TABLE(patch_terms, AX, u, v)           \
	ADD_TERMS(u, v)                             \
	ADDQ $patch__size, AX                       \
	CMPQ AX, patchesEnd                         \
	JCS  label

#define AS_IS
#define UNSIGN_NANS \
	VMOVDQU widenPlan_nanSigns(p), u \
	VPSHUFB t, u, u                  \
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

#define WRITE_FLOATS(STORE) TO_FLOATS; STORE_FLOATS(STORE)

#define LOAD_SCALE(address, y) \
	MOVBLZX      address, AX            \
	VBROADCASTSS (scaleValues)(AX*4), y \
	VMULPS       tensor, y, y

#define MULTIPLY_AND_STORE(STORE, first, second) \
	ADDQ   scaleStep, scaleCode       \
	VMULPS first, codes, codes        \
	VMULPS first, t, t                \
	VMULPS second, u, u               \
	VMULPS second, v, v               \
	STORE_FLOATS(STORE)

// With a NaN, VMAXPS returns Go's first operand.
#define TRACK(y) \
	VPAND  absolute<>(SB), y, y \
	VMAXPS widest, y, widest

#define WRITE_PRODUCTS(STORE) \
	TO_FLOATS                             \
	LOAD_SCALE((scaleCode), lows)         \
	MULTIPLY_AND_STORE(STORE, lows, lows) \
	TRACK(lows)

#define WRITE_HALF_BLOCKS(STORE) \
	TO_FLOATS                                     \
	LOAD_SCALE((scaleCode), lows)                 \
	LOAD_SCALE((scaleCode)(secondScale*1), highs) \
	MULTIPLY_AND_STORE(STORE, lows, highs)        \
	TRACK(lows)                                   \
	TRACK(highs)

#define LOOP(label, READER, WRITE) \
	PCALIGN $64       \
label:                    \
	READER            \
	WRITE             \
	SUBQ    $32, left \
	JGT     label     \
	JMP     done

// LOOPS has one loop for each reader. FIX follows the reader with one patch, and
// the other arguments are labels.
#define LOOPS(WRITE, FIX, start, nibbles, sixes, bytes, patched, inner) \
start:                                       \
	ON(const_stageNibbles, nibbles)      \
	ON(const_stageSixes, sixes)          \
	CMPQ widenPlan_count(p), $1          \
	JGT  patched                         \
	LOOP(bytes, READ(LOAD_BYTES); FIX, WRITE) \
	LOOP(sixes, READ(LOAD_SIXES), WRITE) \
	LOOP(nibbles, READ_NIBBLES, WRITE)   \
	LOOP(patched, READ_PATCHED(inner), WRITE)

#define PICK_ORDER(floats, words) \
	LEAQ    floats<>(SB), AX        \
	LEAQ    words<>(SB), CX         \
	TESTL   $const_stageBF16, flags \
	CMOVQNE CX, AX                  \
	VMOVDQU (AX), order

TEXT ·widenSIMD(SB), NOSPLIT, $32-76
	MOVQ         dst+0(FP), to
	MOVQ         src+8(FP), from
	MOVQ         n+16(FP), left
	MOVQ         plan+24(FP), p
	MOVL         stages+32(FP), flags
	MOVQ         values+40(FP), scaleValues
	MOVQ         scaleCodes+48(FP), scaleCode
	MOVQ         blockShift+56(FP), CX
	MOVL         $32, scaleStep
	MOVL         $16, secondScale
	SHRQ         CX, scaleStep
	SHRQ         CX, secondScale
	IMUL3Q       $patch__size, widenPlan_count(p), patchesEnd
	LEAQ         widenPlan_patches(p)(patchesEnd*1), patchesEnd
	VBROADCASTSS factor+64(FP), t
	VMOVUPS      t, tensor
	VPXOR        zero, zero, zero
	VPXOR        widest, widest, widest
	SPLAT(0x0f0f0f0f, X7, nibble)
	LOAD_TABLE(widenPlan_low, p, lowLows, lowHighs)
	LOAD_TABLE(widenPlan_high, p, highLows, highHighs)
	LOAD_TABLE(widenPlan_patches+patch_terms, p, patchLows, patchHighs)
	PICK_ORDER(floatNibbleOrder, wordNibbleOrder)
	ON(const_stageNibbles, ordered)
	PICK_ORDER(floatSixOrder, wordSixOrder)
	ON(const_stageSixes, ordered)
	PICK_ORDER(floatOrder, wordOrder)

ordered:
	ON(const_stageStream, stream)
	ON(const_stageBF16, words)
	TESTL secondScale, secondScale
	JNE   halfBlocks
	ON(const_stageMultiply, products)
	LOOPS(WRITE_FLOATS(VMOVDQU), AS_IS, floats, f1, f2, f3, f4, f5)
	LOOPS(WRITE_WORDS(VMOVDQU), AS_IS, words, w1, w2, w3, w4, w5)
	LOOPS(WRITE_PRODUCTS(VMOVDQU), UNSIGN_NANS, products, p1, p2, p3, p4, p5)
	LOOPS(WRITE_HALF_BLOCKS(VMOVDQU), UNSIGN_NANS, halfBlocks, h1, h2, h3, h4, h5)

stream:
	ON(const_stageBF16, streamWords)
	ON(const_stageMultiply, streamProducts)
	LOOPS(WRITE_FLOATS(VMOVNTDQ), AS_IS, streamFloats, sf1, sf2, sf3, sf4, sf5)
	LOOPS(WRITE_WORDS(VMOVNTDQ), AS_IS, streamWords, sw1, sw2, sw3, sw4, sw5)
	LOOPS(WRITE_HALF_BLOCKS(VMOVNTDQ), UNSIGN_NANS, streamProducts, sp1, sp2, sp3, sp4, sp5)

done:
	VMOVSS X15, largest+72(FP)
	VZEROUPPER
	TESTL  $const_stageStream, flags
	JEQ    2(PC)
	SFENCE
	RET
