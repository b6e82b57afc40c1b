//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"
#include "../isa/avx512.h"

// narrowSIMD for n of at least 64, a step of 64 at a time. With M mantissa bits,
//
//	r = x × 2^(M-23) ± max(2^exponent(x), smallestNormal)
//
// is one fused step that rounds x in any mode, and cannot overflow. The top two
// bytes of r have the sign and the binade, and its lowest byte counts spacings.
// The code is the binade's base plus that count.

#define to DI
#define from SI
#define index DX
#define total R8
#define p R9
#define flags R10
#define factor R11
#define factorStep R12 // for 32 elements
#define secondFactor R13 // the distance to the factor of a group's second half
#define thirdFactor BX
#define cleanUntil CX

#define a0 Z0
#define a1 Z1
#define a2 Z2
#define a3 Z3
#define r0 Z4
#define r1 Z5
#define r2 Z6
#define r3 Z7
#define tops Z8
#define seconds Z9
#define codes Z10
#define t Z11
#define u Z12
#define pairWeights Z13
#define packing Z14
#define lowest Z15
#define second Z16
#define top Z17
#define signAndExponent Z18
#define smallestNormal Z19
#define drop Z20
#define evenLow Z21
#define evenHigh Z22
#define oddLow Z23
#define oddHigh Z24
#define limit Z25
#define nanCode Z26
#define signBit Z27
#define topBit Z28
#define spreadWords Z29

#define firstHalf K7
#define secondHalf K6
#define watched K5 // all lanes, until one is found outside the domain
#define signs K1
#define nans K2
#define outside K3

#define TABLE(field) (narrowRegisters_tables+field)(p)
#define ORDER(field) ·permuting+field(SB)

#define EACH(DO) DO(a0, r0); DO(a1, r1); DO(a2, r2); DO(a3, r3)

// GATHER takes one byte from each of 64 floats. What the first step leaves
// alone is still the second's indexes.
#define GATHER(indexes, w, x, y, z, out) \
	VMOVDQA64 indexes, out         \
	VPERMI2B  x, w, firstHalf, out \
	VPERMI2B  z, y, secondHalf, out

// JOIN_MASKS joins K1-K4, which are for a0-a3.
#define JOIN_MASKS(out) \
	KUNPCKWD K1, K2, K1 \
	KUNPCKWD K3, K4, K3 \
	KUNPCKDQ K1, K3, out

#define LOAD_FLOATS \
	VMOVUPS (from), a0    \
	VMOVUPS 64(from), a1  \
	VMOVUPS 128(from), a2 \
	VMOVUPS 192(from), a3 \
	ADDQ    $256, from

// Indexes of words: 32 0 32 1 32 2..., where 32 is in a second register, of zeros.
RAMP(zeroThenWord, 0x0001002000000020, 0x0002000000020000)

#define WIDEN_BF16S(offset, y, z) \
	VMOVDQU32 offset(from), y \
	VPERMT2W  t, spreadWords, z

#define BLANK(address, offset, a) \
	VBROADCASTSS address, t \
	VPTESTMD     t, t, K1   \
	VMULPS.Z     offset(from), t, K1, a

#define TIMES(address, offset, a) \
	VBROADCASTSS address, t \
	VMULPS       offset(from), t, a

// Blocks are read twice, so this fetches the next lot for its first pass.
#define LOAD_BLOCKS(MULTIPLY) \
	MULTIPLY((factor), 0, a0)                  \
	MULTIPLY((factor)(secondFactor*1), 64, a1) \
	MULTIPLY((factor)(factorStep*1), 128, a2)  \
	MULTIPLY((factor)(thirdFactor*1), 192, a3) \
	LEAQ       (factor)(factorStep*2), factor  \
	PREFETCHT0 (const_BlocksLen*4)(from)       \
	PREFETCHT0 (const_BlocksLen*4+64)(from)    \
	PREFETCHT0 (const_BlocksLen*4+128)(from)   \
	PREFETCHT0 (const_BlocksLen*4+192)(from)   \
	ADDQ       $256, from

// OTHER_LOADS has every way to read but LOAD_FLOATS, and ends at the label loaded.
#define OTHER_LOADS \
otherLoads:                                                            \
	ON(const_optionBlank|const_optionBF16|const_optionHalf, rareLoads) \
	LOAD_BLOCKS(TIMES)                                                 \
	JMP       loaded                                                   \
rareLoads:                                                             \
	ON(const_optionBF16, loadBF16)                                     \
	ON(const_optionHalf, loadHalf)                                     \
	LOAD_BLOCKS(BLANK)                                                 \
	JMP       loaded                                                   \
loadBF16:                                                              \
	VPXORD    t, t, t                                                  \
	WIDEN_BF16S(0, Y0, a0)                                             \
	WIDEN_BF16S(32, Y1, a1)                                            \
	WIDEN_BF16S(64, Y2, a2)                                            \
	WIDEN_BF16S(96, Y3, a3)                                            \
	SUBQ      $-128, from                                              \
	JMP       loaded                                                   \
loadHalf:                                                              \
	VCVTPH2PS (from), a0                                               \
	VCVTPH2PS 32(from), a1                                             \
	VCVTPH2PS 64(from), a2                                             \
	VCVTPH2PS 96(from), a3                                             \
	SUBQ      $-128, from                                              \
	JMP       loaded

#define NEXT(size) \
	ADDQ $size, to     \
	ADDQ $64, index    \
	CMPQ index, total  \
	JLE  loop          \
	MOVQ $(size/2), AX \
	JMP  stepsDone

// A last half step goes back over the half before it, whose codes took AX bytes.
// total is where the last whole step can start.
#define FINISH \
stepsDone:                                      \
	SUBQ  $32, index                            \
	CMPQ  index, total                          \
	JNE   done                                  \
	SUBQ  AX, to                                \
	SUBQ  factorStep, factor                    \
	SUBQ  $64, from                             \
	ANDL  $~const_optionStream, flags           \
	ON(const_optionBF16|const_optionHalf, loop) \
	SUBQ  $64, from                             \
	JMP   loop                                  \
done:                                           \
	MOVQ  cleanUntil, clean+56(FP)              \
	TESTL $const_optionStream, options+32(FP)   \
	JEQ   2(PC)                                 \
	SFENCE                                      \
	VZEROUPPER                                  \
	RET

#define FOUND_OUTSIDE \
	MOVQ  index, cleanUntil \
	KXORQ watched, watched, watched

BODY(·narrowAVX512, 0)
	MOVQ      dst+0(FP), to
	MOVQ      src+8(FP), from
	MOVQ      n+16(FP), cleanUntil
	MOVQ      plan+24(FP), p
	MOVL      options+32(FP), flags
	MOVQ      factors+40(FP), factor
	MOVQ      blockShift+48(FP), AX
	LEAQ      -64(cleanUntil), total
	XORL      factorStep, factorStep
	TESTL     $const_optionMultiply, flags
	JEQ       2(PC)
	MOVL      $(32*4), factorStep
	SHRXL     AX, factorStep, factorStep
	LEAQ      -4(factorStep), secondFactor
	LEAQ      (factorStep)(secondFactor*1), thirdFactor
	XORL      index, index
	KXNORQ    watched, watched, watched
	VMOVDQU64 zeroThenWord<>(SB), spreadWords
	SPLAT_B(0x80, topBit)
	MOVL      flags, AX
	ANDL      $(const_optionNibbles|const_optionDivide), AX
	CMPL      AX, $const_optionNibbles
	JNE       anyFormat
	CMPB      TABLE(narrowTables_hasNibbles), $0
	JEQ       anyFormat
	JMP       narrowNibbles512<>(SB)

anyFormat:
	JMP narrowAnyFormat512<>(SB)

#define POWER(a, r) \
	VPANDD   signAndExponent, a, r \
	VRANGEPS LARGER_SIGNED, smallestNormal, r, r

#define TO_NEAREST(a, r) POWER(a, r); VFMADD231PS drop, a, r
#define TO_ZERO(a, r) POWER(a, r); VFMADD231PS.RZ_SAE drop, a, r
#define UPWARD(a, r) POWER(a, r); VFMADD231PS.RU_SAE drop, a, r
#define DOWNWARD(a, r) POWER(a, r); VFMADD231PS.RD_SAE drop, a, r

#define FROM_ZERO(a, r) \
	VPANDND            a, u, t               \
	VPANDD             signAndExponent, t, r \
	VPMAXUD            smallestNormal, r, r  \
	VFMADD231PS.RU_SAE drop, t, r            \
	VPTERNLOGD         A_OR_B_AND_C, u, a, r

// Every tie has float32's last bit clear, so setting it moves ties away from zero
// and nothing else across a boundary. Zero stays, as subnormals stall some CPUs.
#define TIES_AWAY(a, r) \
	POWER(a, r)                           \
	VFPCLASSPSZ ZERO_OR_NOT_FINITE, a, K1 \
	VPORD       u, a, t                   \
	VMOVAPS     a, K1, t                  \
	VFMADD231PS drop, t, r

#define DIVIDE(a, r) VDIVPS t, a, a

// The top two exponent bits are clear below 2^-63.
#define LIFT_IF_LOW(a, k) \
	VPTESTNMD t, a, k \
	VMULPS    u, a, k, a

#define GATHER_ALL \
	GATHER(top, r0, r1, r2, r3, tops)       \
	GATHER(second, r0, r1, r2, r3, seconds) \
	GATHER(lowest, r0, r1, r2, r3, u)

// The counts are in u. Only a NaN has a mantissa bit among the seconds.
#define ADD_BASES \
	PERMUTE2(VPERMI2B, tops, evenLow, evenHigh, codes) \
	PERMUTE2(VPERMI2B, tops, oddLow, oddHigh, t)       \
	VPMOVB2M seconds, K4                               \
	VPADDUSB u, codes, codes                           \
	VPADDUSB u, t, K4, codes                           \
	VPMOVB2M tops, signs                               \
	VPCMPUB  ABOVE, topBit, seconds, nans

// These are the kernel's own options. The last two are set when a step needs them,
// and stay set, so that no data can make a branch miss twice.
#define DEEP (const_optionStream<<1)
#define LIFTING (const_optionStream<<2)
#define SEEN_SIGN (const_optionStream<<3)

#define highCodes Z30
#define hidden Z31
#define CAREFUL (DEEP|const_optionDivide|const_optionDirected|const_optionNoNegativeZero|const_optionUnsigned)

BODY(narrowAnyFormat512<>, 0)
	VMOVDQU64    ORDER(permutations_lowestBytes), lowest
	SPLAT_B(2, t)
	VPADDB       t, lowest, second
	SPLAT_B(3, t)
	VPADDB       t, lowest, top
	KXNORD       firstHalf, firstHalf, firstHalf
	KNOTQ        firstHalf, secondHalf
	SPLAT_D(0xff800000, signAndExponent)
	VBROADCASTSS TABLE(narrowTables_smallestNormal), smallestNormal
	VBROADCASTSS TABLE(narrowTables_drop), drop
	VPBROADCASTB TABLE(narrowTables_hidden), hidden
	VMOVDQU64    TABLE(narrowTables_bases), evenLow
	VMOVDQU64    TABLE(narrowTables_bases+64), evenHigh
	VMOVDQU64    TABLE(narrowTables_bases+128), oddLow
	VMOVDQU64    TABLE(narrowTables_bases+192), oddHigh
	VPBROADCASTD narrowRegisters_limit(p), limit
	VPBROADCASTD narrowRegisters_nanCode(p), nanCode
	VPBROADCASTD narrowRegisters_signBit(p), signBit
	VPXORD       highCodes, highCodes, highCodes
	SPLAT_W(1<<(8+6)+1, pairWeights)
	VMOVDQU64    ORDER(permutations_threeOfFour), packing
	ON(const_optionSixes, packingSet)
	SPLAT_W(1<<(8+4)+1, pairWeights)
	VMOVDQU64    ORDER(permutations_lowBytes), packing

packingSet:
	// Away from zero, every overflow is as Inf is, and needs no care.
	MOVL         flags, AX
	NOTL         AX
	TESTL        $(const_optionPositiveAway|const_optionNegativeAway), AX
	JNE          2(PC)
	ANDL         $~const_optionDirected, flags
	CMPB         TABLE(narrowTables_isDeep), $0
	JEQ          loop
	ORL          $DEEP, flags
	VPBROADCASTB TABLE(narrowTables_highCodes), highCodes
	PCALIGN      $64

loop:
	ON(const_optionMultiply|const_optionBF16|const_optionHalf, otherLoads)
	LOAD_FLOATS

loaded:
	ON(LIFTING|const_optionDivide, rescale)

rescaled:
	ON(const_optionTiesAway|const_optionDirected|const_optionPositiveAway, otherModes)
	EACH(TO_NEAREST)

rounded:
	GATHER_ALL
	ON(CAREFUL, careful)
	ADD_BASES
	VPMINUB  limit, codes, codes
	ON(const_optionLacksNaN, finiteOnly)
	VMOVDQU8 nanCode, nans, codes
	VPADDB   signBit, codes, signs, codes

store:
	ON(const_optionNibbles|const_optionSixes|const_optionStream, otherStores)
	VMOVDQU64 codes, (to)
	NEXT(64)
	FINISH

otherStores:
	ON(const_optionSixes, sixes)
	ON(const_optionNibbles, nibbles)
	VMOVNTDQ codes, (to)
	NEXT(64)

finiteOnly:
	VPADDB   signBit, codes, signs, codes
	VMOVDQU8 nanCode, nans, codes
	KTESTQ   watched, nans
	JNE      found
	TESTL    $const_optionSixes, flags
	JEQ      store

sixes:
	VPMADDUBSW    codes, pairWeights, codes
	VPMADDWD      pairsOfTwelve<>(SB), codes, codes
	VPERMB        codes, packing, codes
	VMOVDQU       Y10, (to)
	VEXTRACTI32X4 $2, codes, 32(to)
	NEXT(48)

nibbles:
	VPMADDUBSW codes, pairWeights, codes
	VPERMB     codes, packing, codes
	ON(const_optionStream, streamNibbles)
	VMOVDQU    Y10, (to)
	NEXT(32)

streamNibbles:
	VMOVNTDQ Y10, (to)
	NEXT(32)
	OTHER_LOADS

rescale:
	TESTL        $const_optionDivide, flags
	JEQ          lift
	VBROADCASTSS (factor), t
	EACH(DIVIDE)
	TESTL        $LIFTING, flags
	JEQ          rescaled

lift:
	// Low values are lifted. The others' codes then lack highCodes.
	SPLAT_D(0x60000000, t)
	SPLAT_D((127+const_deepLift)<<23, u)
	LIFT_IF_LOW(a0, K1)
	LIFT_IF_LOW(a1, K2)
	LIFT_IF_LOW(a2, K3)
	LIFT_IF_LOW(a3, K4)
	JOIN_MASKS(K1)
	KNOTQ          K1, K1
	VPBROADCASTB.Z TABLE(narrowTables_highCodes), K1, highCodes
	JMP            rescaled

otherModes:
	ON(const_optionPositiveAway, positiveAway)
	ON(const_optionNegativeAway, downward)
	ON(const_optionDirected, toZero)
	SPLAT_D(1, u)
	EACH(TIES_AWAY)
	JMP rounded

toZero:
	EACH(TO_ZERO)
	JMP rounded

downward:
	EACH(DOWNWARD)
	JMP rounded

positiveAway:
	ON(const_optionNegativeAway, fromZero)
	EACH(UPWARD)
	JMP rounded

fromZero:
	SPLAT_D(1<<31, u)
	EACH(FROM_ZERO)
	JMP rounded

deep:
	ON(LIFTING, lifted)
	VPTESTNMB lowBinades<>(SB), tops, K1
	KORTESTQ  K1, K1
	JEQ       lifted
	ORL       $LIFTING, flags
	JMP       lift

careful:
	ON(DEEP, deep)

lifted:
	// Without a zero, the count starts at the hidden bit.
	VPSUBUSB hidden, u, u
	ADD_BASES
	VPADDUSB highCodes, codes, codes
	KXORQ    outside, outside, outside
	ON(const_optionDirected|const_optionDivide, infinities)
	VPMINUB  limit, codes, codes

clamped:
	ON(const_optionUnsigned, unsigned)
	TESTL    $const_optionNoNegativeZero, flags
	JEQ      2(PC)
	VPTESTMB codes, codes, signs, signs

sign:
	VMOVDQU8 nanCode, nans, codes
	TESTL    $const_optionLacksNaN, flags
	JEQ      3(PC)
	KANDNQ   signs, nans, signs
	KORQ     nans, outside, outside
	VPORD    signBit, codes, t
	VMOVDQU8 t, signs, codes
	KTESTQ   watched, outside
	JEQ      store

found:
	FOUND_OUTSIDE
	JMP store

infinities:
	VPBROADCASTD (narrowRegisters_limit+const_vectorLen)(p), t
	VPBLENDMB    t, limit, signs, t
	VPMINUB      t, codes, codes
	VPCMPEQB     topBit, seconds, K4
	VPORD        topBit, tops, t
	VPTERNLOGD   $0xff, u, u, u
	VPCMPEQB     u, t, K4, K4
	VPBROADCASTB narrowRegisters_infCode(p), K4, codes
	TESTL        $const_optionDivide, flags
	JEQ          clamped
	KMOVQ        K4, outside
	JMP          clamped

unsigned:
	ON(SEEN_SIGN, negatives)
	KORTESTQ signs, signs
	JEQ      sign
	ORL      $SEEN_SIGN, flags

negatives:
	KMOVQ        outside, K0
	VPXORD       t, t, t
	VCMPPS       LESS, t, a0, K1
	VCMPPS       LESS, t, a1, K2
	VCMPPS       LESS, t, a2, K3
	VCMPPS       LESS, t, a3, K4
	JOIN_MASKS(K4)
	VPBROADCASTB narrowRegisters_negativeCode(p), K4, codes
	KORQ         K0, K4, outside
	VPCMPUB      ABOVE, topBit, seconds, nans
	JMP          sign

RAMP(lowBinades, 0x6060606060606060, 0)
RAMP(pairsOfTwelve, 0x1000000110000001, 0)

#define classLow evenLow
#define classHigh evenHigh
#define codeLow oddLow
#define codeHigh oddHigh
#define lowWords Z18
#define lowFive Z19
#define ones Z20
#define toIndex Z25
#define indexBits Z26
#define notSign Z27

// nibbleTables has the idea. Bytes stay in the order of a pack until the end.
// The multiplications are shifts that keep off the shuffle pipes.
BODY(narrowNibbles512<>, 0)
	VMOVDQU64 ORDER(permutations_topThenSecond), top
	VMOVDQU64 TABLE(narrowTables_nibbleTables+nibbleTables_classes), classLow
	VMOVDQU64 TABLE(narrowTables_nibbleTables+nibbleTables_classes+64), classHigh
	VMOVDQU64 TABLE(narrowTables_nibbleTables+nibbleTables_codes), codeLow
	VMOVDQU64 TABLE(narrowTables_nibbleTables+nibbleTables_codes+64), codeHigh
	VMOVDQU64 ORDER(permutations_packedLowBytes), packing
	VMOVDQU64 evenWords<>(SB), lowWords
	SPLAT_B(0x1f, lowFive)
	SPLAT_B(1, ones)
	SPLAT_W(1<<(16-4), toIndex)
	SPLAT_B(0x0e, indexBits)
	SPLAT_B(0x7f, notSign)
	SPLAT_W(1<<(16-4)+1<<(16-8), pairWeights)
	PCALIGN   $64

loop:
	ON(const_optionMultiply|const_optionBF16|const_optionHalf, otherLoads)
	LOAD_FLOATS

loaded:
	PERMUTE2(VPERMI2B, top, a0, a1, t)
	PERMUTE2(VPERMI2B, top, a2, a3, u)
	VPUNPCKLQDQ u, t, tops
	VPUNPCKHQDQ u, t, seconds
	VPERMT2W    a1, lowWords, a0
	VPERMT2W    a3, lowWords, a2
	VPACKSSWB   a2, a0, t
	VPTERNLOGD  A_OR_B_AND_C, lowFive, seconds, t
	VPMINUB     ones, t, t
	VPMULHUW    toIndex, seconds, seconds
	VPTERNLOGD  A_OR_B_AND_C, indexBits, seconds, t
	PERMUTE2(VPERMI2B, tops, classLow, classHigh, codes)
	VPORD       t, codes, codes
	VPERMI2B    codeHigh, codeLow, codes
	VPMOVB2M    codes, K1
	KTESTQ      watched, K1
	JCC         found

reported:
	VPTERNLOGD A_AND_EITHER, notSign, tops, codes
	VPMULHUW   pairWeights, codes, codes
	VPERMB     codes, packing, codes
	ON(const_optionStream, stream)
	VMOVDQU    Y10, (to)
	NEXT(32)
	FINISH

stream:
	VMOVNTDQ Y10, (to)
	NEXT(32)

found:
	FOUND_OUTSIDE
	JMP reported
	OTHER_LOADS
