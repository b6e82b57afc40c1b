// What linalg's AVX2 kernels share. kernels_simd.go has their contracts.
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

// These repeat FETCH(offset) for each cache line that 32 elements take.
#define ONE_LINE(FETCH) FETCH(0)
#define TWO_LINES(FETCH) FETCH(0); FETCH(64)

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
