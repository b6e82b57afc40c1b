// The kernels for tensor cores. After a change, run `go generate`.
//
// Like the portable kernels, each takes three allocations and a job, which has the offsets into them.
#include "warp.h"

#include "gemm.h"
#include "weights.h"

#include "linear.h"

KERNEL(256, 1) split(u8 *lines, const u8 *x, const u8 *unused, Splitting job) { splitInputs((u16 *)lines, x, job); }

#define UNPACK(SCHEME)                                                                          \
  KERNEL(256, 1) unpack_##SCHEME(u8 *dst, const u8 *unused, const u8 *weights, Unpacking job) { \
    unpack<SCHEME>(dst, weights, job);                                                          \
  }
UNPACK(NVFP4)
UNPACK(MXFP4)
UNPACK(MXFP8)

#define LINEAR_OF(SCHEME, TILES, EIGHTS, DOWN, ACROSS, AHEAD, BUFFERS, RESIDENT)                 \
  KERNEL(DOWN * ACROSS * 32, RESIDENT)                                                           \
  linear_##SCHEME##_##EIGHTS(u8 *dst, const u8 *lines, const u8 *weights, Linear job) {          \
    LinearGroup<SCHEME, TILES, EIGHTS, DOWN, ACROSS, AHEAD, BUFFERS> group(lines, weights, job); \
    group.multiplyAll();                                                                         \
    group.storeAll(dst);                                                                         \
  }
#define LINEAR_4(...) LINEAR_OF(NVFP4, __VA_ARGS__) LINEAR_OF(MXFP4, __VA_ARGS__)
#define LINEAR_8(...) LINEAR_OF(MXFP8, __VA_ARGS__) LINEAR_OF(FP8, __VA_ARGS__)
#define LINEAR(BITS, ...) LINEAR_##BITS(__VA_ARGS__)

#define GEMM_OF(TYPE, A_ALONG_K, B_ALONG_K, M, N, DEPTH, DOWN, ACROSS, STAGES, RESIDENT) \
  KERNEL(DOWN * ACROSS * 32, RESIDENT)                                                   \
  gemm_##TYPE##_##A_ALONG_K##_##B_ALONG_K(u8 *c, const u8 *a, const u8 *b, Gemm job) {   \
    gemm<TYPE, A_ALONG_K, B_ALONG_K, M, N, DEPTH, DOWN, ACROSS, STAGES>(c, a, b, job);   \
  }
#define GEMM_LAYOUTS(TYPE, ...)            \
  GEMM_OF(TYPE, false, false, __VA_ARGS__) \
  GEMM_OF(TYPE, false, true, __VA_ARGS__)  \
  GEMM_OF(TYPE, true, false, __VA_ARGS__)  \
  GEMM_OF(TYPE, true, true, __VA_ARGS__)
#define GEMM(...)                 \
  GEMM_LAYOUTS(BF16, __VA_ARGS__) \
  GEMM_LAYOUTS(HALF, __VA_ARGS__)

#include "shapes.h"
