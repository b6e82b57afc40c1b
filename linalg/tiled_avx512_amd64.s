//go:build !purego

#include "kinds_amd64.h"
#include "../internal/isa/avx512.h"

// The AVX-512 micro-kernels. A 12×32 tile of sums lives in Z0-Z23, and takes two
// panels; a last odd panel gets a tile of 12×16. A lane holds a float32 for the
// FMA, or two BF16s for VDPBF16PS. Nothing else differs, so they share their code.

#define upper DI
#define outPitch BX
#define panel R9
#define panelsLeft R10
#define panelStep R8
#define fromA SI
#define fromB DX
#define left CX
#define ahead R11
#define aheadLeft R12 // bytes in its run
#define following R13
#define row R14

#define WIDE_ROW(ADD, step, i, z, n, first, second) \
	VBROADCASTSS (4*(i*const_bandPitch+step))(fromA), z \
	ADD(24, n, first)                                   \
	ADD(25, n, second)

#define NARROW_ROW(ADD, step, i, z, n, first, second) \
	VBROADCASTSS (4*(i*const_bandPitch+step))(fromA), z \
	ADD(24, n, first)

#define WIDE_LOAD(step) VMOVAPS (64*step)(fromB), Z24; VMOVAPS (64*step)(fromB)(panelStep*1), Z25
#define NARROW_LOAD(step) VMOVAPS (64*step)(fromB), Z24

#define STEP(ADD, LOAD, ROW, step) \
	LOAD(step)                          \
	ROW(ADD, step, 0, Z26, 26, 0, 1)    \
	ROW(ADD, step, 1, Z27, 27, 2, 3)    \
	ROW(ADD, step, 2, Z26, 26, 4, 5)    \
	ROW(ADD, step, 3, Z27, 27, 6, 7)    \
	ROW(ADD, step, 4, Z26, 26, 8, 9)    \
	ROW(ADD, step, 5, Z27, 27, 10, 11)  \
	ROW(ADD, step, 6, Z26, 26, 12, 13)  \
	ROW(ADD, step, 7, Z27, 27, 14, 15)  \
	ROW(ADD, step, 8, Z26, 26, 16, 17)  \
	ROW(ADD, step, 9, Z27, 27, 18, 19)  \
	ROW(ADD, step, 10, Z26, 26, 20, 21) \
	ROW(ADD, step, 11, Z27, 27, 22, 23)

#define EACH_ROW(DO) \
	MOVQ upper, row                  \
	DO(Z0, Z1); ADDQ outPitch, row   \
	DO(Z2, Z3); ADDQ outPitch, row   \
	DO(Z4, Z5); ADDQ outPitch, row   \
	DO(Z6, Z7); ADDQ outPitch, row   \
	DO(Z8, Z9); ADDQ outPitch, row   \
	DO(Z10, Z11); ADDQ outPitch, row \
	DO(Z12, Z13); ADDQ outPitch, row \
	DO(Z14, Z15); ADDQ outPitch, row \
	DO(Z16, Z17); ADDQ outPitch, row \
	DO(Z18, Z19); ADDQ outPitch, row \
	DO(Z20, Z21); ADDQ outPitch, row \
	DO(Z22, Z23)

#define FETCH_AND_ZERO(first, second) \
	PREFETCHT0 (row)               \
	PREFETCHT0 64(row)             \
	VPXORD     first, first, first \
	VPXORD     second, second, second

// SCALE takes the row's scale at AX, and moves on to the next.
#define SCALE(first, second) \
	VBROADCASTSS (AX), Z26           \
	VMULPS       Z26, first, first   \
	VMULPS       Z26, second, second \
	ADDQ         $4, AX

#define WIDE_ADD(first, second) VADDPS (row), first, first; VADDPS 64(row), second, second
#define WIDE_STORE(first, second) VMOVAPS first, (row); VMOVAPS second, 64(row)
#define NARROW_ADD(first, second) VADDPS (row), first, first
#define NARROW_STORE(first, second) VMOVAPS first, (row)

// A tile prefetches a line a step, since a burst of them would stall it.
#define TILE(ADD, LOAD, ROW, ADD_OLD, STORE) \
	EACH_ROW(FETCH_AND_ZERO)                          \
	MOVQ       a+8(FP), fromA                         \
	MOVQ       panel, fromB                           \
	MOVQ       depth+48(FP), left                     \
	SUBQ       $2, left                               \
	JLT        last                                   \
	PCALIGN    $64                                    \
two:                                                  \
	TESTQ      aheadLeft, aheadLeft                   \
	JLE        nextRun                                \
fetch:                                                \
	PREFETCHT1 (ahead)                                \
	PREFETCHT1 64(ahead)                              \
	SUBQ       $-128, ahead                           \
	ADDQ       $-128, aheadLeft                       \
fetched:                                              \
	STEP(ADD, LOAD, ROW, 0)                           \
	STEP(ADD, LOAD, ROW, 1)                           \
	ADDQ       $8, fromA                              \
	SUBQ       $-128, fromB                           \
	SUBQ       $2, left                               \
	JGE        two                                    \
last:                                                 \
	TESTQ      $1, left                               \
	JEQ        summed                                 \
	STEP(ADD, LOAD, ROW, 0)                           \
summed:                                               \
	MOVQ       scales+72(FP), AX                      \
	TESTQ      AX, AX                                 \
	JEQ        scaled                                 \
	EACH_ROW(SCALE)                                   \
scaled:                                               \
	CMPB       add+56(FP), $0                         \
	JEQ        store                                  \
	EACH_ROW(ADD_OLD)                                 \
store:                                                \
	EACH_ROW(STORE)                                   \
	JMP        stored                                 \
nextRun:                                              \
	CMPQ       lookahead_runs(following), $0          \
	JLE        fetched                                \
	DECQ       lookahead_runs(following)              \
	MOVQ       lookahead_address(following), ahead    \
	MOVQ       lookahead_pitch(following), AX         \
	ADDQ       AX, lookahead_address(following)       \
	MOVL       ahead, aheadLeft                       \
	ANDL       $63, aheadLeft                         \
	ADDQ       lookahead_runLen(following), aheadLeft \
	JMP        fetch                                  \
stored:

#define WIDE_TILES(ADD, narrow) \
	MOVQ sums+0(FP), upper                               \
	MOVQ b+16(FP), panel                                 \
	MOVQ sumsPitch+24(FP), outPitch                      \
	MOVQ panelPitch+32(FP), panelStep                    \
	MOVQ panels+40(FP), panelsLeft                       \
	MOVQ next+64(FP), following                          \
	XORL aheadLeft, aheadLeft                            \
tile:                                                    \
	CMPQ panelsLeft, $1                                  \
	JNE  2(PC)                                           \
	JMP  narrow(SB)                                      \
	TILE(ADD, WIDE_LOAD, WIDE_ROW, WIDE_ADD, WIDE_STORE) \
	SUBQ $-128, upper                                    \
	LEAQ (panel)(panelStep*2), panel                     \
	SUBQ $2, panelsLeft                                  \
	JNE  tile                                            \
	VZEROUPPER                                           \
	RET

#define NARROW_TILE(ADD) \
	TILE(ADD, NARROW_LOAD, NARROW_ROW, NARROW_ADD, NARROW_STORE) \
	VZEROUPPER                                                   \
	RET

TEXT ·multiplyTilesAVX512(SB), NOSPLIT, $0-80
	NEEDS(ISA_AVX512)
	WIDE_TILES(FMA_BY_NUMBER, lastPanel512<>)

BODY(lastPanel512<>, 0)
	NARROW_TILE(FMA_BY_NUMBER)

TEXT ·multiplyPairsAVX512(SB), NOSPLIT, $0-80
	NEEDS(ISA_AVX512|ISA_BF16)
	WIDE_TILES(VDPBF16PS, lastPairPanel512<>)

BODY(lastPairPanel512<>, 0)
	NARROW_TILE(VDPBF16PS)
