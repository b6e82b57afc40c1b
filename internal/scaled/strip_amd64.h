// What the strip kernels of AVX2 and AVX-512 share. strip_simd.go has the contract.
//
// Each file has a DECODE for every body, which hands one step's weights, a register at a time, to a USE:
// USE(w, k, own, a, b, c, d) takes the k-th register w. The row's sums are a to d, and own is one of them by turns.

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
#define tileScale R15

#define roundsLeft 0(SP)
#define nextSums 8(SP)
#define nextPlace 16(SP)
#define FRAME 608

// The frame has room for eight vectors that start a cache line. A store across two lines is slow to read back.
#define POINT_AT_ROOM(r) \
	LEAQ (24+63)(SP), r \
	ANDQ $-64, r

#define total(k) (VECTOR_SIZE*k)(AX)

// ADD_STRIPS counts its steps in the frame, and so has a register to keep on the room.
#define stepsToGo roundsLeft
#define room stepsLeft
#define factor (room)

// How many bytes after one input's step the next one's lies.
#define INPUT (4*const_dotStep)

#define TO_FOUR(w, k, first, a, b, c, d) \
	VFMADD231PS (VECTOR_SIZE*(k)+INPUT*(first))(x), w, a   \
	VFMADD231PS (VECTOR_SIZE*(k)+INPUT*(first+1))(x), w, b \
	VFMADD231PS (VECTOR_SIZE*(k)+INPUT*(first+2))(x), w, c \
	VFMADD231PS (VECTOR_SIZE*(k)+INPUT*(first+3))(x), w, d

#define BY_ONE(w, k, own, a, b, c, d) VFMADD231PS (VECTOR_SIZE*(k))(x), w, own
#define BY_FOUR(w, k, own, a, b, c, d) TO_FOUR(w, k, 0, a, b, c, d)
#define BY_ITSELF(w, k, own, a, b, c, d) VFMADD231PS w, w, own
#define BY_FACTOR(w, k, own, a, b, c, d) VFMADD231PS factor, w, own
#define BY_EIGHT(w, k, own, a, b, c, d) \
	TO_FOUR(w, k, 0, S0, S1, S2, S3) \
	TO_FOUR(w, k, 4, S4, S5, S6, S7)

#define ZERO_SUMS \
	VPXOR X0, X0, X0 \
	VPXOR X1, X1, X1 \
	VPXOR X2, X2, X2 \
	VPXOR X3, X3, X3 \
	VPXOR X4, X4, X4 \
	VPXOR X5, X5, X5 \
	VPXOR X6, X6, X6 \
	VPXOR X7, X7, X7

#define EACH_SUM(DO) \
	DO(0, S0) \
	DO(1, S1) \
	DO(2, S2) \
	DO(3, S3) \
	DO(4, S4) \
	DO(5, S5) \
	DO(6, S6) \
	DO(7, S7)

// The two rows' scales are in t and u.
#define WITH_SCALES(DO) \
	DO(0, S0, t) \
	DO(1, S1, t) \
	DO(2, S2, t) \
	DO(3, S3, t) \
	DO(4, S4, u) \
	DO(5, S5, u) \
	DO(6, S6, u) \
	DO(7, S7, u)

#define SCALE(k, sum, scale) VMULPS scale, sum, sum
#define SCALE_AND_ADD(k, sum, scale) VFMADD213PS total(k), scale, sum
#define KEEP(k, sum) VMOVUPS sum, total(k)

// AIM points at the row whose place is in AX, and starts to fetch the scales of a later one.
#define AIM(row, scales, distance) \
	MOVQ       stripJob_placesAhead(task), BX      \
	MOVQ       place_codes(AX), row                \
	MOVQ       place_codes(AX)(BX*1), distance     \
	SUBQ       row, distance                       \
	ADDQ       stripJob_codesAhead(task), distance \
	ADDQ       stripJob_codes(task), row           \
	MOVQ       stripJob_blockCodes(task), scales   \
	MOVQ       place_blocks(AX)(BX*1), CX          \
	PREFETCHT0 32(scales)(CX*1)                    \
	ADDQ       place_blocks(AX), scales            \
	MOVQ       place_tiles(AX)(BX*1), CX           \
	PREFETCHT0 (tileScale)(CX*1)

#define NEXT_STEP(size, row, scales, distance) \
	PREFETCHT1 (row)(distance*1) \
	ADDQ       $size, row        \
	ADDQ       stripJob_blocksPerStep(task), scales

#define STEPS_OF_TWO_ROWS(label, DECODE, USE, size, inputs) \
label:                                       \
	TWO_ROWS(DECODE, USE)                    \
	NEXT_STEP(size, codes, blocks, ahead)    \
	NEXT_STEP(size, codes2, blocks2, ahead2) \
	ADDQ $(inputs*INPUT), x                  \
	DECQ tileLeft                            \
	JNE  label

#define TILE_SCALES \
	MOVQ         nextPlace, AX                  \
	MOVQ         place_tiles(AX), BX            \
	VBROADCASTSS (tileScale)(BX*1), t           \
	ADDQ         stripJob_secondPlace(task), AX \
	MOVQ         place_tiles(AX), BX            \
	VBROADCASTSS (tileScale)(BX*1), u

// SUM_STRIPS is the kernel that sums along rows, for a step of size bytes.
#define SUM_STRIPS(DECODE, size, CHECK) \
	MOVQ    sums+0(FP), AX                                  \
	MOVQ    AX, nextSums                                    \
	LEAQ    stripJob_places(task), AX                       \
	MOVQ    AX, nextPlace                                   \
	MOVQ    stripJob_rounds(task), AX                       \
	MOVQ    AX, roundsLeft                                  \
round:                                                      \
	MOVQ    stripJob_tileScales(task), tileScale            \
	MOVQ    nextPlace, AX                                   \
	AIM(codes, blocks, ahead)                               \
	ADDQ    stripJob_secondPlace(task), AX                  \
	AIM(codes2, blocks2, ahead2)                            \
	MOVQ    input+8(FP), x                                  \
	MOVQ    stripJob_steps(task), stepsLeft                 \
	MOVQ    stripJob_firstSteps(task), tileLeft             \
	VPXOR   spoiler, spoiler, spoiler                       \
tile:                                                       \
	CMPQ    tileLeft, stepsLeft                             \
	CMOVQGT stepsLeft, tileLeft                             \
	SUBQ    tileLeft, stepsLeft                             \
	ZERO_SUMS                                               \
	CMPB    stripJob_terms(task), $const_byFour             \
	JEQ     byFour                                          \
	JGT     byEight                                         \
	CMPB    stripJob_terms(task), $const_byOne              \
	JEQ     byOne                                           \
	STEPS_OF_TWO_ROWS(byItself, DECODE, BY_ITSELF, size, 0) \
	TILE_SCALES                                             \
	WITH_SCALES(SCALE)                                      \
	JMP     endTile                                         \
	STEPS_OF_TWO_ROWS(byOne, DECODE, BY_ONE, size, 1)       \
	JMP     endTile                                         \
byEight:                                                    \
	ONE_ROW(DECODE, BY_EIGHT)                               \
	NEXT_STEP(size, codes, blocks, ahead)                   \
	ADDQ    $(8*INPUT), x                                   \
	DECQ    tileLeft                                        \
	JNE     byEight                                         \
	JMP     endTile                                         \
	STEPS_OF_TWO_ROWS(byFour, DECODE, BY_FOUR, size, 4)     \
endTile:                                                    \
	TILE_SCALES                                             \
	POINT_AT_ROOM(AX)                                       \
	CMPQ    tileScale, stripJob_tileScales(task)            \
	JEQ     firstTile                                       \
	WITH_SCALES(SCALE_AND_ADD)                              \
	JMP     scaled                                          \
firstTile:                                                  \
	WITH_SCALES(SCALE)                                      \
scaled:                                                     \
	TESTQ   stepsLeft, stepsLeft                            \
	JEQ     endRound                                        \
	EACH_SUM(KEEP)                                          \
	ADDQ    $4, tileScale                                   \
	MOVQ    stripJob_tileSteps(task), tileLeft              \
	JMP     tile                                            \
endRound:                                                   \
	FOLD_SUMS                                               \
	VHADDPS Y1, Y0, Y0                                      \
	VHADDPS Y3, Y2, Y2                                      \
	VHADDPS Y5, Y4, Y4                                      \
	VHADDPS Y7, Y6, Y6                                      \
	VHADDPS Y2, Y0, Y0                                      \
	VHADDPS Y6, Y4, Y4                                      \
	VPERM2F128 $0x21, Y4, Y0, Y1                            \
	VBLENDPS $0xf0, Y4, Y0, Y0                              \
	VADDPS  Y1, Y0, Y0                                      \
	CHECK                                                   \
	VINSERTF128 $1, spoiler, Y12, Y12                       \
	VORPS   Y12, Y0, Y0                                     \
	MOVQ    nextSums, AX                                    \
	VADDPS  (AX), Y0, Y0                                    \
	VMOVUPS Y0, (AX)                                        \
	ADDQ    $32, nextSums                                   \
	MOVQ    stripJob_secondPlace(task), AX                  \
	ADDQ    $place__size, AX                                \
	ADDQ    AX, nextPlace                                   \
	DECQ    roundsLeft                                      \
	JNE     round                                           \
	VZEROUPPER                                              \
	RET

// ADD_STRIPS is the kernel that adds rows up. It keeps one step's sums in registers, and goes down the rows.
#define ADD_STRIPS(DECODE, size, CHECK) \
	MOVQ         sums+0(FP), ahead2                           \
	MOVQ         stripJob_codes(task), codes2                 \
	MOVQ         stripJob_blockCodes(task), blocks2           \
	MOVQ         stripJob_steps(task), AX                     \
	MOVQ         AX, stepsToGo                                \
	POINT_AT_ROOM(room)                                       \
	MOVQ         stripJob_codesAhead(task), ahead             \
step:                                                         \
	MOVQ         codes2, codes                                \
	MOVQ         blocks2, blocks                              \
	MOVQ         input+8(FP), x                               \
	MOVQ         stripJob_tileScales(task), tileScale         \
	MOVQ         stripJob_rounds(task), tileLeft              \
	VPXOR        spoiler, spoiler, spoiler                    \
	EACH_OF_STEP(LOAD_SUM)                                    \
row:                                                          \
	VBROADCASTSS (x), t                                       \
	VBROADCASTSS (tileScale), u                               \
	VMULPS       u, t, t                                      \
	VMOVUPS      t, factor                                    \
	ACROSS_SUMS(DECODE, BY_FACTOR)                            \
	PREFETCHT0   (codes)(ahead*1)                             \
	ADDQ         $4, x                                        \
	ADDQ         (stripJob_down+place_codes)(task), codes     \
	ADDQ         (stripJob_down+place_blocks)(task), blocks   \
	ADDQ         (stripJob_down+place_tiles)(task), tileScale \
	DECQ         tileLeft                                     \
	JNE          row                                          \
	CHECK                                                     \
	VBROADCASTSS spoiler, t                                   \
	EACH_OF_STEP(STORE_SUM)                                   \
	ADDQ         $INPUT, ahead2                               \
	ADDQ         $size, codes2                                \
	ADDQ         stripJob_blocksPerStep(task), blocks2        \
	DECQ         stepsToGo                                    \
	JNE          step                                         \
	VZEROUPPER                                                \
	RET

#define LOAD_SUM(k, sum) VMOVUPS (VECTOR_SIZE*k)(ahead2), sum
#define STORE_SUM(k, sum) \
	VORPS   t, sum, sum \
	VMOVUPS sum, (VECTOR_SIZE*k)(ahead2)

// A CHECK fills spoiler with ones, if the sums must be NaN.
#define spoiler X12
#define NO_CHECK

// KERNELS is the two kernels of one body.
#define KERNELS(DECODE, size, CHECK) \
	CMPB stripJob_terms(task), $const_byFactor \
	JEQ  addStrips                             \
	SUM_STRIPS(DECODE, size, CHECK)            \
addStrips:                                     \
	ADD_STRIPS(DECODE, size, CHECK)

// READ_JOB leaves the body in BX.
#define READ_JOB \
	MOVQ    job+16(FP), task             \
	MOVQ    stripJob_tables(task), table \
	MOVBLZX stripJob_body(task), BX

#define GO_IF(body, name) \
	CMPL BX, $(body) \
	JNE  2(PC)       \
	JMP  name(SB)
