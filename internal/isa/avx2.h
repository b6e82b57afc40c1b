// AVX2 idioms that the kernels of several packages share.

// SPLAT sets every 32-bit lane of y, whose low half is x. It uses AX.
#define SPLAT(value, x, y) \
	MOVL         $(value), AX \
	VMOVD        AX, x        \
	VPBROADCASTD x, y

// SPLAT64 is SPLAT for 64-bit lanes.
#define SPLAT64(value, x, y) \
	MOVQ         $(value), AX \
	VMOVQ        AX, x        \
	VPBROADCASTQ x, y

// VECTOR defines a 32-byte constant from four 64-bit words, lowest first.
#define VECTOR(name, a, b, c, d) \
	DATA  name<>+0(SB)/8, $(a)  \
	DATA  name<>+8(SB)/8, $(b)  \
	DATA  name<>+16(SB)/8, $(c) \
	DATA  name<>+24(SB)/8, $(d) \
	GLOBL name<>(SB), RODATA|NOPTR, $32

// SPLAT_VECTOR defines one with x in every 32-bit lane.
#define SPLAT_VECTOR(name, x) VECTOR(name, x*0x100000001, x*0x100000001, x*0x100000001, x*0x100000001)

// A VPSHUFB control that moves each of eight 16-bit values, held in both
// halves of a register, to the top of a 32-bit lane. A 0x80 byte selects zero.
VECTOR(spreadBF16, 0x0302808001008080, 0x0706808005048080, 0x0b0a808009088080, 0x0f0e80800d0c8080)

// These load eight elements as float32s. WIDEN_BF16 takes spreadBF16 as control.
#define WIDEN_FLOAT32(address, y, control) VMOVUPS address, y
#define WIDEN_HALF(address, y, control) VCVTPH2PS address, y
#define WIDEN_BF16(address, y, control) \
	VBROADCASTI128 address, y \
	VPSHUFB        control, y, y

// Predicates of VCMPPS and VCMPPD. In Go's operand order, VCMPPS LESS, b, a, m
// sets m where a < b. Only UNORDERED and the NOT_ forms hold for a NaN.
#define EQUAL $0x00
#define UNORDERED $0x03
#define DIFFERENT $0x0c
#define LESS $0x11
#define NOT_LESS_EQUAL $0x16
#define NOT_GREATER_EQUAL $0x19
#define GREATER_EQUAL $0x1d
#define GREATER $0x1e

// The rounding modes of VCVTPS2PH.
#define NEAREST $0
#define DOWN $1
#define UP $2
#define TRUNCATE $3

// The VPERMQ control that puts the result of a two-register pack in order.
#define PACK_ORDER $0xd8

// Fields of a float32.
#define ABS32 0x7fffffff
#define INF32 0x7f800000

// ON jumps if any of the given bits is set in the register named flags.
#define ON(options, label) \
	TESTL $(options), flags \
	JNE   label

// Transposes the 4×4 block in each half of four registers. It uses Y8-Y11.
#define TRANSPOSE4(a, b, c, d) \
	VUNPCKLPS b, a, Y8   \
	VUNPCKHPS b, a, Y9   \
	VUNPCKLPS d, c, Y10  \
	VUNPCKHPS d, c, Y11  \
	VUNPCKLPD Y10, Y8, a \
	VUNPCKHPD Y10, Y8, b \
	VUNPCKLPD Y11, Y9, c \
	VUNPCKHPD Y11, Y9, d

// The bits of isa.Features. A test holds each kernel's instructions to the ones that it names.
#define ISA_AVX512 2
#define ISA_VBMI 4
#define ISA_BF16 8

// IF_HAS jumps to a body if all the features that it needs are in use. It uses AX.
// Assembly cannot name another package's variable when the module's path has a
// hyphen, so each package declares missingFeatures = &isa.Missing.
#define IF_HAS(needs, body) \
	MOVQ  ·missingFeatures(SB), AX \
	TESTB $(needs), (AX)           \
	JNE   2(PC)                    \
	JMP   body(SB)

// IF_HAS_FROM is for a body that also needs a count of at least so many.
#define IF_HAS_FROM(needs, least, count, body) \
	CMPQ count, $(least) \
	JLT  5(PC)           \
	IF_HAS(needs, body)

// NEEDS opens a kernel that Go picks from a table. It traps if the table is wrong,
// even on a CPU that could run the kernel. It uses AX.
#define NEEDS(needs) \
	MOVQ  ·missingFeatures(SB), AX \
	TESTB $(needs), (AX)           \
	JEQ   2(PC)                    \
	UD2

// BODY starts a function that an entry jumps to, in any file of its package. It
// has the entry's arguments, and no Go declaration of its own.
#define BODY(name, frame) TEXT name(SB), NOSPLIT, $frame
