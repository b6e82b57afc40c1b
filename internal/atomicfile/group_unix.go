//go:build unix

package atomicfile

import (
	"io/fs"
	"syscall"
)

func groupOf(stat fs.FileInfo) (group int, isKnown bool) {
	system, isKnown := stat.Sys().(*syscall.Stat_t)
	if !isKnown {
		return 0, false
	}
	return int(system.Gid), true
}
