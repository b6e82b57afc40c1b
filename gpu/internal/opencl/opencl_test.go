//go:build linux && (amd64 || arm64)

package opencl

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tools"
)

func TestHeaders(t *testing.T) {
	tools.File(t, "/usr/include/CL/cl.h", "apt-get install opencl-c-headers")
	constants := map[string]int64{
		"CL_DEVICE_TYPE_GPU": deviceTypeGPU, "CL_DEVICE_TYPE_ALL": deviceTypeAll, "CL_DEVICE_TYPE": deviceType,
		"CL_DEVICE_GLOBAL_MEM_SIZE": deviceMemorySize, "CL_DEVICE_NAME": deviceName, "CL_CONTEXT_PLATFORM": contextPlatform,
		"CL_PROGRAM_BUILD_LOG": programBuildLog, "CL_MEM_READ_WRITE": memReadWrite, "CL_MEM_ALLOC_HOST_PTR": memAllocHost,
		"(CL_MAP_READ | CL_MAP_WRITE)": mapReadWrite,
	}
	for status, cause := range causes {
		constants[cause.name] = int64(status)
	}
	tools.CheckHeaders(t, "#define CL_TARGET_OPENCL_VERSION 120\n#include <CL/cl.h>",
		"/usr/include", constants, reflect.TypeFor[api]())
}

// countObjects counts what is made and not yet released, by kind.
func countObjects(t *testing.T) map[string]int {
	cl, _ := load()
	original, live := *cl, map[string]int{}
	t.Cleanup(func() { *cl = original })
	for field, value := range reflect.ValueOf(cl).Elem().Fields() {
		call := reflect.ValueOf(original).FieldByIndex(field.Index)
		for verb, change := range map[string]int{"Create": 1, "Release": -1, "Map": 1, "Unmap": -1} {
			if kind, found := strings.CutPrefix(field.Name, verb); found {
				value.Set(reflect.MakeFunc(field.Type, func(args []reflect.Value) []reflect.Value {
					live[kind] += change
					return call.Call(args)
				}))
			}
		}
	}
	return live
}

func TestNothingLeaks(t *testing.T) {
	_, err := Devices()
	tools.Need(t, err, "apt-get install pocl-opencl-icd")
	live := countObjects(t)
	d, err := Open(0)
	require.NoError(t, err)
	q, errQueue := d.NewQueue()
	m, errMemory := d.Alloc(8)
	pinned, free, errPinned := d.AllocPinned(8)
	require.NoError(t, errors.Join(errQueue, errMemory, errPinned))

	start := driver.Address{Memory: m}
	launch := func() error {
		return q.Launch(kernels.Convert, 1, [3]driver.Memory{m, m, m}, driver.Bytes(make([]kernels.Conversion, 1)))
	}
	require.NoError(t, errors.Join(launch(), launch(), q.Fill(start, 8, 1), q.Fill(start, 2, 2),
		q.Copy(start.Plus(5), start.Plus(1), 2), q.Read(pinned, start), q.Wait()))
	assert.Equal(t, []byte{2, 2, 1, 1, 1, 2, 1, 1}, pinned)

	require.NoError(t, errors.Join(free(), d.Free(m), q.Close(), d.Close()))
	assert.Equal(t, map[string]int{"": 0, "Buffer": 0, "Context": 0, "Kernel": 0, "Program": 0, "Queue": 0}, live)
}

func TestMemoryThatFailsAtFirstUseIsRefused(t *testing.T) {
	_, err := Devices()
	tools.Need(t, err, "apt-get install pocl-opencl-icd")
	live := countObjects(t)
	d, err := Open(0)
	require.NoError(t, err)
	cl, _ := load()
	const allocationFailure = -4
	cl.Fill = func(uintptr, memory, []byte, int, uint64, int, uint32, uintptr, uintptr) status {
		return allocationFailure
	}
	_, err = d.Alloc(1 << 20)
	assert.ErrorIs(t, err, driver.ErrOutOfMemory)
	assert.Zero(t, live["Buffer"])
	require.NoError(t, d.Close())
}
