//go:build !purego

#include "textflag.h"
#include "internal/isa/neon.h"

// A kernel is a reader, which turns a group of eight elements into two
// registers of float32s, a writer, which rounds and stores them, and the loop
// that all kernels share. convert_simd.go has the contract; stream is ignored.
// V0-V7 hold groups.

#define to 0
#define from 1
#define left 2
#define lastTo 3
#define scratch 4

#define lastA 8
#define lastB 9
#define t0 16
#define t1 17
#define t2 18
#define t3 19
#define tieBit 20
#define quietBit 21
#define positiveSide 22
#define negativeSide 23
#define positiveLimit 24
#define negativeLimit 25
#define magnitudeMask 26
#define pastLimit 27

#define SPLAT16(value, v) \
	MOVD $(value), R(scratch) \
	DUP_8H(v, scratch)

#define SPLAT_ARGUMENT(argument, v) \
	MOVHU argument, R(scratch) \
	DUP_8H(v, scratch)

// Readers: READ(p, k, a, b) loads group k at p.

#define READ_FLOAT32(p, k, a, b) LDP_Q(a, b, p, 32*k)

#define READ_HALF(p, k, a, b) \
	LDR_Q(b, p, 16*k) \
	FCVTL_4S(a, b)    \
	FCVTL2_4S(b, b)

#define READ_BF16(p, k, a, b) \
	LDR_Q(b, p, 16*k) \
	SHLL_4S(a, b)     \
	SHLL2_4S(b, b)

#define READ_DOUBLES(LOW, HIGH, p, k, a, b) \
	LDP_Q(t0, t1, p, 64*k)    \
	LDP_Q(t2, t3, p, 64*k+32) \
	LOW(a, t0)                \
	LOW(b, t2)                \
	HIGH(a, t1)               \
	HIGH(b, t3)

// FCVTXN rounds to odd, so that the writer's rounding is the only one.
#define READ_FLOAT64_ODD(p, k, a, b) READ_DOUBLES(FCVTXN_2S, FCVTXN2_4S, p, k, a, b)
#define READ_FLOAT64(p, k, a, b) READ_DOUBLES(FCVTN_2S, FCVTN2_4S, p, k, a, b)

// Writers: WRITE(k, a, b) stores group k.

#define WRITE_FLOAT32(k, a, b) STP_Q(a, b, to, 32*k)

#define WRITE_FLOAT64(k, a, b) \
	FCVTL_2D(t0, a)         \
	FCVTL2_2D(t1, a)        \
	FCVTL_2D(t2, b)         \
	FCVTL2_2D(t3, b)        \
	STP_Q(t0, t1, to, 64*k) \
	STP_Q(t2, t3, to, 64*k+32)

#define NEAREST_HALVES(v, a, b) \
	FCVTN_4H(v, a) \
	FCVTN2_8H(v, b)

#define WRITE_HALF(k, a, b) \
	NEAREST_HALVES(a, a, b) \
	STR_Q(a, to, 16*k)

// pastLimit is Inf when saturating. Otherwise it is 0x7c01, a signalling NaN,
// which FCVTN never writes. A match is -1, which steps down to Max.
#define SETUP_SATURATION(limit) \
	SPLAT16(0x7fff, magnitudeMask) \
	MOVHU limit, R(scratch)        \
	ADD   $1, R(scratch)           \
	DUP_8H(pastLimit, scratch)

#define SATURATE_AND_STORE(k, v) \
	AND_16B(t0, v, magnitudeMask) \
	CMEQ_8H(t0, t0, pastLimit)    \
	ADD_8H(v, v, t0)              \
	STR_Q(v, to, 16*k)

// Every tie has float32's last bit clear, so setting it moves ties away from
// zero and nothing else across a boundary. Inf must not become a NaN.
#define BREAK_TIES(v) \
	ORR_16B(t0, v, tieBit) \
	FCMEQ_4S(t1, t0, t0)   \
	BIT_16B(v, t0, t1)

#define WRITE_HALF_NEAREST(k, a, b) \
	BREAK_TIES(a)           \
	BREAK_TIES(b)           \
	NEAREST_HALVES(a, a, b) \
	SATURATE_AND_STORE(k, a)

// FCVTN only rounds to nearest, unless FPCR is changed. So widen its result
// again, and step back wherever it went the wrong way.
#define WRITE_HALF_DIRECTED(k, a, b) \
	NEAREST_HALVES(t3, a, b) \
	FCVTL_4S(t0, t3)         \
	FCVTL2_4S(t1, t3)        \
	FACGT_4S(t2, t0, a)      \
	FACGT_4S(a, a, t0)       \
	FACGT_4S(t0, t1, b)      \
	FACGT_4S(b, b, t1)       \
	UZP1_8H(t2, t2, t0)                     \ // it went up
	UZP1_8H(a, a, b)                        \ // it went down
	CMLT_8H_ZERO(t1, t3) \
	BSL_16B(t1, negativeSide, positiveSide) \ // it should go down
	AND_16B(t2, t2, t1) \
	BIC_16B(a, a, t1) \
	ADD_8H(t3, t3, t2) \
	SUB_8H(t3, t3, a) \
	SATURATE_AND_STORE(k, t3)

// BF16 is rounded in 16-bit lanes. SPLIT leaves the top halves in t0, the low
// halves with the tie bit in t1, and a mask of the numbers in a.
#define SPLIT(a, b) \
	UZP2_8H(t0, a, b)       \
	UZP1_8H(t1, a, b)       \
	FCMEQ_4S(a, a, a)       \
	FCMEQ_4S(b, b, b)       \
	UZP1_8H(a, a, b)        \
	AND_16B(t2, t0, tieBit) \
	ORR_16B(t1, t1, t2)

#define CARRY(threshold) \
	CMHI_8H(t1, t1, threshold) \
	SUB_8H(t1, t0, t1)

#define QUIET_AND_STORE(k, a) \
	ORR_16B(t0, t0, quietBit) \
	BSL_16B(a, t1, t0)        \
	STR_Q(a, to, 16*k)

#define WRITE_BF16(k, a, b) \
	SPLIT(a, b)         \
	CARRY(positiveSide) \
	QUIET_AND_STORE(k, a)

// A signed minimum clamps only positive codes, an unsigned one only negative.
#define WRITE_BF16_ANY_MODE(k, a, b) \
	SPLIT(a, b)                             \
	CMLT_8H_ZERO(t2, t0)                    \
	BSL_16B(t2, negativeSide, positiveSide) \
	CARRY(t2)                               \
	SMIN_8H(t1, t1, positiveLimit)          \
	UMIN_8H(t1, t1, negativeLimit)          \
	QUIET_AND_STORE(k, a)

// The loop. The last group is read first and written last, overlapping the one
// before it: that covers any tail, and is safe in place. An element is 1<<shift bytes.
#define CONVERT(READ, fromShift, WRITE, toShift) \
	MOVD dst+0(FP), R(to)                   \
	MOVD src+8(FP), R(from)                 \
	MOVD n+16(FP), R(left)                  \
	SUB  $8, R(left), R5                    \
	ADD  R5<<toShift, R(to), R(lastTo)      \
	ADD  R5<<fromShift, R(from), R(scratch) \
	READ(scratch, 0, lastA, lastB)          \
	SUBS $32, R(left)                       \
	BLT  tail                               \
block:                                      \
	READ(from, 0, 0, 1)                     \
	READ(from, 1, 2, 3)                     \
	READ(from, 2, 4, 5)                     \
	READ(from, 3, 6, 7)                     \
	WRITE(0, 0, 1)                          \
	WRITE(1, 2, 3)                          \
	WRITE(2, 4, 5)                          \
	WRITE(3, 6, 7)                          \
	ADD  $(32<<fromShift), R(from)          \
	ADD  $(32<<toShift), R(to)              \
	SUBS $32, R(left)                       \
	BGE  block                              \
tail:                                       \
	ADDS $32, R(left)                       \
	BEQ  done                               \
group:                                      \
	SUBS $8, R(left)                        \
	BLE  last                               \
	READ(from, 0, 0, 1)                     \
	WRITE(0, 0, 1)                          \
	ADD  $(8<<fromShift), R(from)           \
	ADD  $(8<<toShift), R(to)               \
	B    group                              \
last:                                       \
	MOVD R(lastTo), R(to)                   \
	WRITE(0, lastA, lastB)                  \
done:                                       \
	RET

#define TO_BF16(READ, fromShift) \
	SPLAT16(1, tieBit)            \
	SPLAT16(0x8000, positiveSide) \
	SPLAT16(0x40, quietBit)       \
	CONVERT(READ, fromShift, WRITE_BF16, 1)

TEXT ·halfToBF16SIMD(SB), NOSPLIT, $0-25
	TO_BF16(READ_HALF, 1)

TEXT ·halfToFloat32SIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_HALF, 1, WRITE_FLOAT32, 2)

TEXT ·halfToFloat64SIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_HALF, 1, WRITE_FLOAT64, 3)

TEXT ·bf16ToHalfSIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_BF16, 1, WRITE_HALF, 1)

TEXT ·bf16ToFloat32SIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_BF16, 1, WRITE_FLOAT32, 2)

TEXT ·bf16ToFloat64SIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_BF16, 1, WRITE_FLOAT64, 3)

TEXT ·float32ToHalfSIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_FLOAT32, 2, WRITE_HALF, 1)

TEXT ·float32ToBF16SIMD(SB), NOSPLIT, $0-25
	TO_BF16(READ_FLOAT32, 2)

TEXT ·float32ToFloat64SIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_FLOAT32, 2, WRITE_FLOAT64, 3)

TEXT ·float64ToHalfSIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_FLOAT64_ODD, 3, WRITE_HALF, 1)

TEXT ·float64ToBF16SIMD(SB), NOSPLIT, $0-25
	TO_BF16(READ_FLOAT64_ODD, 3)

TEXT ·float64ToFloat32SIMD(SB), NOSPLIT, $0-25
	CONVERT(READ_FLOAT64, 3, WRITE_FLOAT32, 2)

TEXT ·roundHalfNearestNEON(SB), NOSPLIT, $0-28
	MOVHU away+24(FP), R(scratch)
	DUP_4S(tieBit, scratch)
	SETUP_SATURATION(limit+26(FP))
	CONVERT(READ_FLOAT32, 2, WRITE_HALF_NEAREST, 1)

TEXT ·roundHalfDirectedNEON(SB), NOSPLIT, $0-30
	SPLAT_ARGUMENT(positive+24(FP), positiveSide)
	SPLAT_ARGUMENT(negative+26(FP), negativeSide)
	SETUP_SATURATION(limit+28(FP))
	CONVERT(READ_FLOAT32, 2, WRITE_HALF_DIRECTED, 1)

TEXT ·roundBF16SIMD(SB), NOSPLIT, $0-34
	SPLAT16(0x40, quietBit)
	SPLAT_ARGUMENT(positive+26(FP), positiveSide)
	SPLAT_ARGUMENT(negative+28(FP), negativeSide)
	SPLAT_ARGUMENT(tie+30(FP), tieBit)
	SPLAT_ARGUMENT(limit+32(FP), positiveLimit)
	ORR $0x8000, R(scratch)
	DUP_8H(negativeLimit, scratch)
	CONVERT(READ_FLOAT32, 2, WRITE_BF16_ANY_MODE, 1)
