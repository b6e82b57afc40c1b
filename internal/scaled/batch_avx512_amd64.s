//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

// The batch kernel: four rows by four inputs, in sixteen sums. kernels_amd64.go has the contracts, and
// batch_body_amd64.h the loops.
//
// Weights are decoded into pairs of BF16s. Inputs that are pairs too go to VDPBF16PS. Float32 inputs take two
// FMAs, the high word's first. That is VDPBF16PS's own order, so the two give the same bits where nothing is flushed.

#define x DX
#define codes0 SI
#define codes1 DI
#define codes2 R8
#define codes3 R9
#define blocks0 R10
#define blocks1 R11
#define blocks2 R14
#define blocks3 R15
#define table R12
#define task R13
#define tileLeft CX

#define roundsLeft 0(SP)
#define nextSums 8(SP)
#define nextPlace 16(SP)
#define stepsLeft 24(SP)
#define tileAt 32(SP) // from a row's first scale to that of the tile in hand
#define FRAME 40

#include "read_avx512_amd64.h"

// The sum of input i and row r is in Z(4i+r). Half a step of row r is in Wr. Bytes are decoded a whole step
// at a time, and the second half waits in Lr. The float32s of a row's high or low words go in t, u, v and w.
#define W0 Z16
#define W1 Z17
#define W2 Z18
#define W3 Z19
#define L0 Z20
#define L1 Z21
#define L2 Z22
#define L3 Z23
#define oneInput Z31 // in place of highWord

DATA highWords<>+0(SB)/4, $0xffff0000
GLOBL highWords<>(SB), RODATA|NOPTR, $4

// Readers of a step of bytes leave its halves in first and second.

#define BYTES(row, first, second) \
	VMOVDQU64 (row), t \
	LOOK_UP_BYTES(first, second)

#define BYTE_BLOCKS(row, first, second) \
	VPERMB (row), order, t \
	LOOK_UP_BYTES(first, second)

#define SIX_BLOCKS(row, first, second) \
	READ_SIXES((row))  \
	VMOVDQA64 t, first \
	VMOVDQA64 u, second

#define EACH_ROW_OF_BYTES(READ) \
	READ(codes0, W0, L0) \
	READ(codes1, W1, L1) \
	READ(codes2, W2, L2) \
	READ(codes3, W3, L3)

// Readers of half a step of nibbles give each quarter of a register all sixteen bytes. Each
// quarter then brings another nibble of every word down, and VPERMW looks at the lowest five bits.
#define shifts order
#define lowNibble lows
#define secondTable highs

DATA quarterShifts<>+16(SB)/8, $4
DATA quarterShifts<>+24(SB)/8, $4
DATA quarterShifts<>+32(SB)/8, $8
DATA quarterShifts<>+40(SB)/8, $8
DATA quarterShifts<>+48(SB)/8, $12
DATA quarterShifts<>+56(SB)/8, $12
GLOBL quarterShifts<>(SB), RODATA|NOPTR, $64

// This sets bit 4 in the words of the second eight bytes, which are the second block of sixteen.
DATA secondBlock<>+8(SB)/8, $0x0010001000100010
GLOBL secondBlock<>(SB), RODATA|NOPTR, $16

#define SET_UP_NIBBLES \
	VMOVDQU64       quarterShifts<>(SB), shifts    \
	VBROADCASTI32X4 secondBlock<>(SB), secondTable \
	SPLAT_W(15, lowNibble)

// The table is there twice, so bit 4 does not matter.
#define NIBBLES(at, row, scales, pairs) \
	MOVBLZX         at(scales), AX                           \
	SHLL            $5, AX                                   \
	VBROADCASTI32X4 (16*at)(row), t                          \
	VBROADCASTI64X4 weightTables_NibbleWords(table)(AX*1), u \
	VPSRLVQ         shifts, t, t                             \
	VPERMW          u, t, pairs

#define SHORT_NIBBLES(at, row, scales, pairs) \
	MOVBLZX         (2*at)(scales), AX                              \
	MOVBLZX         (2*at+1)(scales), BX                            \
	SHLL            $5, AX                                          \
	SHLL            $5, BX                                          \
	VBROADCASTI32X4 (16*at)(row), t                                 \
	VMOVDQU64       weightTables_NibbleWords(table)(AX*1), Y25      \
	VINSERTI64X4    $1, weightTables_NibbleWords(table)(BX*1), u, u \
	VPSRLVQ         shifts, t, t                                    \
	VPTERNLOGD      A_AND_B_OR_C, secondTable, lowNibble, t         \
	VPERMW          u, t, pairs

#define EACH_ROW_OF_NIBBLES(READ, at) \
	READ(at, codes0, blocks0, W0) \
	READ(at, codes1, blocks1, W1) \
	READ(at, codes2, blocks2, W2) \
	READ(at, codes3, blocks3, W3)

// ADD_FLOATS multiplies half a step of the four rows, in a to d, by the four inputs. FINISH may scale the weights first.
#define ADD_FLOATS(FINISH, at, a, b, c, d) \
	VPANDD.BCST highWords<>(SB), a, t \
	VPANDD.BCST highWords<>(SB), b, u \
	VPANDD.BCST highWords<>(SB), c, v \
	VPANDD.BCST highWords<>(SB), d, w \
	FINISH(at)                        \
	TIMES_INPUTS(128*at)              \
	VPSLLD      $16, a, t             \
	VPSLLD      $16, b, u             \
	VPSLLD      $16, c, v             \
	VPSLLD      $16, d, w             \
	FINISH(at)                        \
	TIMES_INPUTS(128*at+64)

#define TIMES_INPUTS(offset) \
	TIMES_INPUT((offset), Z0, Z1, Z2, Z3)       \
	TIMES_INPUT((offset+256), Z4, Z5, Z6, Z7)   \
	TIMES_INPUT((offset+512), Z8, Z9, Z10, Z11) \
	TIMES_INPUT((offset+768), Z12, Z13, Z14, Z15)

#define TIMES_INPUT(offset, a, b, c, d) \
	VMOVUPS     offset(x), oneInput \
	VFMADD231PS oneInput, t, a      \
	VFMADD231PS oneInput, u, b      \
	VFMADD231PS oneInput, v, c      \
	VFMADD231PS oneInput, w, d

#define AS_THEY_ARE(at)
#define TIMES_SCALES(at) \
	TIMES_SCALE(at(blocks0), t) \
	TIMES_SCALE(at(blocks1), u) \
	TIMES_SCALE(at(blocks2), v) \
	TIMES_SCALE(at(blocks3), w)

#define TIMES_SCALE(code, weights) \
	MOVBLZX     code, AX \
	VMULPS.BCST weightTables_Scales(table)(AX*4), weights, weights

// ADD_PAIRS is ADD_FLOATS for inputs in pairs. It takes the number of the first row's register: 16 for W0, or 20 for L0.
#define ADD_PAIRS(at, rows) \
	TIMES_PAIRS((64*at), rows, 0)     \
	TIMES_PAIRS((64*at+128), rows, 4) \
	TIMES_PAIRS((64*at+256), rows, 8) \
	TIMES_PAIRS((64*at+384), rows, 12)

#define TIMES_PAIRS(offset, rows, sums) \
	VMOVUPS offset(x), oneInput   \
	VDPBF16PS(31, rows, sums)     \
	VDPBF16PS(31, rows+1, sums+1) \
	VDPBF16PS(31, rows+2, sums+2) \
	VDPBF16PS(31, rows+3, sums+3)

// These are the steps of the loops.

#define AIM(r, row, scales) \
	MOVQ       (r*place__size+place_codes)(AX), row           \
	ADDQ       (stripJob_start+distance_codes)(task), row     \
	MOVQ       (r*place__size+place_blocks)(AX), scales       \
	ADDQ       (stripJob_start+distance_blocks)(task), scales \
	PREFETCHT0 128(scales)

#define NEXT_STEP(row, scales) \
	PREFETCHT1 (row)(AX*1)     \
	ADDQ       $STEP_SIZE, row \
	ADDQ       BX, scales

// LOAD_SCALE takes the round's first place in AX, and tileAt in BX.
#define LOAD_SCALE(r, scale) \
	MOVQ         (r*place__size+place_tiles)(AX), CX \
	VBROADCASTSS (CX)(BX*1), scale

// EACH_SUM does something to each sum and its row's scale, which is in t, u, v or w.
#define EACH_SUM(DO) \
	DO(0, Z0, t); DO(1, Z1, u); DO(2, Z2, v); DO(3, Z3, w)     \
	DO(4, Z4, t); DO(5, Z5, u); DO(6, Z6, v); DO(7, Z7, w)     \
	DO(8, Z8, t); DO(9, Z9, u); DO(10, Z10, v); DO(11, Z11, w) \
	DO(12, Z12, t); DO(13, Z13, u); DO(14, Z14, v); DO(15, Z15, w)

// The sums of earlier tiles wait at AX.
#define ZERO(k, sum, scale) VPXORD sum, sum, sum
#define SCALE(k, sum, scale) VMULPS scale, sum, sum
#define SCALE_AND_ADD(k, sum, scale) VFMADD213PS (64*k)(AX), scale, sum
#define KEEP(k, sum, scale) VMOVAPS sum, (64*k)(AX)

// ADD_TO_INPUT adds the sums of input i, which are a quarter of Z0, to those at AX. It moves AX on by BX.
#define ADD_TO_INPUT(i) \
	VEXTRACTF32X4 $i, Z0, X1   \
	VADDPS        (AX), X1, X1 \
	VMOVUPS       X1, (AX)     \
	ADDQ          BX, AX

// READ_JOB leaves the body in BX.
#define READ_JOB \
	MOVQ    job+16(FP), task             \
	MOVQ    stripJob_tables(task), table \
	MOVBLZX stripJob_body(task), BX

#define GO_IF(body, name) \
	CMPL BX, $(body) \
	JNE  2(PC)       \
	JMP  name(SB)

TEXT ·batchAVX512(SB), NOSPLIT, $0-24
	NEEDS(ISA_AVX512|ISA_VBMI)
	READ_JOB
	GO_IF(const_bodyBytes, batchBytesAVX512<>)
	GO_IF(const_bodyByteBlocks, batchByteBlocksAVX512<>)
	GO_IF(const_bodySixBlocks, batchSixBlocksAVX512<>)
	GO_IF(const_bodyNibbles, batchNibblesAVX512<>)
	JMP batchShortNibblesAVX512<>(SB)

#define INPUTS_SIZE 1024 // a step of four inputs

#define STEP_SIZE 64
#define STEP \
	EACH_ROW_OF_BYTES(BYTES)                   \
	ADD_FLOATS(AS_THEY_ARE, 0, W0, W1, W2, W3) \
	ADD_FLOATS(AS_THEY_ARE, 1, L0, L1, L2, L3)

BODY(batchBytesAVX512<>, FRAME)
	SET_UP_BYTES
#include "batch_body_amd64.h"

#define STEP_SIZE 64
#define STEP \
	EACH_ROW_OF_BYTES(BYTE_BLOCKS)              \
	ADD_FLOATS(TIMES_SCALES, 0, W0, W1, W2, W3) \
	ADD_FLOATS(TIMES_SCALES, 1, L0, L1, L2, L3)

BODY(batchByteBlocksAVX512<>, FRAME)
	SET_UP_BYTES
#include "batch_body_amd64.h"

#define STEP_SIZE 48
#define STEP \
	EACH_ROW_OF_BYTES(SIX_BLOCKS)               \
	ADD_FLOATS(TIMES_SCALES, 0, W0, W1, W2, W3) \
	ADD_FLOATS(TIMES_SCALES, 1, L0, L1, L2, L3)

BODY(batchSixBlocksAVX512<>, FRAME)
	SET_UP_SIXES
#include "batch_body_amd64.h"

#define STEP_SIZE 32
#define STEP \
	EACH_ROW_OF_NIBBLES(NIBBLES, 0)            \
	ADD_FLOATS(AS_THEY_ARE, 0, W0, W1, W2, W3) \
	EACH_ROW_OF_NIBBLES(NIBBLES, 1)            \
	ADD_FLOATS(AS_THEY_ARE, 1, W0, W1, W2, W3)

BODY(batchNibblesAVX512<>, FRAME)
	SET_UP_NIBBLES
#include "batch_body_amd64.h"

#define STEP_SIZE 32
#define STEP \
	EACH_ROW_OF_NIBBLES(SHORT_NIBBLES, 0)      \
	ADD_FLOATS(AS_THEY_ARE, 0, W0, W1, W2, W3) \
	EACH_ROW_OF_NIBBLES(SHORT_NIBBLES, 1)      \
	ADD_FLOATS(AS_THEY_ARE, 1, W0, W1, W2, W3)

BODY(batchShortNibblesAVX512<>, FRAME)
	SET_UP_NIBBLES
#include "batch_body_amd64.h"

TEXT ·batchPairsAVX512(SB), NOSPLIT, $0-24
	NEEDS(ISA_AVX512|ISA_VBMI|ISA_BF16)
	READ_JOB
	GO_IF(const_bodyBytes, pairBytesAVX512<>)
	GO_IF(const_bodyNibbles, pairNibblesAVX512<>)
	JMP pairShortNibblesAVX512<>(SB)

#undef INPUTS_SIZE
#define INPUTS_SIZE 512

#define STEP_SIZE 64
#define STEP \
	EACH_ROW_OF_BYTES(BYTES) \
	ADD_PAIRS(0, 16)         \
	ADD_PAIRS(1, 20)

BODY(pairBytesAVX512<>, FRAME)
	SET_UP_BYTES
#include "batch_body_amd64.h"

#define STEP_SIZE 32
#define STEP \
	EACH_ROW_OF_NIBBLES(NIBBLES, 0) \
	ADD_PAIRS(0, 16)                \
	EACH_ROW_OF_NIBBLES(NIBBLES, 1) \
	ADD_PAIRS(1, 16)

BODY(pairNibblesAVX512<>, FRAME)
	SET_UP_NIBBLES
#include "batch_body_amd64.h"

#define STEP_SIZE 32
#define STEP \
	EACH_ROW_OF_NIBBLES(SHORT_NIBBLES, 0) \
	ADD_PAIRS(0, 16)                      \
	EACH_ROW_OF_NIBBLES(SHORT_NIBBLES, 1) \
	ADD_PAIRS(1, 16)

BODY(pairShortNibblesAVX512<>, FRAME)
	SET_UP_NIBBLES
#include "batch_body_amd64.h"

// decodeAVX512 uses the same readers, a row at a time, and stores their words in the order of the picks, which are in Z0 to Z3.

#define out codes1
#define nextOut codes2
#define rowsLeft codes3
#define rowPlace blocks1
#define wanted K2

#define PICK_AND_STORE(k, picks) \
	VMOVDQA64  picks, t          \
	VPERMI2W.Z W1, W0, wanted, t \
	VMOVUPS    t, (64*k)(out)

TEXT ·decodeAVX512(SB), NOSPLIT, $0-25
	NEEDS(ISA_AVX512|ISA_VBMI)
	READ_JOB
	MOVQ      dst+0(FP), nextOut
	MOVQ      picks+8(FP), AX
	VMOVDQU64 (AX), Z0
	VMOVDQU64 64(AX), Z1
	VMOVDQU64 128(AX), Z2
	VMOVDQU64 192(AX), Z3
	MOVQ      stripJob_rounds(task), rowsLeft
	LEAQ      stripJob_places(task), rowPlace

	// A pair has both of its words, and a float32 only the high one.
	MOVL    $0xaaaaaaaa, AX
	MOVL    $-1, CX
	CMPB    asPairs+24(FP), $0
	CMOVLNE CX, AX
	KMOVD   AX, wanted
	SET_UP_NIBBLES
	CMPL    BX, $const_bodyBytes
	JNE     row
	SET_UP_BYTES

row:
	MOVQ rowPlace, AX
	AIM(0, codes0, blocks0)
	MOVQ nextOut, out
	MOVQ stripJob_steps(task), tileLeft

step:
	CMPB stripJob_body(task), $const_bodyNibbles
	JEQ  nibbles
	JGT  shortNibbles
	BYTES(codes0, W0, W1)
	ADDQ $64, codes0
	JMP  decoded

nibbles:
	NIBBLES(0, codes0, blocks0, W0)
	NIBBLES(1, codes0, blocks0, W1)
	ADDQ $32, codes0
	JMP  decoded

shortNibbles:
	SHORT_NIBBLES(0, codes0, blocks0, W0)
	SHORT_NIBBLES(1, codes0, blocks0, W1)
	ADDQ $32, codes0

decoded:
	ADDQ stripJob_blocksPerStep(task), blocks0
	PICK_AND_STORE(0, Z0)
	PICK_AND_STORE(1, Z1)
	CMPB asPairs+24(FP), $0
	JNE  stored
	PICK_AND_STORE(2, Z2)
	PICK_AND_STORE(3, Z3)
	ADDQ $128, out

stored:
	ADDQ $128, out
	DECQ tileLeft
	JNE  step
	ADDQ stripJob_sumsPitch(task), nextOut
	ADDQ $place__size, rowPlace
	DECQ rowsLeft
	JNE  row
	VZEROUPPER
	RET
