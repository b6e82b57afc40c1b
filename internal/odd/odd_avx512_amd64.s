//go:build !purego

#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

// This truncates, and sets the last bit where widening again shows a change.
BODY(·narrowAVX512, 0)
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	SPLAT_D(1, Y3)

loop:
	VMOVUPD          (SI), Z0
	VCVTPD2PS.RZ_SAE Z0, Y1
	VCVTPS2PD        Y1, Z2
	VCMPPD           DIFFERENT, Z0, Z2, K1
	VPORD            Y3, Y1, K1, Y1
	VMOVUPS          Y1, (DI)
	ADDQ             $64, SI
	ADDQ             $32, DI
	SUBQ             $8, CX
	JGT              loop
	VZEROUPPER
	RET
