// NEON instructions, many of which Go's assembler lacks.
//
// A macro is named for its instruction and its destination's arrangement.
// Operands come in Arm's order, destination first, and registers are plain
// numbers: a kernel names them with #define and writes R(name) or F(name) in
// Go's own instructions. Offsets are in bytes and not negative.
//
// The comment on each line is the instruction in Arm's syntax. TestNEONEncodings
// assembles it with llvm-mc and compares.

#define ADDP_4S(d, n, m) WORD $(0x4ea0bc00 | (m)<<16 | (n)<<5 | (d)) // addp v<d>.4s, v<n>.4s, v<m>.4s
#define ADD_4S(d, n, m) WORD $(0x4ea08400 | (m)<<16 | (n)<<5 | (d)) // add v<d>.4s, v<n>.4s, v<m>.4s
#define ADD_8H(d, n, m) WORD $(0x4e608400 | (m)<<16 | (n)<<5 | (d)) // add v<d>.8h, v<n>.8h, v<m>.8h
#define AND_16B(d, n, m) WORD $(0x4e201c00 | (m)<<16 | (n)<<5 | (d)) // and v<d>.16b, v<n>.16b, v<m>.16b
#define BIC_16B(d, n, m) WORD $(0x4e601c00 | (m)<<16 | (n)<<5 | (d)) // bic v<d>.16b, v<n>.16b, v<m>.16b
#define BIF_16B(d, n, m) WORD $(0x6ee01c00 | (m)<<16 | (n)<<5 | (d)) // bif v<d>.16b, v<n>.16b, v<m>.16b
#define BIT_16B(d, n, m) WORD $(0x6ea01c00 | (m)<<16 | (n)<<5 | (d)) // bit v<d>.16b, v<n>.16b, v<m>.16b
#define BSL_16B(d, n, m) WORD $(0x6e601c00 | (m)<<16 | (n)<<5 | (d)) // bsl v<d>.16b, v<n>.16b, v<m>.16b
#define CMEQ_8H(d, n, m) WORD $(0x6e608c00 | (m)<<16 | (n)<<5 | (d)) // cmeq v<d>.8h, v<n>.8h, v<m>.8h
#define CMHI_4S(d, n, m) WORD $(0x6ea03400 | (m)<<16 | (n)<<5 | (d)) // cmhi v<d>.4s, v<n>.4s, v<m>.4s
#define CMHI_8H(d, n, m) WORD $(0x6e603400 | (m)<<16 | (n)<<5 | (d)) // cmhi v<d>.8h, v<n>.8h, v<m>.8h
#define CMLT_8H_ZERO(d, n) WORD $(0x4e60a800 | (n)<<5 | (d)) // cmlt v<d>.8h, v<n>.8h, #0
#define DUP_4S(d, r) WORD $(0x4e040c00 | (r)<<5 | (d)) // dup v<d>.4s, w<r>
#define DUP_8H(d, r) WORD $(0x4e020c00 | (r)<<5 | (d)) // dup v<d>.8h, w<r>
#define EOR_16B(d, n, m) WORD $(0x6e201c00 | (m)<<16 | (n)<<5 | (d)) // eor v<d>.16b, v<n>.16b, v<m>.16b
#define FABD_2D(d, n, m) WORD $(0x6ee0d400 | (m)<<16 | (n)<<5 | (d)) // fabd v<d>.2d, v<n>.2d, v<m>.2d
#define FACGT_4S(d, n, m) WORD $(0x6ea0ec00 | (m)<<16 | (n)<<5 | (d)) // facgt v<d>.4s, v<n>.4s, v<m>.4s
#define FADD_2D(d, n, m) WORD $(0x4e60d400 | (m)<<16 | (n)<<5 | (d)) // fadd v<d>.2d, v<n>.2d, v<m>.2d
#define FCMEQ_4S(d, n, m) WORD $(0x4e20e400 | (m)<<16 | (n)<<5 | (d)) // fcmeq v<d>.4s, v<n>.4s, v<m>.4s
#define FCMEQ_4S_ZERO(d, n) WORD $(0x4ea0d800 | (n)<<5 | (d)) // fcmeq v<d>.4s, v<n>.4s, #0.0
#define FCMGT_4S_ZERO(d, n) WORD $(0x4ea0c800 | (n)<<5 | (d)) // fcmgt v<d>.4s, v<n>.4s, #0.0
#define FCVTL2_2D(d, n) WORD $(0x4e617800 | (n)<<5 | (d)) // fcvtl2 v<d>.2d, v<n>.4s
#define FCVTL2_4S(d, n) WORD $(0x4e217800 | (n)<<5 | (d)) // fcvtl2 v<d>.4s, v<n>.8h
#define FCVTL_2D(d, n) WORD $(0x0e617800 | (n)<<5 | (d)) // fcvtl v<d>.2d, v<n>.2s
#define FCVTL_4S(d, n) WORD $(0x0e217800 | (n)<<5 | (d)) // fcvtl v<d>.4s, v<n>.4h
#define FCVTN2_4S(d, n) WORD $(0x4e616800 | (n)<<5 | (d)) // fcvtn2 v<d>.4s, v<n>.2d
#define FCVTN2_8H(d, n) WORD $(0x4e216800 | (n)<<5 | (d)) // fcvtn2 v<d>.8h, v<n>.4s
#define FCVTN_2S(d, n) WORD $(0x0e616800 | (n)<<5 | (d)) // fcvtn v<d>.2s, v<n>.2d
#define FCVTN_4H(d, n) WORD $(0x0e216800 | (n)<<5 | (d)) // fcvtn v<d>.4h, v<n>.4s
#define FCVTXN2_4S(d, n) WORD $(0x6e616800 | (n)<<5 | (d)) // fcvtxn2 v<d>.4s, v<n>.2d
#define FCVTXN_2S(d, n) WORD $(0x2e616800 | (n)<<5 | (d)) // fcvtxn v<d>.2s, v<n>.2d
#define FCVTZU_4S(d, n) WORD $(0x6ea1b800 | (n)<<5 | (d)) // fcvtzu v<d>.4s, v<n>.4s
#define FMAX_2D(d, n, m) WORD $(0x4e60f400 | (m)<<16 | (n)<<5 | (d)) // fmax v<d>.2d, v<n>.2d, v<m>.2d
#define FMUL_2D(d, n, m) WORD $(0x6e60dc00 | (m)<<16 | (n)<<5 | (d)) // fmul v<d>.2d, v<n>.2d, v<m>.2d
#define FMUL_4S(d, n, m) WORD $(0x6e20dc00 | (m)<<16 | (n)<<5 | (d)) // fmul v<d>.4s, v<n>.4s, v<m>.4s
#define LDP_Q(t, u, p, offset) WORD $(0xad400000 | ((offset)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // ldp q<t>, q<u>, [x<p>, #<offset>]
#define LDP_Q_POST(t, u, p, step) WORD $(0xacc00000 | ((step)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // ldp q<t>, q<u>, [x<p>], #<step>
#define LDR_Q(t, p, offset) WORD $(0x3dc00000 | ((offset)/16)<<10 | (p)<<5 | (t)) // ldr q<t>, [x<p>, #<offset>]
#define MUL_4S(d, n, m) WORD $(0x4ea09c00 | (m)<<16 | (n)<<5 | (d)) // mul v<d>.4s, v<n>.4s, v<m>.4s
#define MVN_16B(d, n) WORD $(0x6e205800 | (n)<<5 | (d)) // mvn v<d>.16b, v<n>.16b
#define ORR_16B(d, n, m) WORD $(0x4ea01c00 | (m)<<16 | (n)<<5 | (d)) // orr v<d>.16b, v<n>.16b, v<m>.16b
#define SHLL2_4S(d, n) WORD $(0x6e613800 | (n)<<5 | (d)) // shll2 v<d>.4s, v<n>.8h, #16
#define SHLL_4S(d, n) WORD $(0x2e613800 | (n)<<5 | (d)) // shll v<d>.4s, v<n>.4h, #16
#define SHL_4S(d, n, shift) WORD $(0x4f205400 | (shift)<<16 | (n)<<5 | (d)) // shl v<d>.4s, v<n>.4s, #<shift>
#define SMAXV_4S(d, n) WORD $(0x4eb0a800 | (n)<<5 | (d)) // smaxv s<d>, v<n>.4s
#define SMAXV_8H(d, n) WORD $(0x4e70a800 | (n)<<5 | (d)) // smaxv h<d>, v<n>.8h
#define SMAX_4S(d, n, m) WORD $(0x4ea06400 | (m)<<16 | (n)<<5 | (d)) // smax v<d>.4s, v<n>.4s, v<m>.4s
#define SMAX_8H(d, n, m) WORD $(0x4e606400 | (m)<<16 | (n)<<5 | (d)) // smax v<d>.8h, v<n>.8h, v<m>.8h
#define SMIN_8H(d, n, m) WORD $(0x4e606c00 | (m)<<16 | (n)<<5 | (d)) // smin v<d>.8h, v<n>.8h, v<m>.8h
#define STP_Q(t, u, p, offset) WORD $(0xad000000 | ((offset)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // stp q<t>, q<u>, [x<p>, #<offset>]
#define STP_Q_POST(t, u, p, step) WORD $(0xac800000 | ((step)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // stp q<t>, q<u>, [x<p>], #<step>
#define STR_Q(t, p, offset) WORD $(0x3d800000 | ((offset)/16)<<10 | (p)<<5 | (t)) // str q<t>, [x<p>, #<offset>]
#define STR_Q_POST(t, p, step) WORD $(0x3c800400 | (step)<<12 | (p)<<5 | (t)) // str q<t>, [x<p>], #<step>
#define SUB_4S(d, n, m) WORD $(0x6ea08400 | (m)<<16 | (n)<<5 | (d)) // sub v<d>.4s, v<n>.4s, v<m>.4s
#define SUB_8H(d, n, m) WORD $(0x6e608400 | (m)<<16 | (n)<<5 | (d)) // sub v<d>.8h, v<n>.8h, v<m>.8h
#define UMIN_4S(d, n, m) WORD $(0x6ea06c00 | (m)<<16 | (n)<<5 | (d)) // umin v<d>.4s, v<n>.4s, v<m>.4s
#define UMIN_8H(d, n, m) WORD $(0x6e606c00 | (m)<<16 | (n)<<5 | (d)) // umin v<d>.8h, v<n>.8h, v<m>.8h
#define USHR_4S(d, n, shift) WORD $(0x6f200400 | (32-(shift))<<16 | (n)<<5 | (d)) // ushr v<d>.4s, v<n>.4s, #<shift>
#define UZP1_8H(d, n, m) WORD $(0x4e401800 | (m)<<16 | (n)<<5 | (d)) // uzp1 v<d>.8h, v<n>.8h, v<m>.8h
#define UZP2_8H(d, n, m) WORD $(0x4e405800 | (m)<<16 | (n)<<5 | (d)) // uzp2 v<d>.8h, v<n>.8h, v<m>.8h
