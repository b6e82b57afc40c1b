//go:build !purego

#include "elementwise_amd64.h"
#include "../internal/isa/avx512.h"

// The AVX-512 bodies of elementwise_amd64.s. float32 gains nothing on Zen 4.

#define alpha Z15
#define nan Z14
#define twiceInf Z13
#define midpoint Z12
#define ones Z11
#define highWord Z10
#define oddLanes K7

#define EVENS(address, z) VPSLLD $16, address, z
#define ODDS(address, z) VPANDD address, highWord, z

// This rounds as integers, since VCVTNE2PS2BF16 flushes subnormals.
#define BF16_LINE(OPERATE) \
	EVENS((xs)(at*1), Z2)                  \
	ODDS((xs)(at*1), Z3)                   \
	OPERATE(Z2, Z4, EVENS((ys)(at*1), Z4)) \
	OPERATE(Z3, Z4, ODDS((ys)(at*1), Z4))  \
	VPSRLD     $16, Z2, Z0                 \
	VPSLLD     $16, Z3, Z1                 \
	VMOVDQU16  Z3, oddLanes, Z0            \
	VMOVDQU16  Z1, oddLanes, Z2            \
	VPTERNLOGD A_OR_B_AND_C, ones, Z0, Z2  \
	VPCMPUW    ABOVE, midpoint, Z2, K1     \
	VPADDW     Z0, Z0, Z1                  \
	VPCMPUW    ABOVE, twiceInf, Z1, K2     \
	VPADDW     ones, Z0, K1, Z0            \
	VMOVDQU16  nan, K2, Z0                 \
	VMOVDQU64  Z0, (out)(at*1)

BODY(·applyBF16AVX512, 0)
	ARGUMENTS
	SPLAT_W(0x7fc0, nan)
	SPLAT_W(2*0x7f80, twiceInf)
	SPLAT_W(0x8000, midpoint)
	SPLAT_W(1, ones)
	SPLAT_D(0xffff0000, highWord)
	VPMOVW2M highWord, oddLanes
	LOOPS(BF16_LINE)

#define SIXTEEN_HALFS(OPERATE, offset) \
	VCVTPH2PS offset(xs)(at*1), Z0                       \
	OPERATE(Z0, Z1, WIDE_HALF(offset(ys)(at*1), Y1, Z1)) \
	VCMPPS    UNORDERED, Z0, Z0, K1                      \
	VMOVAPS   nan, K1, Z0                                \
	VCVTPS2PH NEAREST, Z0, offset(out)(at*1)

#define HALF_LINE(OPERATE) SIXTEEN_HALFS(OPERATE, 0); SIXTEEN_HALFS(OPERATE, 32)

BODY(·applyHalfAVX512, 0)
	ARGUMENTS
	SPLAT_D(0x7fc00000, nan)
	LOOPS(HALF_LINE)
