// A stand-in for libcuda and libcublas. NVIDIA's headers decide its symbols, signatures
// and constants. It keeps each thread's context, and passes the rest to Go.
#include <cublas_v2.h>
#include <cuda.h>
#include <stdint.h>

typedef uintptr_t word;
static word (*inGo)(const char *name, const word *args);
void fakeConnect(word (*callback)(const char *, const word *)) { inGo = callback; }

static __thread int contexts;
#define CONTEXT ((CUcontext)8)
#define PASS(...) return inGo(__func__, (word[16]){__VA_ARGS__})
#define IN_CONTEXT(...) if (!contexts) return CUDA_ERROR_INVALID_CONTEXT; PASS(__VA_ARGS__)
#define EXPECT(condition) if (!(condition)) return CUDA_ERROR_INVALID_VALUE

CUresult cuInit(unsigned flags) { EXPECT(!flags); PASS(); }
CUresult cuDeviceGetCount(int *n) { *n = 1; PASS(); }
CUresult cuDeviceGet(CUdevice *d, int index) { EXPECT(!index); *d = 7; PASS(); }
CUresult cuDeviceGetName(char *name, int size, CUdevice d) { EXPECT(d == 7); __builtin_strncpy(name, "Stand-in", size); PASS(); }
CUresult cuDeviceTotalMem(size_t *size, CUdevice d) { EXPECT(d == 7); *size = 1 << 30; PASS(); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute what, CUdevice d) {
  EXPECT(d == 7 && what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  PASS((word)value);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *c, CUdevice d) { EXPECT(d == 7); *c = CONTEXT; PASS(); }
CUresult cuDevicePrimaryCtxRelease(CUdevice d) { EXPECT(d == 7); PASS(); }
CUresult cuCtxPushCurrent(CUcontext c) { EXPECT(c == CONTEXT); contexts++; return 0; }
CUresult cuCtxPopCurrent(CUcontext *c) { EXPECT(contexts); contexts--, *c = CONTEXT; return 0; }
CUresult cuCtxSynchronize(void) { IN_CONTEXT(); }

CUresult cuModuleLoadData(CUmodule *m, const void *image) { IN_CONTEXT((word)m, (word)image); }
CUresult cuModuleUnload(CUmodule m) { IN_CONTEXT((word)m); }
CUresult cuModuleGetFunction(CUfunction *f, CUmodule m, const char *name) { IN_CONTEXT((word)f, (word)m, (word)name); }
CUresult cuFuncSetAttribute(CUfunction f, CUfunction_attribute what, int value) {
  EXPECT(what == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= 99 << 10); // as on sm_86
  IN_CONTEXT((word)f, value);
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t n) { EXPECT(n); IN_CONTEXT((word)p, n); }
CUresult cuMemFree(CUdeviceptr p) { IN_CONTEXT(p); }
CUresult cuMemAllocHost(void **p, size_t n) { EXPECT(n); IN_CONTEXT((word)p, n); }
CUresult cuMemFreeHost(void *p) { IN_CONTEXT((word)p); }
CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr p) { IN_CONTEXT((word)base, (word)size, p); }

CUresult cuStreamCreate(CUstream *s, unsigned flags) { EXPECT(flags == CU_STREAM_NON_BLOCKING); IN_CONTEXT((word)s); }
CUresult cuStreamDestroy(CUstream s) { IN_CONTEXT((word)s); }
CUresult cuStreamSynchronize(CUstream s) { IN_CONTEXT((word)s); }

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t n, CUstream s) { IN_CONTEXT((word)s, dst, (word)src, n); }
CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t n, CUstream s) { IN_CONTEXT((word)s, (word)dst, src, n); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t n, CUstream s) { IN_CONTEXT((word)s, dst, src, n); }
CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t n, CUstream s) { IN_CONTEXT((word)s, dst, value, n); }

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned tx, unsigned ty, unsigned tz,
                        unsigned shared, CUstream s, void **params, void **extra) {
  EXPECT(gx && gy == 1 && gz == 1 && tx && ty == 1 && tz == 1 && !extra);
  IN_CONTEXT((word)s, (word)f, gx, tx, shared, (word)params);
}

cublasStatus_t cublasCreate(cublasHandle_t *h) { IN_CONTEXT((word)h); }
cublasStatus_t cublasDestroy(cublasHandle_t h) { IN_CONTEXT((word)h); }
cublasStatus_t cublasSetStream(cublasHandle_t h, cudaStream_t s) { IN_CONTEXT((word)h, (word)s); }
cublasStatus_t cublasSetMathMode(cublasHandle_t h, cublasMath_t mode) {
  IN_CONTEXT((word)h, mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

// As in package kernels.
static int kindOf(cudaDataType t) { return t == CUDA_R_32F ? 0 : t == CUDA_R_16BF ? 1 : t == CUDA_R_16F ? 2 : -1; }

cublasStatus_t cublasGemmEx(cublasHandle_t h, cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k,
                            const void *alpha, const void *a, cudaDataType aType, int lda, const void *b,
                            cudaDataType bType, int ldb, const void *beta, void *c, cudaDataType cType, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  if (kindOf(aType) < 0 || bType != aType || (cType != CUDA_R_32F && cType != aType) ||
      compute != CUBLAS_COMPUTE_32F || algorithm != CUBLAS_GEMM_DEFAULT ||
      m < 1 || n < 1 || k < 1 || lda < (ta == CUBLAS_OP_N ? m : k) || ldb < (tb == CUBLAS_OP_N ? k : n) || ldc < m)
    return CUBLAS_STATUS_INVALID_VALUE;
  IN_CONTEXT((word)h, kindOf(aType), m, n, k, (word)alpha, (word)beta, (word)a, ta == CUBLAS_OP_T, lda,
             (word)b, tb == CUBLAS_OP_T, ldb, (word)c, ldc, kindOf(cType));
}
