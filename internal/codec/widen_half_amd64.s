//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/sixes.h"

// widen_half.go has the idea, and kernels_amd64.go the contract.

#define to DI
#define from SI
#define left DX
#define p R8
#define flags R9
#define scaleValues R10
#define scaleCode R11
#define step R12
#define largestRank R13

#define first Y0 // a group's first sixteen codes, one a word
#define second Y1
#define t Y2
#define scale Y3
#define tensorScale Y4
#define unit Y5
#define fields Y6
#define lift Y7
#define magnitude Y8
#define headroom Y9
#define firstOrder Y10
#define secondOrder Y11
#define toTop Y12
#define shift X13

// Readers put each code in its place in a Half, with the sign extended above it.

#define READ_BYTES(exit) \
	VPAND     (from), magnitude, t \
	VPADDB    headroom, t, t       \
	VPMOVMSKB t, BX                \
	TESTL     BX, BX               \
	JNE       exit                 \
	VPMOVSXBW (from), first        \
	VPMOVSXBW 16(from), second     \
	VPMULLW   lift, first, first   \
	VPMULLW   lift, second, second \
	ADDQ      $32, from

#define SIXTEEN_SIXES(offset, order, y) \
	VBROADCASTI128 offset(from), y \
	VPSHUFB        order, y, y     \
	VPMULLW        toTop, y, y     \
	VPSRAW         shift, y, y

#define READ_SIXES(exit) \
	SIXTEEN_SIXES(0, firstOrder, first)   \
	SIXTEEN_SIXES(8, secondOrder, second) \
	ADDQ $24, from

#define WRITE(STORE, offset, x, y) \
	VPAND        fields, y, y  \
	VCVTPH2PS    x, t          \
	VEXTRACTI128 $1, y, x      \
	VCVTPH2PS    x, y          \
	VMULPS       scale, t, t   \
	VMULPS       scale, y, y   \
	STORE        t, offset(to) \
	STORE        y, (offset+32)(to)

// RANK orders float32s by magnitude, except that the plain NaN, 0x7fc00000, wraps to 0.
#define RANK(r) LEAL (1<<23)(r)(r*1), r

#define LOOP(label, READ, STORE, exit) \
	PCALIGN      $64                        \
label:                                      \
	MOVBLZX      (scaleCode), AX            \
	MOVL         (scaleValues)(AX*4), BX    \
	RANK(BX)                                \
	CMPL         BX, largestRank            \
	JHI          exit                       \
	READ(exit)                              \
	VBROADCASTSS (scaleValues)(AX*4), scale \
	VMULPS       tensorScale, scale, scale  \
	VMULPS       unit, scale, scale         \
	WRITE(STORE, 0, X0, first)              \
	WRITE(STORE, 64, X1, second)            \
	ADDQ         step, scaleCode            \
	SUBQ         $-128, to                  \
	SUBQ         $32, left                  \
	JGT          label                      \
	JMP          exit

TEXT ·widenByHalfAVX2(SB), NOSPLIT, $0-80
	MOVQ         dst+0(FP), to
	MOVQ         src+8(FP), from
	MOVQ         n+16(FP), left
	MOVQ         plan+24(FP), p
	MOVL         options+32(FP), flags
	MOVQ         values+40(FP), scaleValues
	MOVQ         scaleCodes+48(FP), scaleCode
	MOVQ         perGroup+56(FP), step
	VBROADCASTSS tensor+64(FP), tensorScale
	MOVL         largest+68(FP), largestRank
	RANK(largestRank)
	VBROADCASTSS HalfPlan_Unit(p), unit
	VPBROADCASTW HalfPlan_Fields(p), fields
	ON(const_optionSixes, setUpSixes)
	VPBROADCASTW HalfPlan_Lift(p), lift
	VPBROADCASTB HalfPlan_Headroom(p), headroom
	SPLAT(0x7f7f7f7f, X8, magnitude)
	ON(const_optionStream, streamBytes)
	LOOP(bytes, READ_BYTES, VMOVDQU, stop)
	LOOP(streamBytes, READ_BYTES, VMOVNTDQ, fence)

setUpSixes:
	VMOVDQU firstSixes<>(SB), firstOrder
	VMOVDQU secondSixes<>(SB), secondOrder
	VMOVD   HalfPlan_SpareBits(p), shift
	SPLAT64(TO_BIT_TEN, X12, toTop)
	ON(const_optionStream, streamSixes)
	LOOP(sixes, READ_SIXES, VMOVDQU, stop)
	LOOP(streamSixes, READ_SIXES, VMOVNTDQ, fence)

fence:
	SFENCE

stop:
	MOVQ  n+16(FP), AX
	SUBQ  left, AX
	MOVQ  AX, done+72(FP)
	VZEROUPPER
	RET
