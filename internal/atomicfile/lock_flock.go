//go:build linux || darwin || freebsd || netbsd || openbsd

package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// lockFolder does not wait. The lock ends with the program, however that ends.
func lockFolder(path string, isExclusive bool) (unlock func(), isHeld bool) {
	dir, err := os.Open(path)
	if err != nil {
		return func() {}, false
	}
	how := unix.LOCK_SH
	if isExclusive {
		how = unix.LOCK_EX
	}
	return func() { _ = dir.Close() }, unix.Flock(int(dir.Fd()), how|unix.LOCK_NB) == nil
}
