// The loop that the AVX2 and AVX-512 kernels share. It takes 32 elements at a time. Each file defines factor.

#define to DI
#define from SI
#define left CX

#define ARGUMENTS \
	MOVQ         dst+0(FP), to   \
	MOVQ         src+8(FP), from \
	MOVQ         n+16(FP), left  \
	VBROADCASTSS scale+32(FP), factor

#define NEXT(loop, toSize, fromSize) \
	ADDQ $(32*toSize), to     \
	ADDQ $(32*fromSize), from \
	SUBQ $32, left            \
	JGT  loop                 \
	VZEROUPPER                \
	RET
