//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../internal/isa/avx2.h"

// scaleBlocks in scales.go, on eight blocks at a time: each is reduced to one
// register, and the eight registers to one lane each.

#define to DI
#define factorsTo BX
#define from SI
#define left DX
#define params R8

#define amax Y0
#define code Y1
#define factor Y2
#define t Y8
#define u Y9
#define blanks Y10
#define absolute Y15
#define divisor Y14

#define LARGER_OF_16(offset, y) \
	VPAND   (offset)(from), absolute, y    \
	VPAND   (offset+32)(from), absolute, t \
	VPMAXUD t, y, y

#define BLOCK_OF_16(k, y) LARGER_OF_16(64*k, y)

#define BLOCK_OF_32(k, y) \
	LARGER_OF_16(128*k, y)    \
	LARGER_OF_16(128*k+64, u) \
	VPMAXUD u, y, y

#define MERGE(LOW, HIGH, x, y) \
	LOW     y, x, t \
	HIGH    y, x, x \
	VPMAXUD t, x, x

#define MAXIMA(BLOCK, size) \
	BLOCK(0, Y0)                            \
	BLOCK(1, Y1)                            \
	MERGE(VPUNPCKLDQ, VPUNPCKHDQ, Y0, Y1)   \
	BLOCK(2, Y2)                            \
	BLOCK(3, Y3)                            \
	MERGE(VPUNPCKLDQ, VPUNPCKHDQ, Y2, Y3)   \
	MERGE(VPUNPCKLQDQ, VPUNPCKHQDQ, Y0, Y2) \
	BLOCK(4, Y4)                            \
	BLOCK(5, Y5)                            \
	MERGE(VPUNPCKLDQ, VPUNPCKHDQ, Y4, Y5)   \
	BLOCK(6, Y6)                            \
	BLOCK(7, Y7)                            \
	MERGE(VPUNPCKLDQ, VPUNPCKHDQ, Y6, Y7)   \
	MERGE(VPUNPCKLQDQ, VPUNPCKHQDQ, Y4, Y6) \
	VPERM2I128 $0x21, Y4, Y0, t             \
	VPBLENDD   $0xf0, Y4, Y0, Y0            \
	VPMAXUD    t, Y0, amax                  \
	ADDQ       $(8*size), from

#define STORE_AND_REPEAT(nanCode, label) \
	VPCMPGTD     largestFinite<>(SB), amax, t \
	VBLENDVPS    t, nanCode<>(SB), code, code \
	VPANDN       factor, t, factor            \
	VPOR         t, blanks, blanks            \
	VEXTRACTI128 $1, code, X8                 \
	VPACKUSDW    X8, X1, X1                   \
	VPACKUSWB    X1, X1, X1                   \
	VMOVQ        X1, (to)                     \
	VMOVUPS      factor, (factorsTo)          \
	ADDQ         $8, to                       \
	ADDQ         $32, factorsTo               \
	SUBQ         $8, left                     \
	JGT          label                        \
	VPTEST       blanks, blanks               \
	SETNE        isAnyBlank+40(FP)            \
	VZEROUPPER                                \
	RET

SPLAT_VECTOR(largestFinite, (INF32-1))
SPLAT_VECTOR(nanE8M0, 0xff)
SPLAT_VECTOR(nanE4M3, 0x7f)
SPLAT_VECTOR(smallestE8M0, 0x00400000) // 2^-127
SPLAT_VECTOR(twiceBias, (2*127))
SPLAT_VECTOR(smallestScale, 0x3c800000) // 2^-6
SPLAT_VECTOR(largestScale, 0x43e00000) // 448
SPLAT_VECTOR(ones, 1)
SPLAT_VECTOR(belowHalf, ((1<<(const_droppedBits-1))-1))
SPLAT_VECTOR(rebias, const_rebias)

#define carry Y13
#define emax Y12
#define tensorScale Y13
#define reciprocal Y12

TEXT ·scalesSIMD(SB), NOSPLIT, $0-41
	IF_HAS_FROM(ISA_AVX512, 16, blocks+24(FP), ·scalesAVX512)
	MOVQ         codes+0(FP), to
	MOVQ         factors+8(FP), factorsTo
	MOVQ         src+16(FP), from
	MOVQ         blocks+24(FP), left
	MOVQ         s+32(FP), params
	SPLAT(ABS32, X15, absolute)
	VPXOR        blanks, blanks, blanks
	VBROADCASTSS scaler_divisor(params), divisor
	CMPB         scaler_isNVFP4(params), $0
	JNE          nvfp4
	VPBROADCASTD scaler_carry(params), carry
	VPBROADCASTD scaler_emax(params), emax

powerOfTwo:
	MAXIMA(BLOCK_OF_32, 128)
	VDIVPS   divisor, amax, code
	VPCMPGTD smallestE8M0<>(SB), code, t
	VPADDD   carry, code, code
	VPAND    t, code, code
	VPSRLD   $const_mantissaBits, code, code
	VPSUBUSW emax, code, code
	VMOVDQU  twiceBias<>(SB), factor
	VPSUBD   code, factor, factor
	VPSLLD   $const_mantissaBits, factor, factor
	STORE_AND_REPEAT(nanE8M0, powerOfTwo)

nvfp4:
	VBROADCASTSS scaler_tensorScale(params), tensorScale
	VBROADCASTSS scaler_reciprocal(params), reciprocal

rounded:
	MAXIMA(BLOCK_OF_16, 64)
	VDIVPS  divisor, amax, code
	VDIVPS  tensorScale, code, code
	VPMAXUD smallestScale<>(SB), code, code
	VPMINUD largestScale<>(SB), code, code
	VPSRLD  $const_droppedBits, code, t
	VPAND   ones<>(SB), t, t
	VPADDD  belowHalf<>(SB), code, code
	VPADDD  t, code, code
	VPSRLD  $const_droppedBits, code, code
	VPSLLD  $const_droppedBits, code, factor
	VDIVPS  factor, reciprocal, factor
	VPSUBD  rebias<>(SB), code, code
	STORE_AND_REPEAT(nanE4M3, rounded)
