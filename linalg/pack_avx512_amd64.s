//go:build !purego

#include "kinds_amd64.h"
#include "../internal/isa/avx512.h"

#define to DI
#define from SI
#define toPitch DX
#define fromPitch BX
#define rowsLeft CX
#define length R8
#define lineStep R9
#define left R10
#define in R11
#define out R12

// The runs are too short for the CPU to see a stream, so prefetch eight rows on.
#define WIDEN_ROWS(WIDEN, size) \
row:                             \
	MOVQ       from, in          \
	MOVQ       to, out           \
	MOVQ       length, left      \
line:                            \
	PREFETCHT0 (in)(fromPitch*8) \
	WIDEN((in), Y0, Z0)          \
	VMOVUPS    Z0, (out)         \
	ADDQ       $(16*size), in    \
	ADDQ       lineStep, out     \
	DECQ       left              \
	JNE        line              \
	ADDQ       fromPitch, from   \
	ADDQ       toPitch, to       \
	DECQ       rowsLeft          \
	JNE        row               \
	VZEROUPPER                   \
	RET

BODY(·widenAVX512, 0)
	SETUP_WIDE_BF16
	MOVQ dst+0(FP), to
	MOVQ src+8(FP), from
	MOVQ k+16(FP), AX
	MOVQ dstPitch+24(FP), toPitch
	MOVQ srcPitch+32(FP), fromPitch
	MOVQ rows+40(FP), rowsLeft
	MOVQ lines+48(FP), length
	MOVQ linePitch+56(FP), lineStep
	BY_KIND(AX, widenHalfAVX512<>, widenBF16AVX512<>, widenFloat32AVX512<>)

TEXT widenHalfAVX512<>(SB), NOSPLIT, $0
	WIDEN_ROWS(WIDE_HALF, 2)

TEXT widenBF16AVX512<>(SB), NOSPLIT, $0
	WIDEN_ROWS(WIDE_BF16, 2)

TEXT widenFloat32AVX512<>(SB), NOSPLIT, $0
	WIDEN_ROWS(WIDE_FLOAT32, 4)

// The kernels that pack pairs. pairs_amd64.go has their contracts.

#define least Z8
#define most Z9
#define allOnes Z10

#define SETUP_PAIRS \
	MOVQ       dst+0(FP), to                    \
	MOVQ       src+8(FP), from                  \
	MOVQ       dstPitch+16(FP), toPitch         \
	MOVQ       srcPitch+24(FP), fromPitch       \
	MOVQ       rows+32(FP), rowsLeft            \
	MOVQ       cols+40(FP), length              \
	MOVQ       length, left                     \
	ANDQ       $31, left                        \
	FIRST_LANES(left, K1)                       \
	VPTERNLOGD $0xff, allOnes, allOnes, allOnes \
	VMOVDQA64  allOnes, least                   \
	VPXOR      X9, X9, X9

// Doubling drops the sign, and taking 1 away turns zero into the largest word.
#define TRACK(z) \
	VPADDW  z, z, Z4        \
	VPMAXUW Z4, most, most  \
	VPADDW  allOnes, Z4, Z4 \
	VPMINUW Z4, least, least

#define LEAST_WORD(z, y, x) \
	VEXTRACTI32X8 $1, z, Y0 \
	VPMINUW       Y0, y, y  \
	VEXTRACTI128  $1, y, X0 \
	VPMINUW       X0, x, x  \
	VPHMINPOSUW   x, x

// The least word, plus one, has the exponent field in its top byte. 0xff00 is Inf, doubled.
#define SMALLEST_FIELD \
	VPXORD  allOnes, most, most  \
	LEAST_WORD(least, Y8, X8)    \
	LEAST_WORD(most, Y9, X9)     \
	VPEXTRW $0, X8, AX           \
	VPEXTRW $0, X9, BX           \
	VZEROUPPER                   \
	INCL    AX                   \
	SHRL    $8, AX               \
	XORL    CX, CX               \
	CMPL    BX, $(0xffff-0xff00) \
	CMOVLLS CX, AX

#define SWAP_AND_STORE \
	TRACK(Z0)           \
	VPROLD  $16, Z0, Z0 \
	VMOVUPS Z0, (out)

TEXT ·pairColumnsAVX512(SB), NOSPLIT, $0-56
	NEEDS(ISA_AVX512)
	SETUP_PAIRS

row:
	MOVQ from, in
	MOVQ to, out
	MOVQ length, left
	SUBQ $32, left
	JLT  tail

line:
	VMOVDQU64 (in), Z0
	SWAP_AND_STORE
	ADDQ      $64, in
	ADDQ      $64, out
	SUBQ      $32, left
	JGE       line

tail:
	CMPQ        left, $-32
	JEQ         next
	VMOVDQU16.Z (in), K1, Z0
	SWAP_AND_STORE

next:
	ADDQ fromPitch, from
	ADDQ toPitch, to
	DECQ rowsLeft
	JNE  row
	SMALLEST_FIELD
	MOVQ AX, smallest+48(FP)
	RET

// Indexes of words: 32 0 33 1..., and 48 16 49 17...
RAMP(firstPairs, 0x0001002100000020, 0x0002000200020002)
RAMP(secondPairs, 0x0011003100100030, 0x0002000200020002)

#define lower R13

#define INTERLEAVE_AND_STORE \
	TRACK(Z0)                          \
	TRACK(Z1)                          \
	PERMUTE2(VPERMI2W, Z6, Z0, Z1, Z2) \
	PERMUTE2(VPERMI2W, Z7, Z0, Z1, Z3) \
	VMOVUPS Z2, (out)                  \
	VMOVUPS Z3, (out)(lineStep*1)

// A last odd row is paired with itself, and K2 then blanks the copy.
TEXT ·pairRowsAVX512(SB), NOSPLIT, $0-64
	NEEDS(ISA_AVX512)
	SETUP_PAIRS
	MOVQ      linePitch+48(FP), lineStep
	VMOVDQU64 firstPairs<>(SB), Z6
	VMOVDQU64 secondPairs<>(SB), Z7
	KXNORD    K2, K2, K2
	MOVQ      fromPitch, lower

rows:
	CMPQ  rowsLeft, $1
	JNE   paired
	KXORD K2, K2, K2
	XORL  lower, lower

paired:
	MOVQ from, in
	MOVQ to, out
	MOVQ length, left
	LEAQ (from)(fromPitch*8), AX
	SUBQ $32, left
	JLT  tail

lines:
	PREFETCHT0  (AX)
	PREFETCHT0  (AX)(fromPitch*1)
	VMOVDQU64   (in), Z0
	VMOVDQU64   (in)(lower*1), Z1
	VMOVDQU16.Z Z1, K2, Z1
	INTERLEAVE_AND_STORE
	ADDQ        $64, in
	ADDQ        $64, AX
	LEAQ        (out)(lineStep*2), out
	SUBQ        $32, left
	JGE         lines

tail:
	CMPQ        left, $-32
	JEQ         next
	VMOVDQU16.Z (in), K1, Z0
	VMOVDQU16.Z (in)(lower*1), K1, Z1
	VMOVDQU16.Z Z1, K2, Z1
	INTERLEAVE_AND_STORE

next:
	LEAQ (from)(fromPitch*2), from
	ADDQ toPitch, to
	SUBQ $2, rowsLeft
	JGT  rows
	SMALLEST_FIELD
	MOVQ AX, smallest+56(FP)
	RET
