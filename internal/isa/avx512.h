// AVX-512 idioms that the kernels of several packages share, on top of avx2.h.
// The name of a function that uses them ends in 512.

// SPLAT_D, SPLAT_W and SPLAT_B set every lane of 32, 16 or 8 bits. They use AX.
#define SPLAT_D(value, z) MOVL $(value), AX; VPBROADCASTD AX, z
#define SPLAT_W(value, z) MOVL $(value), AX; VPBROADCASTW AX, z
#define SPLAT_B(value, z) MOVL $(value), AX; VPBROADCASTB AX, z

// RAMP defines a 64-byte constant whose 64-bit words start at first and grow by step.
#define RAMP(name, first, step) \
	DATA  name<>+0(SB)/8, $(first)         \
	DATA  name<>+8(SB)/8, $(first+step)    \
	DATA  name<>+16(SB)/8, $(first+2*step) \
	DATA  name<>+24(SB)/8, $(first+3*step) \
	DATA  name<>+32(SB)/8, $(first+4*step) \
	DATA  name<>+40(SB)/8, $(first+5*step) \
	DATA  name<>+48(SB)/8, $(first+6*step) \
	DATA  name<>+56(SB)/8, $(first+7*step) \
	GLOBL name<>(SB), RODATA|NOPTR, $64

// Indexes of 16-bit words: 0 0 1 1 2 2..., 0 2 4..., and 1 3 5...
RAMP(eachWordTwice, 0x0001000100000000, 0x0002000200020002)
RAMP(evenWords, 0x0006000400020000, 0x0008000800080008)
RAMP(oddWords, 0x0007000500030001, 0x0008000800080008)

// These load 16 elements as float32s; y is the low half of z. The _MASKED forms
// read only the lanes in K1, and zero the rest. BF16 needs SETUP_WIDE_BF16, which
// takes Z31 and K7.
#define SETUP_WIDE_BF16 \
	VMOVDQU64 eachWordTwice<>(SB), Z31 \
	MOVL      $0xaaaaaaaa, AX          \
	KMOVD     AX, K7

#define WIDE_FLOAT32(address, y, z) VMOVUPS address, z
#define WIDE_HALF(address, y, z) VCVTPH2PS address, z
#define WIDE_BF16(address, y, z) VMOVDQU32 address, y; VPERMW.Z z, Z31, K7, z

#define WIDE_FLOAT32_MASKED(address, y, z) VMOVUPS.Z address, K1, z
#define WIDE_HALF_MASKED(address, y, z) VCVTPH2PS.Z address, K1, z
#define WIDE_BF16_MASKED(address, y, z) VMOVDQU16.Z address, K1, y; VPERMW.Z z, Z31, K7, z

// FIRST_LANES sets k to the first n lanes, for n from 0 to 64. It uses AX.
#define FIRST_LANES(n, k) \
	MOVQ  $-1, AX   \
	BZHIQ n, AX, AX \
	KMOVQ AX, k

// PERMUTE2 sets out to the lanes of low and high that indexes picks. op is a VPERMI2.
#define PERMUTE2(op, indexes, low, high, out) \
	VMOVDQA64 indexes, out \
	op high, low, out

// SUM_QUARTERS leaves, in each quarter of a, that quarter's sums of a, b, c and d.
// Like SUM_SIXTEEN, it uses Z20.
#define ADD_SHUFFLES(LOW, HIGH, x, y) \
	LOW    y, x, Z20 \
	HIGH   y, x, x   \
	VADDPS Z20, x, x

#define SUM_QUARTERS(a, b, c, d) \
	ADD_SHUFFLES(VUNPCKLPS, VUNPCKHPS, a, b) \
	ADD_SHUFFLES(VUNPCKLPS, VUNPCKHPS, c, d) \
	ADD_SHUFFLES(VUNPCKLPD, VUNPCKHPD, a, c)

#define ADD_NEIGHBOURS(x, y) \
	VSHUFF32X4 $0x88, y, x, Z20 \
	VSHUFF32X4 $0xdd, y, x, x   \
	VADDPS     Z20, x, x

// SUM_SIXTEEN leaves the sum of the lanes of each of Z0-Z15 in a lane of Z0.
#define SUM_SIXTEEN \
	SUM_QUARTERS(Z0, Z1, Z2, Z3)     \
	SUM_QUARTERS(Z4, Z5, Z6, Z7)     \
	SUM_QUARTERS(Z8, Z9, Z10, Z11)   \
	SUM_QUARTERS(Z12, Z13, Z14, Z15) \
	ADD_NEIGHBOURS(Z0, Z4)           \
	ADD_NEIGHBOURS(Z8, Z12)          \
	ADD_NEIGHBOURS(Z0, Z8)

// Truth tables for VPTERNLOGD op, c, b, a, which leaves its result in a.
#define A_OR_B_AND_C $0xf8
#define A_AND_B_OR_C $0xea
#define A_AND_EITHER $0xe0

// Predicates of VPCMPU. VPCMPUW ABOVE, b, a, k sets k where a > b.
#define AT_MOST $2
#define ABOVE $6

// Classes of VFPCLASSPS.
#define SUBNORMAL $0x20
#define NOT_FINITE $0x99
#define ZERO_OR_NOT_FINITE $0x9f

// The VRANGEPS controls for the larger magnitude: with the sign of Go's second
// source, and with none. A quiet NaN counts as missing.
#define LARGER_SIGNED $0x03
#define LARGER_MAGNITUDE $0x0b

// Go's assembler lacks the BF16 instructions. These take register numbers, in
// Go's order, and a test checks them against llvm-mc. Both flush subnormals.
// FMA_BY_NUMBER can stand in for VDPBF16PS.
// The constant is the prefix for registers 0; it holds register bits inverted.
#define EVEX(prefix, opcode, m, n, d) LONG $(0x487cf262 ^ ((d)&8)<<12 ^ ((m)&24)<<10 ^ ((d)&16)<<8 ^ ((n)&15)<<19 ^ (prefix)<<16 ^ ((n)&16)<<23); WORD $(0xc000 | ((d)&7)<<11 | ((m)&7)<<8 | (opcode))
#define VCVTNE2PS2BF16(m, n, d) EVEX(3, 0x72, m, n, d) // vcvtne2ps2bf16 %zmm<m>, %zmm<n>, %zmm<d>
#define FMA_BY_NUMBER(m, n, d) EVEX(1, 0xb8, m, n, d) // vfmadd231ps %zmm<m>, %zmm<n>, %zmm<d>
#define VDPBF16PS(m, n, d) EVEX(2, 0x52, m, n, d) // vdpbf16ps %zmm<m>, %zmm<n>, %zmm<d>
