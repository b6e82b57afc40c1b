// The registers and the steps that the strip kernels of AVX2 and AVX-512 share. kernels_simd.go has the
// contract, and strip_body_amd64.h the loops. The includer defines VECTOR_SIZE, and names the sums S0 to S7.

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

#define x DX
#define codes SI
#define blocks DI
#define ahead R9
#define codes2 R8 // These three are the second row's.
#define blocks2 R10
#define ahead2 R11
#define table R12
#define task R13
#define stepsLeft R14
#define tileLeft CX
#define tileAt R15 // from a row's first scale to that of the tile in hand

#define roundsLeft 0(SP)
#define nextSums 8(SP)
#define nextPlace 16(SP)
#define FRAME 608

// The frame has room for eight vectors that start a cache line. A store across two lines is slow to read back.
#define POINT_AT_ROOM(r) \
	LEAQ (24+63)(SP), r \
	ANDQ $-64, r

#define total(k) (VECTOR_SIZE*k)(AX)

// byFactor has other uses for some registers.
#define stepsToGo roundsLeft
#define room stepsLeft
#define rowsLeft tileLeft
#define rowScale tileAt
#define stepCodes codes2
#define stepBlocks blocks2
#define stepSums ahead2

// How many bytes after one input's step the next one's lies.
#define INPUT (4*const_Step)

// A USE takes w, the k-th register of a step's weights. own is each of the row's
// sums by turns, and input is that part of the first input.

#define BY_FACTOR(w, k, own, input) VFMADD231PS factor, w, own
#define BY_ITSELF(w, k, own, input) VFMADD231PS w, w, own
#define BY_ONE(w, k, own, input) VFMADD231PS input, w, own

// byDifference has four sums, and these in place of the others.
#define tileScale S4
#define weightScale S5 // the same, times the block's scale in NVFP4
#define spare S6

// The second input has a factor for each column. The weight is rounded before the input is taken from it.
#define BY_DIFFERENCE(w, k, own, input) \
	VMULPS      (VECTOR_SIZE*(k)+INPUT)(x), weightScale, spare \
	VMULPS      spare, w, w                                    \
	VSUBPS      (VECTOR_SIZE*(k))(x), w, w                     \
	VFMADD231PS w, w, own

// DECODE_ROUNDED is a step of byDifference. NVFP4 has its own, since a block's scale must first be rounded with the second scale.
#define DECODE_ROUNDED(row, scales) DECODE(BY_DIFFERENCE, row, scales, S0, S1, S2, S3, S0, S1, S2, S3)

#define ZERO4(a, b, c, d) \
	VPXOR a, a, a \
	VPXOR b, b, b \
	VPXOR c, c, c \
	VPXOR d, d, d

// WITH_SCALES does something to each sum and its row's scale. LOAD_SCALES leaves those in t and u.
#define WITH_SCALES(DO) \
	DO(0, S0, t) \
	DO(1, S1, t) \
	DO(2, S2, t) \
	DO(3, S3, t) \
	DO(4, S4, u) \
	DO(5, S5, u) \
	DO(6, S6, u) \
	DO(7, S7, u)

#define LOAD_SCALES \
	MOVQ         nextPlace, AX                  \
	MOVQ         place_tiles(AX), BX            \
	VBROADCASTSS (BX)(tileAt*1), t              \
	ADDQ         stripJob_secondPlace(task), AX \
	MOVQ         place_tiles(AX), BX            \
	VBROADCASTSS (BX)(tileAt*1), u

#define SCALE(k, sum, scale) VMULPS scale, sum, sum
#define SCALE_AND_ADD(k, sum, scale) VFMADD213PS total(k), scale, sum
#define KEEP(k, sum, scale) VMOVUPS sum, total(k)

// AIM points at the row whose place is in AX. It finds how far on to prefetch codes, and starts to fetch a later row's scales.
#define AIM(row, scales, toFetch) \
	MOVQ       stripJob_placesAhead(task), BX                 \
	MOVQ       place_codes(AX), row                           \
	MOVQ       place_codes(AX)(BX*1), toFetch                 \
	SUBQ       row, toFetch                                   \
	ADDQ       stripJob_codesAhead(task), toFetch             \
	ADDQ       (stripJob_start+distance_codes)(task), row     \
	MOVQ       (stripJob_start+distance_blocks)(task), scales \
	MOVQ       place_blocks(AX)(BX*1), CX                     \
	PREFETCHT0 32(scales)(CX*1)                               \
	ADDQ       place_blocks(AX), scales                       \
	MOVQ       place_tiles(AX)(BX*1), CX                      \
	PREFETCHT0 (tileAt)(CX*1)

#define START_ROUND \
	MOVQ  input+8(FP), x                      \
	MOVQ  stripJob_steps(task), stepsLeft     \
	MOVQ  stripJob_firstSteps(task), tileLeft \
	VPXOR spoiler, spoiler, spoiler

// START_TILE takes a tile's steps out of those that are left.
#define START_TILE \
	CMPQ    tileLeft, stepsLeft \
	CMOVQGT stepsLeft, tileLeft \
	SUBQ    tileLeft, stepsLeft

#define NEXT_STEP(row, scales, toFetch) \
	PREFETCHT1 (row)(toFetch*1) \
	ADDQ       $STEP_SIZE, row  \
	ADDQ       stripJob_blocksPerStep(task), scales

// These are for EACH_OF_STEP, which does something to each register of a step's sums.
#define LOAD_SUM(k, sum) VMOVUPS (VECTOR_SIZE*k)(stepSums), sum
#define SPOIL_SUM(k, sum) VORPS t, sum, sum
#define STORE_SUM(k, sum) VMOVUPS sum, (VECTOR_SIZE*k)(stepSums)

// Nonzero bits in spoiler say that the round's sums must be NaN.
#define spoiler X12

// READ_JOB leaves the body in BX.
#define READ_JOB \
	MOVQ    job+16(FP), task             \
	MOVQ    stripJob_tables(task), table \
	MOVBLZX stripJob_body(task), BX

#define GO_IF(body, name) \
	CMPL BX, $(body) \
	JNE  2(PC)       \
	JMP  name(SB)
