//go:build linux && (amd64 || arm64)

package cuda

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tools"
)

func TestHeaders(t *testing.T) {
	constants := map[string]int64{
		"CU_STREAM_NON_BLOCKING": streamNonBlocking, "CUBLAS_OP_N": opNone, "CUBLAS_OP_T": opTranspose,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR": capabilityMajor, "(long)CU_STREAM_PER_THREAD": streamPerThread,
		"CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES": maxDynamicShared,

		"CUBLAS_COMPUTE_32F": compute32F, "CUBLAS_GEMM_DEFAULT": gemmDefault,
		"CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION": noReducedPrecision,

		"CUDA_R_32F": int64(dataTypes[kernels.Float32]), "CUDA_R_16F": int64(dataTypes[kernels.Half]),
		"CUDA_R_16BF":                int64(dataTypes[kernels.BF16]),
		"CUBLAS_STATUS_ALLOC_FAILED": int64(allocFailed), "CUBLAS_STATUS_ARCH_MISMATCH": int64(archMismatch),
		"CUBLAS_STATUS_NOT_SUPPORTED": int64(notSupported), "CUBLAS_STATUS_LICENSE_ERROR": int64(lastStatus),
	}
	for status, cause := range causes {
		constants[cause.name] = int64(status)
	}
	tools.CheckHeaders(t, "#include <cuda.h>\n#include <cublas_v2.h>", tools.Toolkit(t, tools.Headers),
		constants, reflect.TypeFor[api](), reflect.TypeFor[blasAPI]())
}

func TestNVIDIAsStubsHaveEverySymbol(t *testing.T) {
	stubs := tools.Toolkit(t, tools.Stubs)
	_, err := driver.Load[api](stubs + "/libcuda.so")
	assert.NoError(t, err)
	_, err = driver.Load[blasAPI](stubs + "/libcublas.so")
	assert.NoError(t, err)
	_, err = driver.Load[blasAPI](stubs + "/libcuda.so")
	assert.ErrorContains(t, err, "is too old")
}
