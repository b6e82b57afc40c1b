package opencl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/half/half/gpu/internal/driver"
)

// A listed device belongs to a platform, which is one vendor's driver.
type listed struct {
	driver.Info
	platform, id uintptr
}

var load = sync.OnceValues(func() (*api, error) { return driver.Load[api]("libOpenCL.so.1") })

// list asks once: the loader never looks again, and PoCL fails if it is started from two threads.
var list = sync.OnceValues(func() ([]listed, error) {
	cl, err := load()
	if err != nil {
		return nil, err
	}
	var gpus, others []listed
	for _, platform := range handles(cl.Platforms) {
		for _, id := range handles(func(room uint32, ids []uintptr, count *uint32) status {
			return cl.Devices(platform, deviceTypeAll, room, ids, count)
		}) {
			if d := (listed{describe(cl, id), platform, id}); d.IsGPU {
				gpus = append(gpus, d)
			} else {
				others = append(others, d)
			}
		}
	}
	if gpus == nil && others == nil {
		return nil, errors.New("no installed driver has a device")
	}
	return slices.Concat(gpus, others), nil
})

// handles gives none on failure, since one vendor's broken driver must not hide another's.
func handles(get func(room uint32, ids []uintptr, count *uint32) status) []uintptr {
	var count uint32
	if get(0, nil, &count) != 0 || count == 0 {
		return nil
	}
	ids := make([]uintptr, count)
	if get(count, ids, nil) != 0 {
		return nil
	}
	return ids
}

func describe(cl *api, id uintptr) driver.Info {
	get := func(name uint32) []byte {
		value := make([]byte, 1024)
		_ = cl.DeviceInfo(id, name, len(value), value, nil) // or it stays zero
		return value
	}
	return driver.Info{
		Name:   text(get(deviceName)),
		Memory: int64(binary.NativeEndian.Uint64(get(deviceMemorySize))),
		IsGPU:  binary.NativeEndian.Uint64(get(deviceType))&deviceTypeGPU != 0,
	}
}

func text(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(bytes.TrimSpace(b))
}

// Devices lists every vendor's devices, GPUs first.
func Devices() (all []driver.Info, err error) {
	devices, err := list()
	for _, d := range devices {
		all = append(all, d.Info)
	}
	return all, err
}
