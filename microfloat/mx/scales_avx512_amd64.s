//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../internal/isa/avx2.h"
#include "../../internal/isa/avx512.h"

// scalesSIMD for at least 16 blocks, that many at a time: each is reduced to one
// register, and the registers to one lane each.

#define to DI
#define factorsTo BX
#define from SI
#define left DX
#define params R8

#define amax Z0
#define code Z1
#define factor Z2
#define t Z8
#define absolute Z16
#define divisor Z17
#define infinity Z18
#define nanCode Z19
#define smallest Z20

#define BLOCK_OF_16(k, z) VPANDD (64*(k))(from), absolute, z

#define BLOCK_OF_32(k, z) \
	VPANDD  (128*(k))(from), absolute, z    \
	VPANDD  (128*(k)+64)(from), absolute, t \
	VPMAXUD t, z, z

#define MERGE(LOW, HIGH, x, y) \
	LOW     y, x, t \
	HIGH    y, x, x \
	VPMAXUD t, x, x

// Each quarter of z gets a maximum for each of four blocks.
#define FOUR_BLOCKS(BLOCK, k, z) \
	BLOCK(k, z)                           \
	BLOCK(k+1, Z4)                        \
	MERGE(VPUNPCKLDQ, VPUNPCKHDQ, z, Z4)  \
	BLOCK(k+2, Z5)                        \
	BLOCK(k+3, Z6)                        \
	MERGE(VPUNPCKLDQ, VPUNPCKHDQ, Z5, Z6) \
	MERGE(VPUNPCKLQDQ, VPUNPCKHQDQ, z, Z5)

// This takes the larger of each two neighbouring quarters, x's and then y's.
#define MERGE_QUARTERS(x, y) \
	VSHUFI32X4 $0x88, y, x, t \
	VSHUFI32X4 $0xdd, y, x, x \
	VPMAXUD    t, x, x

#define MAXIMA(BLOCK, size) \
	FOUR_BLOCKS(BLOCK, 0, Z0)   \
	FOUR_BLOCKS(BLOCK, 4, Z1)   \
	FOUR_BLOCKS(BLOCK, 8, Z2)   \
	FOUR_BLOCKS(BLOCK, 12, Z3)  \
	MERGE_QUARTERS(Z0, Z1)      \
	MERGE_QUARTERS(Z2, Z3)      \
	MERGE_QUARTERS(Z0, Z2)      \
	VPCMPGTD amax, infinity, K1 \
	ADDQ     $(16*size), from

// K1 has the finite blocks, and K3 the lanes that always were. A last eight go back over the eight before them.
#define STORE_AND_REPEAT(size, label) \
	VPBLENDMD code, nanCode, K1, code \
	KANDW     K1, K3, K3              \
	VPMOVDB   code, X1                \
	VMOVDQU   X1, (to)                \
	VMOVUPS   factor, (factorsTo)     \
	ADDQ      $16, to                 \
	ADDQ      $64, factorsTo          \
	SUBQ      $16, left               \
	CMPQ      left, $8                \
	JGT       label                   \
	JLT       done                    \
	SUBQ      $8, to                  \
	SUBQ      $32, factorsTo          \
	SUBQ      $(8*size), from         \
	JMP       label

#define carry Z21
#define emax Z22
#define twiceBias Z23

#define tensorScale Z21
#define reciprocal Z22
#define largest Z23
#define ones Z24
#define belowHalf Z25
#define rebias Z26

BODY(·scalesAVX512, 0)
	MOVQ         codes+0(FP), to
	MOVQ         factors+8(FP), factorsTo
	MOVQ         src+16(FP), from
	MOVQ         blocks+24(FP), left
	MOVQ         s+32(FP), params
	KXNORW       K3, K3, K3
	SPLAT_D(ABS32, absolute)
	SPLAT_D(INF32, infinity)
	VBROADCASTSS scaler_divisor(params), divisor
	CMPB         scaler_isNVFP4(params), $0
	JNE          nvfp4
	SPLAT_D(0xff, nanCode)
	SPLAT_D(0x00400000, smallest) // 2^-127
	SPLAT_D(2*127, twiceBias)
	VPBROADCASTD scaler_carry(params), carry
	VPBROADCASTD scaler_emax(params), emax

powerOfTwo:
	MAXIMA(BLOCK_OF_32, 128)
	VDIVPS   divisor, amax, code
	VPCMPGTD smallest, code, K2
	VPADDD.Z carry, code, K2, code
	VPSRLD   $const_mantissaBits, code, code
	VPSUBUSW emax, code, code
	VPSUBD   code, twiceBias, factor
	VPSLLD.Z $const_mantissaBits, factor, K1, factor
	STORE_AND_REPEAT(128, powerOfTwo)

nvfp4:
	SPLAT_D(0x7f, nanCode)
	SPLAT_D(0x3c800000, smallest) // 2^-6
	SPLAT_D(0x43e00000, largest) // 448
	SPLAT_D(1, ones)
	SPLAT_D((1<<(const_droppedBits-1))-1, belowHalf)
	SPLAT_D(const_rebias, rebias)
	VBROADCASTSS scaler_tensorScale(params), tensorScale
	VBROADCASTSS scaler_reciprocal(params), reciprocal

rounded:
	MAXIMA(BLOCK_OF_16, 64)
	VDIVPS   divisor, amax, code
	VDIVPS   tensorScale, code, code
	VPMAXUD  smallest, code, code
	VPMINUD  largest, code, code
	VPSRLD   $const_droppedBits, code, t
	VPANDD   ones, t, t
	VPADDD   belowHalf, code, code
	VPADDD   t, code, code
	VPSRLD   $const_droppedBits, code, code
	VPSLLD   $const_droppedBits, code, factor
	VDIVPS.Z factor, reciprocal, K1, factor
	VPSUBD   rebias, code, code
	STORE_AND_REPEAT(64, rounded)

done:
	KORTESTW K3, K3
	SETCC    isAnyBlank+40(FP)
	VZEROUPPER
	RET
