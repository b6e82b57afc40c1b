package kerneltest

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/half/half/internal/isa"
)

// untouched returns n elements that take no memory until they are used.
func untouched[T comparable](t *testing.T, n, protection int) []T {
	t.Helper()
	memory, err := unix.Mmap(-1, 0, n*int(unsafe.Sizeof(*new(T))), protection, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}

// FirstReader gives call n elements that cannot be read, and returns the name
// of the function that tries: the kernel that really runs.
func FirstReader[T comparable](t *testing.T, n int, call func(src []T)) string {
	t.Helper()
	if !isa.SIMD() {
		t.Skip("no kernels")
	}
	return faultIn(func() { call(untouched[T](t, n, unix.PROT_NONE)) })
}

// RequirePreemptible checks that another goroutine gets the only processor while
// call goes through a very long src, as the collector must. That goroutine takes
// src away, so the call never finishes.
func RequirePreemptible[D, S comparable](t *testing.T, call func(dst []D, src []S)) {
	t.Helper()
	if testing.Short() || strconv.IntSize < 64 {
		t.Skip("needs 64 bits, and no emulator")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const n = 1 << 29
	dst, src := untouched[D](t, n, unix.PROT_READ|unix.PROT_WRITE), untouched[S](t, n, unix.PROT_READ)
	_ = unix.Madvise(Bytes(src), unix.MADV_NOHUGEPAGE) // faulting in small pages makes the call outlast any time slice
	taken := make(chan error, 1)
	runtime.Gosched()
	go func() { taken <- unix.Mprotect(Bytes(src), unix.PROT_NONE) }()
	stopped := faultIn(func() { call(dst, src) }) != ""
	require.NoError(t, <-taken)
	require.True(t, stopped, "the call kept the processor to its end")
}

// faultIn returns the name of the function in which call touches memory that it
// may not, without its package, or "" if it touches none.
func faultIn(call func()) (name string) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); !isFault {
			if cause != nil {
				panic(cause)
			}
			return
		}
		callers := make([]uintptr, 16)
		frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
		for frame, more := frames.Next(); more; frame, more = frames.Next() {
			if frame.Function == "runtime.sigpanic" {
				frame, _ = frames.Next()
				name = frame.Function[strings.LastIndexByte(frame.Function, '.')+1:]
				return
			}
		}
	}()
	call()
	return ""
}
