// What linalg's amd64 kernels share. kernels_simd.go has their contracts.
//
// A kernel's entry loads its arguments into registers and jumps to the body for
// the element type. A body is a macro that takes a WIDEN_ macro, the size of an
// element, and one of the _LINE macros.

#include "go_asm.h"
#include "textflag.h"
#include "../internal/isa/avx2.h"

// BY_KIND traps on any other kind.
#define BY_KIND(kind, half, bf16, float32) \
	CMPQ kind, $const_kindBF16    \
	JNE  2(PC)                    \
	JMP  bf16(SB)                 \
	CMPQ kind, $const_kindHalf    \
	JNE  2(PC)                    \
	JMP  half(SB)                 \
	CMPQ kind, $const_kindFloat32 \
	JNE  2(PC)                    \
	JMP  float32(SB)              \
	UD2

// BY_KINDS is for the two kinds of a reduction, which come in order.
#define BY_KINDS(hh, hb, hf, bb, bf, ff) \
	MOVQ xKind+32(FP), AX    \
	MOVQ yKind+40(FP), BX    \
	CMPQ AX, BX              \
	JEQ  same                \
	CMPQ AX, $const_kindHalf \
	JEQ  fromHalf            \
	BY_KIND(BX, hb, bb, bf)  \
fromHalf:                    \
	BY_KIND(BX, hh, hb, hf)  \
same:                        \
	BY_KIND(BX, hh, bb, ff)

// These repeat FETCH(offset) for each cache line that 32 elements take.
#define ONE_LINE(FETCH) FETCH(0)
#define TWO_LINES(FETCH) FETCH(0); FETCH(64)

// FETCH4 needs the registers ahead, rowPitch and rowPitch3.
#define FETCH4(offset) \
	PREFETCHT1 offset(ahead)             \
	PREFETCHT1 offset(ahead)(rowPitch*1) \
	PREFETCHT1 offset(ahead)(rowPitch*2) \
	PREFETCHT1 offset(ahead)(rowPitch3*1)

// SUM_LANES leaves the sum of the lanes of a, b, c and d in the four lanes of
// low, which is the low half of a. spare is an X register.
#define SUM_LANES(a, b, c, d, low, spare) \
	VHADDPS      b, a, a      \
	VHADDPS      d, c, c      \
	VHADDPS      c, a, a      \
	VEXTRACTF128 $1, a, spare \
	VADDPS       spare, low, low

#define ZERO4(a, b, c, d) \
	VXORPS a, a, a \
	VXORPS b, b, b \
	VXORPS c, c, c \
	VXORPS d, d, d

// TAIL_MASK points AX at the mask that keeps the last n elements of a group.
#define TAIL_MASK(n) \
	LEAQ ·tailMasks(SB), AX \
	LEAQ (AX)(n*4), AX

// FOLD adds the high half of z to y, its low half. It uses Y15.
#define FOLD(z, y) \
	VEXTRACTF32X8 $1, z, Y15 \
	VADDPS        Y15, y, y
