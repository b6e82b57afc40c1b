//go:build !purego

#include "textflag.h"
#include "internal/isa/avx2.h"
#include "internal/isa/avx512.h"

// The AVX-512 bodies of convert_amd64.s, for n of at least 32. A reader turns 16
// elements into float32s, and a writer rounds and stores the 32 in Z0 and Z1.
// Z2-Z5 are scratch.

#define to DI
#define from SI
#define pairsEnd CX
#define lastTo DX

#define highWords Z16
#define lowWords Z17
#define ones Z18 // 1 in each lane of 16 bits (BF16) or 32 bits (Half)
#define midpoint Z19
#define ceiling Z20
#define floor Z21
#define dropped Z22
#define stickyBit Z23

// Readers: READ(p, k, y, z) loads elements 16k on at p into z, whose low half is y.

#define READ_FLOAT32(p, k, y, z) VMOVUPS (64*k)(p), z
#define READ_HALF(p, k, y, z) WIDE_HALF((32*k)(p), y, z)
#define READ_BF16(p, k, y, z) WIDE_BF16((32*k)(p), y, z)

// A NaN passes: these return Go's first operand when there is one.
#define READ_CLAMPED(p, k, y, z) \
	VMINPS (64*k)(p), ceiling, z \
	VMAXPS z, floor, z

#define READ_FLOAT64(p, k, y, z) \
	VCVTPD2PS    (128*k)(p), y     \
	VCVTPD2PS    (128*k+64)(p), Y2 \
	VINSERTF32X8 $1, Y2, z, z

// This is sticky in rounding.go. Truncating then drops the low bits.
#define STICKY(address, y) \
	VMOVDQU64        address, Z3           \
	VPTESTMQ         dropped, Z3, K1       \
	VPORQ            stickyBit, Z3, K1, Z3 \
	VCVTPD2PS.RZ_SAE Z3, y

#define READ_STICKY(p, k, y, z) \
	STICKY((128*k)(p), y)     \
	STICKY((128*k+64)(p), Y2) \
	VINSERTF32X8 $1, Y2, z, z

#define SETUP_STICKY \
	MOVQ         $(1<<(52-12)), AX \
	VPBROADCASTQ AX, stickyBit     \
	DECQ         AX                \
	VPBROADCASTQ AX, dropped

// Writers: WRITE(STORE) takes the instruction to store with.

#define WRITE_FLOAT32(STORE) \
	STORE Z0, (to) \
	STORE Z1, 64(to)

#define SIXTEEN_FLOAT64S(STORE, offset, y, z) \
	VCVTPS2PD     y, Z2          \
	VEXTRACTF32X8 $1, z, y       \
	VCVTPS2PD     y, z           \
	STORE         Z2, offset(to) \
	STORE         z, (offset+64)(to)

#define WRITE_FLOAT64(STORE) \
	SIXTEEN_FLOAT64S(STORE, 0, Y0, Z0) \
	SIXTEEN_FLOAT64S(STORE, 128, Y1, Z1)

#define STORE_HALVES(STORE, mode) \
	VCVTPS2PH mode, Z0, Y0 \
	VCVTPS2PH mode, Z1, Y1 \
	STORE     Y0, (to)     \
	STORE     Y1, 32(to)

#define WRITE_HALF(STORE) STORE_HALVES(STORE, NEAREST)
#define WRITE_HALF_TO_ZERO(STORE) STORE_HALVES(STORE, TRUNCATE)
#define WRITE_HALF_DOWN(STORE) STORE_HALVES(STORE, DOWN)
#define WRITE_HALF_UP(STORE) STORE_HALVES(STORE, UP)

// Positive lanes take the ceiling, and negative ones the floor.
#define AWAY(z, out) \
	VPMOVD2M  z, K1      \
	VCVTPS2PH UP, z, out \
	VCVTPS2PH DOWN, z, K1, out

#define WRITE_HALF_AWAY(STORE) \
	AWAY(Z0, Y2)   \
	AWAY(Z1, Y3)   \
	STORE Y2, (to) \
	STORE Y3, 32(to)

// Every tie has float32's last bit clear, so setting it in finite lanes moves
// ties away from zero and nothing else across a boundary.
#define BREAK_TIE(z) \
	VFPCLASSPSZ NOT_FINITE, z, K1 \
	VPORD       ones, z, Z2       \
	VPBLENDMD   z, Z2, K1, z

#define WRITE_HALF_NEAREST_AWAY(STORE) \
	BREAK_TIE(Z0) \
	BREAK_TIE(Z1) \
	STORE_HALVES(STORE, NEAREST)

#define SETUP_WORDS \
	VMOVDQU64 oddWords<>(SB), highWords \
	VMOVDQU64 evenWords<>(SB), lowWords \
	SPLAT_W(1, ones)                    \
	SPLAT_W(0x8000, midpoint)

// Z3 takes the top halves of the 32 floats, and Z4 the low ones.
#define SPLIT \
	PERMUTE2(VPERMI2W, highWords, Z0, Z1, Z3) \
	PERMUTE2(VPERMI2W, lowWords, Z0, Z1, Z4)

// No Half is subnormal as a float32.
#define WRITE_NORMAL_BF16(STORE) \
	VCVTNE2PS2BF16(0, 1, 2) \
	STORE Z2, (to)

// The instruction flushes subnormals, and K1 and K2 mark them.
#define ROUND_AND_MARK \
	VCVTNE2PS2BF16(0, 1, 2)       \
	VFPCLASSPSZ SUBNORMAL, Z0, K1 \
	VFPCLASSPSZ SUBNORMAL, Z1, K2

#define WRITE_BF16_OR_LEAVE(STORE) \
	ROUND_AND_MARK      \
	KORTESTW K1, K2     \
	JNE      subnormals \
	STORE    Z2, (to)

// This rounds the marked lanes as integers.
#define WRITE_ANY_BF16(STORE) \
	ROUND_AND_MARK                        \
	SPLIT                                 \
	VPTERNLOGD A_OR_B_AND_C, ones, Z3, Z4 \
	VPCMPUW    ABOVE, midpoint, Z4, K3    \
	VPADDW     ones, Z3, K3, Z3           \
	KUNPCKWD   K1, K2, K1                 \
	VMOVDQU16  Z3, K1, Z2                 \
	STORE      Z2, (to)

#define thresholds Z24 // by two bits: whether the top half is odd, and its sign
#define positiveLimit Z25
#define negativeLimit Z26
#define twiceInf Z27

// A signed minimum clamps only positive codes, an unsigned one only negative.
// NaNs keep what the instruction makes of them.
#define WRITE_BF16_IN_ANY_MODE(STORE) \
	SPLIT                             \
	VCVTNE2PS2BF16(0, 1, 2)           \
	VPADDW  Z2, Z2, Z5                \
	VPCMPUW AT_MOST, twiceInf, Z5, K2 \
	VPSHLDW $1, Z3, Z3, Z5            \
	VPERMW  thresholds, Z5, Z5        \
	VPCMPUW ABOVE, Z5, Z4, K1         \
	VPADDW  ones, Z3, K1, Z3          \
	VPMINSW positiveLimit, Z3, Z3     \
	VPMINUW negativeLimit, Z3, K2, Z2 \
	STORE   Z2, (to)

#define STEP(READ, fromSize, WRITE, STORE, toSize) \
	READ(from, 0, Y0, Z0)     \
	READ(from, 1, Y1, Z1)     \
	WRITE(STORE)              \
	ADDQ $(32*fromSize), from \
	ADDQ $(32*toSize), to

#define FINISH(WRITE) \
	MOVQ    lastTo, to \
	VMOVAPS Z6, Z0     \
	VMOVAPS Z7, Z1     \
	WRITE(VMOVUPS)     \
	VZEROUPPER         \
	RET

// The last 32 elements are read first and written last, overlapping those before
// them: that covers any tail, and is safe in place.
#define CONVERT(READ, fromSize, WRITE, toSize) \
	MOVQ    dst+0(FP), to                         \
	MOVQ    src+8(FP), from                       \
	MOVQ    n+16(FP), AX                          \
	LEAQ    (-32*toSize)(to)(AX*toSize), lastTo   \
	LEAQ    (-32*fromSize)(from)(AX*fromSize), AX \
	READ(AX, 0, Y6, Z6)                           \
	READ(AX, 1, Y7, Z7)                           \
	LEAQ    (-32*toSize)(lastTo), pairsEnd        \
	CMPQ    to, pairsEnd                          \
	JCC     one                                   \
	CMPB    stream+24(FP), $0                     \
	JNE     streamed                              \
	PCALIGN $64                                   \
cached:                                           \
	STEP(READ, fromSize, WRITE, VMOVUPS, toSize)  \
	STEP(READ, fromSize, WRITE, VMOVUPS, toSize)  \
	CMPQ    to, pairsEnd                          \
	JCS     cached                                \
one:                                              \
	CMPQ    to, lastTo                            \
	JCC     last                                  \
	STEP(READ, fromSize, WRITE, VMOVUPS, toSize)  \
last:                                             \
	FINISH(WRITE)                                 \
streamed:                                         \
	STEP(READ, fromSize, WRITE, VMOVNTDQ, toSize) \
	CMPQ    to, lastTo                            \
	JLS     streamed                              \
	SFENCE                                        \
	SUBQ    $(32*toSize), to                      \
	CMPQ    to, lastTo                            \
	JNE     last                                  \
	VZEROUPPER                                    \
	RET

// From the first subnormal on, a slower loop takes over, so that no data can
// make the branch miss twice.
#define AFTER_SUBNORMALS(READ, fromSize) \
subnormals:                                          \
	SFENCE                                           \
	SETUP_WORDS                                      \
carefully:                                           \
	CMPQ to, lastTo                                  \
	JCC  lastCarefully                               \
	STEP(READ, fromSize, WRITE_ANY_BF16, VMOVUPS, 2) \
	JMP  carefully                                   \
lastCarefully:                                       \
	FINISH(WRITE_ANY_BF16)

BODY(·halfToBF16AVX512, 0)
	CONVERT(READ_HALF, 2, WRITE_NORMAL_BF16, 2)

BODY(·halfToFloat32AVX512, 0)
	CONVERT(READ_HALF, 2, WRITE_FLOAT32, 4)

BODY(·halfToFloat64AVX512, 0)
	CONVERT(READ_HALF, 2, WRITE_FLOAT64, 8)

BODY(·bf16ToHalfAVX512, 0)
	SETUP_WIDE_BF16
	CONVERT(READ_BF16, 2, WRITE_HALF, 2)

BODY(·bf16ToFloat32AVX512, 0)
	SETUP_WIDE_BF16
	CONVERT(READ_BF16, 2, WRITE_FLOAT32, 4)

BODY(·bf16ToFloat64AVX512, 0)
	SETUP_WIDE_BF16
	CONVERT(READ_BF16, 2, WRITE_FLOAT64, 8)

BODY(·float32ToHalfAVX512, 0)
	CONVERT(READ_FLOAT32, 4, WRITE_HALF, 2)

BODY(·float32ToBF16AVX512, 0)
	CONVERT(READ_FLOAT32, 4, WRITE_BF16_OR_LEAVE, 2)
	AFTER_SUBNORMALS(READ_FLOAT32, 4)

BODY(·float32ToFloat64AVX512, 0)
	CONVERT(READ_FLOAT32, 4, WRITE_FLOAT64, 8)

BODY(·float64ToHalfAVX512, 0)
	SETUP_STICKY
	CONVERT(READ_STICKY, 8, WRITE_HALF, 2)

BODY(·float64ToBF16AVX512, 0)
	SETUP_STICKY
	CONVERT(READ_STICKY, 8, WRITE_BF16_OR_LEAVE, 2)
	AFTER_SUBNORMALS(READ_STICKY, 8)

BODY(·float64ToFloat32AVX512, 0)
	CONVERT(READ_FLOAT64, 8, WRITE_FLOAT32, 4)

#define SETUP_CLAMP \
	VBROADCASTSS limit+28(FP), ceiling \
	VPXORD       floor, floor, floor   \
	VSUBPS       ceiling, floor, floor

BODY(·roundHalfNearestEvenAVX512, 0)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF, 2)

BODY(·roundHalfNearestAwayAVX512, 0)
	SETUP_CLAMP
	SPLAT_D(1, ones)
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_NEAREST_AWAY, 2)

BODY(·roundHalfToZeroAVX512, 0)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_TO_ZERO, 2)

BODY(·roundHalfAwayAVX512, 0)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_AWAY, 2)

BODY(·roundHalfDownAVX512, 0)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_DOWN, 2)

BODY(·roundHalfUpAVX512, 0)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_UP, 2)

BODY(·roundBF16AVX512, 0)
	SETUP_WORDS
	VPBROADCASTD positive+26(FP), Z0 // and negative
	VPBROADCASTW tie+30(FP), Z1
	VPSUBW       Z1, Z0, Z1
	VPUNPCKLDQ   Z1, Z0, thresholds
	VPBROADCASTW limit+32(FP), positiveLimit
	VPORD        midpoint, positiveLimit, negativeLimit
	SPLAT_W(0xff00, twiceInf)
	CONVERT(READ_FLOAT32, 4, WRITE_BF16_IN_ANY_MODE, 2)
