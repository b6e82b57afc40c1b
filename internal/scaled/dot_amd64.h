// What the fused kernels of AVX2 and AVX-512 share. kernels.go has the idea and the
// order of the inputs, and kernels_simd.go the contract.

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

#define x DX
#define codes SI
#define apart R8
#define apart3 R9
#define blocks DI
#define blockApart R10
#define blockApart3 R11
#define table R12
#define task R13
#define stepsLeft R14
#define tileLeft CX
#define tileScale R15

#define roundsLeft 0(SP)
#define nextSums 8(SP)

// How many bytes after the first input the second lies.
#define second (4*const_dotPitch)

// READ_JOB leaves the body in BX.
#define READ_JOB \
	MOVQ    job+16(FP), task                        \
	MOVQ    (dotJob_first+place_codes)(task), codes               \
	MOVQ    dotJob_codesApart(task), apart          \
	LEAQ    (apart)(apart*2), apart3                \
	MOVQ    (dotJob_first+place_blocks)(task), blocks         \
	MOVQ    dotJob_blocksApart(task), blockApart    \
	LEAQ    (blockApart)(blockApart*2), blockApart3 \
	MOVQ    dotJob_tables(task), table              \
	MOVBLZX dotJob_body(task), BX

// A row has two sums, a and b: one for each input, or both for the only one.
// These add two registers of weights, times those of inputs x and y.
#define ADD_FOR_ONE(w0, w1, x0, x1, y0, y1, a, b) \
	VFMADD231PS x0, w0, a \
	VFMADD231PS x1, w1, b

#define ADD_FOR_TWO(w0, w1, x0, x1, y0, y1, a, b) \
	VFMADD231PS x0, w0, a \
	VFMADD231PS y0, w0, b \
	VFMADD231PS x1, w1, a \
	VFMADD231PS y1, w1, b

// A step's ALSO is one of these, for what only a second input needs.
#define SKIP(code)
#define DO(code) code

#define PREFETCH(distance, p, one, three) \
	PREFETCHT0 distance(p)        \
	PREFETCHT0 distance(p)(one*1) \
	PREFETCHT0 distance(p)(one*2) \
	PREFETCHT0 distance(p)(three*1)

#define NO_BLOCKS
#define NEXT_BLOCKS \
	PREFETCH(128, blocks, blockApart, blockApart3) \
	ADDQ dotJob_blocksPerStep(task), blocks

#define NEXT_STEP(size) \
	PREFETCH(const_prefetchedDistance, codes, apart, apart3) \
	ADDQ $size, codes                                        \
	ADDQ $256, x                                             \
	DECQ tileLeft

#define ZERO4(a, b, c, d) \
	VPXOR a, a, a \
	VPXOR b, b, b \
	VPXOR c, c, c \
	VPXOR d, d, d

// STORE_SUMS adds across each of four registers, and stores the sums from AX on.
// low is the low half of a.
#define STORE_SUMS(low, a, b, c, d) \
	VHADDPS      b, a, a                    \
	VHADDPS      d, c, c                    \
	VHADDPS      c, a, a                    \
	VEXTRACTF128 $1, a, X8                  \
	VADDPS       X8, low, low               \
	VORPS        spoiler, low, low          \
	MOVQ         dotJob_sumsApart(task), BX \
	VMOVSS       low, (AX)                  \
	VEXTRACTPS   $2, low, (AX)(BX*2)        \
	ADDQ         BX, AX                     \
	VEXTRACTPS   $1, low, (AX)              \
	VEXTRACTPS   $3, low, (AX)(BX*2)

// A CHECK fills spoiler with ones, if the round's sums must be NaN.
#define spoiler X12
#define NO_CHECK VPXOR spoiler, spoiler, spoiler

// ROUNDS is a kernel whose step takes size bytes of each row. Each file defines STEP,
// and START_ROUND, END_TILE and END_ROUND, which leaves the rows' a in Y0-Y3, and b in Y4-Y7.
#define ROUNDS(ROW, READ, size, BLOCKS, CHECK) \
	MOVQ    (dotJob_first+place_tiles)(task), tileScale \
	MOVQ    sums+0(FP), AX                     \
	MOVQ    AX, nextSums                       \
	MOVQ    dotJob_rounds(task), AX            \
	MOVQ    AX, roundsLeft                     \
round:                                         \
	MOVQ    input+8(FP), x                     \
	MOVQ    dotJob_steps(task), stepsLeft      \
	MOVQ    dotJob_firstSteps(task), tileLeft  \
	START_ROUND                                \
tile:                                          \
	CMPQ    tileLeft, stepsLeft                \
	CMOVQGT stepsLeft, tileLeft                \
	SUBQ    tileLeft, stepsLeft                \
	ZERO4(X0, X1, X2, X3)                      \
	ZERO4(X4, X5, X6, X7)                      \
	CMPQ    dotJob_secondSums(task), $0        \
	JEQ     stepForOne                         \
stepForTwo:                                    \
	STEP(ROW, READ, ADD_FOR_TWO, DO)           \
	BLOCKS                                     \
	NEXT_STEP(size)                            \
	JNE     stepForTwo                         \
	JMP     endTile                            \
stepForOne:                                    \
	STEP(ROW, READ, ADD_FOR_ONE, SKIP)         \
	BLOCKS                                     \
	NEXT_STEP(size)                            \
	JNE     stepForOne                         \
endTile:                                       \
	END_TILE                                   \
	ADDQ    $4, tileScale                      \
	MOVQ    dotJob_tileSteps(task), tileLeft   \
	TESTQ   stepsLeft, stepsLeft               \
	JNE     tile                               \
	END_ROUND                                  \
	CHECK                                      \
	MOVQ    dotJob_secondSums(task), AX        \
	TESTQ   AX, AX                             \
	JEQ     firstSums                          \
	ADDQ    nextSums, AX                       \
	STORE_SUMS(X4, Y4, Y5, Y6, Y7)             \
	ZERO4(X4, X5, X6, X7)                      \
firstSums:                                     \
	VADDPS  Y4, Y0, Y0                         \
	VADDPS  Y5, Y1, Y1                         \
	VADDPS  Y6, Y2, Y2                         \
	VADDPS  Y7, Y3, Y3                         \
	MOVQ    nextSums, AX                       \
	STORE_SUMS(X0, Y0, Y1, Y2, Y3)             \
	ADDQ    $4, nextSums                       \
	ADDQ    (dotJob_skip+distance_codes)(task), codes      \
	ADDQ    (dotJob_skip+distance_blocks)(task), blocks    \
	ADDQ    (dotJob_skip+distance_tiles)(task), tileScale  \
	DECQ    roundsLeft                         \
	JNE     round                              \
	VZEROUPPER                                 \
	RET
