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

#define BEGIN(maxBits) \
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
	SPLAT(maxBits, X12, largest)                             \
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
	VPAND        magnitude, value, size                      \
	VPCMPGTD     largest, size, past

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
