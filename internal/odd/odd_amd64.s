//go:build !purego

#include "textflag.h"
#include "../isa/avx2.h"

#define to DI
#define from SI
#define left CX
#define magnitude Y8
#define one Y9

// Rounds four float64s to nearest, into x, and widens them again to see whether
// that grew their magnitude and whether it changed them at all.
#define ROUND_AND_COMPARE(address, x, grew, changed) \
	VMOVUPD    address, Y6                  \
	VCVTPD2PSY Y6, x                        \
	VCVTPS2PD  x, grew                      \
	VCMPPD     DIFFERENT, Y6, grew, changed \
	VANDPD     magnitude, Y6, Y6            \
	VANDPD     magnitude, grew, grew        \
	VCMPPD     GREATER, Y6, grew, grew

// Joins two masks of 64-bit lanes into one of 32-bit lanes, in a.
#define JOIN(a, b) \
	VPACKSSDW b, a, a \
	VPERMQ    PACK_ORDER, a, a

TEXT ·narrowSIMD(SB), NOSPLIT, $0-24
	IF_HAS(ISA_AVX512, ·narrowAVX512)
	MOVQ dst+0(FP), to
	MOVQ src+8(FP), from
	MOVQ n+16(FP), left
	SPLAT64(1<<63-1, X8, magnitude)
	SPLAT(1, X9, one)

loop:
	ROUND_AND_COMPARE((from), X0, Y2, Y4)
	ROUND_AND_COMPARE(32(from), X1, Y3, Y5)
	VINSERTF128 $1, X1, Y0, Y0
	JOIN(Y2, Y3)
	JOIN(Y4, Y5)
	VPADDD      Y2, Y0, Y0
	VPAND       one, Y4, Y4
	VPOR        Y4, Y0, Y0
	VMOVUPS     Y0, (to)
	ADDQ        $64, from
	ADDQ        $32, to
	SUBQ        $8, left
	JGT         loop
	VZEROUPPER
	RET
