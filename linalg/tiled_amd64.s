//go:build !purego

#include "kinds_amd64.h"

// The micro-kernel. A 6×16 tile of sums lives in Y0-Y11. Each step loads one
// row of the panel, and adds it to the six rows of the tile, times six
// broadcast elements of a: twelve FMAs for eight loads.

#define upper DI
#define lower R8
#define outPitch BX
#define panel R9
#define panelsLeft R10
#define fromA SI
#define fromB DX
#define left CX
#define ahead R11

#define ROW(row, step, factor, low, high) \
	VBROADCASTSS (4*(row*const_bandPitch+step))(fromA), factor \
	VFMADD231PS  Y12, factor, low                              \
	VFMADD231PS  Y13, factor, high

#define STEP(step) \
	VMOVAPS (64*step)(fromB), Y12    \
	VMOVAPS (64*step+32)(fromB), Y13 \
	ROW(0, step, Y14, Y0, Y1)        \
	ROW(1, step, Y15, Y2, Y3)        \
	ROW(2, step, Y14, Y4, Y5)        \
	ROW(3, step, Y15, Y6, Y7)        \
	ROW(4, step, Y14, Y8, Y9)        \
	ROW(5, step, Y15, Y10, Y11)

#define EACH_ROW(DO) \
	DO((upper), Y0, Y1)             \
	DO((upper)(outPitch*1), Y2, Y3) \
	DO((upper)(outPitch*2), Y4, Y5) \
	DO((lower), Y6, Y7)             \
	DO((lower)(outPitch*1), Y8, Y9) \
	DO((lower)(outPitch*2), Y10, Y11)

#define FETCH_AND_ZERO(address, low, high) \
	PREFETCHT0 address       \
	VXORPS     low, low, low \
	VXORPS     high, high, high

#define ADD_OLD(address, low, high) \
	VADDPS address, low, low \
	VADDPS 32 address, high, high

#define STORE(address, low, high) \
	VMOVAPS low, address \
	VMOVAPS high, 32 address

TEXT ·multiplyTilesSIMD(SB), NOSPLIT, $0-72
	MOVQ sums+0(FP), upper
	MOVQ b+16(FP), panel
	MOVQ sumsPitch+24(FP), outPitch
	MOVQ panels+40(FP), panelsLeft
	LEAQ (upper)(outPitch*2), lower
	ADDQ outPitch, lower

tile:
	MOVQ       next+64(FP), ahead
	DECQ       lookahead_runs(ahead)
	JLT        fetched
	MOVQ       lookahead_address(ahead), AX
	MOVQ       lookahead_pitch(ahead), left
	ADDQ       left, lookahead_address(ahead)
	MOVQ       lookahead_runLen(ahead), left
	PREFETCHT1 (AX)

fetch:
	PREFETCHT1 -1(AX)(left*1)
	SUBQ       $64, left
	JGT        fetch

fetched:
	EACH_ROW(FETCH_AND_ZERO)
	MOVQ    a+8(FP), fromA
	MOVQ    panel, fromB
	MOVQ    depth+48(FP), left
	SUBQ    $4, left
	JLT     steps
	PCALIGN $64

four:
	STEP(0)
	STEP(1)
	STEP(2)
	STEP(3)
	ADDQ $16, fromA
	ADDQ $256, fromB
	SUBQ $4, left
	JGE  four

steps:
	ADDQ $4, left
	JEQ  summed

one:
	STEP(0)
	ADDQ $4, fromA
	ADDQ $64, fromB
	DECQ left
	JNE  one

summed:
	CMPB add+56(FP), $0
	JEQ  store
	EACH_ROW(ADD_OLD)

store:
	EACH_ROW(STORE)
	ADDQ $64, upper
	ADDQ $64, lower
	ADDQ panelPitch+32(FP), panel
	DECQ panelsLeft
	JNE  tile
	VZEROUPPER
	RET
