// How NEON kernels read codes, in their own order. Sixteen weights come out in t, u, v and w.
// The includer names the registers table, scratch and distance, and defines HALF_PLAN.

#define t 20
#define u 21
#define v 22
#define w 23
#define y 24
#define part 25
#define zero 26
#define seen 27 // the largest magnitude of an 8-bit code, doubled
#define down 28
#define up 29
#define fields 30
#define nibble 28
#define second 29

#define SET_UP_BYTES \
	MOVD  HALF_PLAN, R(distance)                       \
	MOVBU (halfPlan_Fields+1)(R(distance)), R(scratch) \
	DUP_16B(fields, scratch)                           \
	MOVWU halfPlan_SpareBits(R(distance)), R(scratch)  \
	NEG   R(scratch), R(scratch)                       \
	DUP_16B(down, scratch)                             \
	ADD   $8, R(scratch)                               \
	DUP_16B(up, scratch)

// READ_BYTES makes the two bytes of each Half, and joins them.
#define READ_BYTES(row) \
	LDR_Q_POST(t, row, 16)  \
	ADD_16B(u, t, t)        \
	UMAX_16B(seen, seen, u) \
	USHL_16B(u, t, up)      \
	SSHL_16B(t, t, down)    \
	AND_16B(t, t, fields)   \
	ZIP1_16B(v, u, t)       \
	ZIP2_16B(w, u, t)       \
	FCVTL_4S(t, v)          \
	FCVTL2_4S(u, v)         \
	FCVTL_4S(v, w)          \
	FCVTL2_4S(w, w)

// READ_SCALE leaves a block's in the first lane of y.
#define READ_SCALE(at, scales) \
	MOVBU (at)(R(scales)), R(scratch)         \
	ADD   R(scratch)<<2, R(table), R(scratch) \
	FMOVS weightTables_Scales(R(scratch)), F(y)

// This skips one instruction. A code that Half reads differently carries, when twice the headroom is added.
#define SKIP_IF_ALL_ARE_HALFS \
	UMAXV_16B(t, seen)                                \
	FMOVS F(t), R(scratch)                            \
	MOVD  HALF_PLAN, R(distance)                      \
	MOVBU halfPlan_Headroom(R(distance)), R(distance) \
	ADD   R(distance)<<1, R(scratch)                  \
	TBZ   $8, R(scratch), 2(PC)

#define SET_UP_NIBBLES \
	MOVI_2D(zero) \
	VMOVI $15, V28.B16

// READ_NIBBLES leaves sixteen codes in t, and the next in second.
#define READ_NIBBLES(row) \
	LDR_Q_POST(u, row, 16) \
	USHR_16B(v, u, 4)      \
	AND_16B(u, u, nibble)  \
	ZIP1_16B(t, u, v)      \
	ZIP2_16B(second, u, v)

// READ_TABLES leaves those of the weights' low and high bytes in y and part.
#define READ_TABLES(at, scales) \
	MOVBU (at)(R(scales)), R(scratch)         \
	ADD   R(scratch)<<5, R(table), R(scratch) \
	LDP_Q(y, part, scratch, 0)

#define LOOK_UP_NIBBLES(indexes) \
	TBL_16B(u, y, indexes)    \
	TBL_16B(t, part, indexes) \
	ZIP1_16B(v, u, t)         \
	ZIP2_16B(w, u, t)         \
	ZIP1_8H(t, zero, v)       \
	ZIP2_8H(u, zero, v)       \
	ZIP1_8H(v, zero, w)       \
	ZIP2_8H(w, zero, w)
