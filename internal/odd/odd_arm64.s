//go:build !purego

#include "textflag.h"
#include "../isa/neon.h"

#define to 0
#define from 1
#define left 2

// FCVTXN is round-to-odd itself.
TEXT ·narrowSIMD(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R(to)
	MOVD src+8(FP), R(from)
	MOVD n+16(FP), R(left)

loop:
	LDP_Q(2, 3, from, 32)
	LDP_Q_POST(0, 1, from, 64)
	FCVTXN_2S(0, 0)
	FCVTXN_2S(2, 2)
	FCVTXN2_4S(0, 1)
	FCVTXN2_4S(2, 3)
	STP_Q_POST(0, 2, to, 32)
	SUBS $8, R(left)
	BGT  loop
	RET
