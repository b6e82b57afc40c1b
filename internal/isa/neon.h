// NEON instructions, many of which Go's assembler lacks.
//
// A macro is named for its instruction and its destination's arrangement.
// Operands come in Arm's order, destination first, and registers are plain
// numbers: a kernel names them with #define and writes R(name) or F(name) in
// Go's own instructions. Offsets are in bytes and not negative.
//
// The comment on each line is the instruction in Arm's syntax. TestNEONEncodings
// assembles it with llvm-mc and compares.

// ON jumps if any of the given bits, which must be adjacent, is set in R(flags).
#define ON(options, label) \
	TSTW $(options), R(flags) \
	BNE  label

// The bits of isa.Features beyond NEON itself.
#define ISA_FP16 32
#define ISA_FHM 64

// IF_HAS jumps to a body if a feature is in use. It uses R16. As on amd64, the package declares missingFeatures.
#define IF_HAS(needs, body) \
	MOVD  ·missingFeatures(SB), R16 \
	MOVBU (R16), R16                \
	TSTW  $(needs), R16             \
	BNE   2(PC)                     \
	B     body(SB)

// Transposes the 4×4 block in four registers from v. It uses V24-V27.
#define TRANSPOSE4(v) \
	TRN1_4S(24, v, v+1)   \
	TRN2_4S(25, v, v+1)   \
	TRN1_4S(26, v+2, v+3) \
	TRN2_4S(27, v+2, v+3) \
	TRN1_2D(v, 24, 26)    \
	TRN1_2D(v+1, 25, 27)  \
	TRN2_2D(v+2, 24, 26)  \
	TRN2_2D(v+3, 25, 27)

#define ABS_16B(d, n) WORD $(0x4e20b800 | (n)<<5 | (d)) // abs v<d>.16b, v<n>.16b
#define ADDP_4S(d, n, m) WORD $(0x4ea0bc00 | (m)<<16 | (n)<<5 | (d)) // addp v<d>.4s, v<n>.4s, v<m>.4s
#define ADD_16B(d, n, m) WORD $(0x4e208400 | (m)<<16 | (n)<<5 | (d)) // add v<d>.16b, v<n>.16b, v<m>.16b
#define ADD_4S(d, n, m) WORD $(0x4ea08400 | (m)<<16 | (n)<<5 | (d)) // add v<d>.4s, v<n>.4s, v<m>.4s
#define ADD_8H(d, n, m) WORD $(0x4e608400 | (m)<<16 | (n)<<5 | (d)) // add v<d>.8h, v<n>.8h, v<m>.8h
#define AND_16B(d, n, m) WORD $(0x4e201c00 | (m)<<16 | (n)<<5 | (d)) // and v<d>.16b, v<n>.16b, v<m>.16b
#define BIC_16B(d, n, m) WORD $(0x4e601c00 | (m)<<16 | (n)<<5 | (d)) // bic v<d>.16b, v<n>.16b, v<m>.16b
#define BIF_16B(d, n, m) WORD $(0x6ee01c00 | (m)<<16 | (n)<<5 | (d)) // bif v<d>.16b, v<n>.16b, v<m>.16b
#define BIT_16B(d, n, m) WORD $(0x6ea01c00 | (m)<<16 | (n)<<5 | (d)) // bit v<d>.16b, v<n>.16b, v<m>.16b
#define BSL_16B(d, n, m) WORD $(0x6e601c00 | (m)<<16 | (n)<<5 | (d)) // bsl v<d>.16b, v<n>.16b, v<m>.16b
#define CMEQ_16B(d, n, m) WORD $(0x6e208c00 | (m)<<16 | (n)<<5 | (d)) // cmeq v<d>.16b, v<n>.16b, v<m>.16b
#define CMEQ_16B_ZERO(d, n) WORD $(0x4e209800 | (n)<<5 | (d)) // cmeq v<d>.16b, v<n>.16b, #0
#define CMEQ_8H(d, n, m) WORD $(0x6e608c00 | (m)<<16 | (n)<<5 | (d)) // cmeq v<d>.8h, v<n>.8h, v<m>.8h
#define CMGT_16B(d, n, m) WORD $(0x4e203400 | (m)<<16 | (n)<<5 | (d)) // cmgt v<d>.16b, v<n>.16b, v<m>.16b
#define CMGT_4S(d, n, m) WORD $(0x4ea03400 | (m)<<16 | (n)<<5 | (d)) // cmgt v<d>.4s, v<n>.4s, v<m>.4s
#define CMHI_4S(d, n, m) WORD $(0x6ea03400 | (m)<<16 | (n)<<5 | (d)) // cmhi v<d>.4s, v<n>.4s, v<m>.4s
#define CMHI_8H(d, n, m) WORD $(0x6e603400 | (m)<<16 | (n)<<5 | (d)) // cmhi v<d>.8h, v<n>.8h, v<m>.8h
#define CMLT_16B_ZERO(d, n) WORD $(0x4e20a800 | (n)<<5 | (d)) // cmlt v<d>.16b, v<n>.16b, #0
#define CMLT_8H_ZERO(d, n) WORD $(0x4e60a800 | (n)<<5 | (d)) // cmlt v<d>.8h, v<n>.8h, #0
#define CMTST_16B(d, n, m) WORD $(0x4e208c00 | (m)<<16 | (n)<<5 | (d)) // cmtst v<d>.16b, v<n>.16b, v<m>.16b
#define CMTST_4S(d, n, m) WORD $(0x4ea08c00 | (m)<<16 | (n)<<5 | (d)) // cmtst v<d>.4s, v<n>.4s, v<m>.4s
#define DUP_16B(d, r) WORD $(0x4e010c00 | (r)<<5 | (d)) // dup v<d>.16b, w<r>
#define DUP_2D(d, r) WORD $(0x4e080c00 | (r)<<5 | (d)) // dup v<d>.2d, x<r>
#define DUP_4S(d, r) WORD $(0x4e040c00 | (r)<<5 | (d)) // dup v<d>.4s, w<r>
#define DUP_8H(d, r) WORD $(0x4e020c00 | (r)<<5 | (d)) // dup v<d>.8h, w<r>
#define EOR_16B(d, n, m) WORD $(0x6e201c00 | (m)<<16 | (n)<<5 | (d)) // eor v<d>.16b, v<n>.16b, v<m>.16b
#define FABD_2D(d, n, m) WORD $(0x6ee0d400 | (m)<<16 | (n)<<5 | (d)) // fabd v<d>.2d, v<n>.2d, v<m>.2d
#define FABS_4S(d, n) WORD $(0x4ea0f800 | (n)<<5 | (d)) // fabs v<d>.4s, v<n>.4s
#define FACGT_4S(d, n, m) WORD $(0x6ea0ec00 | (m)<<16 | (n)<<5 | (d)) // facgt v<d>.4s, v<n>.4s, v<m>.4s
#define FADDP_4S(d, n, m) WORD $(0x6e20d400 | (m)<<16 | (n)<<5 | (d)) // faddp v<d>.4s, v<n>.4s, v<m>.4s
#define FADD_2D(d, n, m) WORD $(0x4e60d400 | (m)<<16 | (n)<<5 | (d)) // fadd v<d>.2d, v<n>.2d, v<m>.2d
#define FADD_4S(d, n, m) WORD $(0x4e20d400 | (m)<<16 | (n)<<5 | (d)) // fadd v<d>.4s, v<n>.4s, v<m>.4s
#define FCMEQ_4S(d, n, m) WORD $(0x4e20e400 | (m)<<16 | (n)<<5 | (d)) // fcmeq v<d>.4s, v<n>.4s, v<m>.4s
#define FCMEQ_4S_ZERO(d, n) WORD $(0x4ea0d800 | (n)<<5 | (d)) // fcmeq v<d>.4s, v<n>.4s, #0.0
#define FCMGT_4S_ZERO(d, n) WORD $(0x4ea0c800 | (n)<<5 | (d)) // fcmgt v<d>.4s, v<n>.4s, #0.0
#define FCVTL2_2D(d, n) WORD $(0x4e617800 | (n)<<5 | (d)) // fcvtl2 v<d>.2d, v<n>.4s
#define FCVTL2_4S(d, n) WORD $(0x4e217800 | (n)<<5 | (d)) // fcvtl2 v<d>.4s, v<n>.8h
#define FCVTL_2D(d, n) WORD $(0x0e617800 | (n)<<5 | (d)) // fcvtl v<d>.2d, v<n>.2s
#define FCVTL_4S(d, n) WORD $(0x0e217800 | (n)<<5 | (d)) // fcvtl v<d>.4s, v<n>.4h
#define FCVTN2_4S(d, n) WORD $(0x4e616800 | (n)<<5 | (d)) // fcvtn2 v<d>.4s, v<n>.2d
#define FCVTN2_8H(d, n) WORD $(0x4e216800 | (n)<<5 | (d)) // fcvtn2 v<d>.8h, v<n>.4s
#define FCVTNS_4S(d, n) WORD $(0x4e21a800 | (n)<<5 | (d)) // fcvtns v<d>.4s, v<n>.4s
#define FCVTN_2S(d, n) WORD $(0x0e616800 | (n)<<5 | (d)) // fcvtn v<d>.2s, v<n>.2d
#define FCVTN_4H(d, n) WORD $(0x0e216800 | (n)<<5 | (d)) // fcvtn v<d>.4h, v<n>.4s
#define FCVTXN2_4S(d, n) WORD $(0x6e616800 | (n)<<5 | (d)) // fcvtxn2 v<d>.4s, v<n>.2d
#define FCVTXN_2S(d, n) WORD $(0x2e616800 | (n)<<5 | (d)) // fcvtxn v<d>.2s, v<n>.2d
#define FCVTZU_4S(d, n) WORD $(0x6ea1b800 | (n)<<5 | (d)) // fcvtzu v<d>.4s, v<n>.4s
#define FDIV_4S(d, n, m) WORD $(0x6e20fc00 | (m)<<16 | (n)<<5 | (d)) // fdiv v<d>.4s, v<n>.4s, v<m>.4s
#define FMAX_2D(d, n, m) WORD $(0x4e60f400 | (m)<<16 | (n)<<5 | (d)) // fmax v<d>.2d, v<n>.2d, v<m>.2d
#define FMLA_4S(d, n, m) WORD $(0x4e20cc00 | (m)<<16 | (n)<<5 | (d)) // fmla v<d>.4s, v<n>.4s, v<m>.4s
#define FMLA_4S_LANE(d, n, m, lane) WORD $(0x4f801000 | ((lane)&1)<<21 | ((lane)>>1)<<11 | (m)<<16 | (n)<<5 | (d)) // fmla v<d>.4s, v<n>.4s, v<m>.s[<lane>]
#define FMLS_4S(d, n, m) WORD $(0x4ea0cc00 | (m)<<16 | (n)<<5 | (d)) // fmls v<d>.4s, v<n>.4s, v<m>.4s
#define FMUL_2D(d, n, m) WORD $(0x6e60dc00 | (m)<<16 | (n)<<5 | (d)) // fmul v<d>.2d, v<n>.2d, v<m>.2d
#define FMUL_4S(d, n, m) WORD $(0x6e20dc00 | (m)<<16 | (n)<<5 | (d)) // fmul v<d>.4s, v<n>.4s, v<m>.4s
#define FMUL_4S_LANE(d, n, m, lane) WORD $(0x4f809000 | ((lane)&1)<<21 | ((lane)>>1)<<11 | (m)<<16 | (n)<<5 | (d)) // fmul v<d>.4s, v<n>.4s, v<m>.s[<lane>]
#define FSUB_4S(d, n, m) WORD $(0x4ea0d400 | (m)<<16 | (n)<<5 | (d)) // fsub v<d>.4s, v<n>.4s, v<m>.4s
#define LD1R_4S(t, p) WORD $(0x4d40c800 | (p)<<5 | (t)) // ld1r {v<t>.4s}, [x<p>]
#define LDP_Q(t, u, p, offset) WORD $(0xad400000 | ((offset)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // ldp q<t>, q<u>, [x<p>, #<offset>]
#define LDP_Q_POST(t, u, p, step) WORD $(0xacc00000 | ((step)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // ldp q<t>, q<u>, [x<p>], #<step>
#define LDR_D_POST(t, p, step) WORD $(0xfc400400 | (step)<<12 | (p)<<5 | (t)) // ldr d<t>, [x<p>], #<step>
#define LDR_Q(t, p, offset) WORD $(0x3dc00000 | ((offset)/16)<<10 | (p)<<5 | (t)) // ldr q<t>, [x<p>, #<offset>]
#define LDR_Q_POST(t, p, step) WORD $(0x3cc00400 | (step)<<12 | (p)<<5 | (t)) // ldr q<t>, [x<p>], #<step>
#define LDR_S(t, p, offset) WORD $(0xbd400000 | ((offset)/4)<<10 | (p)<<5 | (t)) // ldr s<t>, [x<p>, #<offset>]
#define MOVI_2D(d) WORD $(0x6f00e400 | (d)) // movi v<d>.2d, #0
#define MOV_16B(d, n) WORD $(0x4ea01c00 | (n)<<16 | (n)<<5 | (d)) // mov v<d>.16b, v<n>.16b
#define MUL_4S(d, n, m) WORD $(0x4ea09c00 | (m)<<16 | (n)<<5 | (d)) // mul v<d>.4s, v<n>.4s, v<m>.4s
#define MVN_16B(d, n) WORD $(0x6e205800 | (n)<<5 | (d)) // mvn v<d>.16b, v<n>.16b
#define ORR_16B(d, n, m) WORD $(0x4ea01c00 | (m)<<16 | (n)<<5 | (d)) // orr v<d>.16b, v<n>.16b, v<m>.16b
#define SADDW2_8H(d, n, m) WORD $(0x4e201000 | (m)<<16 | (n)<<5 | (d)) // saddw2 v<d>.8h, v<n>.8h, v<m>.16b
#define SADDW_8H(d, n, m) WORD $(0x0e201000 | (m)<<16 | (n)<<5 | (d)) // saddw v<d>.8h, v<n>.8h, v<m>.8b
#define SCVTF_4S(d, n) WORD $(0x4e21d800 | (n)<<5 | (d)) // scvtf v<d>.4s, v<n>.4s
#define SHLL2_4S(d, n) WORD $(0x6e613800 | (n)<<5 | (d)) // shll2 v<d>.4s, v<n>.8h, #16
#define SHLL_4S(d, n) WORD $(0x2e613800 | (n)<<5 | (d)) // shll v<d>.4s, v<n>.4h, #16
#define SHL_4S(d, n, shift) WORD $(0x4f205400 | (shift)<<16 | (n)<<5 | (d)) // shl v<d>.4s, v<n>.4s, #<shift>
#define SLI_16B(d, n, shift) WORD $(0x6f085400 | (shift)<<16 | (n)<<5 | (d)) // sli v<d>.16b, v<n>.16b, #<shift>
#define SMAXV_4S(d, n) WORD $(0x4eb0a800 | (n)<<5 | (d)) // smaxv s<d>, v<n>.4s
#define SMAXV_8H(d, n) WORD $(0x4e70a800 | (n)<<5 | (d)) // smaxv h<d>, v<n>.8h
#define SMAX_16B(d, n, m) WORD $(0x4e206400 | (m)<<16 | (n)<<5 | (d)) // smax v<d>.16b, v<n>.16b, v<m>.16b
#define SMAX_4S(d, n, m) WORD $(0x4ea06400 | (m)<<16 | (n)<<5 | (d)) // smax v<d>.4s, v<n>.4s, v<m>.4s
#define SMAX_8H(d, n, m) WORD $(0x4e606400 | (m)<<16 | (n)<<5 | (d)) // smax v<d>.8h, v<n>.8h, v<m>.8h
#define SMIN_16B(d, n, m) WORD $(0x4e206c00 | (m)<<16 | (n)<<5 | (d)) // smin v<d>.16b, v<n>.16b, v<m>.16b
#define SMIN_4S(d, n, m) WORD $(0x4ea06c00 | (m)<<16 | (n)<<5 | (d)) // smin v<d>.4s, v<n>.4s, v<m>.4s
#define SMIN_8H(d, n, m) WORD $(0x4e606c00 | (m)<<16 | (n)<<5 | (d)) // smin v<d>.8h, v<n>.8h, v<m>.8h
#define SQADD_8H(d, n, m) WORD $(0x4e600c00 | (m)<<16 | (n)<<5 | (d)) // sqadd v<d>.8h, v<n>.8h, v<m>.8h
#define SQXTN2_16B(d, n) WORD $(0x4e214800 | (n)<<5 | (d)) // sqxtn2 v<d>.16b, v<n>.8h
#define SQXTN2_8H(d, n) WORD $(0x4e614800 | (n)<<5 | (d)) // sqxtn2 v<d>.8h, v<n>.4s
#define SQXTN_4H(d, n) WORD $(0x0e614800 | (n)<<5 | (d)) // sqxtn v<d>.4h, v<n>.4s
#define SQXTN_8B(d, n) WORD $(0x0e214800 | (n)<<5 | (d)) // sqxtn v<d>.8b, v<n>.8h
#define SQXTUN2_16B(d, n) WORD $(0x6e212800 | (n)<<5 | (d)) // sqxtun2 v<d>.16b, v<n>.8h
#define SQXTUN_8B(d, n) WORD $(0x2e212800 | (n)<<5 | (d)) // sqxtun v<d>.8b, v<n>.8h
#define SSHL_16B(d, n, m) WORD $(0x4e204400 | (m)<<16 | (n)<<5 | (d)) // sshl v<d>.16b, v<n>.16b, v<m>.16b
#define SSHL_8H(d, n, m) WORD $(0x4e604400 | (m)<<16 | (n)<<5 | (d)) // sshl v<d>.8h, v<n>.8h, v<m>.8h
#define STP_Q(t, u, p, offset) WORD $(0xad000000 | ((offset)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // stp q<t>, q<u>, [x<p>, #<offset>]
#define STP_Q_POST(t, u, p, step) WORD $(0xac800000 | ((step)/16)<<15 | (p)<<5 | (u)<<10 | (t)) // stp q<t>, q<u>, [x<p>], #<step>
#define STR_D_POST(t, p, step) WORD $(0xfc000400 | (step)<<12 | (p)<<5 | (t)) // str d<t>, [x<p>], #<step>
#define STR_Q(t, p, offset) WORD $(0x3d800000 | ((offset)/16)<<10 | (p)<<5 | (t)) // str q<t>, [x<p>, #<offset>]
#define STR_Q_POST(t, p, step) WORD $(0x3c800400 | (step)<<12 | (p)<<5 | (t)) // str q<t>, [x<p>], #<step>
#define STR_S_POST(t, p, step) WORD $(0xbc000400 | (step)<<12 | (p)<<5 | (t)) // str s<t>, [x<p>], #<step>
#define SUB_16B(d, n, m) WORD $(0x6e208400 | (m)<<16 | (n)<<5 | (d)) // sub v<d>.16b, v<n>.16b, v<m>.16b
#define SUB_4S(d, n, m) WORD $(0x6ea08400 | (m)<<16 | (n)<<5 | (d)) // sub v<d>.4s, v<n>.4s, v<m>.4s
#define SUB_8H(d, n, m) WORD $(0x6e608400 | (m)<<16 | (n)<<5 | (d)) // sub v<d>.8h, v<n>.8h, v<m>.8h
#define TBL4_16B(d, n, m) WORD $(0x4e006000 | (m)<<16 | (n)<<5 | (d)) // tbl v<d>.16b, {v<n>.16b, v<n+1>.16b, v<n+2>.16b, v<n+3>.16b}, v<m>.16b
#define TBL_16B(d, n, m) WORD $(0x4e000000 | (m)<<16 | (n)<<5 | (d)) // tbl v<d>.16b, {v<n>.16b}, v<m>.16b
#define TBX4_16B(d, n, m) WORD $(0x4e007000 | (m)<<16 | (n)<<5 | (d)) // tbx v<d>.16b, {v<n>.16b, v<n+1>.16b, v<n+2>.16b, v<n+3>.16b}, v<m>.16b
#define TRN1_2D(d, n, m) WORD $(0x4ec02800 | (m)<<16 | (n)<<5 | (d)) // trn1 v<d>.2d, v<n>.2d, v<m>.2d
#define TRN1_4S(d, n, m) WORD $(0x4e802800 | (m)<<16 | (n)<<5 | (d)) // trn1 v<d>.4s, v<n>.4s, v<m>.4s
#define TRN2_2D(d, n, m) WORD $(0x4ec06800 | (m)<<16 | (n)<<5 | (d)) // trn2 v<d>.2d, v<n>.2d, v<m>.2d
#define TRN2_4S(d, n, m) WORD $(0x4e806800 | (m)<<16 | (n)<<5 | (d)) // trn2 v<d>.4s, v<n>.4s, v<m>.4s
#define UMAXP_4S(d, n, m) WORD $(0x6ea0a400 | (m)<<16 | (n)<<5 | (d)) // umaxp v<d>.4s, v<n>.4s, v<m>.4s
#define UMAXV_16B(d, n) WORD $(0x6e30a800 | (n)<<5 | (d)) // umaxv b<d>, v<n>.16b
#define UMAXV_4S(d, n) WORD $(0x6eb0a800 | (n)<<5 | (d)) // umaxv s<d>, v<n>.4s
#define UMAX_16B(d, n, m) WORD $(0x6e206400 | (m)<<16 | (n)<<5 | (d)) // umax v<d>.16b, v<n>.16b, v<m>.16b
#define UMAX_4S(d, n, m) WORD $(0x6ea06400 | (m)<<16 | (n)<<5 | (d)) // umax v<d>.4s, v<n>.4s, v<m>.4s
#define UMAX_8H(d, n, m) WORD $(0x6e606400 | (m)<<16 | (n)<<5 | (d)) // umax v<d>.8h, v<n>.8h, v<m>.8h
#define UMIN_16B(d, n, m) WORD $(0x6e206c00 | (m)<<16 | (n)<<5 | (d)) // umin v<d>.16b, v<n>.16b, v<m>.16b
#define UMIN_4S(d, n, m) WORD $(0x6ea06c00 | (m)<<16 | (n)<<5 | (d)) // umin v<d>.4s, v<n>.4s, v<m>.4s
#define UMIN_8H(d, n, m) WORD $(0x6e606c00 | (m)<<16 | (n)<<5 | (d)) // umin v<d>.8h, v<n>.8h, v<m>.8h
#define UQADD_16B(d, n, m) WORD $(0x6e200c00 | (m)<<16 | (n)<<5 | (d)) // uqadd v<d>.16b, v<n>.16b, v<m>.16b
#define UQSUB_4S(d, n, m) WORD $(0x6ea02c00 | (m)<<16 | (n)<<5 | (d)) // uqsub v<d>.4s, v<n>.4s, v<m>.4s
#define USHL_16B(d, n, m) WORD $(0x6e204400 | (m)<<16 | (n)<<5 | (d)) // ushl v<d>.16b, v<n>.16b, v<m>.16b
#define USHL_2D(d, n, m) WORD $(0x6ee04400 | (m)<<16 | (n)<<5 | (d)) // ushl v<d>.2d, v<n>.2d, v<m>.2d
#define USHL_4S(d, n, m) WORD $(0x6ea04400 | (m)<<16 | (n)<<5 | (d)) // ushl v<d>.4s, v<n>.4s, v<m>.4s
#define USHL_8H(d, n, m) WORD $(0x6e604400 | (m)<<16 | (n)<<5 | (d)) // ushl v<d>.8h, v<n>.8h, v<m>.8h
#define USHR_16B(d, n, shift) WORD $(0x6f080400 | (8-(shift))<<16 | (n)<<5 | (d)) // ushr v<d>.16b, v<n>.16b, #<shift>
#define USHR_4S(d, n, shift) WORD $(0x6f200400 | (32-(shift))<<16 | (n)<<5 | (d)) // ushr v<d>.4s, v<n>.4s, #<shift>
#define USHR_8H(d, n, shift) WORD $(0x6f100400 | (16-(shift))<<16 | (n)<<5 | (d)) // ushr v<d>.8h, v<n>.8h, #<shift>
#define UZP1_16B(d, n, m) WORD $(0x4e001800 | (m)<<16 | (n)<<5 | (d)) // uzp1 v<d>.16b, v<n>.16b, v<m>.16b
#define UZP1_8H(d, n, m) WORD $(0x4e401800 | (m)<<16 | (n)<<5 | (d)) // uzp1 v<d>.8h, v<n>.8h, v<m>.8h
#define UZP2_16B(d, n, m) WORD $(0x4e005800 | (m)<<16 | (n)<<5 | (d)) // uzp2 v<d>.16b, v<n>.16b, v<m>.16b
#define UZP2_8H(d, n, m) WORD $(0x4e405800 | (m)<<16 | (n)<<5 | (d)) // uzp2 v<d>.8h, v<n>.8h, v<m>.8h
#define XTN_4H(d, n) WORD $(0x0e612800 | (n)<<5 | (d)) // xtn v<d>.4h, v<n>.4s
#define XTN_8B(d, n) WORD $(0x0e212800 | (n)<<5 | (d)) // xtn v<d>.8b, v<n>.8h
#define ZIP1_16B(d, n, m) WORD $(0x4e003800 | (m)<<16 | (n)<<5 | (d)) // zip1 v<d>.16b, v<n>.16b, v<m>.16b
#define ZIP1_8H(d, n, m) WORD $(0x4e403800 | (m)<<16 | (n)<<5 | (d)) // zip1 v<d>.8h, v<n>.8h, v<m>.8h
#define ZIP2_16B(d, n, m) WORD $(0x4e007800 | (m)<<16 | (n)<<5 | (d)) // zip2 v<d>.16b, v<n>.16b, v<m>.16b
#define ZIP2_8H(d, n, m) WORD $(0x4e407800 | (m)<<16 | (n)<<5 | (d)) // zip2 v<d>.8h, v<n>.8h, v<m>.8h

// These need FP16.
#define FADD_8H(d, n, m) WORD $(0x4e401400 | (m)<<16 | (n)<<5 | (d)) // fadd v<d>.8h, v<n>.8h, v<m>.8h
#define FCMEQ_8H(d, n, m) WORD $(0x4e402400 | (m)<<16 | (n)<<5 | (d)) // fcmeq v<d>.8h, v<n>.8h, v<m>.8h
#define FDIV_8H(d, n, m) WORD $(0x6e403c00 | (m)<<16 | (n)<<5 | (d)) // fdiv v<d>.8h, v<n>.8h, v<m>.8h
#define FMUL_8H(d, n, m) WORD $(0x6e401c00 | (m)<<16 | (n)<<5 | (d)) // fmul v<d>.8h, v<n>.8h, v<m>.8h
#define FSUB_8H(d, n, m) WORD $(0x4ec01400 | (m)<<16 | (n)<<5 | (d)) // fsub v<d>.8h, v<n>.8h, v<m>.8h

// These need FHM. The second takes the upper four Halfs.
#define FMLAL_4S(d, n, m) WORD $(0x4e20ec00 | (m)<<16 | (n)<<5 | (d)) // fmlal v<d>.4s, v<n>.4h, v<m>.4h
#define FMLAL2_4S(d, n, m) WORD $(0x6e20cc00 | (m)<<16 | (n)<<5 | (d)) // fmlal2 v<d>.4s, v<n>.4h, v<m>.4h
