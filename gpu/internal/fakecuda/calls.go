//go:build linux && (amd64 || arm64)

package fakecuda

import (
	"bytes"
	"errors"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/half/half/gpu/internal/ptx"
)

// A word is an argument or a status, as fake.c passes it.
type word uint64

const (
	success        word = 0
	invalidValue   word = 1
	outOfMemory    word = 2
	invalidPTX     word = 218
	invalidHandle  word = 400
	notFound       word = 500
	illegalAddress word = 700
)

func at[T comparable](address word) *T { return *(**T)(unsafe.Pointer(&address)) }

func hostBytes(address, n word) []byte { return unsafe.Slice(at[byte](address), n) }

func (d *Driver) call(symbol string, a *[16]word) word {
	name := strings.TrimSuffix(symbol, "_v2")
	d.Calls[name]++
	if d.Fail != nil {
		if status := d.Fail(name); status != 0 {
			return word(status)
		}
	}
	if d.Drop != nil && d.Drop(name) {
		return success
	}
	switch name {
	case "cuDeviceGetAttribute":
		*at[int32](a[0]) = d.Generation
	case "cuDevicePrimaryCtxRetain":
		d.contexts++
	case "cuDevicePrimaryCtxRelease":
		d.contexts--
	case "cuModuleLoadData":
		return d.loadModule(a[0], unix.BytePtrToString(at[byte](a[1])))
	case "cuModuleUnload":
		return d.release(a[0], "module")
	case "cuModuleGetFunction":
		return d.findFunction(a[0], a[1], unix.BytePtrToString(at[byte](a[2])))
	case "cuFuncSetAttribute":
		d.functions[a[0]].mostShared = int(a[1])
	case "cuMemAlloc", "cuMemFree", "cuMemAllocHost", "cuMemFreeHost", "cuMemGetAddressRange":
		return d.manageMemory(name, a)
	case "cuStreamCreate":
		d.streams[d.create(a[0], "stream")] = nil
	case "cuStreamDestroy":
		d.drain(a[0])
		delete(d.streams, a[0])
		return d.release(a[0], "stream")
	case "cuStreamSynchronize":
		return d.drain(a[0])
	case "cuCtxSynchronize":
		for stream := range d.streams {
			d.drain(stream)
		}
		return d.fault
	case "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyDtoDAsync", "cuMemsetD8Async":
		return d.queue(a[0], d.copier(name, a[1], a[2], a[3]))
	case "cuLaunchKernel":
		return d.launch(a[0], d.functions[a[1]], ptx.Grid{Groups: int(a[2]), Threads: int(a[3]), Shared: int(a[4])}, a[5])
	case "cublasCreate", "cublasDestroy", "cublasSetStream", "cublasSetMathMode", "cublasGemmEx":
		return d.callBLAS(name, a)
	}
	return success
}

func (d *Driver) create(result word, what string) word {
	d.handles++
	*at[word](result), d.live[d.handles] = d.handles, what
	return d.handles
}

func (d *Driver) release(handle word, what string) word {
	if d.live[handle] != what {
		d.t.Errorf("%#x is released, but is no %s", handle, what)
		return invalidHandle
	}
	delete(d.live, handle)
	return success
}

func (d *Driver) manageMemory(name string, a *[16]word) word {
	switch name {
	case "cuMemAlloc":
		if a[1] > word(d.Capacity-d.Used) {
			return outOfMemory
		}
		address := word(d.memory.Alloc(int(a[1])))
		*at[word](a[0]), d.live[address] = address, "memory"
		d.Used += int(a[1])
		d.Peak = max(d.Peak, d.Used)
	case "cuMemFree":
		allocation, _ := d.memory.Around(uint64(a[0]))
		d.Used -= len(allocation)
		d.memory.Free(uint64(a[0]))
		return d.release(a[0], "memory")
	case "cuMemAllocHost":
		data := make([]byte, a[1])
		address := word(uintptr(unsafe.Pointer(&data[0])))
		*at[word](a[0]), d.live[address], d.pinned[address] = address, "pinned memory", data
	case "cuMemFreeHost":
		clear(d.pinned[a[0]])
		delete(d.pinned, a[0])
		return d.release(a[0], "pinned memory")
	case "cuMemGetAddressRange":
		allocation, offset := d.memory.Around(uint64(a[2]))
		if allocation == nil {
			return notFound
		}
		*at[word](a[0]), *at[int](a[1]) = a[2]-word(offset), len(allocation)
	}
	return success
}

func (d *Driver) queue(stream word, work func() error) word {
	queued, exists := d.streams[stream]
	if !exists {
		return invalidHandle
	}
	d.streams[stream] = append(queued, work)
	return d.fault
}

func (d *Driver) drain(stream word) word {
	queued, exists := d.streams[stream]
	if !exists {
		return invalidHandle
	}
	d.streams[stream] = nil
	for i := 0; i < len(queued) && d.fault == success; i++ {
		if err := queued[i](); err != nil {
			d.t.Error(err)
			d.fault = illegalAddress
		}
	}
	return d.fault
}

var errOutOfBounds = errors.New("queued work used memory that is freed or out of bounds")

func (d *Driver) copier(name string, to, from, n word) func() error {
	side := func(isHost bool, address word) func() []byte {
		if isHost {
			data := hostBytes(address, n) // which the collector now keeps
			return func() []byte { return data }
		}
		return func() []byte { return d.memory.Bytes(uint64(address), int(n)) }
	}
	dst, src := side(name == "cuMemcpyDtoHAsync", to), side(name == "cuMemcpyHtoDAsync", from)
	if name == "cuMemsetD8Async" {
		src = func() []byte { return bytes.Repeat([]byte{byte(from)}, int(n)) }
	}
	return func() error {
		if copy(dst(), src()) != int(n) {
			return errOutOfBounds
		}
		return nil
	}
}
