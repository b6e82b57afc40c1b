//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

// Each kernel is its namesake in stochastic.go, eight lanes wide.

#define to DI
#define from SI
#define left CX
#define value Y0
#define draw Y1
#define size Y2
#define past Y3
#define counter Y6
#define step Y7
#define hashKey Y8
#define firstMultiplier Y9
#define secondMultiplier Y10
#define magnitude Y11
#define largest Y12

// START leaves a loop open, with a draw, a value and its size.
#define START \
	MOVQ         dst+0(FP), to                               \
	MOVQ         src+8(FP), from                             \
	MOVQ         n+16(FP), left                              \
	MOVQ         counters+24(FP), AX                         \
	VMOVDQU      (AX), counter                               \
	VBROADCASTSS key+32(FP), hashKey                         \
	SPLAT(8*const_drawStep&0xffffffff, X7, step)             \
	SPLAT(const_drawFirstMultiplier, X9, firstMultiplier)    \
	SPLAT(const_drawSecondMultiplier, X10, secondMultiplier) \
	SPLAT(ABS32, X11, magnitude)                             \
loop:                                                        \
	VPSRLD       $16, counter, draw                          \
	VPXOR        counter, draw, draw                         \
	VPADDD       step, counter, counter                      \
	VPMULLD      firstMultiplier, draw, draw                 \
	VPXOR        hashKey, draw, draw                         \
	VPSRLD       $15, draw, Y4                               \
	VPXOR        Y4, draw, draw                              \
	VPMULLD      secondMultiplier, draw, draw                \
	VPSRLD       $16, draw, draw                             \
	VMOVUPS      (from), value                               \
	VPAND        magnitude, value, size

#define BEGIN(maxBits) \
	SPLAT(maxBits, X12, largest) \
	START                        \
	VPCMPGTD largest, size, past

// Stores the low halves of draw.
#define END \
	VEXTRACTI128 $1, draw, X4 \
	VPACKUSDW    X4, X1, X1   \
	VMOVDQU      X1, (to)     \
	ADDQ         $32, from    \
	ADDQ         $16, to      \
	SUBQ         $8, left     \
	JGT          loop         \
	VZEROUPPER                \
	RET

#define smallestNormal Y13
#define subnormalScale Y14

TEXT ·roundHalfSIMD(SB), NOSPLIT, $0-36
	IF_HAS(ISA_AVX512, ·roundHalfAVX512)
	SPLAT(const_halfNormalBits32, X13, smallestNormal)
	SPLAT((127+16+24)<<23, X14, subnormalScale)
	BEGIN(const_halfMaxBits32)
	VPMINSD    smallestNormal, size, Y4
	VPSUBD     Y4, size, Y5
	VMULPS     subnormalScale, Y4, Y4
	VCVTTPS2DQ Y4, Y4
	VPSLLD     $(16-const_halfDropped), Y5, Y5
	VPADDD     Y4, Y5, Y4
	VPXOR      value, size, Y5                 // the sign
	VPOR       Y5, Y4, Y4
	VPADDD     Y4, draw, draw
	VPSRLD     $16, draw, draw
	VCVTPS2PH  $0, value, X4
	VPMOVZXWD  X4, Y4
	VBLENDVPS  past, Y4, draw, draw
	END

#define oneHalf Y13
#define quiet Y14

// Past Max a draw of one half rounds to nearest even, since Max is odd.
TEXT ·roundBF16SIMD(SB), NOSPLIT, $0-36
	IF_HAS(ISA_AVX512, ·roundBF16AVX512)
	SPLAT(0x8000, X13, oneHalf)
	SPLAT(const_quiet32, X14, quiet)
	BEGIN(const_bf16MaxBits32)
	VBLENDVPS past, oneHalf, draw, draw
	VPADDD    value, draw, draw
	VCMPPS    UNORDERED, value, value, past
	VPOR      quiet, value, value
	VBLENDVPS past, value, draw, draw
	VPSRLD    $16, draw, draw
	END

#define largestSeen Y15
#define inFrame(k) (32*k)(SP)
#define shift inFrame(0)
#define signBit inFrame(1)
#define zeroSign inFrame(2)
#define nanCode inFrame(3)
#define nanSign inFrame(4)

#define SPLAT_FIELD(field, home) \
	VPBROADCASTD field(BX), Y0 \
	VMOVDQU      Y0, home

// This is roundHalf with the format as data. A size is clamped to Max, which is exact, and so stays.
TEXT ·roundCodesSIMD(SB), NOSPLIT, $0-52
	IF_HAS(ISA_AVX512, ·roundCodesAVX512)
	JMP roundCodes<>(SB)

BODY(roundCodes<>, 160)
	MOVQ         c+40(FP), BX
	VPBROADCASTD Coder_maxBits(BX), largest
	VPBROADCASTD Coder_normalBits(BX), smallestNormal
	VBROADCASTSS Coder_subnormalScale(BX), subnormalScale
	SPLAT_FIELD(Coder_dropped, shift)
	SPLAT_FIELD(Coder_signBit, signBit)
	SPLAT_FIELD(Coder_zeroSign, zeroSign)
	SPLAT_FIELD(Coder_nanCode, nanCode)
	SPLAT_FIELD(Coder_nanSign, nanSign)
	VPXOR        largestSeen, largestSeen, largestSeen
	START
	VPMAXSD      size, largestSeen, largestSeen
	VPMINSD      largest, size, size
	VPMINSD      smallestNormal, size, Y4
	VPSUBD       Y4, size, Y5
	VMULPS       subnormalScale, Y4, Y4
	VCVTTPS2DQ   Y4, Y4
	VPSRLVD      shift, Y5, Y5
	VPADDD       Y5, draw, draw
	VPADDD       Y4, draw, draw
	VPSRLD       $16, draw, draw

	// VPSIGND clears the sign bit where the code is zero.
	VMOVDQU      signBit, Y4
	VPSIGND      draw, Y4, Y4
	VPOR         zeroSign, Y4, Y4
	VCMPPS       UNORDERED, value, value, past
	VPSRAD       $31, value, value
	VPAND        value, Y4, Y4
	VPOR         Y4, draw, draw
	VPAND        nanSign, value, value
	VPOR         nanCode, value, value
	VBLENDVPS    past, value, draw, draw
	VEXTRACTI128 $1, draw, X4
	VPACKUSDW    X4, X1, X1
	VPACKUSWB    X1, X1, X1
	VMOVQ        X1, (to)
	ADDQ         $32, from
	ADDQ         $8, to
	SUBQ         $8, left
	JGT          loop

	VEXTRACTI128 $1, largestSeen, X0
	VPMAXSD      X15, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXSD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXSD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+48(FP)
	VZEROUPPER
	RET
