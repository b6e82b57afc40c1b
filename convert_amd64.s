//go:build !purego

#include "textflag.h"
#include "internal/isa/avx2.h"

// A kernel is a reader, which turns a group of eight elements into float32s, a
// writer, which rounds and stores them, and loops that join the two: BEGIN, a
// main loop of 32 elements a round, and END. convert_simd.go has the contract.
// Y0-Y3 hold groups and Y4-Y6 are scratch.

#define to DI
#define from SI
#define left CX
#define lastTo DX
#define lastGroup Y7

#define spread Y8  // spreadBF16; readers of float64 keep their constants here and in Y9
#define ones Y10   // 1 in each lane of 16 bits (BF16) or 32 bits (Half)
#define highFirst Y11
#define lowFirst Y12
#define ceiling Y11
#define floor Y12

// Readers: READ(p, k, x, y) loads group k at p into y, whose low half is x.

#define READ_FLOAT32(p, k, x, y) VMOVUPS (32*k)(p), y
#define READ_HALF(p, k, x, y) VCVTPH2PS (16*k)(p), y

#define READ_BF16(p, k, x, y) \
	VBROADCASTI128 (16*k)(p), y \
	VPSHUFB        spread, y, y

// A NaN passes: these return Go's first operand when there is one.
#define READ_CLAMPED(p, k, x, y) \
	VMINPS (32*k)(p), ceiling, y \
	VMAXPS y, floor, y

#define READ_FLOAT64(p, k, x, y) \
	VCVTPD2PSY  (64*k)(p), x     \
	VCVTPD2PSY  (64*k+32)(p), X4 \
	VINSERTF128 $1, X4, y, y

// Folding a float64's low bits into one sticky bit makes VCVTPD2PS exact, so
// that the writer's rounding is the only one. For Half it is enough to turn
// the low 32 bits into 0 or 1 and shift that to float32's last place, bit 29.
#define READ_FLOAT64_FOR_HALF(p, k, x, y) \
	VPMINUD     (64*k)(p), Y8, y     \
	VPSLLVD     Y9, y, y             \
	VCVTPD2PSY  y, x                 \
	VPMINUD     (64*k+32)(p), Y8, Y4 \
	VPSLLVD     Y9, Y4, Y4           \
	VCVTPD2PSY  Y4, X4               \
	VINSERTF128 $1, X4, y, y

// BF16 reaches into float32's subnormals, which would round bit 29 away. This
// is sticky in rounding.go, twice; Y8 masks the dropped bits.
#define READ_FLOAT64_FOR_BF16(p, k, x, y) \
	VMOVDQU     (64*k)(p), y     \
	VPAND       Y8, y, Y5        \
	VPADDQ      Y8, Y5, Y5       \
	VPOR        Y5, y, y         \
	VPANDN      y, Y8, y         \
	VCVTPD2PSY  y, x             \
	VMOVDQU     (64*k+32)(p), Y4 \
	VPAND       Y8, Y4, Y5       \
	VPADDQ      Y8, Y5, Y5       \
	VPOR        Y5, Y4, Y4       \
	VPANDN      Y4, Y8, Y4       \
	VCVTPD2PSY  Y4, X4           \
	VINSERTF128 $1, X4, y, y

// Writers: WRITE(STORE, k, x, y) stores y as group k. STORE is an instruction.

#define WRITE_FLOAT32(STORE, k, x, y) STORE y, (32*k)(to)

#define WRITE_FLOAT64(STORE, k, x, y) \
	VCVTPS2PD    x, Y4          \
	VEXTRACTF128 $1, y, x       \
	VCVTPS2PD    x, y           \
	STORE        Y4, (64*k)(to) \
	STORE        y, (64*k+32)(to)

// Converting to a register and then storing is twice as fast as the memory form.
#define WRITE_HALF(STORE, k, x, y) VCVTPS2PH NEAREST, y, x; STORE x, (16*k)(to)
#define WRITE_HALF_TO_ZERO(STORE, k, x, y) VCVTPS2PH TRUNCATE, y, x; STORE x, (16*k)(to)
#define WRITE_HALF_DOWN(STORE, k, x, y) VCVTPS2PH DOWN, y, x; STORE x, (16*k)(to)
#define WRITE_HALF_UP(STORE, k, x, y) VCVTPS2PH UP, y, x; STORE x, (16*k)(to)

// Of the floor and the ceiling, the one with the larger magnitude.
#define WRITE_HALF_AWAY(STORE, k, x, y) \
	VCVTPS2PH DOWN, y, X4 \
	VCVTPS2PH UP, y, x    \
	VPMAXUW   X4, x, x    \
	STORE     x, (16*k)(to)

// Every tie has float32's last bit clear, so setting it moves ties away from
// zero and nothing else across a boundary. Inf must not become a NaN.
#define WRITE_HALF_NEAREST_AWAY(STORE, k, x, y) \
	VPOR      ones, y, Y4       \
	VCMPPS    EQUAL, Y4, Y4, Y4 \
	VPAND     ones, Y4, Y4      \
	VPOR      Y4, y, y          \
	VCVTPS2PH NEAREST, y, x     \
	STORE     x, (16*k)(to)

// BF16 is rounded in 16-bit lanes, two groups at a time, in the steps below.

VECTOR(highWordsFirst, 0x0f0e0b0a07060302, 0x0d0c090805040100, 0x0f0e0b0a07060302, 0x0d0c090805040100)
VECTOR(lowWordsFirst, 0x0d0c090805040100, 0x0f0e0b0a07060302, 0x0d0c090805040100, 0x0f0e0b0a07060302)

#define SETUP_BF16 \
	VMOVDQU  highWordsFirst<>(SB), highFirst \
	VMOVDQU  lowWordsFirst<>(SB), lowFirst   \
	VPCMPEQW ones, ones, ones                \
	VPSRLW   $15, ones, ones

// Y6 marks the NaNs among a and b, in the order of a pack.
#define FIND_NANS(a, b) \
	VCMPPS    UNORDERED, a, a, Y6 \
	VCMPPS    UNORDERED, b, b, Y5 \
	VPACKSSDW Y5, Y6, Y6

// The top halves of a and b go to a and the low halves to b, in that order too.
#define SPLIT(a, b) \
	VPSHUFB  highFirst, a, Y4 \
	VPSHUFB  lowFirst, b, b   \
	VPBLENDD $0xcc, b, Y4, a  \
	VPALIGNR $8, Y4, b, b

// b becomes 1 if the low half, less 1 under an even top half, is at least 0x8000.
#define CARRY(a, b) \
	VPANDN   ones, a, Y4 \
	VPSUBUSW Y4, b, b    \
	VPSRLW   $15, b, b

// The lanes that Y6 marks get the quiet bit, 1<<6.
#define QUIET(a) \
	VPSRLW $15, Y6, Y6 \
	VPSLLW $6, Y6, Y6  \
	VPOR   Y6, a, a

#define positiveThreshold Y8
#define thresholdChange Y9
#define tieBit Y13
#define positiveLimit Y14
#define negativeLimit Y15

// A signed minimum clamps only positive codes, an unsigned one only negative.
#define CARRY_AND_CLAMP(a, b) \
	VPAND     tieBit, a, Y4             \
	VPOR      Y4, b, b                  \
	VPSRAW    $15, a, Y4                \
	VPAND     thresholdChange, Y4, Y4   \
	VPXOR     positiveThreshold, Y4, Y4 \
	VPSUBUSW  Y4, b, b                  \
	VPMINUW   ones, b, b                \
	VPADDW    a, b, b                   \
	VPMINSW   positiveLimit, b, b       \
	VPMINUW   negativeLimit, b, b       \
	VPBLENDVB Y6, a, b, a

// These leave the codes of a and b in a, in order.

#define ROUND_NUMBERS(a, b) \
	SPLIT(a, b)    \
	CARRY(a, b)    \
	VPADDW b, a, a \
	VPERMQ PACK_ORDER, a, a

#define ROUND_NEAREST(a, b) \
	FIND_NANS(a, b) \
	SPLIT(a, b)     \
	CARRY(a, b)     \
	VPANDN b, Y6, b \
	VPADDW b, a, a  \
	QUIET(a)        \
	VPERMQ PACK_ORDER, a, a

#define ROUND_IN_ANY_MODE(a, b) \
	FIND_NANS(a, b)       \
	SPLIT(a, b)           \
	CARRY_AND_CLAMP(a, b) \
	QUIET(a)              \
	VPERMQ PACK_ORDER, a, a

// The loops. The last group is read first and written last, overlapping the one
// before it: that covers any tail, and is safe in place. Between BEGIN and END,
// left counts from -32 so that one subtraction both counts and tests.

#define BEGIN(READ, fromSize, toSize) \
	MOVQ dst+0(FP), to                          \
	MOVQ src+8(FP), from                        \
	MOVQ n+16(FP), left                         \
	LEAQ (-8*toSize)(to)(left*toSize), lastTo   \
	LEAQ (-8*fromSize)(from)(left*fromSize), AX \
	READ(AX, 0, X7, lastGroup)                  \
	SUBQ $32, left                              \
	JLT  tail

// STORE_Y0 is instructions that round and store Y0 as group 0.
#define END(READ, fromSize, STORE_Y0, toSize) \
tail:                           \
	ADDQ    $32, left           \
	JZ      done                \
	SUBQ    $8, left            \
	JLE     last                \
group:                          \
	READ(from, 0, X0, Y0)       \
	STORE_Y0                    \
	ADDQ    $(8*fromSize), from \
	ADDQ    $(8*toSize), to     \
	SUBQ    $8, left            \
	JGT     group               \
last:                           \
	MOVQ    lastTo, to          \
	VMOVDQA lastGroup, Y0       \
	STORE_Y0                    \
done:                           \
	VZEROUPPER                  \
	RET

// Zen 5 runs this a fifth faster than four loads followed by four stores.
#define ONE_BY_ONE(READ, fromSize, WRITE, STORE, toSize) \
	READ(from, 0, X0, Y0); WRITE(STORE, 0, X0, Y0) \
	READ(from, 1, X1, Y1); WRITE(STORE, 1, X1, Y1) \
	READ(from, 2, X2, Y2); WRITE(STORE, 2, X2, Y2) \
	READ(from, 3, X3, Y3); WRITE(STORE, 3, X3, Y3) \
	ADDQ $(32*fromSize), from                      \
	ADDQ $(32*toSize), to                          \
	SUBQ $32, left

// On Zen 5 a loop of one short round takes up to 1.6 times as long, depending
// on where it lies in a cache line. Two rounds run at full speed anywhere.
#define CONVERT(READ, fromSize, WRITE, toSize) \
	BEGIN(READ, fromSize, toSize)                          \
	CMPB    stream+24(FP), $0                              \
	JNE     streamed                                       \
	PCALIGN $32                                            \
cached:                                                    \
	ONE_BY_ONE(READ, fromSize, WRITE, VMOVDQU, toSize)     \
	JLT     tail                                           \
	ONE_BY_ONE(READ, fromSize, WRITE, VMOVDQU, toSize)     \
	JGE     cached                                         \
	END(READ, fromSize, WRITE(VMOVDQU, 0, X0, Y0), toSize) \
	PCALIGN $32                                            \
streamed:                                                  \
	ONE_BY_ONE(READ, fromSize, WRITE, VMOVNTDQ, toSize)    \
	JGE     streamed                                       \
	SFENCE                                                 \
	JMP     tail

#define SETUP_CLAMP \
	VBROADCASTSS limit+28(FP), ceiling \
	VXORPS       floor, floor, floor   \
	VSUBPS       ceiling, floor, floor

#define READ_FOUR(READ) \
	READ(from, 0, X0, Y0) \
	READ(from, 1, X1, Y1) \
	READ(from, 2, X2, Y2) \
	READ(from, 3, X3, Y3)

#define ON_ANY_NAN(label) \
	VCMPPS    UNORDERED, Y0, Y1, Y4 \
	VCMPPS    UNORDERED, Y2, Y3, Y5 \
	VPOR      Y4, Y5, Y4            \
	VMOVMSKPS Y4, AX                \
	TESTL     AX, AX                \
	JNZ       label

#define STORE_PAIRS(STORE, fromSize) \
	STORE Y0, (to)             \
	STORE Y2, 32(to)           \
	ADDQ  $(32*fromSize), from \
	ADDQ  $64, to              \
	SUBQ  $32, left

// In the tail, Y1 is whatever it was: its codes are not stored.
#define STORE_EIGHT VMOVDQU X0, (to)

// NaNs are rare, and handling them costs half as much again, so look first.
#define CONVERT_TO_BF16(READ, fromSize) \
	SETUP_BF16                                                 \
	BEGIN(READ, fromSize, 2)                                   \
	CMPB    stream+24(FP), $0                                  \
	JNE     streamed                                           \
	PCALIGN $32                                                \
cached:                                                        \
	READ_FOUR(READ)                                            \
	ON_ANY_NAN(cachedNaNs)                                     \
	ROUND_NUMBERS(Y0, Y1)                                      \
	ROUND_NUMBERS(Y2, Y3)                                      \
cachedStore:                                                   \
	STORE_PAIRS(VMOVDQU, fromSize)                             \
	JGE     cached                                             \
	END(READ, fromSize, ROUND_NEAREST(Y0, Y1); STORE_EIGHT, 2) \
	PCALIGN $32                                                \
streamed:                                                      \
	READ_FOUR(READ)                                            \
	ON_ANY_NAN(streamedNaNs)                                   \
	ROUND_NUMBERS(Y0, Y1)                                      \
	ROUND_NUMBERS(Y2, Y3)                                      \
streamedStore:                                                 \
	STORE_PAIRS(VMOVNTDQ, fromSize)                            \
	JGE     streamed                                           \
	SFENCE                                                     \
	JMP     tail                                               \
cachedNaNs:                                                    \
	ROUND_NEAREST(Y0, Y1)                                      \
	ROUND_NEAREST(Y2, Y3)                                      \
	JMP     cachedStore                                        \
streamedNaNs:                                                  \
	ROUND_NEAREST(Y0, Y1)                                      \
	ROUND_NEAREST(Y2, Y3)                                      \
	JMP     streamedStore

TEXT ·halfToBF16SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512|ISA_BF16, 32, n+16(FP), ·halfToBF16AVX512)
	CONVERT_TO_BF16(READ_HALF, 2)

TEXT ·halfToFloat32SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·halfToFloat32AVX512)
	CONVERT(READ_HALF, 2, WRITE_FLOAT32, 4)

TEXT ·halfToFloat64SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·halfToFloat64AVX512)
	CONVERT(READ_HALF, 2, WRITE_FLOAT64, 8)

TEXT ·bf16ToHalfSIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·bf16ToHalfAVX512)
	VMOVDQU spreadBF16<>(SB), spread
	CONVERT(READ_BF16, 2, WRITE_HALF, 2)

TEXT ·bf16ToFloat32SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·bf16ToFloat32AVX512)
	VMOVDQU spreadBF16<>(SB), spread
	CONVERT(READ_BF16, 2, WRITE_FLOAT32, 4)

TEXT ·bf16ToFloat64SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·bf16ToFloat64AVX512)
	VMOVDQU spreadBF16<>(SB), spread
	CONVERT(READ_BF16, 2, WRITE_FLOAT64, 8)

TEXT ·float32ToHalfSIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·float32ToHalfAVX512)
	CONVERT(READ_FLOAT32, 4, WRITE_HALF, 2)

TEXT ·float32ToBF16SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512|ISA_BF16, 32, n+16(FP), ·float32ToBF16AVX512)
	CONVERT_TO_BF16(READ_FLOAT32, 4)

TEXT ·float32ToFloat64SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·float32ToFloat64AVX512)
	CONVERT(READ_FLOAT32, 4, WRITE_FLOAT64, 8)

TEXT ·float64ToHalfSIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·float64ToHalfAVX512)
	SPLAT64(0xffffffff00000001, X8, Y8)
	SPLAT64(29, X9, Y9)
	CONVERT(READ_FLOAT64_FOR_HALF, 8, WRITE_HALF, 2)

TEXT ·float64ToBF16SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512|ISA_BF16, 32, n+16(FP), ·float64ToBF16AVX512)
	SPLAT64(1<<(52-12)-1, X8, Y8)
	CONVERT_TO_BF16(READ_FLOAT64_FOR_BF16, 8)

TEXT ·float64ToFloat32SIMD(SB), NOSPLIT, $0-25
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·float64ToFloat32AVX512)
	CONVERT(READ_FLOAT64, 8, WRITE_FLOAT32, 4)

TEXT ·roundHalfNearestEvenSIMD(SB), NOSPLIT, $0-32
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·roundHalfNearestEvenAVX512)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF, 2)

TEXT ·roundHalfNearestAwaySIMD(SB), NOSPLIT, $0-32
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·roundHalfNearestAwayAVX512)
	SPLAT(1, X10, ones)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_NEAREST_AWAY, 2)

TEXT ·roundHalfToZeroSIMD(SB), NOSPLIT, $0-32
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·roundHalfToZeroAVX512)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_TO_ZERO, 2)

TEXT ·roundHalfAwaySIMD(SB), NOSPLIT, $0-32
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·roundHalfAwayAVX512)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_AWAY, 2)

TEXT ·roundHalfDownSIMD(SB), NOSPLIT, $0-32
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·roundHalfDownAVX512)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_DOWN, 2)

TEXT ·roundHalfUpSIMD(SB), NOSPLIT, $0-32
	IF_HAS_FROM(ISA_AVX512, 32, n+16(FP), ·roundHalfUpAVX512)
	SETUP_CLAMP
	CONVERT(READ_CLAMPED, 4, WRITE_HALF_UP, 2)

TEXT ·roundBF16SIMD(SB), NOSPLIT, $0-34
	IF_HAS_FROM(ISA_AVX512|ISA_VBMI|ISA_BF16, 32, n+16(FP), ·roundBF16AVX512)
	SETUP_BF16
	VPBROADCASTW positive+26(FP), positiveThreshold
	VPBROADCASTW negative+28(FP), thresholdChange
	VPXOR        positiveThreshold, thresholdChange, thresholdChange
	VPBROADCASTW tie+30(FP), tieBit
	VPBROADCASTW limit+32(FP), positiveLimit
	VPSLLW       $15, ones, negativeLimit
	VPOR         positiveLimit, negativeLimit, negativeLimit
	BEGIN(READ_FLOAT32, 4, 2)
	CMPB         stream+24(FP), $0
	JNE          streamed
	PCALIGN      $32

cached:
	READ_FOUR(READ_FLOAT32)
	ROUND_IN_ANY_MODE(Y0, Y1)
	ROUND_IN_ANY_MODE(Y2, Y3)
	STORE_PAIRS(VMOVDQU, 4)
	JGE cached
	END(READ_FLOAT32, 4, ROUND_IN_ANY_MODE(Y0, Y1); STORE_EIGHT, 2)

streamed:
	READ_FOUR(READ_FLOAT32)
	ROUND_IN_ANY_MODE(Y0, Y1)
	ROUND_IN_ANY_MODE(Y2, Y3)
	STORE_PAIRS(VMOVNTDQ, 4)
	JGE streamed
	SFENCE
	JMP tail
