// The portable kernels compile as OpenCL C 1.2 and as CUDA. Their files are read as one, in the
// order that kernels.go gives. After a change, run `go generate`.
//
// Each takes three allocations and a job, which has the offsets into them, since an
// OpenCL buffer is a handle. The Go twins of the structs say what their fields mean.
// Conversions are not the hardware's own, which lose a NaN's sign and payload.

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
