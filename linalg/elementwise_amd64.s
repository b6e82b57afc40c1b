//go:build !purego

#include "elementwise_amd64.h"

#define alpha Y15
#define nan Y14
#define inf Y13
#define magnitude Y12
#define ones Y11
#define highWord Y10

TEXT ·applySIMD(SB), NOSPLIT, $0-52
	CMPQ k+32(FP), $const_kindBF16
	JNE  notBF16
	IF_HAS(ISA_AVX512, ·applyBF16AVX512)

notBF16:
	CMPQ k+32(FP), $const_kindHalf
	JNE  avx2
	IF_HAS(ISA_AVX512, ·applyHalfAVX512)

avx2:
	ARGUMENTS
	MOVQ k+32(FP), AX
	BY_KIND(AX, applyHalf<>, applyBF16<>, applyFloat32<>)

#define SET_UP_WORDS(infCode, nanCode) \
	SPLAT(infCode*0x10001, X13, inf) \
	SPLAT(nanCode*0x10001, X14, nan) \
	SPLAT(0x7fff7fff, X12, magnitude)

// This stores the sixteen codes in Y0, with one NaN for all.
#define STORE_WORDS(offset) \
	VPAND     magnitude, Y0, Y1 \
	VPCMPGTW  inf, Y1, Y1       \
	VPBLENDVB Y1, nan, Y0, Y0   \
	VMOVDQU   Y0, offset(out)(at*1)

#define EIGHT_HALFS(OPERATE, offset, low, a) \
	VCVTPH2PS (offset)(xs)(at*1), a                          \
	OPERATE(a, Y2, WIDEN_HALF((offset)(ys)(at*1), Y2, none)) \
	VCVTPS2PH NEAREST, a, low

#define SIXTEEN_HALFS(OPERATE, offset) \
	EIGHT_HALFS(OPERATE, offset, X0, Y0)    \
	EIGHT_HALFS(OPERATE, offset+16, X1, Y1) \
	VINSERTI128 $1, X1, Y0, Y0              \
	STORE_WORDS(offset)

#define HALF_LINE(OPERATE) SIXTEEN_HALFS(OPERATE, 0); SIXTEEN_HALFS(OPERATE, 32)

TEXT applyHalf<>(SB), NOSPLIT, $0
	SET_UP_WORDS(0x7c00, 0x7e00)
	LOOPS(HALF_LINE)

#define EVENS(address, y) VMOVDQU address, y; VPSLLD $16, y, y
#define ODDS(address, y) VPAND address, highWord, y

// Even and odd elements stay in their lanes. The results' top halves meet in Y0
// and their low halves in Y1, which carries as in convert_amd64.s. A NaN's low half is 0.
#define SIXTEEN_BF16S(OPERATE, offset) \
	EVENS(offset(xs)(at*1), Y2)                  \
	ODDS(offset(xs)(at*1), Y3)                   \
	OPERATE(Y2, Y4, EVENS(offset(ys)(at*1), Y4)) \
	OPERATE(Y3, Y4, ODDS(offset(ys)(at*1), Y4))  \
	VPSRLD   $16, Y2, Y0                         \
	VPSLLD   $16, Y3, Y1                         \
	VPBLENDW $0xaa, Y3, Y0, Y0                   \
	VPBLENDW $0xaa, Y1, Y2, Y1                   \
	VPANDN   ones, Y0, Y2                        \
	VPSUBUSW Y2, Y1, Y1                          \
	VPSRLW   $15, Y1, Y1                         \
	VPADDW   Y1, Y0, Y0                          \
	STORE_WORDS(offset)

#define BF16_LINE(OPERATE) SIXTEEN_BF16S(OPERATE, 0); SIXTEEN_BF16S(OPERATE, 32)

TEXT applyBF16<>(SB), NOSPLIT, $0
	SET_UP_WORDS(0x7f80, 0x7fc0)
	SPLAT(0x00010001, X11, ones)
	SPLAT(0xffff0000, X10, highWord)
	LOOPS(BF16_LINE)

#define EIGHT_FLOAT32S(OPERATE, offset) \
	VMOVUPS   offset(xs)(at*1), Y0                             \
	OPERATE(Y0, Y1, WIDEN_FLOAT32(offset(ys)(at*1), Y1, none)) \
	VCMPPS    UNORDERED, Y0, Y0, Y1                            \
	VBLENDVPS Y1, nan, Y0, Y0                                  \
	VMOVUPS   Y0, offset(out)(at*1)

#define FLOAT32_LINE(OPERATE) EIGHT_FLOAT32S(OPERATE, 0); EIGHT_FLOAT32S(OPERATE, 32)

TEXT applyFloat32<>(SB), NOSPLIT, $0
	SPLAT(0x7fc00000, X14, nan)
	LOOPS(FLOAT32_LINE)
