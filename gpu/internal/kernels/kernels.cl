// The kernels, as OpenCL C 1.2 and as CUDA. After a change, run `go generate`.
//
// Each takes three allocations and a job, which has the offsets into them, since an
// OpenCL buffer is a handle. The Go twins of the structs say what their fields mean.
// Conversions use integers only: the hardware's own lose a NaN's sign and payload.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;

#define THREADS 256

#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
#define FN static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local
#define IN_SHARED __local
#define THREAD ((u32)get_local_id(0))
#define GROUP ((u32)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define CLZ(x) ((int)clz(x))
#define FMA(a, b, c) fma(a, b, c)
#define ATOMIC_MIN(p, v) atomic_min(p, v)
#define AS_FLOAT(b) as_float(b)
#define AS_BITS(f) as_uint(f)
#else
typedef u32 uint4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));
#define KERNEL extern "C" __attribute__((global, launch_bounds(THREADS, 2)))
#define FN static inline __attribute__((device, always_inline))
#define GLOBAL
#define SHARED __attribute__((shared))
#define IN_SHARED
#define THREAD ((u32)__nvvm_read_ptx_sreg_tid_x())
#define GROUP ((u32)__nvvm_read_ptx_sreg_ctaid_x())
#define BARRIER() __syncthreads()
#define CLZ(x) __builtin_clzg(x, 32)
#define FMA(a, b, c) __builtin_fmaf(a, b, c)
#define ATOMIC_MIN(p, v) __atomic_fetch_min(p, v, __ATOMIC_RELAXED)
#define AS_FLOAT(b) __builtin_bit_cast(float, b)
#define AS_BITS(f) __builtin_bit_cast(u32, f)
#endif

// Unrolled, so that arrays stay in registers.
#define EACH(j, n) _Pragma("unroll") for (int j = 0; j < (n); j++)
#define ROLLED _Pragma("unroll 1")

FN int imin(int a, int b) { return a < b ? a : b; }
FN int imax(int a, int b) { return a > b ? a : b; }
FN u32 umin(u32 a, u32 b) { return a < b ? a : b; }
FN u32 umax(u32 a, u32 b) { return a > b ? a : b; }

// ---- One value. It travels as the bits of a float32.

#define SIGN 0x80000000u
#define INF 0x7F800000u
#define HIDDEN 0x00800000u
#define QUIET 0x00400000u
#define BAD 0x80000000u // on a code whose value was outside the domain

enum { KIND_FLOAT32, KIND_BF16, KIND_HALF };
enum { ROUTE_KEEP, ROUTE_TOP_HALF, ROUTE_NEAREST_BF16, ROUTE_PLAIN, ROUTE_GENERAL };

typedef struct {
  int mantissa, minExp, lowest;
  u32 width, sign, zeroSign, largest, hasInf;
  u32 route, tie, biasPos, biasNeg, limitPos, limitNeg, overflow;
  u32 nan, nanSign, nanPayload, negative;
} Plan;

FN u32 fromHalf(u32 h) {
  u32 magnitude = h & 0x7FFF;
  // A subnormal is lifted until bit 10 leads. The biases differ by 127 - 15.
  int lift = imax(CLZ(magnitude) - (31 - 10), 0);
  u32 b = (magnitude << (23 - 10) << lift) + ((u32)(127 - 15 - lift) << 23);
  if (magnitude >= 0x7C00) b |= magnitude > 0x7C00 ? INF | QUIET : INF;
  return (magnitude ? b : 0) | (h << 16 & SIGN);
}

FN u32 fromCode(u32 code, Plan p) {
  u32 magnitude = code & ~p.sign, sign = code & p.sign ? SIGN : 0;
  if (sign && !magnitude && !p.zeroSign) return INF | QUIET;
  if (magnitude > p.largest) return sign | (p.hasInf && magnitude == p.largest + 1 ? INF : INF | QUIET);
  u32 count = magnitude + p.lowest;
  if (!count) return sign;
  int binade = imax((int)(count >> p.mantissa) - 1, 0);
  u32 significand = count - (binade << p.mantissa);
  int lift = CLZ(significand) - (31 - 23), exponent = p.minExp + binade + 23 - p.mantissa - lift;
  significand <<= lift;
  return sign | (exponent > 0 ? ((u32)(exponent - 1) << 23) + significand : significand >> (1 - exponent));
}

// Just under half of the last place, and its low bit, round to nearest even.
FN u32 nearestBF16(u32 b) { return ((b & ~SIGN) > INF ? b | QUIET : b + 0x7FFF + (b >> 16 & 1)) >> 16; }

// A significand has 24 bits, so shifts past 31 round as 31 does.
FN u32 shiftRounding(u32 significand, int shift, u32 b, Plan p) {
  shift = imin(shift, 31);
  return (significand + ((b & SIGN ? p.biasNeg : p.biasPos) >> (32 - shift)) + (significand >> shift & p.tie)) >> shift;
}

FN u32 limitAndSign(u32 count, u32 b, Plan p) {
  u32 code = umin(count, b & SIGN ? p.limitNeg : p.limitPos);
  return b & SIGN ? code | (code ? p.sign : p.zeroSign) : code;
}

// roundPlain is for ROUTE_PLAIN and a finite value in the domain. What is left of
// the exponent is shifted with the significand, and takes its carry.
FN u32 roundPlain(u32 b, Plan p) {
  u32 magnitude = b & ~SIGN;
  int exponent = imin(imax(magnitude >> 23, 1), p.minExp);
  return limitAndSign(shiftRounding(magnitude - ((exponent - 1) << 23), 23 - p.mantissa + p.minExp - exponent, b, p), b, p);
}

FN u32 roundAny(u32 b, Plan p) {
  u32 magnitude = b & ~SIGN, ones = (u32)((int)b >> 31);
  if (magnitude > INF) return p.nan | (ones & p.nanSign) | (b >> (23 - p.mantissa) & p.nanPayload);
  if (!p.sign && b > SIGN) return p.negative | BAD;
  if (magnitude == INF) return p.overflow | (ones & p.sign);
  int lift = imax(CLZ(magnitude) - (31 - 23), 0);
  u32 lifted = magnitude << lift;
  int exponent = (int)(lifted >> 23) - lift, normal = imax(exponent, p.minExp);
  u32 significand = umin(lifted, (lifted & (HIDDEN - 1)) | HIDDEN); // zero stays zero
  int count = ((normal - p.minExp) << p.mantissa) - p.lowest + (int)shiftRounding(significand, 23 - p.mantissa + normal - exponent, b, p);
  return limitAndSign(imax(count, 0), b, p);
}

FN u32 encode(u32 b, Plan p) {
  return p.route == ROUTE_KEEP ? b : p.route == ROUTE_NEAREST_BF16 ? nearestBF16(b) : roundAny(b, p);
}

// ---- Eight values, which are whole bytes at any width. The last thread has fewer.

FN void widen8(u32 *v, u32 kind) {
  if (kind == KIND_BF16) {
    EACH(j, 8) v[j] <<= 16;
  } else if (kind == KIND_HALF) {
    EACH(j, 8) v[j] = fromHalf(v[j]);
  }
}

FN int areOrdinary(const u32 *v, Plan p) {
  u32 mask = p.sign ? ~SIGN : ~0u, top = 0;
  EACH(j, 8) top = umax(top, v[j] & mask);
  return top < INF;
}

FN void encode8(u32 *codes, const u32 *v, Plan p) {
  if (p.route == ROUTE_KEEP) {
    EACH(j, 8) codes[j] = v[j];
  } else if (p.route == ROUTE_TOP_HALF) {
    EACH(j, 8) codes[j] = v[j] >> 16;
  } else if (p.route == ROUTE_NEAREST_BF16) {
    EACH(j, 8) codes[j] = nearestBF16(v[j]);
  } else if (p.route == ROUTE_PLAIN && areOrdinary(v, p)) {
    EACH(j, 8) codes[j] = roundPlain(v[j], p);
  } else {
    EACH(j, 8) codes[j] = roundAny(v[j], p);
  }
}

FN int isWhole(GLOBAL const u8 *p, int count, u32 alignment) { return count == 8 && ((u64)p & (alignment - 1)) == 0; }

FN void loadFloats(u32 *v, GLOBAL const u8 *src, int count, u32 kind) {
  if (!isWhole(src, count, 16)) {
    EACH(j, 8) v[j] = j >= count ? 0 : kind == KIND_FLOAT32 ? ((GLOBAL const u32 *)src)[j] : ((GLOBAL const u16 *)src)[j];
    return;
  }
  uint4 a = ((GLOBAL const uint4 *)src)[0];
  if (kind == KIND_FLOAT32) {
    uint4 b = ((GLOBAL const uint4 *)src)[1];
    v[0] = a.x, v[1] = a.y, v[2] = a.z, v[3] = a.w, v[4] = b.x, v[5] = b.y, v[6] = b.z, v[7] = b.w;
  } else {
    v[0] = a.x & 0xFFFF, v[1] = a.x >> 16, v[2] = a.y & 0xFFFF, v[3] = a.y >> 16;
    v[4] = a.z & 0xFFFF, v[5] = a.z >> 16, v[6] = a.w & 0xFFFF, v[7] = a.w >> 16;
  }
}

FN void loadCodes(u32 *codes, GLOBAL const u8 *src, int count, u32 width) {
  u64 bits = 0;
  if (width == 8 && isWhole(src, count, 8)) {
    bits = *(GLOBAL const u64 *)src;
  } else if (width == 4 && isWhole(src, count, 4)) {
    bits = *(GLOBAL const u32 *)src;
  } else if (width == 6 && isWhole(src, count, 2)) {
    EACH(j, 3) bits |= (u64)((GLOBAL const u16 *)src)[j] << 16 * j;
  } else {
    ROLLED for (u32 at = 0; at < count * width; at += 8) bits |= (u64)*src++ << at;
  }
  u32 low = (u32)bits, high = (u32)(bits >> 4 * width), mask = (1 << width) - 1;
  EACH(j, 4) codes[j] = low >> j * width & mask, codes[j + 4] = high >> j * width & mask;
}

// storeCodes keeps the unused bits of a last byte.
FN void storeCodes(GLOBAL u8 *dst, const u32 *codes, int count, u32 width) {
  u32 low = 0, high = 0;
  EACH(j, 4) low |= codes[j] << j * width, high |= codes[j + 4] << j * width;
  u64 bits = low | (u64)high << 4 * width;
  if (width == 8 && isWhole(dst, count, 8)) {
    *(GLOBAL u64 *)dst = bits;
  } else if (width == 4 && isWhole(dst, count, 4)) {
    *(GLOBAL u32 *)dst = (u32)bits;
  } else if (width == 6 && isWhole(dst, count, 2)) {
    EACH(j, 3) ((GLOBAL u16 *)dst)[j] = (u16)(bits >> 16 * j);
  } else {
    u32 left = count * width;
    ROLLED for (; left >= 8; left -= 8, bits >>= 8) *dst++ = (u8)bits;
    if (left) *dst = (u8)((*dst & ~0u << left) | ((u32)bits & ~(~0u << left)));
  }
}

FN void storeFour(GLOBAL u8 *dst, u32 x, u32 y, u32 z, u32 w) {
  uint4 v;
  v.x = x, v.y = y, v.z = z, v.w = w;
  *(GLOBAL uint4 *)dst = v;
}

FN void store8(GLOBAL u8 *dst, const u32 *v, int count, u32 width) {
  if (width <= 8) {
    storeCodes(dst, v, count, width);
  } else if (width == 16 && isWhole(dst, count, 16)) {
    storeFour(dst, v[0] | v[1] << 16, v[2] | v[3] << 16, v[4] | v[5] << 16, v[6] | v[7] << 16);
  } else if (width == 16) {
    EACH(j, 8) if (j < count) ((GLOBAL u16 *)dst)[j] = (u16)v[j];
  } else if (isWhole(dst, count, 16)) {
    storeFour(dst, v[0], v[1], v[2], v[3]);
    storeFour(dst + 16, v[4], v[5], v[6], v[7]);
  } else {
    EACH(j, 8) if (j < count) ((GLOBAL u32 *)dst)[j] = v[j];
  }
}

// takeFirstBad clears BAD from the codes. It returns the place of the first that had
// it, and sets *source from that place. Without any it returns 8.
FN int takeFirstBad(u32 *codes, const u32 *sources, u32 *source, u32 width) {
  u32 all = 0;
  int first = 8;
  EACH(j, 8) all |= codes[j];
  if (width <= 8 && all & BAD) {
    EACH(j, 8) {
      if (codes[7 - j] & BAD) first = 7 - j, *source = sources[7 - j];
      codes[7 - j] &= ~BAD;
    }
  }
  return first;
}

// report lowers a Fault to this index, if it is the first so far.
FN void report(GLOBAL u8 *fault, u32 index, u32 value) {
  GLOBAL u32 *words = (GLOBAL u32 *)fault;
  ROLLED for (int j = 0; j < 8; j++, value >>= 4) {
    if (ATOMIC_MIN(words + j, index << 4 | (value & 15)) >> 4 < index) return;
  }
}

// ---- Conversions

typedef struct {
  u64 dstAt, srcAt, faultAt;
  u32 n, kind;
  Plan from, to;
} Conversion;

// convert takes float32, BF16 or Half into anything.
KERNEL void convert(GLOBAL u8 *dst, GLOBAL const u8 *src, GLOBAL u8 *faults, Conversion job) {
  u32 eight = GROUP * THREADS + THREAD, values[8], codes[8], culprit = 0;
  int count = imin(job.n - eight * 8, 8);
  if (count <= 0) return;
  loadFloats(values, src + job.srcAt + eight * job.from.width, count, job.kind);
  widen8(values, job.kind);
  encode8(codes, values, job.to);
  int first = takeFirstBad(codes, values, &culprit, job.to.width);
  if (first < count) report(faults + job.faultAt, eight * 8 + first, culprit);
  store8(dst + job.dstAt + eight * job.to.width, codes, count, job.to.width);
}

#define TURNS 4

// look_up takes codes into anything. Each thread works out one code's result, and
// then takes several turns at the table, to repay that.
KERNEL void look_up(GLOBAL u8 *dst, GLOBAL const u8 *src, GLOBAL u8 *faults, Conversion job) {
  SHARED u32 table[THREADS];
  table[THREAD] = encode(fromCode(THREAD & ((1 << job.from.width) - 1), job.from), job.to);
  BARRIER();
  ROLLED for (int turn = 0; turn < TURNS; turn++) {
    u32 eight = (GROUP * TURNS + turn) * THREADS + THREAD, codes[8], results[8], culprit = 0;
    int count = imin(job.n - eight * 8, 8);
    if (count <= 0) break;
    loadCodes(codes, src + job.srcAt + eight * job.from.width, count, job.from.width);
    EACH(j, 8) results[j] = table[codes[j]];
    int first = takeFirstBad(results, codes, &culprit, job.to.width);
    if (first < count) report(faults + job.faultAt, eight * 8 + first, fromCode(culprit, job.from));
    store8(dst + job.dstAt + eight * job.to.width, results, count, job.to.width);
  }
}

// ---- Products. A group has a tile of c, and takes k a slab at a time.

#define TILE 128
#define DEPTH 16
#define PITCH (TILE + 4) // whole float4s, and a column spreads over the banks

typedef struct {
  u64 at, lineStep, depthStep;
} Operand;

typedef struct {
  u64 m, n, k;
  Operand a, b;
  u64 cAt, cStride;
  float alpha, beta;
  u32 kind, cKind;
  Plan c;
} Product;

typedef struct {
  u64 row, col;
  int rows, cols;
} Tile;

FN int atMost(u64 n, u32 most) { return (int)(n < most ? n : most); }

FN Tile groupTile(Product job) {
  u32 across = (u32)((job.n + TILE - 1) / TILE), down = GROUP / across;
  Tile t;
  t.row = (u64)down * TILE, t.col = (u64)(GROUP - down * across) * TILE;
  t.rows = atMost(job.m - t.row, TILE), t.cols = atMost(job.n - t.col, TILE);
  return t;
}

// A thread's share of a slab: 8 elements, placed so that neighbours read neighbours.
typedef struct {
  int line, depth, lineJump, depthJump;
} Share;

FN Share shareOf(Operand o) {
  int isAlongK = o.depthStep == 1;
  Share s;
  s.line = isAlongK ? THREAD / DEPTH : THREAD % TILE, s.lineJump = isAlongK ? THREADS / DEPTH : 0;
  s.depth = isAlongK ? THREAD % DEPTH : THREAD / TILE, s.depthJump = isAlongK ? 0 : THREADS / TILE;
  return s;
}

// fetch gives zeros past the operand's edges.
FN void fetch(u32 *v, GLOBAL const u8 *base, Operand o, u64 line, int lines, u64 depth, int depths, u32 kind) {
  Share s = shareOf(o);
  u64 at = (line + s.line) * o.lineStep + (depth + s.depth) * o.depthStep, jump = s.lineJump * o.lineStep + s.depthJump * o.depthStep;
  int count = s.line >= lines || s.depth >= depths ? 0
              : s.lineJump ? (u32)(lines - s.line - 1) / (THREADS / DEPTH) + 1
                           : (u32)(depths - s.depth - 1) / (THREADS / TILE) + 1;
  if (kind == KIND_FLOAT32) {
    EACH(j, 8) v[j] = j < count ? ((GLOBAL const u32 *)(base + o.at))[at + j * jump] : 0;
  } else {
    EACH(j, 8) v[j] = j < count ? ((GLOBAL const u16 *)(base + o.at))[at + j * jump] : 0;
  }
}

FN void stash(IN_SHARED float *slab, u32 *v, Operand o, u32 kind) {
  Share s = shareOf(o);
  widen8(v, kind);
  EACH(j, 8) slab[s.depth * PITCH + s.line + j * (s.depthJump * PITCH + s.lineJump)] = AS_FLOAT(v[j]);
}

// A thread has two runs of four lines, half a tile apart, so that a warp's reads are contiguous.
FN int lineOf(int thread, int j) { return j / 4 * (TILE / 2) + thread * 4 + j % 4; }

FN void readLines(float *v, IN_SHARED const float *line, int thread) {
  float4 a = *(IN_SHARED const float4 *)(line + lineOf(thread, 0)), b = *(IN_SHARED const float4 *)(line + lineOf(thread, 4));
  v[0] = a.x, v[1] = a.y, v[2] = a.z, v[3] = a.w, v[4] = b.x, v[5] = b.y, v[6] = b.z, v[7] = b.w;
}

// blend sets an element of c to alpha·sum + beta·c, rounded once.
FN void blend(GLOBAL u8 *c, u64 row, u64 col, float sum, int hasSum, Product job) {
  GLOBAL u32 *wide = (GLOBAL u32 *)(c + job.cAt) + row * job.cStride + col;
  GLOBAL u16 *narrow = (GLOBAL u16 *)(c + job.cAt) + row * job.cStride + col;
  float result = hasSum ? job.alpha * sum : 0;
  if (job.beta != 0) {
    u32 bits = job.cKind == KIND_FLOAT32 ? *wide : job.cKind == KIND_BF16 ? (u32)*narrow << 16 : fromHalf(*narrow);
    result = hasSum ? FMA(job.beta, AS_FLOAT(bits), result) : job.beta * AS_FLOAT(bits);
  }
  u32 code = encode(AS_BITS(result), job.c);
  if (job.cKind == KIND_FLOAT32) *wide = code;
  else *narrow = (u16)code;
}

// gemm sums in order of k, which is not 0, 8×8 sums a thread.
// It fetches each slab while it multiplies the one before.
KERNEL void gemm(GLOBAL u8 *c, GLOBAL const u8 *a, GLOBAL const u8 *b, Product job) {
  SHARED float slabA[DEPTH * PITCH] __attribute__((aligned(16)));
  SHARED float slabB[DEPTH * PITCH] __attribute__((aligned(16)));
  Tile tile = groupTile(job);
  int x = THREAD % 16, y = THREAD / 16;
  u32 nextA[8], nextB[8];
  float sums[8][8], left[8], right[8];
  EACH(i, 8) EACH(j, 8) sums[i][j] = 0;

  fetch(nextA, a, job.a, tile.row, tile.rows, 0, atMost(job.k, DEPTH), job.kind);
  fetch(nextB, b, job.b, tile.col, tile.cols, 0, atMost(job.k, DEPTH), job.kind);
  u64 done = 0;
  ROLLED do {
    stash(slabA, nextA, job.a, job.kind);
    stash(slabB, nextB, job.b, job.kind);
    BARRIER();
    done += atMost(job.k - done, DEPTH);
    fetch(nextA, a, job.a, tile.row, tile.rows, done, atMost(job.k - done, DEPTH), job.kind);
    fetch(nextB, b, job.b, tile.col, tile.cols, done, atMost(job.k - done, DEPTH), job.kind);
    _Pragma("unroll 4") for (int l = 0; l < DEPTH; l++) {
      readLines(left, slabA + l * PITCH, y);
      readLines(right, slabB + l * PITCH, x);
      EACH(i, 8) EACH(j, 8) sums[i][j] = FMA(left[i], right[j], sums[i][j]);
    }
    BARRIER(); // before the slabs are overwritten
  } while (done < job.k);

  // The sums move up, since registers cannot be indexed and 64 copies of blend are too many.
  ROLLED for (int row = 0; row < 8 && lineOf(y, row) < tile.rows; row++) {
    ROLLED for (int col = 0; col < 8 && lineOf(x, col) < tile.cols; col++) {
      blend(c, tile.row + lineOf(y, row), tile.col + lineOf(x, col), sums[0][0], 1, job);
      EACH(j, 7) sums[0][j] = sums[0][j + 1];
    }
    EACH(i, 7) EACH(j, 8) sums[i][j] = sums[i + 1][j];
  }
}

// finish blends float32 sums, which job.a describes, into c. If k is 0 it has none. It reads 8 rows ahead.
KERNEL void finish(GLOBAL u8 *c, GLOBAL const u8 *a, GLOBAL const u8 *unused, Product job) {
  Tile tile = groupTile(job);
  int col = THREAD % TILE;
  float sums[8];
  if (col >= tile.cols) return;
  ROLLED for (int first = THREAD / TILE * 8; first < tile.rows; first += THREADS / TILE * 8) {
    int rows = imin(tile.rows - first, 8);
    EACH(i, 8) sums[i] = job.k && i < rows ? ((GLOBAL const float *)(a + job.a.at))[(tile.row + first + i) * job.a.lineStep + tile.col + col] : 0;
    ROLLED for (int row = 0; row < rows; row++) {
      blend(c, tile.row + first + row, tile.col + col, sums[0], job.k != 0, job);
      EACH(i, 7) sums[i] = sums[i + 1];
    }
  }
}
