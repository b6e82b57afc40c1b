package opencl

import (
	"fmt"

	"github.com/half/half/gpu/internal/driver"
)

type memory = driver.Memory

// api is the part of OpenCL 1.2 in use. No call is given events or callbacks.
type api struct {
	Platforms  func(room uint32, ids []uintptr, count *uint32) status                                `c:"clGetPlatformIDs"`
	Devices    func(platform uintptr, kind uint64, room uint32, ids []uintptr, count *uint32) status `c:"clGetDeviceIDs"`
	DeviceInfo func(device uintptr, name uint32, room int, value []byte, size *int) status           `c:"clGetDeviceInfo"`

	CreateContext func(properties []uintptr, count uint32, devices *uintptr, notify, data uintptr, s *status) uintptr `c:"clCreateContext"`
	CreateProgram func(context uintptr, count uint32, texts **byte, sizes *int, s *status) uintptr                    `c:"clCreateProgramWithSource"`
	CreateKernel  func(program uintptr, name string, s *status) uintptr                                               `c:"clCreateKernel"`
	CreateQueue   func(context, device uintptr, properties uint64, s *status) uintptr                                 `c:"clCreateCommandQueue"`
	CreateBuffer  func(context uintptr, flags uint64, size int, host uintptr, s *status) memory                       `c:"clCreateBuffer"`

	ReleaseContext func(uintptr) status `c:"clReleaseContext"`
	ReleaseProgram func(uintptr) status `c:"clReleaseProgram"`
	ReleaseKernel  func(uintptr) status `c:"clReleaseKernel"`
	ReleaseQueue   func(uintptr) status `c:"clReleaseCommandQueue"`
	ReleaseBuffer  func(memory) status  `c:"clReleaseMemObject"`

	Build     func(program uintptr, count uint32, devices *uintptr, options string, notify, data uintptr) status `c:"clBuildProgram"`
	BuildInfo func(program, device uintptr, name uint32, room int, value []byte, size *int) status               `c:"clGetProgramBuildInfo"`
	SetArg    func(kernel uintptr, index uint32, size int, value []byte) status                                  `c:"clSetKernelArg"`
	Flush     func(queue uintptr) status                                                                         `c:"clFlush"`
	Finish    func(queue uintptr) status                                                                         `c:"clFinish"`

	Write func(queue uintptr, dst memory, blocks uint32, at uint64, size int, src []byte, _ uint32, _, _ uintptr) status       `c:"clEnqueueWriteBuffer"`
	Read  func(queue uintptr, src memory, blocks uint32, at uint64, size int, dst []byte, _ uint32, _, _ uintptr) status       `c:"clEnqueueReadBuffer"`
	Copy  func(queue uintptr, src, dst memory, srcAt, dstAt uint64, size int, _ uint32, _, _ uintptr) status                   `c:"clEnqueueCopyBuffer"`
	Fill  func(queue uintptr, dst memory, pattern []byte, patternSize int, at uint64, size int, _ uint32, _, _ uintptr) status `c:"clEnqueueFillBuffer"`

	Map    func(queue uintptr, m memory, blocks uint32, flags, at uint64, size int, _ uint32, _, _ uintptr, s *status) *byte `c:"clEnqueueMapBuffer"`
	Unmap  func(queue uintptr, m memory, p *byte, _ uint32, _, _ uintptr) status                                             `c:"clEnqueueUnmapMemObject"`
	Launch func(queue, kernel uintptr, dimensions uint32, offset, threads, groupSize *int, _ uint32, _, _ uintptr) status    `c:"clEnqueueNDRangeKernel"`
}

const (
	deviceTypeGPU, deviceTypeAll             = 4, 0xFFFFFFFF
	deviceType, deviceMemorySize, deviceName = 0x1000, 0x101F, 0x102B
	contextPlatform, programBuildLog         = 0x1084, 0x1183
	memReadWrite, memAllocHost               = 1, 16
	mapReadWrite                             = 3
)

// A status is an error code.
type status int32

var causes = map[status]struct {
	name string
	kind error
}{
	-2:  {"CL_DEVICE_NOT_AVAILABLE", driver.ErrNoDevice},
	-3:  {"CL_COMPILER_NOT_AVAILABLE", driver.ErrNoDevice},
	-4:  {"CL_MEM_OBJECT_ALLOCATION_FAILURE", driver.ErrOutOfMemory},
	-5:  {"CL_OUT_OF_RESOURCES", nil},
	-6:  {"CL_OUT_OF_HOST_MEMORY", driver.ErrOutOfMemory},
	-11: {"CL_BUILD_PROGRAM_FAILURE", nil},
	-43: {"CL_INVALID_BUILD_OPTIONS", driver.ErrNoDevice}, // older than 1.2
	-54: {"CL_INVALID_WORK_GROUP_SIZE", driver.ErrNoDevice},
	-61: {"CL_INVALID_BUFFER_SIZE", driver.ErrOutOfMemory},
}

func (s status) Error() string {
	switch cause := causes[s]; {
	case cause.kind != nil:
		return fmt.Sprintf("%v (%s)", cause.kind, cause.name)
	case cause.name != "":
		return cause.name
	}
	return fmt.Sprintf("OpenCL error %d", int32(s))
}

func (s status) Unwrap() error { return causes[s].kind }

// in returns nil for success.
func (s status) in(call string) error {
	if s == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", call, s)
}
