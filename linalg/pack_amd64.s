//go:build !purego

#include "kinds_amd64.h"

#define to DI
#define from SI
#define toPitch DX
#define fromPitch BX
#define rowsLeft CX

#define control Y15

#define ARGUMENTS \
	MOVQ    dst+0(FP), to              \
	MOVQ    src+8(FP), from            \
	MOVQ    k+16(FP), AX               \
	MOVQ    dstPitch+24(FP), toPitch   \
	MOVQ    srcPitch+32(FP), fromPitch \
	MOVQ    rows+40(FP), rowsLeft      \
	VMOVDQU spreadBF16<>(SB), control

#define lineCount R8
#define lineStep R9
#define linesLeft R10
#define in R11
#define out R12

// The runs are too short for the CPU to see a stream, so prefetch eight rows on.
#define WIDEN_ROWS(WIDEN, size, LINES) \
row:                                 \
	MOVQ       from, in              \
	MOVQ       to, out               \
	MOVQ       lineCount, linesLeft  \
line:                                \
	PREFETCHT0 (in)(fromPitch*8)     \
	WIDEN((in), Y0, control)         \
	WIDEN((8*size)(in), Y1, control) \
	VMOVUPS    Y0, (out)             \
	VMOVUPS    Y1, 32(out)           \
	ADDQ       $(16*size), in        \
	ADDQ       lineStep, out         \
	DECQ       linesLeft             \
	JNE        line                  \
	ADDQ       fromPitch, from       \
	ADDQ       toPitch, to           \
	DECQ       rowsLeft              \
	JNE        row                   \
	VZEROUPPER                       \
	RET

TEXT ·widenSIMD(SB), NOSPLIT, $0-64
	IF_HAS(ISA_AVX512, ·widenAVX512)
	ARGUMENTS
	MOVQ lines+48(FP), lineCount
	MOVQ linePitch+56(FP), lineStep
	BY_KIND(AX, widenHalf<>, widenBF16<>, widenFloat32<>)

TEXT widenHalf<>(SB), NOSPLIT, $0
	WIDEN_ROWS(WIDEN_HALF, 2, ONE_LINE)

TEXT widenBF16<>(SB), NOSPLIT, $0
	WIDEN_ROWS(WIDEN_BF16, 2, ONE_LINE)

TEXT widenFloat32<>(SB), NOSPLIT, $0
	WIDEN_ROWS(WIDEN_FLOAT32, 4, TWO_LINES)

#define fromPitch3 R8
#define toPitch3 R9
#define lower R10
#define ahead R11
#define groupTo R12
#define groupFrom R13
#define groupsLeft R14

#define READ4(WIDEN, p, a, b, c, d) \
	WIDEN((p), a, control)              \
	WIDEN((p)(fromPitch*1), b, control) \
	WIDEN((p)(fromPitch*2), c, control) \
	WIDEN((p)(fromPitch3*1), d, control)

#define FETCH_RUNS(p) \
	LEAQ       (p)(fromPitch*8), ahead \
	PREFETCHT1 (ahead)                 \
	PREFETCHT1 (ahead)(fromPitch*1)    \
	PREFETCHT1 (ahead)(fromPitch*2)    \
	PREFETCHT1 (ahead)(fromPitch3*1)

// halves is VPERM2F128's control: 0x20 joins the low halves, and 0x31 the high.
#define WRITE4(halves) \
	VPERM2F128 $halves, Y4, Y0, Y8   \
	VPERM2F128 $halves, Y5, Y1, Y9   \
	VPERM2F128 $halves, Y6, Y2, Y10  \
	VPERM2F128 $halves, Y7, Y3, Y11  \
	VMOVUPS    Y8, (to)              \
	VMOVUPS    Y9, (to)(toPitch*1)   \
	VMOVUPS    Y10, (to)(toPitch*2)  \
	VMOVUPS    Y11, (to)(toPitch3*1) \
	LEAQ       (to)(toPitch*4), to

// A block is eight rows by eight columns. This goes down each group of columns, and prefetches the next.
#define TRANSPOSE(WIDEN, size, LINES) \
group:                                       \
	MOVQ groupTo, to                         \
	MOVQ groupFrom, from                     \
	LEAQ (from)(fromPitch*4), lower          \
	MOVQ rows+40(FP), rowsLeft               \
block:                                       \
	FETCH_RUNS(from)                         \
	FETCH_RUNS(lower)                        \
	READ4(WIDEN, from, Y0, Y1, Y2, Y3)       \
	READ4(WIDEN, lower, Y4, Y5, Y6, Y7)      \
	TRANSPOSE4(Y0, Y1, Y2, Y3)               \
	TRANSPOSE4(Y4, Y5, Y6, Y7)               \
	WRITE4(0x20)                             \
	SUBQ $4, rowsLeft                        \
	JLE  nextGroup                           \
	WRITE4(0x31)                             \
	ADDQ $(8*size), from                     \
	ADDQ $(8*size), lower                    \
	SUBQ $4, rowsLeft                        \
	JGT  block                               \
nextGroup:                                   \
	ADDQ $32, groupTo                        \
	LEAQ (groupFrom)(fromPitch*8), groupFrom \
	DECQ groupsLeft                          \
	JNE  group                               \
	VZEROUPPER                               \
	RET

TEXT ·transposeSIMD(SB), NOSPLIT, $0-56
	ARGUMENTS
	MOVQ to, groupTo
	MOVQ from, groupFrom
	MOVQ groups+48(FP), groupsLeft
	LEAQ (fromPitch)(fromPitch*2), fromPitch3
	LEAQ (toPitch)(toPitch*2), toPitch3
	BY_KIND(AX, transposeHalf<>, transposeBF16<>, transposeFloat32<>)

TEXT transposeHalf<>(SB), NOSPLIT, $0
	TRANSPOSE(WIDEN_HALF, 2, ONE_LINE)

TEXT transposeBF16<>(SB), NOSPLIT, $0
	TRANSPOSE(WIDEN_BF16, 2, ONE_LINE)

TEXT transposeFloat32<>(SB), NOSPLIT, $0
	TRANSPOSE(WIDEN_FLOAT32, 4, TWO_LINES)

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ size+8(FP), CX
	ADDQ AX, CX

twoLines:
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	SUBQ       $-128, AX
	CMPQ       AX, CX
	JCS        twoLines
	RET
