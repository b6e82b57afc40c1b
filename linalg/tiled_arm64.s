//go:build !purego

#include "kinds_arm64.h"

// The micro-kernel. A 6×16 tile of sums lives in V0-V23, four registers a row.
// V24-V29 hold four steps of each row of a. A step adds one row of the panel,
// half at a time, to the six rows of the tile, times a lane of each.

#define corner 0
#define firstA 1
#define panel 2
#define outPitch 3
#define panelStep 4
#define panelsLeft 7
#define steps 8
#define adding 9
#define fromA 10
#define fromB 11
#define left 12
#define ahead 13

#define EACH_ROW(DO, x, y) DO(0, x, y); DO(1, x, y); DO(2, x, y); DO(3, x, y); DO(4, x, y); DO(5, x, y)

#define LOAD_A(row, LOAD, unused) LOAD(24+row, fromA, 4*row*const_bandPitch)

#define HALF_ROW(row, column, lane) \
	FMLA_4S_LANE(4*row+column, 30, 24+row, lane) \
	FMLA_4S_LANE(4*row+column+1, 31, 24+row, lane)

#define STEP(lane) \
	LDP_Q(30, 31, fromB, 64*lane)    \
	EACH_ROW(HALF_ROW, 0, lane)      \
	LDP_Q(30, 31, fromB, 64*lane+32) \
	EACH_ROW(HALF_ROW, 2, lane)

#define ADD_OLD(row, p, pitch) \
	LDP_Q(24, 25, p, 0)           \
	LDP_Q(26, 27, p, 32)          \
	FADD_4S(4*row, 4*row, 24)     \
	FADD_4S(4*row+1, 4*row+1, 25) \
	FADD_4S(4*row+2, 4*row+2, 26) \
	FADD_4S(4*row+3, 4*row+3, 27) \
	ADD R(pitch), R(p)

#define STORE(row, p, pitch) \
	STP_Q(4*row, 4*row+1, p, 0)    \
	STP_Q(4*row+2, 4*row+3, p, 32) \
	ADD R(pitch), R(p)

TEXT ·multiplyTilesSIMD(SB), NOSPLIT, $0-72
	MOVD  sums+0(FP), R(corner)
	MOVD  a+8(FP), R(firstA)
	MOVD  b+16(FP), R(panel)
	MOVD  sumsPitch+24(FP), R(outPitch)
	MOVD  panelPitch+32(FP), R(panelStep)
	MOVD  panels+40(FP), R(panelsLeft)
	MOVD  depth+48(FP), R(steps)
	MOVBU add+56(FP), R(adding)
	MOVD  next+64(FP), R(ahead)

tile:
	MOVD lookahead_runs(R(ahead)), R(left)
	SUBS $1, R(left)
	BLT  fetched
	MOVD R(left), lookahead_runs(R(ahead))
	MOVD lookahead_address(R(ahead)), R(scratch)
	MOVD lookahead_pitch(R(ahead)), R(left)
	ADD  R(scratch), R(left)
	MOVD R(left), lookahead_address(R(ahead))
	MOVD lookahead_runLen(R(ahead)), R(left)

fetch:
	PRFM 0(R(scratch)), PLDL2KEEP
	ADD  $64, R(scratch)
	SUBS $64, R(left)
	BGT  fetch

fetched:
	ZERO8(0)
	ZERO8(8)
	ZERO8(16)
	MOVD R(firstA), R(fromA)
	MOVD R(panel), R(fromB)
	SUBS $4, R(steps), R(left)
	BLT  rest

four:
	EACH_ROW(LOAD_A, LDR_Q, 0)
	STEP(0)
	STEP(1)
	STEP(2)
	STEP(3)
	ADD  $16, R(fromA)
	ADD  $256, R(fromB)
	SUBS $4, R(left)
	BGE  four

rest:
	ADDS $4, R(left)
	BEQ  summed

one:
	EACH_ROW(LOAD_A, LDR_S, 0)
	STEP(0)
	ADD  $4, R(fromA)
	ADD  $64, R(fromB)
	SUBS $1, R(left)
	BNE  one

summed:
	CBZ  R(adding), store
	MOVD R(corner), R(scratch)
	EACH_ROW(ADD_OLD, scratch, outPitch)

store:
	MOVD R(corner), R(scratch)
	EACH_ROW(STORE, scratch, outPitch)
	ADD  $64, R(corner)
	ADD  R(panelStep), R(panel)
	SUBS $1, R(panelsLeft)
	BNE  tile
	RET
