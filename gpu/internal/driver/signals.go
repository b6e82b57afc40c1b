//go:build linux && (amd64 || arm64)

package driver

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uint64 }

const (
	firstRealTimeSignal = 32 // The C library has its own uses for those.
	ignore              = 1  // SIG_IGN, after SIG_DFL
)

func swapAction(signal int, next *action) (old action) {
	// It fails only for a signal that cannot be caught, whose action stays zero.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// KeepSignals returns a function that takes back the signals for which a library has since
// installed a handler. LLVM does that in a vendor's compiler, and then swallows SIGUSR1 and SIGQUIT.
func KeepSignals() (restore func()) {
	var before [firstRealTimeSignal]action
	for signal := 1; signal < len(before); signal++ {
		before[signal] = swapAction(signal, nil)
	}
	return func() {
		for signal := 1; signal < len(before); signal++ {
			// Meanwhile the program may have ignored a signal, or given it to the handler that Go has for all.
			handler := swapAction(signal, nil).handler
			isKnown := slices.ContainsFunc(before[:], func(a action) bool { return a.handler == handler })
			if handler > ignore && !isKnown {
				swapAction(signal, &before[signal])
			}
		}
	}
}
