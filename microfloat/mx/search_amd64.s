//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../../internal/isa/avx2.h"

// improveBlocks in search.go, with a block in each of eight lanes. The blocks
// are transposed into the frame once, and then read for each candidate.

#define codesAt DI
#define factorsAt BX
#define from SI
#define left DX
#define params R8
#define blockSize R9 // in bytes
#define blockSize3 R10
#define columns R11
#define columnsEnd R12
#define column R13
#define tried CX
#define upper CX // the fifth block, while transposing

#define usual Y4
#define power Y5
#define toField Y6
#define least Y7
#define code Y8
#define factor Y9
#define scale Y10
#define bestCode Y11
#define largest Y12
#define smallestNormal Y13
#define lift Y14
#define exponent Y15

SPLAT_VECTOR(absolute, ABS32)

#define LOAD_PAIR(low, high, x, y) \
	VMOVUPS     low, x               \
	VINSERTF128 $1, high, y, y       \
	VANDPS      absolute<>(SB), y, y

#define STORE_COLUMN(y, offset) \
	VMULPS  power, y, y \
	VMOVAPS y, offset(column)

// The fused steps are exact: lift is a power of two.
#define ADD_ERROR(offset, sum) \
	VMULPS       offset(column), factor, Y2 \
	VPMINUD      largest, Y2, Y2            \
	VPAND        exponent, Y2, Y3           \
	VPMAXUD      smallestNormal, Y3, Y3     \
	VFMADD231PS  lift, Y3, Y2               \
	VFNMADD231PS lift, Y3, Y2               \
	VMULPS       scale, Y2, Y2              \
	VSUBPS       offset(column), Y2, Y2     \
	VMULPS       Y2, Y2, Y2                 \
	VADDPS       Y2, sum, sum

// The wider body takes only NVFP4, and a multiple of sixteen blocks.
TEXT ·searchSIMD(SB), NOSPLIT, $0-40
	MOVQ  h+32(FP), params
	CMPB  search_isRelative(params), $0
	JNE   narrow
	TESTQ $8, blocks+24(FP)
	JNE   narrow
	IF_HAS(ISA_AVX512, ·searchAVX512)

narrow:
	JMP ·searchAVX2(SB)

TEXT ·searchAVX2(SB), 0, $1056-40
	MOVQ         codes+0(FP), codesAt
	MOVQ         factors+8(FP), factorsAt
	MOVQ         src+16(FP), from
	MOVQ         blocks+24(FP), left
	MOVQ         h+32(FP), params
	IMUL3Q       $4, search_blockLen(params), blockSize
	LEAQ         (blockSize)(blockSize*2), blockSize3
	LEAQ         31(SP), columns
	ANDQ         $-32, columns
	LEAQ         (columns)(blockSize*8), columnsEnd
	VBROADCASTSS search_largest(params), largest
	VBROADCASTSS search_smallestNormal(params), smallestNormal
	VBROADCASTSS search_lift(params), lift
	SPLAT(INF32, X15, exponent)

eightBlocks:
	VPMOVZXBD    (codesAt), usual
	VBROADCASTSS search_power(params), power
	VPBROADCASTD search_toField(params), toField
	CMPB         search_isRelative(params), $0
	JEQ          transpose
	VMOVUPS      (factorsAt), power
	VPSUBD       usual, toField, toField

transpose:
	MOVQ columns, column

fourColumns:
	LEAQ (from)(blockSize*4), upper
	LOAD_PAIR((from), (upper), X0, Y0)
	LOAD_PAIR((from)(blockSize*1), (upper)(blockSize*1), X1, Y1)
	LOAD_PAIR((from)(blockSize*2), (upper)(blockSize*2), X2, Y2)
	LOAD_PAIR((from)(blockSize3*1), (upper)(blockSize3*1), X3, Y3)
	TRANSPOSE4(Y0, Y1, Y2, Y3)
	STORE_COLUMN(Y0, 0)
	STORE_COLUMN(Y1, 32)
	STORE_COLUMN(Y2, 64)
	STORE_COLUMN(Y3, 96)
	ADDQ $16, from
	SUBQ $-128, column
	CMPQ column, columnsEnd
	JCS  fourColumns

	LEAQ    (from)(blockSize*8), from
	SUBQ    blockSize, from
	VMOVAPS exponent, least // +Inf
	VMOVDQA usual, bestCode
	XORL    tried, tried

candidate:
	VPBROADCASTD search_offsets(params)(tried*4), code
	VPBROADCASTD search_lowest(params), Y0
	VPBROADCASTD search_highest(params), Y1
	VPBROADCASTD search_dropped(params), Y2
	VPADDD       usual, code, code
	VPMAXSD      Y0, code, code
	VPMINSD      Y1, code, code
	VPADDD       toField, code, scale
	VPSLLVD      Y2, scale, scale
	VBROADCASTSS search_reciprocal(params), factor
	VBROADCASTSS search_tensorScale(params), Y0
	VDIVPS       scale, factor, factor
	VMULPS       Y0, scale, scale
	VXORPS       Y0, Y0, Y0
	VXORPS       Y1, Y1, Y1
	MOVQ         columns, column

fourErrors:
	ADD_ERROR(0, Y0)
	ADD_ERROR(32, Y1)
	ADD_ERROR(64, Y0)
	ADD_ERROR(96, Y1)
	SUBQ $-128, column
	CMPQ column, columnsEnd
	JCS  fourErrors

	VADDPS    Y1, Y0, Y0
	VCMPPS    LESS, least, Y0, Y1
	VBLENDVPS Y1, Y0, least, least
	VBLENDVPS Y1, code, bestCode, bestCode
	VMULPS    power, factor, factor
	VMOVUPS   (factorsAt), Y0
	VBLENDVPS Y1, factor, Y0, Y0
	VMOVUPS   Y0, (factorsAt)
	INCQ      tried
	CMPQ      tried, search_count(params)
	JLT       candidate

	VEXTRACTI128 $1, bestCode, X0
	VPACKUSDW    X0, X11, X0
	VPACKUSWB    X0, X0, X0
	VMOVQ        X0, (codesAt)
	ADDQ         $8, codesAt
	ADDQ         $32, factorsAt
	SUBQ         $8, left
	JGT          eightBlocks
	VZEROUPPER
	RET
