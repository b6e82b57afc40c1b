//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

// arrangeBatchAVX512 puts inputs in any order. kernels_amd64.go has the contract.

#define to DI
#define from SI
#define left CX
#define toPitch DX

// LOAD_PICKS loads sixteen entries of the order, and marks those that lie in the second half of a step.
#define LOAD_PICKS(k, picks, isLate) \
	VPMOVZXBD (16*k)(BX), picks \
	VPTESTMD  Z15, picks, isLate

// PICK looks each pick up in both halves of the step, which is in Z0 to Z3, and keeps the one that it is in.
#define PICK(picks, isLate, out) \
	PERMUTE2(VPERMI2PS, picks, Z0, Z1, out) \
	PERMUTE2(VPERMI2PS, picks, Z2, Z3, Z12) \
	VMOVAPS Z12, isLate, out

// STORE_PAIRS joins two registers of BF16s, whose own low words are zero.
#define STORE_PAIRS(k, high, low) \
	VPSRLD  $16, low, low   \
	VPORD   low, high, high \
	VMOVUPS high, (64*k)(to)

TEXT ·arrangeBatchAVX512(SB), NOSPLIT, $0-41
	NEEDS(ISA_AVX512)
	MOVQ dst+0(FP), to
	MOVQ src+8(FP), from
	MOVQ steps+16(FP), left
	MOVQ pitch+24(FP), toPitch
	MOVQ order+32(FP), BX
	SPLAT_D(32, Z15)
	LOAD_PICKS(0, Z4, K1)
	LOAD_PICKS(1, Z5, K2)
	LOAD_PICKS(2, Z6, K3)
	LOAD_PICKS(3, Z7, K4)

step:
	VMOVUPS (from), Z0
	VMOVUPS 64(from), Z1
	VMOVUPS 128(from), Z2
	VMOVUPS 192(from), Z3
	PICK(Z4, K1, Z8)
	PICK(Z5, K2, Z9)
	PICK(Z6, K3, Z10)
	PICK(Z7, K4, Z11)
	CMPB    asPairs+40(FP), $0
	JEQ     floats
	STORE_PAIRS(0, Z8, Z9)
	STORE_PAIRS(1, Z10, Z11)
	JMP     stored

floats:
	VMOVUPS Z8, (to)
	VMOVUPS Z9, 64(to)
	VMOVUPS Z10, 128(to)
	VMOVUPS Z11, 192(to)

stored:
	ADDQ $(4*const_Step), from
	ADDQ toPitch, to
	DECQ left
	JNE  step
	VZEROUPPER
	RET
