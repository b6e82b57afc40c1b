//go:build !purego

#include "textflag.h"
#include "internal/isa/avx2.h"

// A kernel is a reader, which turns a group of eight elements into float32s, a
// writer, which rounds and stores them, and the loop that all kernels share.
// convert_simd.go has the contract. Y0-Y3 hold groups and Y4-Y6 are scratch.

#define to DI
#define from SI
#define left CX
#define lastTo DX
#define lastGroup Y7

#define spread Y8  // spreadBF16; readers of float64 keep their constants here and in Y9
#define ones Y10   // 1 in each lane of 16 bits (BF16) or 32 bits (Half)
#define highFirst Y11
#define lowFirst Y12

// Readers: READ(p, k, x, y) loads group k at p into y, whose low half is x.

#define READ_FLOAT32(p, k, x, y) WIDEN_FLOAT32((32*k)(p), y, spread)
#define READ_HALF(p, k, x, y) WIDEN_HALF((16*k)(p), y, spread)
#define READ_BF16(p, k, x, y) WIDEN_BF16((16*k)(p), y, spread)

#define READ_FLOAT64(p, k, x, y) \
	VCVTPD2PSY  (64*k)(p), x    \
	VCVTPD2PSY  (64*k+32)(p), X4 \
	VINSERTF128 $1, X4, y, y

// Folding a float64's low bits into one sticky bit makes VCVTPD2PS exact, so
// that the writer's rounding is the only one. For Half it is enough to turn
// the low 32 bits into 0 or 1 and shift that to float32's last place, bit 29.
#define STICKY_FOR_HALF(address, x, y) \
	VPMINUD    address, Y8, y \
	VPSLLVD    Y9, y, y       \
	VCVTPD2PSY y, x

// BF16 reaches into float32's subnormals, which would round bit 29 away. This
// is sticky in rounding.go; Y8 masks the dropped bits.
#define STICKY_FOR_BF16(address, x, y) \
	VMOVDQU    address, y \
	VPAND      Y8, y, Y5  \
	VPADDQ     Y8, Y5, Y5 \
	VPOR       Y5, y, y   \
	VPANDN     y, Y8, y   \
	VCVTPD2PSY y, x

#define READ_STICKY(STICKY, p, k, x, y) \
	STICKY((64*k)(p), x, y)      \
	STICKY((64*k+32)(p), X4, Y4) \
	VINSERTF128 $1, X4, y, y

#define READ_FLOAT64_FOR_HALF(p, k, x, y) READ_STICKY(STICKY_FOR_HALF, p, k, x, y)
#define READ_FLOAT64_FOR_BF16(p, k, x, y) READ_STICKY(STICKY_FOR_BF16, p, k, x, y)

// Writers: WRITE(ROUND, STORE, k, x, y) stores y as group k. STORE is an
// instruction. ROUND is the writer's own business; EXACT is for those that have none.

#define EXACT(y)

#define WRITE_FLOAT32(ROUND, STORE, k, x, y) STORE y, (32*k)(to)

#define WRITE_FLOAT64(ROUND, STORE, k, x, y) \
	VCVTPS2PD    x, Y4          \
	VEXTRACTF128 $1, y, x       \
	VCVTPS2PD    x, y           \
	STORE        Y4, (64*k)(to) \
	STORE        y, (64*k+32)(to)

// For Half, ROUND(y, x) leaves eight codes in x. Converting to a register and
// then storing is twice as fast as VCVTPS2PH's memory form.
#define WRITE_HALF(ROUND, STORE, k, x, y) \
	ROUND(y, x) \
	STORE x, (16*k)(to)

// The immediates of VCVTPS2PH.
#define NEAREST $0
#define DOWN $1
#define UP $2
#define TRUNCATE $3

#define ceiling Y11
#define floor Y12

// A NaN passes: these return Go's first operand when there is one.
#define CLAMP(y) \
	VMINPS y, ceiling, y \
	VMAXPS y, floor, y

#define HALF_PLAIN(y, x) VCVTPS2PH NEAREST, y, x
#define HALF_NEAREST_EVEN(y, x) CLAMP(y); VCVTPS2PH NEAREST, y, x
#define HALF_TO_ZERO(y, x) CLAMP(y); VCVTPS2PH TRUNCATE, y, x
#define HALF_DOWN(y, x) CLAMP(y); VCVTPS2PH DOWN, y, x
#define HALF_UP(y, x) CLAMP(y); VCVTPS2PH UP, y, x

// Of the floor and the ceiling, the one with the larger magnitude.
#define HALF_AWAY(y, x) \
	CLAMP(y)              \
	VCVTPS2PH DOWN, y, X4 \
	VCVTPS2PH UP, y, x    \
	VPMAXUW   X4, x, x

// Every tie has float32's last bit clear, so setting it moves ties away from
// zero and nothing else across a boundary. Inf must not become a NaN.
#define HALF_NEAREST_AWAY(y, x) \
	CLAMP(y)                      \
	VPOR      ones, y, Y4         \
	VCMPPS    EQUAL, Y4, Y4, Y4   \
	VPAND     ones, Y4, Y4        \
	VPOR      Y4, y, y            \
	VCVTPS2PH NEAREST, y, x

// BF16 is rounded in 16-bit lanes, sixteen at a time. SPLIT leaves the top
// halves of a and b in a and the low halves in b, in the order of a pack.
VECTOR(highWordsFirst, 0x0f0e0b0a07060302, 0x0d0c090805040100, 0x0f0e0b0a07060302, 0x0d0c090805040100)
VECTOR(lowWordsFirst, 0x0d0c090805040100, 0x0f0e0b0a07060302, 0x0d0c090805040100, 0x0f0e0b0a07060302)

#define SETUP_BF16 \
	VMOVDQU  highWordsFirst<>(SB), highFirst \
	VMOVDQU  lowWordsFirst<>(SB), lowFirst   \
	VPCMPEQW ones, ones, ones                \
	VPSRLW   $15, ones, ones

#define SPLIT(a, b) \
	VPSHUFB  highFirst, a, Y4 \
	VPSHUFB  lowFirst, b, b   \
	VPBLENDD $0xcc, b, Y4, a  \
	VPALIGNR $8, Y4, b, b

// Y6 marks the NaNs among a and b, in SPLIT's order.
#define FIND_NANS(a, b) \
	VCMPPS    UNORDERED, a, a, Y6 \
	VCMPPS    UNORDERED, b, b, Y5 \
	VPACKSSDW Y5, Y6, Y6

// Y6 becomes the quiet bit, 1<<6, in the lanes that it marked.
#define QUIET_BITS \
	VPSRLW $15, Y6, Y6 \
	VPSLLW $6, Y6, Y6

// Go up if the low half, less 1 under an even top half, is at least 0x8000.
#define BF16_CARRY(a, b) \
	SPLIT(a, b)          \
	VPANDN   ones, a, Y4 \
	VPSUBUSW Y4, b, b    \
	VPSRLW   $15, b, b

// For BF16, ROUND(a, b) leaves sixteen codes in a.
#define BF16_NUMBERS(a, b) \
	BF16_CARRY(a, b) \
	VPADDW b, a, a

#define BF16_PLAIN(a, b) \
	FIND_NANS(a, b)  \
	BF16_CARRY(a, b) \
	VPANDN b, Y6, b  \
	VPADDW b, a, a   \
	QUIET_BITS       \
	VPOR   Y6, a, a

#define positiveThreshold Y8
#define thresholdChange Y9
#define tieBit Y13
#define positiveLimit Y14
#define negativeLimit Y15

// A signed minimum clamps only positive codes, an unsigned one only negative.
#define BF16_ANY_MODE(a, b) \
	FIND_NANS(a, b)                     \
	SPLIT(a, b)                         \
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
	VPBLENDVB Y6, a, b, a               \
	QUIET_BITS                          \
	VPOR      Y6, a, a

#define WRITE_BF16(ROUND, STORE, k, x, y) \
	VMOVDQA y, Y1            \
	ROUND(y, Y1)             \
	VPERMQ  PACK_ORDER, y, y \
	STORE   x, (16*k)(to)

// Blocks: BLOCK(READ, WRITE, ROUND, STORE) converts four groups.

#define GROUP(READ, WRITE, ROUND, STORE, k, x, y) READ(from, k, x, y); WRITE(ROUND, STORE, k, x, y)

// Zen 5 runs this a fifth faster than four loads followed by four stores.
#define SINGLY(READ, WRITE, ROUND, STORE) \
	GROUP(READ, WRITE, ROUND, STORE, 0, X0, Y0) \
	GROUP(READ, WRITE, ROUND, STORE, 1, X1, Y1) \
	GROUP(READ, WRITE, ROUND, STORE, 2, X2, Y2) \
	GROUP(READ, WRITE, ROUND, STORE, 3, X3, Y3)

#define READ4(READ) \
	READ(from, 0, X0, Y0) \
	READ(from, 1, X1, Y1) \
	READ(from, 2, X2, Y2) \
	READ(from, 3, X3, Y3)

#define STORE4_BF16(STORE) \
	VPERMQ PACK_ORDER, Y0, Y0 \
	VPERMQ PACK_ORDER, Y2, Y2 \
	STORE  Y0, (to)           \
	STORE  Y2, 32(to)

#define IN_PAIRS(READ, WRITE, ROUND, STORE) \
	READ4(READ)   \
	ROUND(Y0, Y1) \
	ROUND(Y2, Y3) \
	STORE4_BF16(STORE)

// NaNs are rare, and handling them costs half as much again, so look first.
// The labels let one function hold a cached and a streaming loop.
#define IN_CHECKED_PAIRS(READ, STORE, nans, store) \
	READ4(READ)                     \
	VCMPPS    UNORDERED, Y0, Y1, Y4 \
	VCMPPS    UNORDERED, Y2, Y3, Y5 \
	VPOR      Y4, Y5, Y4            \
	VMOVMSKPS Y4, AX                \
	TESTL     AX, AX                \
	JNZ       nans                  \
	BF16_NUMBERS(Y0, Y1)            \
	BF16_NUMBERS(Y2, Y3)            \
store:                              \
	STORE4_BF16(STORE)

#define CACHED_PAIRS(READ, WRITE, ROUND, STORE) IN_CHECKED_PAIRS(READ, STORE, cachedNaNs, cachedStore)
#define STREAMED_PAIRS(READ, WRITE, ROUND, STORE) IN_CHECKED_PAIRS(READ, STORE, streamedNaNs, streamedStore)

#define DETOUR_FOR_NANS(nans, store) \
nans:                  \
	BF16_PLAIN(Y0, Y1) \
	BF16_PLAIN(Y2, Y3) \
	JMP store

// The loop. The last group is read first and written last, overlapping the one
// before it: that covers any tail, and is safe in place. Between BEGIN and END,
// left counts from -32 so that one subtraction both counts and tests.

#define BEGIN(READ, fromSize, toSize) \
	MOVQ dst+0(FP), to                            \
	MOVQ src+8(FP), from                          \
	MOVQ n+16(FP), left                           \
	LEAQ (-8*toSize)(to)(left*toSize), lastTo     \
	LEAQ (-8*fromSize)(from)(left*fromSize), AX   \
	READ(AX, 0, X7, lastGroup)                    \
	SUBQ $32, left                                \
	JLT  tail

#define ADVANCE(fromSize, toSize) \
	ADDQ $(32*fromSize), from \
	ADDQ $(32*toSize), to     \
	SUBQ $32, left

#define LOOP(label, BLOCK, READ, fromSize, WRITE, ROUND, STORE, toSize) \
	PCALIGN $32                      \
label:                               \
	BLOCK(READ, WRITE, ROUND, STORE) \
	ADVANCE(fromSize, toSize)        \
	JGE     label

// On Zen 5 a loop of one short block takes up to 1.6 times as long, depending
// on where it lies in a cache line. Two blocks run at full speed anywhere.
#define UNROLLED(label, BLOCK, READ, fromSize, WRITE, ROUND, STORE, toSize) \
	PCALIGN $32                      \
label:                               \
	BLOCK(READ, WRITE, ROUND, STORE) \
	ADVANCE(fromSize, toSize)        \
	JLT     tail                     \
	BLOCK(READ, WRITE, ROUND, STORE) \
	ADVANCE(fromSize, toSize)        \
	JGE     label

#define END(READ, fromSize, WRITE, ROUND, toSize) \
tail:                                             \
	ADDQ    $32, left                             \
	JZ      done                                  \
	SUBQ    $8, left                              \
	JLE     last                                  \
group:                                            \
	GROUP(READ, WRITE, ROUND, VMOVDQU, 0, X0, Y0) \
	ADDQ    $(8*fromSize), from                   \
	ADDQ    $(8*toSize), to                       \
	SUBQ    $8, left                              \
	JGT     group                                 \
last:                                             \
	MOVQ    lastTo, to                            \
	WRITE(ROUND, VMOVDQU, 0, X7, lastGroup)       \
done:                                             \
	VZEROUPPER                                    \
	RET

#define ROUND_WITH(BLOCK, WRITE, ROUND) \
	BEGIN(READ_FLOAT32, 4, 2)                                      \
	LOOP(cached, BLOCK, READ_FLOAT32, 4, WRITE, ROUND, VMOVDQU, 2) \
	END(READ_FLOAT32, 4, WRITE, ROUND, 2)

#define ROUND_HALF(ROUND) \
	VBROADCASTSS limit+24(FP), ceiling \
	VXORPS       floor, floor, floor   \
	VSUBPS       ceiling, floor, floor \
	ROUND_WITH(SINGLY, WRITE_HALF, ROUND)

#define CONVERT(CACHED_LOOP, CACHED, STREAMED, READ, fromSize, WRITE, ROUND, toSize) \
	BEGIN(READ, fromSize, toSize)                                              \
	CMPB stream+24(FP), $0                                                     \
	JNE  streamed                                                              \
	CACHED_LOOP(cached, CACHED, READ, fromSize, WRITE, ROUND, VMOVDQU, toSize) \
	END(READ, fromSize, WRITE, ROUND, toSize)                                  \
	LOOP(streamed, STREAMED, READ, fromSize, WRITE, ROUND, VMOVNTDQ, toSize)   \
	SFENCE                                                                     \
	JMP  tail

#define TO_FLOAT32(READ, size) CONVERT(UNROLLED, SINGLY, SINGLY, READ, size, WRITE_FLOAT32, EXACT, 4)
#define TO_FLOAT64(READ, size) CONVERT(LOOP, SINGLY, SINGLY, READ, size, WRITE_FLOAT64, EXACT, 8)
#define TO_HALF(READ, size) CONVERT(UNROLLED, SINGLY, SINGLY, READ, size, WRITE_HALF, HALF_PLAIN, 2)
#define TO_BF16(READ, size) \
	SETUP_BF16                                                                         \
	CONVERT(LOOP, CACHED_PAIRS, STREAMED_PAIRS, READ, size, WRITE_BF16, BF16_PLAIN, 2) \
	DETOUR_FOR_NANS(cachedNaNs, cachedStore)                                           \
	DETOUR_FOR_NANS(streamedNaNs, streamedStore)

TEXT ·halfToBF16SIMD(SB), NOSPLIT, $0-25
	TO_BF16(READ_HALF, 2)

TEXT ·halfToFloat32SIMD(SB), NOSPLIT, $0-25
	TO_FLOAT32(READ_HALF, 2)

TEXT ·halfToFloat64SIMD(SB), NOSPLIT, $0-25
	TO_FLOAT64(READ_HALF, 2)

TEXT ·bf16ToHalfSIMD(SB), NOSPLIT, $0-25
	VMOVDQU spreadBF16<>(SB), spread
	TO_HALF(READ_BF16, 2)

TEXT ·bf16ToFloat32SIMD(SB), NOSPLIT, $0-25
	VMOVDQU spreadBF16<>(SB), spread
	TO_FLOAT32(READ_BF16, 2)

TEXT ·bf16ToFloat64SIMD(SB), NOSPLIT, $0-25
	VMOVDQU spreadBF16<>(SB), spread
	TO_FLOAT64(READ_BF16, 2)

TEXT ·float32ToHalfSIMD(SB), NOSPLIT, $0-25
	TO_HALF(READ_FLOAT32, 4)

TEXT ·float32ToBF16SIMD(SB), NOSPLIT, $0-25
	TO_BF16(READ_FLOAT32, 4)

TEXT ·float32ToFloat64SIMD(SB), NOSPLIT, $0-25
	TO_FLOAT64(READ_FLOAT32, 4)

TEXT ·float64ToHalfSIMD(SB), NOSPLIT, $0-25
	SPLAT64(0xffffffff00000001, X8, Y8)
	SPLAT64(29, X9, Y9)
	TO_HALF(READ_FLOAT64_FOR_HALF, 8)

TEXT ·float64ToBF16SIMD(SB), NOSPLIT, $0-25
	SPLAT64(1<<(52-12)-1, X8, Y8)
	TO_BF16(READ_FLOAT64_FOR_BF16, 8)

TEXT ·float64ToFloat32SIMD(SB), NOSPLIT, $0-25
	TO_FLOAT32(READ_FLOAT64, 8)

TEXT ·roundHalfNearestEvenAVX2(SB), NOSPLIT, $0-28
	ROUND_HALF(HALF_NEAREST_EVEN)

TEXT ·roundHalfNearestAwayAVX2(SB), NOSPLIT, $0-28
	SPLAT(1, X10, ones)
	ROUND_HALF(HALF_NEAREST_AWAY)

TEXT ·roundHalfToZeroAVX2(SB), NOSPLIT, $0-28
	ROUND_HALF(HALF_TO_ZERO)

TEXT ·roundHalfAwayAVX2(SB), NOSPLIT, $0-28
	ROUND_HALF(HALF_AWAY)

TEXT ·roundHalfDownAVX2(SB), NOSPLIT, $0-28
	ROUND_HALF(HALF_DOWN)

TEXT ·roundHalfUpAVX2(SB), NOSPLIT, $0-28
	ROUND_HALF(HALF_UP)

TEXT ·roundBF16SIMD(SB), NOSPLIT, $0-32
	SETUP_BF16
	VPBROADCASTW positive+24(FP), positiveThreshold
	VPBROADCASTW negative+26(FP), thresholdChange
	VPXOR        positiveThreshold, thresholdChange, thresholdChange
	VPBROADCASTW tie+28(FP), tieBit
	VPBROADCASTW limit+30(FP), positiveLimit
	VPSLLW       $15, ones, negativeLimit
	VPOR         positiveLimit, negativeLimit, negativeLimit
	ROUND_WITH(IN_PAIRS, WRITE_BF16, BF16_ANY_MODE)
