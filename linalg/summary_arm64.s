//go:build !purego

#include "kinds_arm64.h"

// summary_simd.go has the contracts.

#define out 0
#define xs 1
#define left 2
#define option 3

#define VALUE(sum, v) FADD_4S(sum, sum, v)
#define SQUARE(sum, v) FMLA_4S(sum, v, v)

#define GROUP(TERM, READ, sum) \
	READ(xs, 24, 25) \
	TERM(sum, 24)    \
	TERM(sum+1, 25)

#define BLOCKS(loop, TERM, READ) \
loop:                    \
	GROUP(TERM, READ, 0) \
	GROUP(TERM, READ, 2) \
	GROUP(TERM, READ, 4) \
	GROUP(TERM, READ, 6) \
	SUBS $32, R(left)    \
	BGT  loop

#define TOTAL(READ) \
	CBNZ  R(option), squares      \
	BLOCKS(values, VALUE, READ)   \
	B     done                    \
	BLOCKS(squares, SQUARE, READ) \
done:                             \
	SUM_LANES(0, 1, 2, 3)         \
	SUM_LANES(4, 5, 6, 7)         \
	FADD_4S(0, 0, 4)              \
	FADDP_4S(0, 0, 0)             \
	FADDP_4S(0, 0, 0)             \
	FMOVS F0, 0(R(out))           \
	RET

TEXT ·totalSIMD(SB), NOSPLIT, $0-33
	MOVD  sum+0(FP), R(out)
	MOVD  x+8(FP), R(xs)
	MOVD  n+16(FP), R(left)
	MOVD  k+24(FP), R(scratch)
	MOVBU squares+32(FP), R(option)
	ZERO8(0)
	BY_KIND(scratch, totalHalf<>, totalBF16<>, totalFloat32<>)

TEXT totalHalf<>(SB), NOSPLIT, $0
	TOTAL(READ_HALF)

TEXT totalBF16<>(SB), NOSPLIT, $0
	TOTAL(READ_BF16)

TEXT totalFloat32<>(SB), NOSPLIT, $0
	TOTAL(READ_FLOAT32)

#define KEEP_EXTREME(PICK, v) \
	PICK(5, 3, 4) \
	PICK(v, v, 5)

#define EXTREMES(loop, LOWEST, HIGHEST, HIGHEST_SIGNED) \
loop:                               \
	LDP_Q_POST(3, 4, xs, 32)        \
	KEEP_EXTREME(LOWEST, 0)         \
	KEEP_EXTREME(HIGHEST, 1)        \
	KEEP_EXTREME(HIGHEST_SIGNED, 2) \
	SUBS $32, R(left)               \
	BGT  loop                       \
	STP_Q(0, 1, out, 0)             \
	STR_Q(2, out, 32)               \
	RET

TEXT ·extremesSIMD(SB), NOSPLIT, $0-32
	MOVD found+0(FP), R(out)
	MOVD x+8(FP), R(xs)
	MOVD size+16(FP), R(left)
	MOVD width+24(FP), R(option)
	LDR_Q(0, xs, 0)
	MOV_16B(1, 0)
	MOV_16B(2, 0)
	TBZ  $1, R(option), words
	EXTREMES(halfWords, UMIN_8H, UMAX_8H, SMAX_8H)
	EXTREMES(words, UMIN_4S, UMAX_4S, SMAX_4S)
