//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

#define from SI
#define left CX
#define magnitude Z15
#define liftBy Z14

// Leaves the maximum of each 32-bit column of the source in the low lane of X0.
// It takes two lines a round, the first of all twice if their number is odd.
#define MAX_LIFTED(ADD, MAX) \
	MOVQ          src+0(FP), from         \
	MOVQ          size+8(FP), left        \
	VPANDD        (from), magnitude, Z0   \
	ADD           liftBy, Z0, Z0          \
	VPXORD        Z1, Z1, Z1              \
	SUBQ          $128, left              \
	JLT           fold                    \
	LEAQ          (from)(left*1), AX      \
	ANDQ          $64, left               \
	ADDQ          left, from              \
loop:                                     \
	VPANDD        (from), magnitude, Z2   \
	VPANDD        64(from), magnitude, Z3 \
	ADD           liftBy, Z2, Z2          \
	ADD           liftBy, Z3, Z3          \
	MAX           Z2, Z0, Z0              \
	MAX           Z3, Z1, Z1              \
	SUBQ          $-128, from             \
	CMPQ          from, AX                \
	JLS           loop                    \
fold:                                     \
	MAX           Z1, Z0, Z0              \
	VEXTRACTI32X8 $1, Z0, Y1              \
	MAX           Y1, Y0, Y0              \
	VEXTRACTI128  $1, Y0, X1              \
	MAX           X1, X0, X0              \
	VPSRLDQ       $8, X0, X1              \
	MAX           X1, X0, X0              \
	VPSRLDQ       $4, X0, X1              \
	MAX           X1, X0, X0

BODY(·maxLifted16AVX512, 0)
	SPLAT_W(0x7fff, magnitude)
	VPBROADCASTW lift+16(FP), liftBy
	MAX_LIFTED(VPADDW, VPMAXSW)
	VPSRLD       $16, X0, X1
	VPMAXSW      X1, X0, X0
	VPEXTRW      $0, X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

BODY(·maxLifted32AVX512, 0)
	SPLAT_D(ABS32, magnitude)
	VPBROADCASTD lift+16(FP), liftBy
	MAX_LIFTED(VPADDD, VPMAXSD)
	VMOVD        X0, ret+24(FP)
	VZEROUPPER
	RET

#define state DX
#define other DI
#define overflows Z5
#define underflows Z6
#define nanCount Z7
#define skipped Z8
#define squares Z9
#define largest Z10
#define one Z11
#define zero Z12
#define threshold Z13
#define infinity Z14

// Adds the errors of the eight pairs in Y0 and Y1 that K2 marks.
#define ADD_ERRORS \
	VCVTPS2PD Y0, Z2                                 \
	VCVTPS2PD Y1, Z3                                 \
	VSUBPD.Z  Z3, Z2, K2, Z2                         \
	VRANGEPD  LARGER_MAGNITUDE, Z2, largest, largest \
	VMULPD    Z2, Z2, Z2                             \
	VADDPD    Z2, squares, squares

#define FOLD(z, y) \
	VEXTRACTI32X8 $1, z, Y0 \
	VPADDD        Y0, y, y

// This takes 16 pairs a round. Those that are missing from the last are zeros,
// which change nothing.
BODY(·tallyAVX512, 0)
	MOVQ         t+0(FP), state
	MOVQ         converted+16(FP), other
	MOVQ         original+24(FP), from
	MOVQ         n+32(FP), left
	VBROADCASTSS overflow+40(FP), threshold
	SPLAT_D(ABS32, magnitude)
	SPLAT_D(INF32, infinity)
	SPLAT_D(1, one)
	VMOVUPD      Tally_squares(state), squares
	VMOVUPD      Tally_largest(state), largest
	VPXORD       zero, zero, zero
	VPXORD       overflows, overflows, overflows
	VPXORD       underflows, underflows, underflows
	VPXORD       nanCount, nanCount, nanCount
	VPXORD       skipped, skipped, skipped
	KXNORW       K1, K1, K1

loop:
	CMPQ          left, $16
	JGE           2(PC)
	KSHIFTRW      $8, K1, K1
	VMOVUPS.Z     (from), K1, Z0
	VMOVUPS.Z     (other), K1, Z1
	VPANDD        magnitude, Z0, Z2
	VPANDD        magnitude, Z1, Z3
	VCMPPS        GREATER, zero, Z2, K2
	VPTESTNMD     Z3, Z3, K2, K2
	VPADDD        one, underflows, K2, underflows
	VPCMPGTD      infinity, Z2, K2
	VPADDD        one, nanCount, K2, nanCount
	VPCMPGTD      Z2, infinity, K2
	VCMPPS        GREATER_EQUAL, threshold, Z2, K2, K3
	VPADDD        one, overflows, K3, overflows
	VPCMPGTD      Z3, infinity, K2, K2
	KNOTW         K2, K3
	VPADDD        one, skipped, K3, skipped
	ADD_ERRORS
	VEXTRACTF32X8 $1, Z0, Y0
	VEXTRACTF32X8 $1, Z1, Y1
	KSHIFTRW      $8, K2, K2
	ADD_ERRORS
	ADDQ          $64, from
	ADDQ          $64, other
	SUBQ          $16, left
	JGT           loop

	VMOVUPD      squares, Tally_squares(state)
	VMOVUPD      largest, Tally_largest(state)
	FOLD(overflows, Y5)
	FOLD(underflows, Y6)
	FOLD(nanCount, Y7)
	FOLD(skipped, Y8)
	VPHADDD      Y6, Y5, Y0
	VPHADDD      Y8, Y7, Y1
	VPHADDD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	MOVQ         counts+8(FP), state
	VMOVDQU      X0, (state)
	VZEROUPPER
	RET
