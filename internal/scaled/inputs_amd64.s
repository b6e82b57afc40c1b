//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

// The kernels that prepare inputs and scales. kernels_simd.go has their contracts.

#define to DI
#define from SI
#define left CX
#define toPitch DX
#define by Y15

#define STORE(k, y) \
	VMULPS  by, y, y \
	VMOVUPS y, (32*(k))(to)

#define AS_THEY_ARE(k) \
	VMOVUPS (32*k)(from), Y0    \
	VMOVUPS (32*k+32)(from), Y1 \
	STORE(k, Y0)                \
	STORE(k+1, Y1)

// QUADS loads four inputs into each half of y, from the given elements of the step on.
#define QUADS(first, second, low, y) \
	VMOVUPS     (4*(first))(from), low \
	VINSERTF128 $1, (4*(second))(from), y, y

// EVENS_AND_ODDS takes sixteen inputs from an element on. Their even ones go to register k, and their odd ones to k+2.
#define EVENS_AND_ODDS(first, k) \
	QUADS(first, first+8, X0, Y0)    \
	QUADS(first+4, first+12, X1, Y1) \
	VSHUFPS $0x88, Y1, Y0, Y2        \
	VSHUFPS $0xdd, Y1, Y0, Y3        \
	STORE(k, Y2)                     \
	STORE(k+2, Y3)

// FOURTHS takes sixteen inputs from each of two elements on. Each half of Yj gets every fourth of its own, from the j-th on.
#define FOURTHS(first, second) \
	QUADS(first, second, X0, Y0)       \
	QUADS(first+4, second+4, X1, Y1)   \
	QUADS(first+8, second+8, X2, Y2)   \
	QUADS(first+12, second+12, X3, Y3) \
	TRANSPOSE4(Y0, Y1, Y2, Y3)

// NIBBLES stores the FOURTHS of two neighbouring sixteens, each in two registers.
#define NIBBLES(first, k) \
	FOURTHS(first, first+16)     \
	VPERM2F128 $0x20, Y1, Y0, Y4 \
	VPERM2F128 $0x20, Y3, Y2, Y5 \
	VPERM2F128 $0x31, Y1, Y0, Y6 \
	VPERM2F128 $0x31, Y3, Y2, Y7 \
	STORE(k, Y4)                 \
	STORE(k+1, Y5)               \
	STORE(k+2, Y6)               \
	STORE(k+3, Y7)

// SHORT_NIBBLES stores the FOURTHS of two blocks with one between them: the low nibbles first, and then the high.
#define SHORT_NIBBLES(first, k) \
	FOURTHS(first, first+32) \
	STORE(k, Y0)             \
	STORE(k+1, Y2)           \
	STORE(k+2, Y1)           \
	STORE(k+3, Y3)

#define NEXT_STEP(loop) \
	ADDQ $(4*const_Step), from \
	ADDQ toPitch, to           \
	DECQ left                  \
	JNE  loop                  \
	VZEROUPPER                 \
	RET

TEXT ·arrangeSIMD(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), to
	MOVQ         src+8(FP), from
	MOVQ         steps+16(FP), left
	MOVQ         pitch+24(FP), toPitch
	VBROADCASTSS factor+36(FP), by
	CMPB         order+32(FP), $const_byNibbles
	JEQ          nibbles
	JGT          shortNibbles
	CMPB         order+32(FP), $const_evensFirst
	JEQ          evensFirst

ownOrder:
	AS_THEY_ARE(0)
	AS_THEY_ARE(2)
	AS_THEY_ARE(4)
	AS_THEY_ARE(6)
	NEXT_STEP(ownOrder)

evensFirst:
	EVENS_AND_ODDS(0, 0)
	EVENS_AND_ODDS(16, 1)
	EVENS_AND_ODDS(32, 4)
	EVENS_AND_ODDS(48, 5)
	NEXT_STEP(evensFirst)

nibbles:
	NIBBLES(0, 0)
	NIBBLES(32, 4)
	NEXT_STEP(nibbles)

shortNibbles:
	SHORT_NIBBLES(0, 0)
	SHORT_NIBBLES(16, 4)
	NEXT_STEP(shortNibbles)

// The pointers stand at the ends, and at counts up to 0.
#define ys DX
#define at CX
#define nan Y14
#define magnitude Y13
#define largest Y12

#define NEXT_VECTOR(loop) \
	VMOVUPS Y0, (to)(at*4) \
	ADDQ    $8, at         \
	JNE     loop           \
	VZEROUPPER             \
	RET

TEXT ·combineSIMD(SB), NOSPLIT, $0-33
	SPLAT(0x7fc00000, X14, nan)
	SPLAT(ABS32, X13, magnitude)
	SPLAT(INF32-1, X12, largest)
	MOVQ dst+0(FP), to
	MOVQ x+8(FP), from
	MOVQ y+16(FP), ys
	MOVQ n+24(FP), at
	LEAQ (to)(at*4), to
	LEAQ (from)(at*4), from
	LEAQ (ys)(at*4), ys
	NEGQ at
	CMPB c+32(FP), $const_quotient
	JEQ  quotient
	JGT  largerMagnitude
	CMPB c+32(FP), $const_weight
	JEQ  weight

product:
	VMOVUPS (from)(at*4), Y0
	VMULPS  (ys)(at*4), Y0, Y0
	NEXT_VECTOR(product)

weight:
	VMOVUPS (from)(at*4), Y1
	VMULPS  (ys)(at*4), Y1, Y0
	VSUBPS  Y0, Y0, Y2
	VPTEST  Y2, Y2
	JNE     notFinite

finished:
	NEXT_VECTOR(weight)

	// The product's magnitude is held to the largest finite one, unless a factor is infinite.
notFinite:
	VPAND     magnitude, Y1, Y1
	VPAND     (ys)(at*4), magnitude, Y2
	VPMAXUD   Y2, Y1, Y1
	VPMAXUD   largest, Y1, Y1
	VPANDN    Y0, magnitude, Y2
	VPOR      Y2, Y1, Y1 // the limit, with the product's sign
	VCMPPS    UNORDERED, Y0, Y0, Y2
	VPMINUD   Y1, Y0, Y0
	VBLENDVPS Y2, nan, Y0, Y0
	JMP       finished

quotient:
	VMOVUPS (from)(at*4), Y0
	VDIVPS  (ys)(at*4), Y0, Y0
	NEXT_VECTOR(quotient)

largerMagnitude:
	VPAND   (from)(at*4), magnitude, Y0
	VPMAXUD (ys)(at*4), Y0, Y0
	NEXT_VECTOR(largerMagnitude)

// A size is in range if it is zero, or at most the span above the least. So the lesser of itself and its excess is zero.
TEXT ·areInRangeSIMD(SB), NOSPLIT, $0-25
	SPLAT(ABS32, X13, magnitude)
	MOVQ         scales+0(FP), from
	MOVQ         n+8(FP), left
	VBROADCASTSS least+16(FP), Y4
	VBROADCASTSS span+20(FP), Y5
	VPXOR        X3, X3, X3

vector:
	VPAND   (from), magnitude, Y0
	VPSUBD  Y4, Y0, Y1
	VPMAXUD Y5, Y1, Y1
	VPSUBD  Y5, Y1, Y1
	VPMINUD Y0, Y1, Y1
	VPOR    Y1, Y3, Y3
	ADDQ    $32, from
	SUBQ    $8, left
	JGT     vector
	VPTEST  Y3, Y3
	SETEQ   ret+24(FP)
	VZEROUPPER
	RET
