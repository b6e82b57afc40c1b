// What linalg's NEON kernels share. kernels_simd.go has their contracts.
//
// A kernel's entry loads its arguments into registers and jumps to the body for
// the element type. A body is a macro that takes a READ_ macro, and the shift
// that turns a count of elements into bytes.

#include "go_asm.h"
#include "textflag.h"
#include "../internal/isa/neon.h"

#define scratch 16

// These load the group at p as float32s, into a and b, and step p past it.
#define READ_FLOAT32(p, a, b) LDP_Q_POST(a, b, p, 32)

#define READ_HALF(p, a, b) \
	LDR_Q_POST(b, p, 16) \
	FCVTL_4S(a, b)       \
	FCVTL2_4S(b, b)

#define READ_BF16(p, a, b) \
	LDR_Q_POST(b, p, 16) \
	SHLL_4S(a, b)        \
	SHLL2_4S(b, b)

// BY_KIND traps on any other kind.
#define BY_KIND(kind, half, bf16, float32) \
	CMP $const_kindBF16, R(kind)    \
	BNE 2(PC)                       \
	B   bf16(SB)                    \
	CMP $const_kindHalf, R(kind)    \
	BNE 2(PC)                       \
	B   half(SB)                    \
	CMP $const_kindFloat32, R(kind) \
	BNE 2(PC)                       \
	B   float32(SB)                 \
	UNDEF

// SUM_LANES leaves the sum of the lanes of a, b, c and d in the four lanes of a.
#define SUM_LANES(a, b, c, d) \
	FADDP_4S(a, a, b) \
	FADDP_4S(c, c, d) \
	FADDP_4S(a, a, c)

// ZERO8 clears eight registers in a row.
#define ZERO8(v) \
	MOVI_2D(v); MOVI_2D(v+1); MOVI_2D(v+2); MOVI_2D(v+3) \
	MOVI_2D(v+4); MOVI_2D(v+5); MOVI_2D(v+6); MOVI_2D(v+7)

#define maskLow 30
#define maskHigh 31

// TAIL_MASK loads the mask that keeps the last n elements of a group.
#define TAIL_MASK(n) \
	MOVD $·tailMasks(SB), R(scratch) \
	ADD  R(n)<<2, R(scratch)         \
	LDP_Q(maskLow, maskHigh, scratch, 0)

#define KEEP(a, b)

#define MASK(a, b) \
	AND_16B(a, a, maskLow) \
	AND_16B(b, b, maskHigh)

// The kernels that go along four rows of weights have the same arguments.

#define firstSum 0
#define firstInput 1
#define firstRow 2
#define length 3
#define rowPitch 5
#define roundsLeft 6
#define row0 7
#define row1 8
#define row2 9
#define row3 10

#define POINT_AT_ROWS(first) \
	MOVD R(first), R(row0)             \
	ADD  R(rowPitch), R(row0), R(row1) \
	ADD  R(rowPitch), R(row1), R(row2) \
	ADD  R(rowPitch), R(row2), R(row3)

// READ_ROWS fills V16-V19 with each row's first four elements, and V20-V23 with the rest.
#define READ_ROWS(READ, FILTER) \
	READ(row0, 16, 20); FILTER(16, 20) \
	READ(row1, 17, 21); FILTER(17, 21) \
	READ(row2, 18, 22); FILTER(18, 22) \
	READ(row3, 19, 23); FILTER(19, 23)

#define NEXT_ROUND \
	ADD  R(rowPitch)<<2, R(firstRow) \
	SUBS $1, R(roundsLeft)           \
	BNE  round                       \
	RET
