// What the kernels need from sm_80, without NVIDIA's headers.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;

// A Four is the 16 bytes that one instruction can move.
struct __attribute__((aligned(16))) Four {
  u32 v[4];
};

// EACH is unrolled, so that arrays stay in registers.
#define EACH(j, n) _Pragma("unroll") for (int j = 0; j < (n); j++)
#define ROLLED _Pragma("unroll 1")

#define FN static inline __attribute__((device, always_inline))
#define KERNEL(threads, resident) extern "C" __attribute__((global, launch_bounds(threads, resident))) void
#define THREAD ((u32)__nvvm_read_ptx_sreg_tid_x())
#define GROUP ((u32)__nvvm_read_ptx_sreg_ctaid_x())
#define LANE (THREAD % 32)
#define WARP (THREAD / 32)
#define BARRIER() __syncthreads()
#define AS_FLOAT(b) __builtin_bit_cast(float, (u32)(b))
#define AS_BITS(f) __builtin_bit_cast(u32, (float)(f))
#define FMA(a, b, c) __builtin_fmaf(a, b, c)

FN int imin(int a, int b) { return a < b ? a : b; }
FN int imax(int a, int b) { return a > b ? a : b; }
FN u32 umin(u32 a, u32 b) { return a < b ? a : b; }
FN bool isFinite(float x) { return (AS_BITS(x) & 0x7F800000) != 0x7F800000; }

// ---- Elements

enum Type : u32 { FLOAT32, BF16, HALF }; // as kernels.Kind

FN u32 loadBits(const u8 *base, u64 index, Type type) {
  return type == FLOAT32 ? ((const u32 *)base)[index] : ((const u16 *)base)[index];
}

FN float valueOf(u32 bits, Type type) {
  float ofHalf;
  asm("cvt.f32.f16 %0,%1;" : "=f"(ofHalf) : "h"((u16)bits));
  return type == HALF ? ofHalf : AS_FLOAT(type == BF16 ? bits << 16 : bits);
}

// store rounds to nearest even. It loses a NaN's sign and payload, which no product promises.
FN void store(u8 *base, u64 index, Type type, float value) {
  u16 asBF16, asHalf;
  asm("cvt.rn.bf16.f32 %0,%1;" : "=h"(asBF16) : "f"(value));
  asm("cvt.rn.f16.f32 %0,%1;" : "=h"(asHalf) : "f"(value));
  if (type == FLOAT32) {
    ((float *)base)[index] = value;
  } else {
    ((u16 *)base)[index] = type == BF16 ? asBF16 : asHalf;
  }
}

// A pair is two 16-bit values in a word. BOTH times one value has it in both halves.
constexpr u32 BOTH = 0x10001;

// timesPair is two BF16 products, with subnormals kept. sm_80 has only the fused form, so it adds -0.
FN u32 timesPair(u32 a, u32 b) {
  u32 product;
  asm("fma.rn.bf16x2 %0,%1,%2,%3;" : "=r"(product) : "r"(a), "r"(b), "r"(0x8000 * BOTH));
  return product;
}

// byteInBoth puts one byte of a word at the bottom of both halves. The selector's 4s pick zeros.
FN u32 byteInBoth(u32 word, u32 byte) { return __nvvm_prmt(word, 0, 0x4040 + byte * 0x0101); }

// ---- Tensor cores

#define MMA(type)                                                             \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 " \
               "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"           \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])   \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// multiply has a warp do sums += a·b, for a of 16×16 and b of 16×8. With g = LANE/4 and t = LANE%4:
//
//   a[0] is row g, columns 2t and 2t+1; a[1] is 8 rows on, a[2] is 8 columns on, and a[3] is both.
//   b[0] is column g, rows 2t and 2t+1; b[1] is 8 rows on.
//   sums has the two places of a[0], and then those of a[1].
template <Type TYPE> FN void multiply(float *sums, const u32 *a, const u32 *b) {
  if constexpr (TYPE == BF16) {
    MMA("bf16");
  } else {
    MMA("f16");
  }
}

// ---- Shared memory. Places in it are offsets in bytes.

extern __attribute__((shared)) Four shared[];

FN u32 sharedAddress(u32 at) { return (u32)(u64)(__attribute__((address_space(3))) Four *)shared + at; }

#define LDMATRIX(order)                                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0,%1,%2,%3},[%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                        \
               : "r"(sharedAddress(at))                                                \
               : "memory")

// loadMatrices has lanes 8i to 8i+7 name the rows of an 8×8 matrix. r[i] gets row g, columns 2t and 2t+1
// of that matrix, or of its transpose.
template <bool IS_TRANSPOSED> FN void loadMatrices(u32 *r, u32 at) {
  if constexpr (IS_TRANSPOSED) {
    LDMATRIX(".trans");
  } else {
    LDMATRIX("");
  }
}

// startCopy takes size bytes into shared memory, and fills up to 16 with zeros. They are there once awaited.
FN void startCopy(u32 at, const void *src, int size) {
  asm volatile("cp.async.cg.shared.global [%0],[%1],16,%2;" ::"r"(sharedAddress(at)), "l"(src), "r"(size) : "memory");
}

FN void endBatch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int BATCHES> FN void awaitAllBut() { asm volatile("cp.async.wait_group %0;" ::"n"(BATCHES) : "memory"); }

// ---- Global memory. These are volatile so that a load stays ahead of the work that hides it.

#define LOAD_FOUR(hint)                                                             \
  asm volatile("ld.global.nc" hint ".v4.u32 {%0,%1,%2,%3},[%4];"                    \
               : "=r"(four.v[0]), "=r"(four.v[1]), "=r"(four.v[2]), "=r"(four.v[3]) \
               : "l"(p))

// readOnce leaves L1 to the inputs.
FN Four readOnce(const void *p) {
  Four four;
  LOAD_FOUR(".L1::no_allocate");
  return four;
}

FN Four readCached(const void *p) {
  Four four;
  LOAD_FOUR("");
  return four;
}

FN u32 readWord(const u32 *p) {
  u32 word;
  asm volatile("ld.global.nc.u32 %0,[%1];" : "=r"(word) : "l"(p));
  return word;
}
