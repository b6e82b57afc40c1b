//go:build !purego

#include "strip_amd64.h"

#define HALF_PLAN stripJob_half(task)
#include "read_amd64.h"

// The strip kernel in AVX2. Each body decodes a step in two halves, in the order that kernelSets names for it.

#define TAKES_BATCHES
#define VECTOR_SIZE 32
#define S0 Y0
#define S1 Y1
#define S2 Y2
#define S3 Y3
#define S4 Y4
#define S5 Y5
#define S6 Y6
#define S7 Y7

// The sums are narrow enough as they are.
#define FOLD(z, y)
#define FOLD_SUMS

#define EACH_OF_STEP(DO) \
	DO(0, S0) \
	DO(1, S1) \
	DO(2, S2) \
	DO(3, S3) \
	DO(4, S4) \
	DO(5, S5) \
	DO(6, S6) \
	DO(7, S7)

// No register is free for the input, so each row reads it again.
#define LOAD_INPUT

// Nor is one free for a row's factor times its scale, so that goes in the frame.
#define factor (room)
#define LOAD_FACTOR \
	VBROADCASTSS (x), t        \
	VBROADCASTSS (rowScale), u \
	VMULPS       u, t, t       \
	VMOVUPS      t, factor

// These USEs give each input a sum: for the first of two rows, for the second, and for a row alone.
#define FIRST_BY_FOUR(w, k, own, input) \
	VFMADD231PS (32*(k))(x), w, S0         \
	VFMADD231PS (32*(k)+INPUT)(x), w, S1   \
	VFMADD231PS (32*(k)+2*INPUT)(x), w, S2 \
	VFMADD231PS (32*(k)+3*INPUT)(x), w, S3

#define SECOND_BY_FOUR(w, k, own, input) \
	VFMADD231PS (32*(k))(x), w, S4         \
	VFMADD231PS (32*(k)+INPUT)(x), w, S5   \
	VFMADD231PS (32*(k)+2*INPUT)(x), w, S6 \
	VFMADD231PS (32*(k)+3*INPUT)(x), w, S7

#define BY_EIGHT(w, k, own, input) \
	VFMADD231PS (32*(k))(x), w, S0         \
	VFMADD231PS (32*(k)+INPUT)(x), w, S1   \
	VFMADD231PS (32*(k)+2*INPUT)(x), w, S2 \
	VFMADD231PS (32*(k)+3*INPUT)(x), w, S3 \
	VFMADD231PS (32*(k)+4*INPUT)(x), w, S4 \
	VFMADD231PS (32*(k)+5*INPUT)(x), w, S5 \
	VFMADD231PS (32*(k)+6*INPUT)(x), w, S6 \
	VFMADD231PS (32*(k)+7*INPUT)(x), w, S7

// USE_HALFS widens the Halfs that a reader left in u and v, which are one half of a step, and hands them to a USE.
#define USE_HALFS(USE, FINISH, at, a, b, c, d) \
	WIDEN(X9, t, u)                   \
	FINISH(t, u)                      \
	USE(t, 4*at, a, (128*at)(x))      \
	USE(u, 4*at+1, b, (128*at+32)(x)) \
	WIDEN(X10, t, v)                  \
	FINISH(t, v)                      \
	USE(t, 4*at+2, c, (128*at+64)(x)) \
	USE(v, 4*at+3, d, (128*at+96)(x))

#define AS_THEY_ARE(w0, w1)
#define TIMES_SCALE(w0, w1) \
	VMULPS part, w0, w0 \
	VMULPS part, w1, w1

// READ_SCALE leaves a block's scale in part. It takes the plan's unit now, so that no product is smaller than the weight.
#define READ_SCALE(at, scales) \
	MOVBLZX      (at)scales, AX                         \
	VBROADCASTSS weightTables_Scales(table)(AX*4), part \
	VBROADCASTSS stripJob_unit(task), t                 \
	VMULPS       t, part, part

// USE_NIBBLES looks up the nibbles that a reader left, which are one half of a step, and hands them to a USE.
#define USE_NIBBLES(USE, at, a, b, c, d) \
	LOOK_UP_NIBBLES                      \
	VPSLLD $16, t, v                     \
	VPAND  highWord, t, t                \
	VPSLLD $16, u, part                  \
	VPAND  highWord, u, u                \
	USE(v, 4*at, a, (128*at)(x))         \
	USE(t, 4*at+1, b, (128*at+32)(x))    \
	USE(part, 4*at+2, c, (128*at+64)(x)) \
	USE(u, 4*at+3, d, (128*at+96)(x))

TEXT ·stripsSIMD(SB), NOSPLIT, $0-24
	READ_JOB
	GO_IF(const_bodyNibbles, stripNibbles<>)
	GO_IF(const_bodyShortNibbles, stripShortNibbles<>)
	GO_IF(const_bodySixBlocks, stripSixBlocks<>)
	MOVQ HALF_PLAN, AX
	CMPL halfPlan_SpareBits(AX), $0
	JEQ  topBytes
	GO_IF(const_bodyBytes, stripBytes<>)
	JMP  stripByteBlocks<>(SB)

topBytes:
	GO_IF(const_bodyBytes, stripTopBytes<>)
	JMP stripTopByteBlocks<>(SB)

#define STEP_SIZE 64
#define CHECK CHECK_BYTES
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_BYTES(0, row)                         \
	USE_HALFS(USE, AS_THEY_ARE, 0, a, b, c, d) \
	READ_BYTES(1, row)                         \
	USE_HALFS(USE, AS_THEY_ARE, 1, e, f, g, h)

BODY(stripBytes<>, FRAME)
	SET_UP_BYTES
#include "strip_body_amd64.h"

#define STEP_SIZE 64
#define CHECK CHECK_BYTES
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_BYTES(0, row)                         \
	READ_SCALE(0, scales)                      \
	USE_HALFS(USE, TIMES_SCALE, 0, a, b, c, d) \
	READ_BYTES(1, row)                         \
	READ_SCALE(1, scales)                      \
	USE_HALFS(USE, TIMES_SCALE, 1, e, f, g, h)

BODY(stripByteBlocks<>, FRAME)
	SET_UP_BYTES
#include "strip_body_amd64.h"

#define STEP_SIZE 64
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_TOP_BYTES(0, row)                     \
	USE_HALFS(USE, AS_THEY_ARE, 0, a, b, c, d) \
	READ_TOP_BYTES(1, row)                     \
	USE_HALFS(USE, AS_THEY_ARE, 1, e, f, g, h)

BODY(stripTopBytes<>, FRAME)
	SET_UP_BYTES
#include "strip_body_amd64.h"

#define STEP_SIZE 64
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_TOP_BYTES(0, row)                     \
	READ_SCALE(0, scales)                      \
	USE_HALFS(USE, TIMES_SCALE, 0, a, b, c, d) \
	READ_TOP_BYTES(1, row)                     \
	READ_SCALE(1, scales)                      \
	USE_HALFS(USE, TIMES_SCALE, 1, e, f, g, h)

BODY(stripTopByteBlocks<>, FRAME)
	SET_UP_BYTES
#include "strip_body_amd64.h"

#define STEP_SIZE 48
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_SIXES(0, row)                         \
	READ_SCALE(0, scales)                      \
	USE_HALFS(USE, TIMES_SCALE, 0, a, b, c, d) \
	READ_SIXES(1, row)                         \
	READ_SCALE(1, scales)                      \
	USE_HALFS(USE, TIMES_SCALE, 1, e, f, g, h)

BODY(stripSixBlocks<>, FRAME)
	SET_UP_SIXES
#include "strip_body_amd64.h"

#define STEP_SIZE 32
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_BLOCK(0, row, scales)      \
	USE_NIBBLES(USE, 0, a, b, c, d) \
	READ_BLOCK(1, row, scales)      \
	USE_NIBBLES(USE, 1, e, f, g, h)

BODY(stripNibbles<>, FRAME)
	SET_UP_NIBBLES(blockShifts)
#include "strip_body_amd64.h"

#define STEP_SIZE 32
#define DECODE(USE, row, scales, a, b, c, d, e, f, g, h) \
	READ_TWO_BLOCKS(0, row, scales) \
	USE_NIBBLES(USE, 0, a, b, c, d) \
	READ_TWO_BLOCKS(1, row, scales) \
	USE_NIBBLES(USE, 1, e, f, g, h)

// READ_UNSCALED is READ_TWO_BLOCKS with the tables of the bare codes. It leaves
// each block's whole scale in its half of weightScale.
#define READ_UNSCALED(at, row, scales) \
	MOVBLZX        (at)scales, AX                                \
	MOVBLZX        (at+2)scales, BX                              \
	VBROADCASTSS   weightTables_Scales(table)(AX*4), weightScale \
	VBROADCASTSS   weightTables_Scales(table)(BX*4), spare       \
	VBLENDPS       $0xf0, spare, weightScale, weightScale        \
	VMULPS         tileScale, weightScale, weightScale           \
	VPERMILPD      $(15*at), row, t                              \
	VBROADCASTI128 (32*const_oneInE4M3+lowBytes)(table), u       \
	VBROADCASTI128 (32*const_oneInE4M3+highBytes)(table), v

#undef DECODE_ROUNDED
#define DECODE_ROUNDED(row, scales) \
	READ_UNSCALED(0, row, scales)                 \
	USE_NIBBLES(BY_DIFFERENCE, 0, S0, S1, S2, S3) \
	READ_UNSCALED(1, row, scales)                 \
	USE_NIBBLES(BY_DIFFERENCE, 1, S0, S1, S2, S3)

BODY(stripShortNibbles<>, FRAME)
	SET_UP_NIBBLES(twoBlockShifts)
#include "strip_body_amd64.h"
