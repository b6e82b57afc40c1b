//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

#define from SI
#define left CX
#define magnitude Y15
#define liftBy Y14

// Leaves the maximum of each 32-bit column of the source in the low lane of X0.
#define MAX_LIFTED(ADD, MAX) \
	MOVQ         src+0(FP), from         \
	MOVQ         size+8(FP), left        \
	VPXOR        Y0, Y0, Y0              \
	VPXOR        Y1, Y1, Y1              \
loop:                                    \
	VPAND        (from), magnitude, Y2   \
	VPAND        32(from), magnitude, Y3 \
	ADD          liftBy, Y2, Y2          \
	ADD          liftBy, Y3, Y3          \
	MAX          Y2, Y0, Y0              \
	MAX          Y3, Y1, Y1              \
	ADDQ         $64, from               \
	SUBQ         $64, left               \
	JGT          loop                    \
	MAX          Y1, Y0, Y0              \
	VEXTRACTI128 $1, Y0, X1              \
	MAX          X1, X0, X0              \
	VPSRLDQ      $8, X0, X1              \
	MAX          X1, X0, X0              \
	VPSRLDQ      $4, X0, X1              \
	MAX          X1, X0, X0

TEXT ·maxLifted16SIMD(SB), NOSPLIT, $0-28
	IF_HAS(ISA_AVX512, ·maxLifted16AVX512)
	SPLAT(0x7fff7fff, X15, magnitude)
	MOVL         lift+16(FP), AX
	VMOVD        AX, X0
	VPBROADCASTW X0, liftBy
	MAX_LIFTED(VPADDW, VPMAXSW)
	VPSRLD       $16, X0, X1
	VPMAXSW      X1, X0, X0
	VPEXTRW      $0, X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

TEXT ·maxLifted32SIMD(SB), NOSPLIT, $0-28
	IF_HAS(ISA_AVX512, ·maxLifted32AVX512)
	SPLAT(ABS32, X15, magnitude)
	VBROADCASTSS lift+16(FP), liftBy
	MAX_LIFTED(VPADDD, VPMAXSD)
	VMOVD        X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

#define state DX
#define other DI
#define overflows Y5
#define underflows Y6
#define nanCount Y7
#define skipped Y8
#define squaresLow Y9
#define squaresHigh Y10
#define largestLow Y11
#define largestHigh Y12
#define threshold Y13
#define infinity Y14

VECTOR(zeros, 0, 0, 0, 0)

// Adds four errors, as float64s in Y2. A -0 leaves largest alone: of two zeros,
// VMAXPD returns Go's first operand.
#define ADD_ERRORS(squares, largest) \
	VMAXPD largest, Y2, largest \
	VMULPD Y2, Y2, Y2           \
	VADDPD Y2, squares, squares

#define SUBTRACT_WIDE(smaller, larger) \
	VCVTPS2PD smaller, Y2 \
	VCVTPS2PD larger, Y3  \
	VSUBPD    Y2, Y3, Y2

// Counts are kept by subtracting masks, which are -1. A pair that is not both
// finite is zeroed, so that it adds no error.
TEXT ·tallySIMD(SB), NOSPLIT, $0-44
	IF_HAS(ISA_AVX512, ·tallyAVX512)
	MOVQ         t+0(FP), state
	MOVQ         converted+16(FP), other
	MOVQ         original+24(FP), from
	MOVQ         n+32(FP), left
	VBROADCASTSS overflow+40(FP), threshold
	SPLAT(ABS32, X15, magnitude)
	SPLAT(INF32, X14, infinity)
	VMOVUPD      Tally_squares(state), squaresLow
	VMOVUPD      (Tally_squares+32)(state), squaresHigh
	VMOVUPD      Tally_largest(state), largestLow
	VMOVUPD      (Tally_largest+32)(state), largestHigh
	VPXOR        overflows, overflows, overflows
	VPXOR        underflows, underflows, underflows
	VPXOR        nanCount, nanCount, nanCount
	VPXOR        skipped, skipped, skipped

loop:
	VMOVUPS (from), Y1
	VPAND   magnitude, Y1, Y0
	VMOVUPS (other), Y4
	VCMPPS  GREATER, zeros<>(SB), Y0, Y2
	VCMPPS  EQUAL, zeros<>(SB), Y4, Y3
	VPAND   Y3, Y2, Y2
	VPSUBD  Y2, underflows, underflows

	// Nearly always nothing overflows and the float32 difference is exact,
	// which it is if it gives back both operands. Inf and NaN fail that too.
	VSUBPS    Y4, Y1, Y2
	VSUBPS    Y2, Y1, Y3
	VCMPPS    EQUAL, Y4, Y3, Y3
	VADDPS    Y2, Y4, Y4
	VCMPPS    EQUAL, Y1, Y4, Y4
	VPCMPGTD  Y0, threshold, Y1
	VPAND     Y3, Y4, Y4
	VPAND     Y1, Y4, Y4
	VMOVMSKPS Y4, AX
	CMPL      AX, $0xff
	JNE       unusual

	VPAND        magnitude, Y2, Y0
	VCVTPS2PD    X0, Y2
	ADD_ERRORS(squaresLow, largestLow)
	VEXTRACTF128 $1, Y0, X0
	VCVTPS2PD    X0, Y2

next:
	ADD_ERRORS(squaresHigh, largestHigh)
	ADDQ $32, from
	ADDQ $32, other
	SUBQ $8, left
	JGT  loop

	VMOVUPD squaresLow, Tally_squares(state)
	VMOVUPD squaresHigh, (Tally_squares+32)(state)
	VMOVUPD largestLow, Tally_largest(state)
	VMOVUPD largestHigh, (Tally_largest+32)(state)

	VPHADDD      underflows, overflows, Y0
	VPHADDD      skipped, nanCount, Y1
	VPHADDD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	MOVQ         counts+8(FP), state
	VMOVDQU      X0, (state)
	VZEROUPPER
	RET

unusual:
	VPCMPGTD infinity, Y0, Y2
	VPSUBD   Y2, nanCount, nanCount
	VPCMPGTD Y0, infinity, Y4
	VPANDN   Y4, Y1, Y2
	VPSUBD   Y2, overflows, overflows
	VPAND    (other), magnitude, Y1
	VPCMPGTD Y1, infinity, Y2
	VPAND    Y2, Y4, Y4
	VPCMPEQD zeros<>(SB), Y4, Y2
	VPSUBD   Y2, skipped, skipped

	VPAND        (from), Y4, Y2
	VPAND        (other), Y4, Y3
	VMINPS       Y2, Y3, Y0
	VMAXPS       Y3, Y2, Y1
	SUBTRACT_WIDE(X0, X1)
	ADD_ERRORS(squaresLow, largestLow)
	VEXTRACTF128 $1, Y0, X0
	VEXTRACTF128 $1, Y1, X1
	SUBTRACT_WIDE(X0, X1)
	JMP          next
