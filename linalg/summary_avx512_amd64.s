//go:build !purego

#include "kinds_amd64.h"
#include "../internal/isa/avx512.h"

// The AVX-512 bodies of summary_amd64.s.

#define out DX
#define xs SI
#define left CX
#define u Z12

#define VALUE(sum) VADDPS u, sum, sum
#define SQUARE(sum) VFMADD231PS u, u, sum

// STEP adds 64 elements to four sums, and moves on.
#define STEP(TERM, WIDEN, size, a, b, c, d) \
	WIDEN((0*size)(xs), Y12, u); TERM(a)  \
	WIDEN((16*size)(xs), Y12, u); TERM(b) \
	WIDEN((32*size)(xs), Y12, u); TERM(c) \
	WIDEN((48*size)(xs), Y12, u); TERM(d) \
	ADDQ $(64*size), xs                   \
	SUBQ $64, left

// Eight sums hide the latency of an addition.
#define TOTAL(WIDEN, size) \
	TESTB BX, BX                              \
	JNE   squares                             \
values:                                       \
	STEP(VALUE, WIDEN, size, Z0, Z1, Z2, Z3)  \
	JLE   done                                \
	STEP(VALUE, WIDEN, size, Z4, Z5, Z6, Z7)  \
	JGT   values                              \
	JMP   done                                \
squares:                                      \
	STEP(SQUARE, WIDEN, size, Z0, Z1, Z2, Z3) \
	JLE   done                                \
	STEP(SQUARE, WIDEN, size, Z4, Z5, Z6, Z7) \
	JGT   squares                             \
done:                                         \
	JMP   storeTotalAVX512<>(SB)

BODY(·totalAVX512, 0)
	SETUP_WIDE_BF16
	MOVQ    sum+0(FP), out
	MOVQ    x+8(FP), xs
	MOVQ    n+16(FP), left
	MOVQ    k+24(FP), AX
	MOVBLZX squares+32(FP), BX
	ZERO4(Y0, Y1, Y2, Y3)
	ZERO4(Y4, Y5, Y6, Y7)
	BY_KIND(AX, totalHalfAVX512<>, totalBF16AVX512<>, totalFloat32AVX512<>)

TEXT totalHalfAVX512<>(SB), NOSPLIT, $0
	TOTAL(WIDE_HALF, 2)

TEXT totalBF16AVX512<>(SB), NOSPLIT, $0
	TOTAL(WIDE_BF16, 2)

TEXT totalFloat32AVX512<>(SB), NOSPLIT, $0
	TOTAL(WIDE_FLOAT32, 4)

// storeTotalAVX512 adds up the eight sums, and then the lanes.
TEXT storeTotalAVX512<>(SB), NOSPLIT, $0
	VADDPS       Z4, Z0, Z0
	VADDPS       Z5, Z1, Z1
	VADDPS       Z6, Z2, Z2
	VADDPS       Z7, Z3, Z3
	VADDPS       Z2, Z0, Z0
	VADDPS       Z3, Z1, Z1
	VADDPS       Z1, Z0, Z0
	FOLD(Z0, Y0)
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VMOVHLPS     X0, X0, X1
	VADDPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VADDSS       X1, X0, X0
	VMOVSS       X0, (out)
	VZEROUPPER
	RET

#define KEEP_EXTREME(PICK, z) \
	PICK Z3, Z4, Z5 \
	PICK Z5, z, z

#define STORE_EXTREME(PICK, z, y, x, offset) \
	VEXTRACTI32X8 $1, z, Y3 \
	PICK          Y3, y, y  \
	VEXTRACTI128  $1, y, X3 \
	PICK          X3, x, x  \
	VMOVDQU       x, offset(out)

#define EXTREMES(loop, LOWEST, HIGHEST, HIGHEST_SIGNED) \
loop:                                             \
	VMOVDQU64 (xs), Z3                            \
	VMOVDQU64 64(xs), Z4                          \
	KEEP_EXTREME(LOWEST, Z0)                      \
	KEEP_EXTREME(HIGHEST, Z1)                     \
	KEEP_EXTREME(HIGHEST_SIGNED, Z2)              \
	SUBQ      $-128, xs                           \
	SUBQ      $128, left                          \
	JGT       loop                                \
	STORE_EXTREME(LOWEST, Z0, Y0, X0, 0)          \
	STORE_EXTREME(HIGHEST, Z1, Y1, X1, 16)        \
	STORE_EXTREME(HIGHEST_SIGNED, Z2, Y2, X2, 32) \
	VZEROUPPER                                    \
	RET

BODY(·extremesAVX512, 0)
	MOVQ      found+0(FP), out
	MOVQ      x+8(FP), xs
	MOVQ      size+16(FP), left
	VMOVDQU64 (xs), Z0
	VMOVDQA64 Z0, Z1
	VMOVDQA64 Z0, Z2
	CMPQ      width+24(FP), $2
	JNE       doubleWords
	EXTREMES(words, VPMINUW, VPMAXUW, VPMAXSW)
	EXTREMES(doubleWords, VPMINUD, VPMAXUD, VPMAXSD)
