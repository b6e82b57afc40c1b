//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

// Each body is its namesake in stochastic.go, 16 lanes wide. K1 has the lanes
// that exist, and K2 those past Max.

#define to DI
#define from SI
#define left CX
#define value Z0
#define draw Z1
#define size Z2
#define counter Z6
#define step Z7
#define hashKey Z8
#define firstMultiplier Z9
#define secondMultiplier Z10
#define magnitude Z11
#define largest Z12
#define highWords Z15

// BEGIN leaves a loop open, with a draw, a value and its size. It needs largest.
#define BEGIN \
	MOVQ         dst+0(FP), to                            \
	MOVQ         src+8(FP), from                          \
	MOVQ         n+16(FP), left                           \
	MOVQ         counters+24(FP), BX                      \
	SPLAT_D(8*const_drawStep&0xffffffff, step)            \
	VMOVDQU      (BX), Y6                                 \
	VPADDD       Y7, Y6, Y0                               \
	VINSERTI32X8 $1, Y0, counter, counter                 \
	VPADDD       step, step, step                         \
	VBROADCASTSS key+32(FP), hashKey                      \
	VMOVDQU64    oddWords<>(SB), highWords                \
	SPLAT_D(const_drawFirstMultiplier, firstMultiplier)   \
	SPLAT_D(const_drawSecondMultiplier, secondMultiplier) \
	SPLAT_D(ABS32, magnitude)                             \
	KXNORW       K1, K1, K1                               \
loop:                                                     \
	CMPQ         left, $16                                \
	JGE          2(PC)                                    \
	KSHIFTRW     $8, K1, K1                               \
	VPSRLD       $16, counter, draw                       \
	VPXORD       counter, draw, draw                      \
	VPADDD       step, counter, counter                   \
	VPMULLD      firstMultiplier, draw, draw              \
	VPXORD       hashKey, draw, draw                      \
	VPSRLD       $15, draw, Z4                            \
	VPXORD       Z4, draw, draw                           \
	VPMULLD      secondMultiplier, draw, draw             \
	VPSRLD       $16, draw, draw                          \
	VMOVUPS.Z    (from), K1, value                        \
	VPANDD       magnitude, value, size                   \
	VPCMPGTD     largest, size, K2

// Stores the codes in Y1.
#define END \
	VMOVDQU16 Y1, K1, (to) \
	ADDQ      $64, from    \
	ADDQ      $32, to      \
	SUBQ      $16, left    \
	JGT       loop         \
	VZEROUPPER             \
	RET

#define smallestNormal Z13
#define subnormalScale Z14
#define signBit Z16

BODY(·roundHalfAVX512, 0)
	SPLAT_D(const_halfNormalBits32, smallestNormal)
	SPLAT_D((127+16+24)<<23, subnormalScale)
	SPLAT_D(const_sign32, signBit)
	SPLAT_D(const_halfMaxBits32, largest)
	BEGIN
	VPMINSD    smallestNormal, size, Z4
	VPSUBD     Z4, size, Z5
	VMULPS     subnormalScale, Z4, Z4
	VCVTTPS2DQ Z4, Z4
	VPSLLD     $(16-const_halfDropped), Z5, Z5
	VPADDD     Z4, Z5, Z4
	VPTERNLOGD A_OR_B_AND_C, signBit, value, Z4
	VPADDD     Z4, draw, draw
	VPERMW     draw, highWords, draw
	VCVTPS2PH  NEAREST, value, K2, Y1
	END

#define oneHalf Z13
#define quiet Z14

// Past Max a draw of one half rounds to nearest even, since Max is odd.
BODY(·roundBF16AVX512, 0)
	SPLAT_D(0x8000, oneHalf)
	SPLAT_D(const_quiet32, quiet)
	SPLAT_D(const_bf16MaxBits32, largest)
	BEGIN
	VMOVDQA32 oneHalf, K2, draw
	VPADDD    value, draw, draw
	VCMPPS    UNORDERED, value, value, K2
	VPORD     quiet, value, K2, draw
	VPERMW    draw, highWords, draw
	END

#define shift Z17
#define zeroSign Z18
#define nanCode Z19
#define nanSign Z20
#define largestSeen Z21

// This is roundHalf with the format as data. A size is clamped to Max, which is exact, and so stays.
BODY(·roundCodesAVX512, 0)
	MOVQ         c+40(FP), DX
	VPBROADCASTD Coder_maxBits(DX), largest
	VPBROADCASTD Coder_normalBits(DX), smallestNormal
	VBROADCASTSS Coder_subnormalScale(DX), subnormalScale
	VPBROADCASTD Coder_dropped(DX), shift
	VPBROADCASTD Coder_signBit(DX), signBit
	VPBROADCASTD Coder_zeroSign(DX), zeroSign
	VPBROADCASTD Coder_nanCode(DX), nanCode
	VPBROADCASTD Coder_nanSign(DX), nanSign
	VPXORD       largestSeen, largestSeen, largestSeen
	BEGIN
	VPMINSD      largest, size, size
	VPMINSD      smallestNormal, size, Z4
	VPSUBD       Z4, size, Z5
	VMULPS       subnormalScale, Z4, Z4
	VCVTTPS2DQ   Z4, Z4
	VPSRLVD      shift, Z5, Z5
	VPADDD       Z5, draw, draw
	VPADDD       Z4, draw, draw
	VPSRLD       $16, draw, draw

	// A negative value takes the sign bit, or zeroSign where its code is zero.
	VPTESTMD  draw, draw, K3
	VPBLENDMD signBit, zeroSign, K3, Z4
	KORTESTW  K2, K2
	JEQ       signed

	// Something is past Max, and may be a NaN.
	VPANDD    magnitude, value, size
	VPMAXSD   size, largestSeen, largestSeen
	VCMPPS    UNORDERED, value, value, K4
	VMOVDQA32 nanSign, K4, Z4
	VMOVDQA32 nanCode, K4, draw

signed:
	VPSRAD     $31, value, value
	VPTERNLOGD A_OR_B_AND_C, value, Z4, draw
	VPMOVDB    draw, X1
	VMOVDQU8   X1, K1, (to)
	ADDQ       $64, from
	ADDQ       $16, to
	SUBQ       $16, left
	JGT        loop

	VEXTRACTI32X8 $1, largestSeen, Y0
	VPMAXSD       Y21, Y0, Y0
	VEXTRACTI128  $1, Y0, X1
	VPMAXSD       X1, X0, X0
	VPSHUFD       $0x4e, X0, X1
	VPMAXSD       X1, X0, X0
	VPSHUFD       $0xb1, X0, X1
	VPMAXSD       X1, X0, X0
	VMOVD         X0, AX
	MOVL          AX, ret+48(FP)
	VZEROUPPER
	RET
