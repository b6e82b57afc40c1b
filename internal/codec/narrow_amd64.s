//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "../isa/avx2.h"

// narrow_plan.go has the idea and kernels_simd.go the contract. A group is four
// registers of float32s, which packs turn into one of codes.

#define to DI
#define from SI
#define index DX
#define total R8
#define p R9
#define flags R10
#define factor R11
#define careful R12 // nonzero from the first group with a special value on
#define outside R13 // nonzero from the first group outside the domain on
#define signed R14 // and from the first with a sign that the format lacks
#define secondFactor CX // the distance to the factor of a group's second half
#define factorStep BX

#define a0 Y0
#define a1 Y1
#define a2 Y2
#define a3 Y3
#define r0 Y4
#define r1 Y5
#define r2 Y6
#define r3 Y7
#define signs Y8 // bytes that have each element's sign
#define t Y9
#define limit Y10
#define magnitude Y11
#define exponent Y12
#define smallestNormal Y13
#define lift Y14
#define weights Y15

#define codes r0
#define highCodes 0(SP)
#define cleanUntil 32(SP)

// TO_BYTES narrows four registers to one, with saturation.
#define TO_BYTES(w, x, y, z, out, scratch) \
	VPACKSSDW x, w, out     \
	VPACKSSDW z, y, scratch \
	VPACKSSWB scratch, out, out

#define TAKE_SIGNS(mask) \
	TO_BYTES(a0, a1, a2, a3, signs, t) \
	VPAND mask, a0, a0                 \
	VPAND mask, a1, a1                 \
	VPAND mask, a2, a2                 \
	VPAND mask, a3, a3

#define ROUND(a, r) \
	VPAND       exponent, a, r       \
	VPMAXSD     smallestNormal, r, r \
	VFMADD213PS a, lift, r

// TO_WORDS leaves the codes of x and y in x, not yet clamped.
#define TO_WORDS(x, y) \
	VPMADDWD  weights, x, x                   \
	VPMADDWD  weights, y, y                   \
	VPACKSSDW y, x, x                         \
	VPSUBW    narrowRegisters_origin(p), x, x \
	VPSRAW    narrowRegisters_shift(p), x, x

#define ROUND_ALL \
	ROUND(a0, r0) \
	ROUND(a1, r1) \
	ROUND(a2, r2) \
	ROUND(a3, r3)

// Every tie has float32's last bit clear, so setting it moves ties away from zero
// and nothing else across a boundary. Zero stays, as subnormals stall some CPUs.
#define ROUND_TIES_AWAY(a, r) \
	VPMINUD ones32<>(SB), a, t \
	VPOR    a, t, t            \
	ROUND(t, r)

// This is ROUND, and leaves in out an integer with the sign of a minus its rounded value.
#define ROUND_WITH_REMAINDER(a, r, out) \
	VPAND        exponent, a, out         \
	VPMAXSD      smallestNormal, out, out \
	VMOVAPS      a, r                     \
	VFMADD231PS  out, lift, r             \
	VFNMADD213PS r, lift, out             \
	VPSUBD       out, a, out

#define RESCALE(a, isHigh) \
	VPCMPGTD  narrowRegisters_pivot(p), a, isHigh            \
	VBLENDVPS isHigh, narrowRegisters_highScale(p), t, limit \
	VMULPS    limit, a, a

// BY_SIGN picks from a pair of vectors in the plan.
#define BY_SIGN(pair, out) \
	VMOVDQU   pair(p), out \
	VPBLENDVB signs, (pair+const_vectorLen)(p), out, out

#define NEXT(size) \
	ADDQ $size, to                     \
	ADDQ $32, index                    \
	CMPQ index, total                  \
	JGE  done                          \
	ON(const_optionMultiply, multiply) \
	JMP  loop

SPLAT_VECTOR(zeros, 0)
SPLAT_VECTOR(ones8, 0x01010101)
SPLAT_VECTOR(ones32, 1)
SPLAT_VECTOR(absolute, ABS32)
SPLAT_VECTOR(largestFinite, (INF32-1))
SPLAT_VECTOR(exponentUnit, 0x00800000)

// Weights that join two lanes: 1, and 2 to the power of the bits in use.
SPLAT_VECTOR(nibbleWeights, 0x10011001)
SPLAT_VECTOR(pairsOfSix, 0x40014001)
SPLAT_VECTOR(pairsOfTwelve, 0x10000001)

// Three bytes of every four. The high half puts its first four last, to fill the low half's gap.
VECTOR(threeOfFour, 0x0908060504020100, 0x808080800e0d0c0a, 0x0e0d0c0a09080605, 0x0402010080808080)

// These undo the order that two rounds of packs leave: for bytes, and for nibbles.
VECTOR(byteOrder, 0x400000000, 0x500000001, 0x600000002, 0x700000003)
VECTOR(nibbleOrder, 0x0b0a030209080100, 0x0f0e07060d0c0504, 0, 0)

TEXT ·narrowSIMD(SB), NOSPLIT, $0-64
	MOVQ plan+24(FP), AX
	CMPB (narrowRegisters_tables+narrowTables_fits)(AX), $0
	JEQ  avx2
	IF_HAS_FROM(ISA_AVX512|ISA_VBMI, 64, n+16(FP), ·narrowAVX512)

avx2:
	JMP narrowAVX2<>(SB)

BODY(narrowAVX2<>, 40)
	MOVQ    dst+0(FP), to
	MOVQ    src+8(FP), from
	MOVQ    n+16(FP), total
	MOVQ    plan+24(FP), p
	MOVL    options+32(FP), flags
	MOVQ    factors+40(FP), factor
	MOVQ    blockShift+48(FP), CX
	MOVL    $(32*4), factorStep
	SHRL    CX, factorStep
	LEAQ    -4(factorStep), secondFactor
	XORL    index, index
	XORL    careful, careful
	XORL    outside, outside
	XORL    signed, signed
	VMOVDQU narrowRegisters_magnitude(p), magnitude
	VMOVDQU narrowRegisters_smallestNormal(p), smallestNormal
	VMOVDQU narrowRegisters_lift(p), lift
	VMOVDQU narrowRegisters_weights(p), weights
	SPLAT(INF32, X12, exponent)
	ON(const_optionMultiply, multiply)
	JMP     loop

	// The source of blocks is always float32. They are read twice, so this
	// fetches the next lot for its first pass.
	PCALIGN $64

multiply:
	VBROADCASTSS (factor), t
	VBROADCASTSS (factor)(secondFactor*1), limit
	ADDQ         factorStep, factor
	VMULPS       (from), t, a0
	VMULPS       32(from), t, a1
	VMULPS       64(from), limit, a2
	VMULPS       96(from), limit, a3
	PREFETCHT0   (const_BlocksLen*4)(from)
	PREFETCHT0   (const_BlocksLen*4+64)(from)
	SUBQ         $-128, from
	TESTL        $const_optionBlank, flags
	JEQ          scaled
	VCMPPS       DIFFERENT, zeros<>(SB), t, t
	VCMPPS       DIFFERENT, zeros<>(SB), limit, limit
	VANDPS       t, a0, a0
	VANDPS       t, a1, a1
	VANDPS       limit, a2, a2
	VANDPS       limit, a3, a3
	JMP          scaled
	PCALIGN      $64

loop:
	ON(const_optionBF16|const_optionHalf, load16)
	VMOVUPS (from), a0
	VMOVUPS 32(from), a1
	VMOVUPS 64(from), a2
	VMOVUPS 96(from), a3
	SUBQ    $-128, from

loaded:
	ON(const_optionDivide, divide)

scaled:
	ON(const_optionWide, wide)
	TAKE_SIGNS(magnitude)

inRange:
	ON(const_optionTiesAway|const_optionDirected, otherModes)
	ROUND_ALL

nearest:
	TO_WORDS(r0, r1)
	TO_WORDS(r2, r3)
	VMOVDQU narrowRegisters_limit(p), limit

rounded:
	VPACKUSWB r2, r0, codes
	ON(const_optionWide|const_optionNoNegativeZero, adjust)

adjusted:
	VPMINUB limit, codes, codes

	// Inf, NaN, and a sign that magnitude has kept all reach the top bit. Once
	// one is seen every later group takes the detour, so no data can make this
	// branch miss twice.
	TESTL     careful, careful
	JNE       specials
	VPMAXUD   a1, a0, r1
	VPMAXUD   a3, a2, r2
	VPMAXUD   r2, r1, r1
	VPADDUSW  exponentUnit<>(SB), r1, r1
	VMOVMSKPS r1, AX
	ORL       AX, careful
	JNE       specials

sign:
	VPOR      narrowRegisters_signBit(p), codes, t
	VPBLENDVB signs, t, codes, codes
	ON(const_optionNibbles|const_optionSixes|const_optionStream, otherStores)
	VMOVDQU   byteOrder<>(SB), t
	VPERMD    codes, t, codes
	VMOVDQU   codes, (to)
	NEXT(32)

streamBytes:
	VMOVDQU  byteOrder<>(SB), t
	VPERMD   codes, t, codes
	VMOVNTDQ codes, (to)
	NEXT(32)

streamNibbles:
	VMOVNTDQ X4, (to)
	NEXT(16)

otherStores:
	ON(const_optionSixes, sixes)
	TESTL        $const_optionNibbles, flags
	JEQ          streamBytes
	VPMADDUBSW   nibbleWeights<>(SB), codes, codes
	VEXTRACTI128 $1, codes, X9
	VPACKUSWB    X9, X4, X4
	VPSHUFB      nibbleOrder<>(SB), X4, X4
	ON(const_optionStream, streamNibbles)
	VMOVDQU      X4, (to)
	NEXT(16)

sixes:
	VMOVDQU      byteOrder<>(SB), t
	VPERMD       codes, t, codes
	VPMADDUBSW   pairsOfSix<>(SB), codes, codes
	VPMADDWD     pairsOfTwelve<>(SB), codes, codes
	VPSHUFB      threeOfFour<>(SB), codes, codes
	VEXTRACTI128 $1, codes, X9
	VPBLENDD     $8, X9, X4, X4
	VMOVDQU      X4, (to)
	VMOVQ        X9, 16(to)
	NEXT(24)

done:
	TESTL   outside, outside
	CMOVQNE cleanUntil, total
	MOVQ    total, clean+56(FP)
	TESTL   $const_optionStream, flags
	JEQ     2(PC)
	SFENCE
	VZEROUPPER
	RET

load16:
	ADDQ    $64, from
	ON(const_optionHalf, loadHalf)
	VMOVDQU spreadBF16<>(SB), t
	WIDEN_BF16(-64(from), a0, t)
	WIDEN_BF16(-48(from), a1, t)
	WIDEN_BF16(-32(from), a2, t)
	WIDEN_BF16(-16(from), a3, t)
	JMP     loaded

loadHalf:
	VCVTPH2PS -64(from), a0
	VCVTPH2PS -48(from), a1
	VCVTPH2PS -32(from), a2
	VCVTPH2PS -16(from), a3
	JMP       loaded

divide:
	VBROADCASTSS (factor), t
	VDIVPS       t, a0, a0
	VDIVPS       t, a1, a1
	VDIVPS       t, a2, a2
	VDIVPS       t, a3, a3
	JMP          scaled

wide:
	VPXOR signs, signs, signs
	ON(const_optionUnsigned, rescale)
	TAKE_SIGNS(magnitude)

rescale:
	VMOVDQU narrowRegisters_lowScale(p), t
	RESCALE(a0, r0)
	RESCALE(a1, r1)
	RESCALE(a2, r2)
	RESCALE(a3, r3)
	TO_BYTES(r0, r1, r2, r3, r0, r2)
	VPAND   narrowRegisters_highCodes(p), r0, limit
	ON(const_optionTiesAway|const_optionDirected|const_optionNoNegativeZero, keepHighCodes)

	// The common case goes on here, which saves it two jumps and a spill.
	ROUND_ALL
	TO_WORDS(r0, r1)
	TO_WORDS(r2, r3)
	VPACKUSWB r2, r0, codes
	VPADDUSB  limit, codes, codes
	VMOVDQU   narrowRegisters_limit(p), limit
	JMP       adjusted

keepHighCodes:
	VMOVDQU limit, highCodes
	JMP     inRange

adjust:
	ON(const_optionNoNegativeZero, unsignZeros)

addHighCodes:
	VPADDUSB highCodes, codes, codes
	JMP      adjusted

unsignZeros:
	VPCMPEQB zeros<>(SB), codes, t
	VPANDN   signs, t, signs
	ON(const_optionWide, addHighCodes)
	JMP      adjusted

otherModes:
	ON(const_optionDirected, directed)
	ROUND_TIES_AWAY(a0, r0)
	ROUND_TIES_AWAY(a1, r1)
	ROUND_TIES_AWAY(a2, r2)
	ROUND_TIES_AWAY(a3, r3)
	JMP nearest

directed:
	ROUND_WITH_REMAINDER(a0, r0, t)
	ROUND_WITH_REMAINDER(a1, r1, limit)
	VPACKSSDW limit, t, t
	TO_WORDS(r0, r1)
	ROUND_WITH_REMAINDER(a2, r2, r1)
	ROUND_WITH_REMAINDER(a3, r3, limit)
	VPACKSSDW limit, r1, r1
	TO_WORDS(r2, r3)
	VPACKSSWB r1, t, t

	// The step is roundsUp, which is 0 or 1, less 1 if the remainder is below it.
	BY_SIGN(narrowRegisters_roundsUp, r1)
	VPCMPGTB   t, r1, t
	VPADDB     r1, t, t
	VPUNPCKLBW t, t, r1
	VPUNPCKHBW t, t, r3
	VPSRAW     $8, r1, r1
	VPSRAW     $8, r3, r3
	VPADDW     r1, r0, r0
	VPADDW     r3, r2, r2
	BY_SIGN(narrowRegisters_limit, limit)
	JMP        rounded

#define isNaN r1
#define isInf r2
#define isOutside r3

specials:
	ON(const_optionUnsigned, anySign)

noNegatives:
	// To nearest, the limit is right for Inf too.
	ON(const_optionDirected|const_optionDivide, infinities)
	VCMPPS    UNORDERED, a0, a0, a0
	VCMPPS    UNORDERED, a1, a1, a1
	VCMPPS    UNORDERED, a2, a2, a2
	VCMPPS    UNORDERED, a3, a3, a3
	TO_BYTES(a0, a1, a2, a3, isOutside, a2)
	VPBLENDVB isOutside, narrowRegisters_nanCode(p), codes, codes
	TESTL     $const_optionLacksNaN, flags
	JEQ       sign
	VPANDN    signs, isOutside, signs
	JMP       report

anySign:
	VPOR      a1, a0, r1
	VPOR      a3, a2, r2
	VPOR      r2, r1, r1
	VMOVMSKPS r1, AX
	ORL       AX, signed
	JEQ       noNegatives
	JMP       negatives

infinities:
	VPXOR isOutside, isOutside, isOutside

classify:
	// Beyond the largest finite float32, Inf lies one step and NaNs further.
	VMOVDQU   largestFinite<>(SB), t
	VPSUBD    t, a0, a0
	VPSUBD    t, a1, a1
	VPSUBD    t, a2, a2
	VPSUBD    t, a3, a3
	TO_BYTES(a0, a1, a2, a3, a0, a2)
	VPCMPEQB  ones8<>(SB), a0, isInf
	VPCMPGTB  ones8<>(SB), a0, isNaN
	VPBLENDVB isInf, narrowRegisters_infCode(p), codes, codes
	VPBLENDVB isOutside, narrowRegisters_negativeCode(p), codes, codes
	VPBLENDVB isNaN, narrowRegisters_nanCode(p), codes, codes
	VPAND     narrowRegisters_lacksNaN(p), isNaN, t
	VPANDN    signs, t, signs
	VPANDN    isOutside, isNaN, isOutside
	VPOR      t, isOutside, isOutside
	ON(const_optionDivide, reportInf)

report:
	TESTL     outside, outside
	JNE       sign
	MOVQ      index, cleanUntil
	VPMOVMSKB isOutside, outside
	JMP       sign

reportInf:
	VPOR isInf, isOutside, isOutside
	JMP  report

negatives:
	VPXOR    isOutside, isOutside, isOutside
	TAKE_SIGNS(absolute<>(SB))
	TO_BYTES(a0, a1, a2, a3, t, limit)
	VPCMPGTB isOutside, t, t
	VPAND    signs, t, isOutside
	JMP      classify
