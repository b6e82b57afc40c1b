//go:build unix

package mmap

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// mapFile returns a private copy-on-write mapping, or nil.
func mapFile(file *os.File, size int) []byte {
	mapping, _ := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|mapNoReserve)
	runtime.KeepAlive(file)
	return mapping
}

// Unmap ends a mapping.
func Unmap(mapping []byte) error { return unix.Munmap(mapping) }
