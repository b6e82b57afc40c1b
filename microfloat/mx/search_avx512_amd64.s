//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../internal/isa/avx2.h"
#include "../../internal/isa/avx512.h"

// search_amd64.s for NVFP4, which has the most candidates, sixteen blocks at a
// time. Their sixteen columns stay in Z16-Z31.

#define codesAt DI
#define factorsAt BX
#define from SI
#define left DX
#define params R8
#define tried CX

#define usual Z4
#define power Z5
#define bestFactor Z6
#define least Z7
#define code Z8
#define factor Z9
#define scale Z10
#define bestCode Z11
#define largest Z12
#define smallestNormal Z13
#define lift Z14
#define exponent Z15

// LOAD_ROW takes four elements from every fourth block.
#define LOAD_ROW(at, x, z) \
	VMOVUPS      (at)(from), x             \
	VINSERTF32X4 $1, (at+256)(from), z, z  \
	VINSERTF32X4 $2, (at+512)(from), z, z  \
	VINSERTF32X4 $3, (at+768)(from), z, z  \
	VRANGEPS     LARGER_MAGNITUDE, z, z, z \
	VMULPS       power, z, z

#define LOAD_COLUMNS(at, a, b, c, d) \
	LOAD_ROW(at, X0, Z0)     \
	LOAD_ROW(at+64, X1, Z1)  \
	LOAD_ROW(at+128, X2, Z2) \
	LOAD_ROW(at+192, X3, Z3) \
	VUNPCKLPS Z1, Z0, Z8     \
	VUNPCKHPS Z1, Z0, Z9     \
	VUNPCKLPS Z3, Z2, Z10    \
	VUNPCKHPS Z3, Z2, Z11    \
	VUNPCKLPD Z10, Z8, a     \
	VUNPCKHPD Z10, Z8, b     \
	VUNPCKLPD Z11, Z9, c     \
	VUNPCKHPD Z11, Z9, d

#define ADD_ERROR(column, sum) \
	VMULPS       column, factor, Z2     \
	VPMINUD      largest, Z2, Z2        \
	VPANDD       exponent, Z2, Z3       \
	VPMAXUD      smallestNormal, Z3, Z3 \
	VFMADD231PS  lift, Z3, Z2           \
	VFNMADD231PS lift, Z3, Z2           \
	VMULPS       scale, Z2, Z2          \
	VSUBPS       column, Z2, Z2         \
	VMULPS       Z2, Z2, Z2             \
	VADDPS       Z2, sum, sum

#define ADD_ERRORS(a, b, c, d) ADD_ERROR(a, Z0); ADD_ERROR(b, Z1); ADD_ERROR(c, Z0); ADD_ERROR(d, Z1)

BODY(·searchAVX512, 0)
	MOVQ         codes+0(FP), codesAt
	MOVQ         factors+8(FP), factorsAt
	MOVQ         src+16(FP), from
	MOVQ         blocks+24(FP), left
	MOVQ         h+32(FP), params
	VBROADCASTSS search_largest(params), largest
	VBROADCASTSS search_smallestNormal(params), smallestNormal
	VBROADCASTSS search_lift(params), lift
	VBROADCASTSS search_power(params), power
	SPLAT_D(INF32, exponent)

sixteenBlocks:
	LOAD_COLUMNS(0, Z16, Z17, Z18, Z19)
	LOAD_COLUMNS(16, Z20, Z21, Z22, Z23)
	LOAD_COLUMNS(32, Z24, Z25, Z26, Z27)
	LOAD_COLUMNS(48, Z28, Z29, Z30, Z31)
	VPMOVZXBD (codesAt), usual
	VMOVUPS   (factorsAt), bestFactor
	VMOVDQA32 usual, bestCode
	VMOVAPS   exponent, least // +Inf
	XORL      tried, tried

candidate:
	VPADDD.BCST  search_offsets(params)(tried*4), usual, code
	VPMAXSD.BCST search_lowest(params), code, code
	VPMINSD.BCST search_highest(params), code, code
	VPADDD.BCST  search_toField(params), code, scale
	VPSLLD       $const_droppedBits, scale, scale
	VBROADCASTSS search_reciprocal(params), factor
	VDIVPS       scale, factor, factor
	VMULPS.BCST  search_tensorScale(params), scale, scale
	VXORPS       X0, X0, X0
	VXORPS       X1, X1, X1
	ADD_ERRORS(Z16, Z17, Z18, Z19)
	ADD_ERRORS(Z20, Z21, Z22, Z23)
	ADD_ERRORS(Z24, Z25, Z26, Z27)
	ADD_ERRORS(Z28, Z29, Z30, Z31)
	VADDPS       Z1, Z0, Z0
	VCMPPS       LESS, least, Z0, K1
	VMOVAPS      Z0, K1, least
	VMOVDQA32    code, K1, bestCode
	VMULPS       power, factor, K1, bestFactor
	INCQ         tried
	CMPQ         tried, search_count(params)
	JLT          candidate

	VPMOVDB bestCode, (codesAt)
	VMOVUPS bestFactor, (factorsAt)
	ADDQ    $16, codesAt
	ADDQ    $64, factorsAt
	ADDQ    $1024, from
	SUBQ    $16, left
	JGT     sixteenBlocks
	VZEROUPPER
	RET
