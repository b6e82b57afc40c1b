//go:build !purego

#include "kinds_amd64.h"

// summary_simd.go has the contracts.

#define out DX
#define xs SI
#define left CX
#define u Y12
#define control Y15

#define VALUE(sum) VADDPS u, sum, sum
#define SQUARE(sum) VFMADD231PS u, u, sum

// Eight sums hide the latency of an addition.
#define BLOCKS(loop, TERM, WIDEN, size) \
loop:                                          \
	WIDEN((0*size)(xs), u, control); TERM(Y0)  \
	WIDEN((8*size)(xs), u, control); TERM(Y1)  \
	WIDEN((16*size)(xs), u, control); TERM(Y2) \
	WIDEN((24*size)(xs), u, control); TERM(Y3) \
	WIDEN((32*size)(xs), u, control); TERM(Y4) \
	WIDEN((40*size)(xs), u, control); TERM(Y5) \
	WIDEN((48*size)(xs), u, control); TERM(Y6) \
	WIDEN((56*size)(xs), u, control); TERM(Y7) \
	ADDQ $(64*size), xs                        \
	SUBQ $64, left                             \
	JGT  loop

#define TOTAL(WIDEN, size) \
	TESTB  BX, BX                        \
	JNE    squares                       \
	BLOCKS(values, VALUE, WIDEN, size)   \
	JMP    done                          \
	BLOCKS(squares, SQUARE, WIDEN, size) \
done:                                    \
	VADDPS Y4, Y0, Y0                    \
	VADDPS Y5, Y1, Y1                    \
	VADDPS Y6, Y2, Y2                    \
	VADDPS Y7, Y3, Y3                    \
	VADDPS Y2, Y0, Y0                    \
	VADDPS Y3, Y1, Y1                    \
	VADDPS Y1, Y0, Y0                    \
	VEXTRACTF128 $1, Y0, X1              \
	VADDPS X1, X0, X0                    \
	VMOVHLPS X0, X0, X1                  \
	VADDPS X1, X0, X0                    \
	VMOVSHDUP X0, X1                     \
	VADDSS X1, X0, X0                    \
	VMOVSS X0, (out)                     \
	VZEROUPPER                           \
	RET

TEXT ·totalSIMD(SB), NOSPLIT, $0-33
	IF_HAS(ISA_AVX512, ·totalAVX512)
	MOVQ    sum+0(FP), out
	MOVQ    x+8(FP), xs
	MOVQ    n+16(FP), left
	MOVQ    k+24(FP), AX
	MOVBLZX squares+32(FP), BX
	VMOVDQU spreadBF16<>(SB), control
	ZERO4(Y0, Y1, Y2, Y3)
	ZERO4(Y4, Y5, Y6, Y7)
	BY_KIND(AX, totalHalf<>, totalBF16<>, totalFloat32<>)

TEXT totalHalf<>(SB), NOSPLIT, $0
	TOTAL(WIDEN_HALF, 2)

TEXT totalBF16<>(SB), NOSPLIT, $0
	TOTAL(WIDEN_BF16, 2)

TEXT totalFloat32<>(SB), NOSPLIT, $0
	TOTAL(WIDEN_FLOAT32, 4)

#define KEEP_EXTREME(PICK, y) \
	PICK Y3, Y4, Y5 \
	PICK Y5, y, y

#define STORE_EXTREME(PICK, y, low, offset) \
	VEXTRACTI128 $1, y, X3    \
	PICK         X3, low, low \
	VMOVDQU      low, offset(out)

#define EXTREMES(loop, LOWEST, HIGHEST, HIGHEST_SIGNED) \
loop:                                         \
	VMOVDQU (xs), Y3                          \
	VMOVDQU 32(xs), Y4                        \
	KEEP_EXTREME(LOWEST, Y0)                  \
	KEEP_EXTREME(HIGHEST, Y1)                 \
	KEEP_EXTREME(HIGHEST_SIGNED, Y2)          \
	ADDQ    $64, xs                           \
	SUBQ    $64, left                         \
	JGT     loop                              \
	STORE_EXTREME(LOWEST, Y0, X0, 0)          \
	STORE_EXTREME(HIGHEST, Y1, X1, 16)        \
	STORE_EXTREME(HIGHEST_SIGNED, Y2, X2, 32) \
	VZEROUPPER                                \
	RET

TEXT ·extremesSIMD(SB), NOSPLIT, $0-32
	IF_HAS(ISA_AVX512, ·extremesAVX512)
	MOVQ    found+0(FP), out
	MOVQ    x+8(FP), xs
	MOVQ    size+16(FP), left
	VMOVDQU (xs), Y0
	VMOVDQU Y0, Y1
	VMOVDQU Y0, Y2
	CMPQ    width+24(FP), $2
	JNE     doubleWords
	EXTREMES(words, VPMINUW, VPMAXUW, VPMAXSW)
	EXTREMES(doubleWords, VPMINUD, VPMAXUD, VPMAXSD)
