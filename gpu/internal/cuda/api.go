package cuda

import (
	"fmt"
	"unsafe"

	"github.com/half/half/gpu/internal/driver"
)

type memory = driver.Memory

// api is the part of libcuda in use. A name without its _v2 resolves too, to an obsolete version.
type api struct {
	Init        func(flags uint32) status                          `c:"cuInit"`
	DeviceCount func(n *int32) status                              `c:"cuDeviceGetCount"`
	Device      func(device *int32, index int32) status            `c:"cuDeviceGet"`
	DeviceName  func(name []byte, size, device int32) status       `c:"cuDeviceGetName"`
	TotalMemory func(size *int64, device int32) status             `c:"cuDeviceTotalMem_v2"`
	Attribute   func(value *int32, attribute, device int32) status `c:"cuDeviceGetAttribute"`

	Retain     func(context *uintptr, device int32) status `c:"cuDevicePrimaryCtxRetain"`
	Release    func(device int32) status                   `c:"cuDevicePrimaryCtxRelease_v2"`
	Push       func(context uintptr) status                `c:"cuCtxPushCurrent_v2"`
	Pop        func(context *uintptr) status               `c:"cuCtxPopCurrent_v2"`
	WaitForAll func() status                               `c:"cuCtxSynchronize"`

	LoadModule   func(module *uintptr, ptx string) status             `c:"cuModuleLoadData"`
	UnloadModule func(module uintptr) status                          `c:"cuModuleUnload"`
	Function     func(f *uintptr, module uintptr, name string) status `c:"cuModuleGetFunction"`
	SetAttribute func(f uintptr, attribute, value int32) status       `c:"cuFuncSetAttribute"`

	Alloc        func(m *memory, size int) status                  `c:"cuMemAlloc_v2"`
	Free         func(m memory) status                             `c:"cuMemFree_v2"`
	AllocHost    func(p **byte, size int) status                   `c:"cuMemAllocHost_v2"`
	FreeHost     func(p *byte) status                              `c:"cuMemFreeHost"`
	AddressRange func(base *memory, size *uint64, m memory) status `c:"cuMemGetAddressRange_v2"`

	CreateStream  func(stream *uintptr, flags uint32) status `c:"cuStreamCreate"`
	DestroyStream func(stream uintptr) status                `c:"cuStreamDestroy_v2"`
	Wait          func(stream uintptr) status                `c:"cuStreamSynchronize"`

	Write func(dst memory, src []byte, size int, stream uintptr) status `c:"cuMemcpyHtoDAsync_v2"`
	Read  func(dst []byte, src memory, size int, stream uintptr) status `c:"cuMemcpyDtoHAsync_v2"`
	Copy  func(dst, src memory, size int, stream uintptr) status        `c:"cuMemcpyDtoDAsync_v2"`
	Fill  func(dst memory, value byte, size int, stream uintptr) status `c:"cuMemsetD8Async"`

	Launch func(f uintptr, groupsX, groupsY, groupsZ, threadsX, threadsY, threadsZ, shared uint32,
		stream uintptr, params []unsafe.Pointer, extra uintptr) status `c:"cuLaunchKernel"`
}

// A stream with this flag does not wait for another library's default stream.
const streamNonBlocking = 1

// streamPerThread is the handle of whichever stream belongs to the calling thread.
const streamPerThread = 2

const (
	capabilityMajor  = 75 // an attribute of a device
	maxDynamicShared = 8  // one of a function, which needs it to take over 48 KB
)

// A status is a CUresult.
type status int32

// causes explains the statuses that users meet. Those of the kind ErrNoDevice let Open go on to OpenCL.
// A driver that is there and broken has no kind, since the user would not expect a CPU to do its work.
var causes = map[status]struct {
	name, text string
	kind       error
}{
	1:   {"CUDA_ERROR_INVALID_VALUE", "an argument is invalid", nil},
	2:   {"CUDA_ERROR_OUT_OF_MEMORY", "the memory is taken, or too small", driver.ErrOutOfMemory},
	34:  {"CUDA_ERROR_STUB_LIBRARY", "libcuda.so.1 is the toolkit's stub, not a driver", driver.ErrNoDevice},
	46:  {"CUDA_ERROR_DEVICE_UNAVAILABLE", "another process has the GPU to itself", driver.ErrNoDevice},
	100: {"CUDA_ERROR_NO_DEVICE", "the driver sees no GPU", driver.ErrNoDevice},
	209: {"CUDA_ERROR_NO_BINARY_FOR_GPU", "the GPU is too old: it needs compute capability 7.5", driver.ErrNoDevice},
	218: {"CUDA_ERROR_INVALID_PTX", "the driver refuses the kernels, as it does for a GPU older than compute capability 7.5",
		driver.ErrNoDevice},
	221: {"CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "the driver's PTX compiler is not installed", nil},
	222: {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the driver is too old for the kernels", driver.ErrNoDevice},
	223: {"CUDA_ERROR_JIT_COMPILATION_DISABLED", "compiling PTX is turned off, as CUDA_DISABLE_PTX_JIT does", nil},
	400: {"CUDA_ERROR_INVALID_HANDLE", "the stream is not one of this device's primary context", nil},
	500: {"CUDA_ERROR_NOT_FOUND", "the driver knows no such memory or name", nil},
	700: {"CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel used a bad address, and the device stays unusable until the process ends", nil},
	802: {"CUDA_ERROR_SYSTEM_NOT_READY", "a service that the driver needs, such as the fabric manager, is not running", nil},
	803: {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "the driver's library and its kernel module differ in version", nil},
	804: {"CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "the forward-compatibility libcuda does not support this GPU", nil},
	999: {"CUDA_ERROR_UNKNOWN", "the driver has failed, as it may after a suspend until nvidia_uvm is loaded again", nil},
}

func (s status) Error() string {
	if cause, known := causes[s]; known {
		return fmt.Sprintf("%s (%s)", cause.text, cause.name)
	}
	return fmt.Sprintf("CUDA error %d", int32(s))
}

func (s status) Unwrap() error { return causes[s].kind }

// in returns nil for success.
func (s status) in(call string) error {
	if s == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", call, s)
}
