// What the element-wise kernels of AVX2 and AVX-512 share. Each defines alpha.

#include "kinds_amd64.h"

// The pointers stand at the ends, and at counts up to 0.
#define out DI
#define xs SI
#define ys DX
#define at CX
#define chosen BX

#define ARGUMENTS \
	MOVQ         dst+0(FP), out       \
	MOVQ         x+8(FP), xs          \
	MOVQ         y+16(FP), ys         \
	MOVQ         size+24(FP), at      \
	MOVQ         op+40(FP), chosen    \
	VBROADCASTSS factor+48(FP), alpha \
	ADDQ         at, out              \
	ADDQ         at, xs               \
	ADDQ         at, ys               \
	NEGQ         at

// Operations leave their result in a. LOAD_B fills b, for those that need it.
#define ADD(a, b, LOAD_B) LOAD_B; VADDPS b, a, a
#define SUB(a, b, LOAD_B) LOAD_B; VSUBPS b, a, a
#define MUL(a, b, LOAD_B) LOAD_B; VMULPS b, a, a
#define DIV(a, b, LOAD_B) LOAD_B; VDIVPS b, a, a
#define SCALE(a, b, LOAD_B) VMULPS alpha, a, a
#define ADD_SCALED(a, b, LOAD_B) LOAD_B; VMULPS alpha, a, a; VADDPS b, a, a

#define LOOP(LINE, OPERATE, loop) \
	PCALIGN $32   \
loop:             \
	LINE(OPERATE) \
	ADDQ $64, at  \
	JNE  loop     \
	VZEROUPPER    \
	RET

#define WHEN(operation, loop) \
	CMPQ chosen, $operation \
	JEQ  loop

// LOOPS is a kernel, given a macro that does one cache line.
#define LOOPS(LINE) \
	WHEN(const_opAdd, add)            \
	WHEN(const_opSub, sub)            \
	WHEN(const_opMul, mul)            \
	WHEN(const_opDiv, div)            \
	WHEN(const_opScale, scale)        \
	LOOP(LINE, ADD_SCALED, addScaled) \
	LOOP(LINE, ADD, add)              \
	LOOP(LINE, SUB, sub)              \
	LOOP(LINE, MUL, mul)              \
	LOOP(LINE, DIV, div)              \
	LOOP(LINE, SCALE, scale)
